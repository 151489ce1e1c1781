package dev.quorumlog.admin;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.quorumlog.admin.command.CommandFailedException;
import dev.quorumlog.broker.server.Rehearsal;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;

/** The launcher has the JVM save the classes that this command loads. */
@Command(
    name = "rehearse",
    description =
        "Make later starts faster, by running a throwaway cluster on loopback and saving its"
            + " classes beside the program. A node that may write there does this by itself.")
final class BrokerRehearse implements Callable<Integer> {
  private static final List<String> COMMANDS =
      List.of(
          "cluster status --wait --timeout 120",
          "topic create rehearsal --partitions 2",
          "topic describe",
          "produce rehearsal",
          "consume rehearsal --from-beginning --group rehearsal --max-messages 1");

  @Override
  public Integer call() throws IOException {
    Rehearsal.run(address -> COMMANDS.forEach(command -> run(command, address)));
    return 0;
  }

  private static void run(String command, String address) {
    ByteArrayOutputStream errors = new ByteArrayOutputStream();
    int exitCode =
        Main.run(
            command.split(" ", -1),
            new ByteArrayInputStream("a record\n".getBytes(UTF_8)),
            OutputStream.nullOutputStream(),
            errors,
            Map.of("QUORUMLOG_BOOTSTRAP", address));
    if (exitCode != 0) {
      throw new CommandFailedException(
          "The rehearsal failed at `" + command + "`: " + errors.toString(UTF_8).strip());
    }
  }
}
