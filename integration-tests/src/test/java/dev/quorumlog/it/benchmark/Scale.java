package dev.quorumlog.it.benchmark;

import dev.quorumlog.it.kit.Io;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.function.Consumer;

/** The measures of quorumlog alone. Each has a new cluster, and all share one table. */
final class Scale {
  private static final int FEW_TOPICS = 5000;
  private static final int MANY_TOPICS = 50_000;

  private final Path out;
  private final int port;
  private final Figures figures = new Figures();

  Scale(Path out, int port) {
    this.out = out;
    this.port = port;
  }

  void partitions() {
    measure("partitions", "1g", cluster -> new ManyPartitions(cluster, figures).run());
  }

  void topics() {
    for (int count : new int[] {FEW_TOPICS, MANY_TOPICS}) {
      measure("topics-" + count, "2g", cluster -> new ManyTopics(cluster, figures, count).run());
    }
    ManyTopics.compare(figures, MANY_TOPICS, FEW_TOPICS);
    report();
  }

  void stored(String heap) {
    measure("stored", heap, cluster -> new StoredData(cluster, figures).run());
  }

  /** Needs chromium and chromedriver. */
  void console() {
    measure("console", "1g", cluster -> new OpenConsole(cluster, figures).run());
  }

  private void measure(String name, String heap, Consumer<ScaleCluster> measure) {
    try (ScaleCluster cluster = new ScaleCluster(out, name, port, heap)) {
      cluster.start();
      measure.accept(cluster);
    } finally {
      report();
    }
  }

  private void report() {
    Io.run(() -> Files.writeString(out.resolve("scale.md"), figures.toMarkdown()));
  }
}
