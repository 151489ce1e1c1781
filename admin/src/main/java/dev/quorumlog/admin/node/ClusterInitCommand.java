package dev.quorumlog.admin.node;

import dev.quorumlog.admin.command.CommandFailedException;
import dev.quorumlog.admin.command.Subcommand;
import dev.quorumlog.admin.command.WrongUsageException;
import dev.quorumlog.broker.contract.settings.NodeSettings;
import dev.quorumlog.broker.server.ClusterInit;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
    name = "init",
    description =
        "Let one voter found a new cluster. Run it once, on that node's machine, while the node is"
            + " stopped.")
public final class ClusterInitCommand extends Subcommand implements Callable<Integer> {
  @Mixin private NodeOptions options = new NodeOptions();

  @Option(
      names = "--once",
      paramLabel = "FILE",
      description =
          "For start scripts: do nothing if FILE exists, and otherwise make it, also if the node"
              + " has a store. Keep it on another volume than the data.")
  private @Nullable Path receipt;

  @Override
  public Integer call() throws IOException {
    return options.run(terminal(), "cluster init needs a voter's settings", this::init);
  }

  private int init(NodeSettings settings) throws IOException {
    if (receipt != null && !Files.notExists(receipt)) {
      return 0;
    }
    Path directory = Path.of(settings.dataDirectory()).toAbsolutePath().normalize();
    if (receipt != null && receipt.toAbsolutePath().normalize().startsWith(directory)) {
      throw new WrongUsageException(
          "--once needs a file outside " + directory + ", or it would be lost with the data.");
    }
    if (ClusterInit.run(settings)) {
      terminal()
          .say(
              "Node %d, with its data in %s, will found a cluster once the voters %s are running.",
              settings.nodeId(), directory, settings.voters().keySet());
    } else if (receipt == null) {
      throw new CommandFailedException(
          "The data directory %s already has a store, which is left as it is. A cluster is founded only once.",
          directory);
    }
    if (receipt != null) {
      Files.writeString(
          receipt,
          "While this file exists, `quorumlog cluster init --once` founds no cluster.\n",
          StandardOpenOption.CREATE,
          StandardOpenOption.WRITE,
          StandardOpenOption.SYNC);
    }
    return 0;
  }
}
