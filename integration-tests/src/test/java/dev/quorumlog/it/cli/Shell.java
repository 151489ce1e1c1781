package dev.quorumlog.it.cli;

import dev.quorumlog.it.kit.Checkout;
import dev.quorumlog.it.kit.Cli.Result;
import dev.quorumlog.it.kit.Io;
import dev.quorumlog.it.kit.Patience;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;

/** Runs programs as a user would: from some other directory, in the C locale. */
public record Shell(Path directory) {
  public static String script(String name) {
    return Checkout.root().resolve("scripts").resolve(name).toString();
  }

  ProcessBuilder process(String... command) {
    var builder = new ProcessBuilder(command).directory(directory.toFile());
    Map<String, String> environment = builder.environment();
    environment.keySet().removeIf(name -> name.startsWith("QUORUMLOG_"));
    environment.put("LC_ALL", "C");
    environment.put("JAVA_HOME", System.getProperty("java.home"));
    environment.put("QUORUMLOG_HEAP", "256m");
    environment.put("QUORUMLOG_JAVA_OPTS", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC");
    return builder;
  }

  public Result run(String... command) {
    Path out = directory.resolve("stdout");
    Path err = directory.resolve("stderr");
    return Io.get(
        () -> {
          Process process =
              process(command).redirectOutput(out.toFile()).redirectError(err.toFile()).start();
          try {
            process.getOutputStream().close();
            if (!process.waitFor(2 * Patience.LIMIT.toSeconds(), TimeUnit.SECONDS)) {
              throw new AssertionError(List.of(command) + " did not end: " + Files.readString(err));
            }
            return new Result(process.exitValue(), Files.readString(out), Files.readString(err));
          } finally {
            process.destroyForcibly();
          }
        });
  }
}
