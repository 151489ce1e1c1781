package dev.quorumlog.broker.sim;

import java.io.File;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import javax.tools.ToolProvider;

/**
 * The program behind {@code scripts/simulate --planted}. For each bug it compiles a changed copy of
 * one source file in a scratch directory, and runs seeds in a JVM that loads that copy first. The
 * first seed that fails must pass without the bug.
 */
public final class Planted {
  private static final int MAX_SEEDS = 3000;
  private static final Pattern FAILURE = Pattern.compile("Seed (\\d+) failed: (.*)");

  private Planted() {}

  /** Takes the repository's root and a scratch directory, and then the bugs if not all. */
  public static void main(String[] args) throws IOException, InterruptedException {
    NodeLogs.silence();
    boolean allCaught = true;
    for (PlantedBug bug : PlantedBug.values()) {
      if (args.length == 2 || List.of(args).contains(bug.name())) {
        allCaught &= isCaught(bug, Path.of(args[0]), Path.of(args[1]).resolve(bug.name()));
      }
    }
    System.exit(allCaught ? 0 : 1);
  }

  private static boolean isCaught(PlantedBug bug, Path root, Path scratch)
      throws IOException, InterruptedException {
    compile(bug, root, scratch);
    String output = runSeeds(scratch);
    Matcher failure = FAILURE.matcher(output);
    if (!failure.find()) {
      System.out.printf("MISSED  %s%n%s", bug.description(), output);
      return false;
    }
    try {
      Simulation.of(Long.parseLong(failure.group(1))).run();
    } catch (Violation e) {
      System.out.printf("UNCLEAR %s: seed %s fails anyway%n", bug.description(), failure.group(1));
      return false;
    }
    System.out.printf(
        "caught  %s%n        by seed %s: %s%n",
        bug.description(), failure.group(1), failure.group(2));
    return true;
  }

  private static void compile(PlantedBug bug, Path root, Path scratch) throws IOException {
    Path source = Files.createDirectories(scratch).resolve(bug.file(root).getFileName());
    Files.writeString(source, bug.plantIn(root));
    String[] options = {"-proc:none", "-cp", classPath(), "-d", "" + scratch, "" + source};
    if (ToolProvider.getSystemJavaCompiler().run(null, null, null, options) != 0) {
      throw new IllegalStateException(bug + " does not compile");
    }
  }

  private static String runSeeds(Path scratch) throws IOException, InterruptedException {
    Process process =
        new ProcessBuilder(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-XX:+UseSerialGC",
                "-XX:TieredStopAtLevel=1",
                "-cp",
                scratch + File.pathSeparator + classPath(),
                Simulate.class.getName(),
                "--seeds",
                Integer.toString(MAX_SEEDS),
                "--max-failures",
                "1")
            .redirectErrorStream(true)
            .start();
    String output = new String(process.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
    process.waitFor();
    return output;
  }

  private static String classPath() {
    return System.getProperty("java.class.path");
  }
}
