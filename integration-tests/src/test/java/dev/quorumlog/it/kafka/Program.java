package dev.quorumlog.it.kafka;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.quorumlog.it.kit.Patience;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.TimeUnit;

/** A client in a process of its own. */
final class Program implements AutoCloseable {
  private final List<String> command;
  private final Path out;
  private final Path err;
  private final Process process;

  Program(Path directory, List<String> command) throws IOException {
    this.command = command;
    out = Files.createTempFile(directory, "out", ".txt");
    err = Files.createTempFile(directory, "err", ".txt");
    ProcessBuilder builder =
        new ProcessBuilder(command).redirectOutput(out.toFile()).redirectError(err.toFile());
    builder.environment().put("NODE_PATH", Installed.path("node_modules").toString());
    process = builder.start();
  }

  Program type(String input) throws IOException {
    process.getOutputStream().write(input.getBytes(UTF_8));
    process.getOutputStream().flush();
    return this;
  }

  /** Ends its input, waits for it to succeed, and gives the lines that it printed. */
  List<String> finish() throws IOException, InterruptedException {
    process.getOutputStream().close();
    boolean ended = process.waitFor(Patience.LIMIT.toSeconds(), TimeUnit.SECONDS);
    assertThat(ended && process.exitValue() == 0)
        .as("%s succeeded:%n%s%s", command, Files.readString(out), Files.readString(err))
        .isTrue();
    return Files.readAllLines(out);
  }

  @Override
  public void close() {
    process.destroyForcibly();
  }
}
