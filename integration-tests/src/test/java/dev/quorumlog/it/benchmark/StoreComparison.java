package dev.quorumlog.it.benchmark;

import static com.google.common.base.Preconditions.checkState;

import com.google.common.collect.LinkedListMultimap;
import com.google.common.collect.ListMultimap;
import com.google.common.math.Quantiles;
import dev.quorumlog.it.kit.Checkout;
import dev.quorumlog.it.kit.Io;
import dev.quorumlog.it.kit.Release;
import java.io.File;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;

/**
 * Measures the store alone beside that of the first release, in turns. docs/internals/storage.md
 * has the table.
 */
public final class StoreComparison {
  private static final int ROUNDS = Integer.getInteger("rounds", 3);

  private record Shape(String name, int entryBytes, int slots, int entriesInWrite, int writes) {}

  private static final List<Shape> SHAPES =
      List.of(
          new Shape("16 KiB, 12 slots", 16 << 10, 12, 16, 4000),
          new Shape("16 KiB, 12 slots, a tenth of the data", 16 << 10, 12, 16, 400),
          new Shape("256 KiB, 12 slots", 256 << 10, 12, 1, 4000),
          new Shape("1 KiB, 200 slots", 1 << 10, 200, 256, 700),
          new Shape("1 KiB, one to a write", 1 << 10, 12, 1, 10_000));

  private StoreComparison() {}

  /** Takes the starts of the names of the shapes to run; with none it runs all. */
  public static void main(String[] wanted) throws Exception {
    System.out.printf(
        "| Entries | Measure | %s | Now | Ratio |%n|---|---|---|---|---|%n",
        Release.FIRST.commit());
    for (Shape shape : SHAPES) {
      if (wanted.length > 0 && Arrays.stream(wanted).noneMatch(shape.name()::startsWith)) {
        continue;
      }
      ListMultimap<String, Double> before = LinkedListMultimap.create();
      ListMultimap<String, Double> now = LinkedListMultimap.create();
      for (int round = 0; round < ROUNDS; round++) {
        measure(Release.FIRST.jar(), true, shape, before);
        measure(Checkout.jar(), false, shape, now);
      }
      for (String measure : before.keySet()) {
        double old = Quantiles.median().compute(before.get(measure));
        double current = Quantiles.median().compute(now.get(measure));
        System.out.printf(
            "| %s | %s | %.2f | %.2f | %.2f |%n",
            shape.name(), measure, old, current, current / old);
      }
    }
  }

  private static void measure(
      Path jar, boolean isRelease, Shape shape, ListMultimap<String, Double> into)
      throws IOException, InterruptedException {
    Path directory = Checkout.target().resolve("store-comparison");
    String classPath = jar + File.pathSeparator + Checkout.target().resolve("test-classes");
    List<String> command =
        new ArrayList<>(
            List.of(
                Checkout.java().toString(),
                "-Xmx512m",
                "-XX:+UseParallelGC",
                "-Drelease=" + isRelease,
                "-cp",
                classPath));
    command.addAll(List.of(StoreLoad.class.getName(), directory.toString()));
    IntStream.of(shape.entryBytes(), shape.slots(), shape.entriesInWrite(), shape.writes())
        .forEach(number -> command.add(Integer.toString(number)));
    Io.deleteTree(directory);
    try {
      Process load =
          new ProcessBuilder(command).redirectError(ProcessBuilder.Redirect.INHERIT).start();
      for (String line : load.inputReader().lines().toList()) {
        String[] measureAndValue = line.split("=", 2);
        into.put(measureAndValue[0], Double.parseDouble(measureAndValue[1]));
      }
      checkState(load.waitFor() == 0, "The load failed");
    } finally {
      Io.deleteTree(directory);
    }
  }
}
