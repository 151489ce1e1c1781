package dev.quorumlog.it.kit;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.SECONDS;

import dev.quorumlog.admin.Main;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Assertions;

/** Runs the {@code quorumlog} command. */
public final class Cli {
  /** These trade peak speed for a quick start. */
  private static final List<String> QUICK_JVM =
      List.of("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData");

  private final Path jar;
  private final Map<String, String> environment;
  private final byte[] input;

  private Cli(Path jar, Map<String, String> environment, byte[] input) {
    this.jar = jar;
    this.environment = environment;
    this.input = input;
  }

  public static Cli against(String bootstrap) {
    return new Cli(Checkout.jar(), Map.of("QUORUMLOG_BOOTSTRAP", bootstrap), new byte[0]);
  }

  public Cli stdin(String text) {
    return stdin(text.getBytes(UTF_8));
  }

  public Cli stdin(byte[] bytes) {
    return new Cli(jar, environment, bytes.clone());
  }

  /** The command line of an earlier release. */
  public Cli of(Release release) {
    return new Cli(release.jar(), environment, input);
  }

  /** Runs the command in this JVM, unless it is an earlier release's. */
  public Result run(String... arguments) {
    if (!jar.equals(Checkout.jar())) {
      return fork(arguments);
    }
    var out = new ByteArrayOutputStream();
    var err = new ByteArrayOutputStream();
    int exitCode =
        Assertions.assertTimeoutPreemptively(
            Patience.LIMIT,
            () -> Main.run(arguments, new ByteArrayInputStream(input), out, err, environment),
            () -> List.of(arguments) + " did not end: " + err.toString(UTF_8));
    return new Result(exitCode, out.toString(UTF_8), err.toString(UTF_8));
  }

  /** Runs the command in a JVM of its own. */
  public Result fork(String... arguments) {
    return fork(process(jar, List.of(), List.of(arguments)));
  }

  /** Runs any program to its end, with this command's input and environment. */
  public Result fork(ProcessBuilder program) {
    Path scratch = Io.get(() -> Files.createTempDirectory("quorumlog-cli"));
    try {
      return Io.get(() -> fork(program, scratch));
    } finally {
      Io.deleteTree(scratch);
    }
  }

  private Result fork(ProcessBuilder program, Path scratch)
      throws IOException, InterruptedException {
    Path out = scratch.resolve("out");
    Path err = scratch.resolve("err");
    var builder =
        program
            .redirectInput(Files.write(scratch.resolve("in"), input).toFile())
            .redirectOutput(out.toFile())
            .redirectError(err.toFile());
    builder.environment().putAll(environment);
    Process process = builder.start();
    try {
      if (!process.waitFor(Patience.LIMIT.toSeconds(), SECONDS)) {
        throw new AssertionError(program.command() + " did not end: " + Files.readString(err));
      }
      return new Result(
          process.exitValue(),
          new String(Files.readAllBytes(out), UTF_8),
          new String(Files.readAllBytes(err), UTF_8));
    } finally {
      process.destroyForcibly();
    }
  }

  /** The command as a process that the caller starts, and must end. */
  public static ProcessBuilder process(List<String> jvmOptions, List<String> arguments) {
    return process(Checkout.jar(), jvmOptions, arguments);
  }

  static ProcessBuilder process(Path jar, List<String> jvmOptions, List<String> arguments) {
    var command = new ArrayList<String>();
    command.add(Checkout.java().toString());
    command.addAll(QUICK_JVM);
    command.addAll(jar.equals(Checkout.jar()) ? ClassArchive.FLAGS : List.of());
    command.addAll(jvmOptions);
    command.addAll(List.of("-jar", jar.toString()));
    command.addAll(arguments);
    var builder = new ProcessBuilder(command);
    builder.environment().keySet().removeIf(name -> name.startsWith("QUORUMLOG_"));
    return builder;
  }

  /** How a command ended. */
  public record Result(int exitCode, String out, String err) {
    /** Fails unless the exit code is 0. */
    public Result succeeded() {
      return exitedWith(0);
    }

    public Result exitedWith(int expected) {
      if (exitCode != expected) {
        throw new AssertionError("Expected exit code " + expected + " but got " + this);
      }
      return this;
    }

    public List<String> lines() {
      return out.lines().toList();
    }
  }
}
