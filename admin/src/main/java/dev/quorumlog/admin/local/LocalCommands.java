package dev.quorumlog.admin.local;

import static dev.quorumlog.admin.local.ClusterFiles.failure;
import static java.util.stream.Collectors.joining;

import com.google.common.primitives.Ints;
import com.google.gson.JsonArray;
import com.google.gson.JsonObject;
import dev.quorumlog.admin.command.Subcommand;
import dev.quorumlog.admin.command.WrongUsageException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.ScopeType;

@Command(name = "local", description = "Run a cluster on 127.0.0.1, one process a node.")
public final class LocalCommands extends Subcommand {
  private static final String ROW = "%-5s %-8s %-8s %-6s %-6s %-6s %s";

  @Option(
      names = "--dir",
      paramLabel = "D",
      scope = ScopeType.INHERIT,
      description = "Node ID keeps its settings, pid, log and data in D/ID. Default: .cluster.")
  private String directory = ".cluster";

  @Command(
      name = "up",
      description =
          "Start a cluster, or restart the one in D with its data. Returns once it can take a write, and prints its gRPC addresses.")
  void up(
      @Option(
              names = "--brokers",
              paramLabel = "N",
              defaultValue = "3",
              description = "Brokers in a new cluster. Default: 3.")
          String brokers,
      @Option(
              names = "--dedicated-controllers",
              paramLabel = "C",
              defaultValue = "0",
              description = "Controllers that are no brokers, with ids from 101. Default: 0.")
          String controllers,
      @Option(
              names = "--port",
              paramLabel = "P",
              defaultValue = "9092",
              description =
                  "Broker 1's Kafka port. gRPC, HTTP and peers add 100, 200 and 300. Default: 9092.")
          String port,
      @Option(
              names = "--secure",
              description = "Add TLS and passwords, and write D/ca.pem and D/client.properties.")
          boolean secure,
      @Option(names = "--set", paramLabel = "K=V", description = "A setting for every node.")
          @Nullable Map<String, String> set)
      throws IOException {
    int brokerCount = number("--brokers", brokers, 1, LocalNode.MAX_BROKERS);
    int controllerCount =
        number("--dedicated-controllers", controllers, 0, LocalNode.MAX_CONTROLLERS);
    int firstPort = number("--port", port, 1, 65_100);
    Path home = Files.createDirectories(directory()).toRealPath();
    if (set != null) {
      var check =
          new ArrayList<>(
              List.of("broker", "run", "--check", "--set=broker.id=1", "--set=log.dirs=data"));
      set.forEach((key, value) -> check.add("--set=" + key + "=" + value));
      Programs.runOrFail(check, terminal());
    }
    if (!ClusterFiles.existIn(home)) {
      new ClusterFiles(home, firstPort).create(brokerCount, controllerCount, secure, terminal());
    } else if (secure && !open().isSecure()) {
      throw failure("the cluster in %s was made without --secure. Use a new --dir.", home);
    } else {
      terminal().say("Starting the cluster in " + home + " with its own nodes, ports and data.");
    }
    bringUp(open(), set == null ? Map.of() : set);
  }

  @Command(name = "start", description = "Start one node. Returns once it listens.")
  void start(@Parameters(paramLabel = "ID", description = "The node's id.") String id)
      throws IOException {
    only(id).start(false);
    terminal().say("Node " + id + " is running.");
  }

  @Command(name = "stop", description = "Send one node SIGTERM, and wait for it to end.")
  void stop(@Parameters(paramLabel = "ID", description = "The node's id.") String id)
      throws IOException {
    only(id).end(false);
    terminal().say("Node " + id + " is stopped.");
  }

  @Command(name = "kill", description = "Send one node SIGKILL.")
  void kill(@Parameters(paramLabel = "ID", description = "The node's id.") String id)
      throws IOException {
    only(id).end(true);
    terminal().say("Node " + id + " is killed.");
  }

  @Command(name = "add", description = "Start one more broker, and print its id.")
  void add() throws IOException {
    ClusterFiles files = open();
    LocalNode node = files.addBroker();
    var added = new NodeProcesses(List.of(node), terminal());
    added.start(false);
    added.awaitReady(files);
    terminal().print(Integer.toString(node.id));
  }

  @Command(name = "status", description = "Show each node's process and ports.")
  void status() throws IOException {
    var json = new JsonArray();
    var rows =
        new ArrayList<>(
            List.of(ROW.formatted("NODE", "STATE", "PID", "KAFKA", "GRPC", "HTTP", "PEER")));
    for (LocalNode node : open().nodes()) {
      Optional<Long> pid = node.process().map(ProcessHandle::pid);
      var row = new JsonObject();
      row.addProperty("node", node.id);
      row.addProperty("state", pid.isPresent() ? "running" : "stopped");
      row.addProperty("pid", pid.orElse(null));
      row.addProperty("kafka", node.isBroker() ? node.kafkaPort() : null);
      row.addProperty("grpc", node.isBroker() ? node.grpcPort() : null);
      row.addProperty("http", node.isBroker() ? node.httpPort() : null);
      row.addProperty("peer", node.peerPort());
      json.add(row);
      rows.add(
          ROW.formatted(
              row.asMap().values().stream()
                  .map(cell -> cell.isJsonNull() ? "-" : cell.getAsString())
                  .toArray()));
    }
    session().print(json, () -> rows.forEach(terminal()::print));
  }

  @Command(name = "down", description = "Stop every node, and keep the data.")
  void down() throws IOException {
    ClusterFiles files = open();
    // Brokers go first, while dedicated controllers can still answer them.
    new NodeProcesses(files.nodes().stream().filter(LocalNode::isBroker).toList(), terminal())
        .end(false);
    new NodeProcesses(files.nodes(), terminal()).end(false);
    terminal().say("Stopped. The data stays in " + files.directory());
  }

  private void bringUp(ClusterFiles files, Map<String, String> settings) throws IOException {
    var all = new NodeProcesses(files.nodes(), terminal());
    for (Map.Entry<String, String> setting : settings.entrySet()) {
      files.put(setting.getKey(), setting.getValue());
      for (LocalNode node : all.running()) {
        terminal()
            .say(
                "Node %s is running, and will read %s when it restarts.",
                node.id, setting.getKey());
      }
    }
    all.start(true);
    String addresses = all.awaitReady(files);
    for (LocalNode node : all.stopped()) {
      terminal().say("Node " + node.id + " was decommissioned, so it stays stopped.");
    }
    if (files.isSecure()) {
      terminal()
          .say(
              "It is locked. Give the CLI and Kafka's tools --command-config "
                  + files.clientSettings());
    }
    terminal()
        .say(
            "The cluster is up. Kafka clients can use 127.0.0.1:%s. For gRPC and the CLI:",
            all.running().get(0).kafkaPort());
    session().print(addresses, addresses);
  }

  private Path directory() {
    if (directory.isEmpty()) {
      throw new WrongUsageException("--dir needs a value.");
    }
    return Path.of(directory);
  }

  private ClusterFiles open() throws IOException {
    return ClusterFiles.open(directory());
  }

  private NodeProcesses only(String typedId) throws IOException {
    ClusterFiles files = open();
    int id =
        number("A node id", typedId, 1, LocalNode.FIRST_CONTROLLER + LocalNode.MAX_CONTROLLERS - 1);
    List<LocalNode> found = files.nodes().stream().filter(node -> node.id == id).toList();
    if (found.isEmpty()) {
      String ids = files.nodes().stream().map(node -> "" + node.id).collect(joining(" "));
      throw failure("there is no node %s in %s. It has: %s", id, files.directory(), ids);
    }
    return new NodeProcesses(found, terminal());
  }

  private static int number(String name, String typed, int min, int max) {
    Integer value = Ints.tryParse(typed);
    if (value == null || value < min || value > max) {
      throw new WrongUsageException(
          "%s must be a number from %s to %s, not '%s'.".formatted(name, min, max, typed));
    }
    return value;
  }
}
