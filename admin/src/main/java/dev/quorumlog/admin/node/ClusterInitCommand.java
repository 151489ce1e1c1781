package dev.quorumlog.admin.node;

import dev.quorumlog.admin.command.CommandFailedException;
import dev.quorumlog.admin.command.Session;
import dev.quorumlog.admin.command.Terminal;
import dev.quorumlog.admin.command.WrongUsageException;
import dev.quorumlog.broker.contract.settings.InvalidSettingException;
import dev.quorumlog.broker.contract.settings.NodeSettings;
import dev.quorumlog.broker.server.ClusterInit;
import dev.quorumlog.broker.server.StartupException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
    name = "init",
    description =
        "Let one voter found a new cluster. Run it once, on that node's machine, while the node is"
            + " stopped.")
public final class ClusterInitCommand implements Callable<Integer> {
  private final Session session;

  @Option(
      names = "--config",
      paramLabel = "FILE",
      description = "The voter's settings file. QUORUMLOG_* variables override it.")
  private @Nullable Path file;

  @Option(names = "--set", paramLabel = "K=V", description = "A setting that overrides both.")
  private Map<String, String> set = new LinkedHashMap<>();

  @Option(
      names = "--once",
      paramLabel = "FILE",
      description =
          "For start scripts: do nothing if FILE exists, and otherwise make it, also if the node"
              + " has a store. Keep it on another volume than the data.")
  private @Nullable Path receipt;

  public ClusterInitCommand(Session session) {
    this.session = session;
  }

  @Override
  public Integer call() throws IOException {
    Terminal terminal = session.terminal();
    if (file == null
        && set.isEmpty()
        && !terminal.environment().containsKey("QUORUMLOG_LOG_DIRS")) {
      throw new WrongUsageException("cluster init needs a voter's settings: give --config FILE.");
    }
    try {
      NodeSettings settings =
          NodeSettings.load(Optional.ofNullable(file), terminal.environment(), set);
      if (receipt == null || Files.notExists(receipt)) {
        init(settings);
      }
      return 0;
    } catch (InvalidSettingException e) {
      throw new CommandFailedException("INVALID_CONFIG: " + e.getMessage());
    } catch (StartupException e) {
      throw new CommandFailedException(String.valueOf(e.getMessage()));
    }
  }

  private void init(NodeSettings settings) throws IOException {
    Path directory = Path.of(settings.dataDirectory()).toAbsolutePath().normalize();
    if (receipt != null && receipt.toAbsolutePath().normalize().startsWith(directory)) {
      throw new WrongUsageException(
          "--once needs a file outside " + directory + ", or it would be lost with the data.");
    }
    if (ClusterInit.run(settings)) {
      session
          .terminal()
          .say(
              "Node %d, with its data in %s, will found a cluster once the voters %s are running."
                  .formatted(settings.nodeId(), directory, settings.voters().keySet()));
    } else if (receipt == null) {
      throw new CommandFailedException(
          "The data directory %s already has a store, which is left as it is. A cluster is founded only once."
              .formatted(directory));
    }
    if (receipt != null) {
      Files.writeString(
          receipt,
          "While this file exists, `quorumlog cluster init --once` founds no cluster.\n",
          StandardOpenOption.CREATE,
          StandardOpenOption.WRITE,
          StandardOpenOption.SYNC);
    }
  }
}
