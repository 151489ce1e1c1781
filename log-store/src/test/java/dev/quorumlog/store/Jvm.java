package dev.quorumlog.store;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** Runs a test's main class in another process. */
final class Jvm {
  private Jvm() {}

  static List<String> command(Class<?> main, Path argument, String... options) {
    List<String> command = new ArrayList<>();
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    command.addAll(List.of("-XX:TieredStopAtLevel=1", "-XX:-UsePerfData", "-Xmx256m"));
    command.addAll(List.of(options));
    command.addAll(List.of("-cp", System.getProperty("java.class.path")));
    command.addAll(List.of(main.getName(), argument.toString()));
    return command;
  }
}
