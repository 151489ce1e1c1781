package dev.quorumlog.admin.local;

import static dev.quorumlog.admin.local.ClusterFiles.failure;

import com.google.common.base.Stopwatch;
import dev.quorumlog.admin.command.CommandFailedException;
import dev.quorumlog.admin.command.Polling;
import dev.quorumlog.admin.command.Terminal;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.StringJoiner;
import java.util.function.Supplier;
import java.util.regex.Pattern;

/** Starts and ends several nodes side by side, and waits for them. */
record NodeProcesses(List<LocalNode> nodes, Terminal terminal) {
  private static final Duration POLL = Duration.ofMillis(100);
  private static final Duration START_LIMIT = Duration.ofSeconds(120);
  private static final Duration END_LIMIT = Duration.ofSeconds(60);
  private static final Pattern LOCKED_OUT =
      Pattern.compile("INVALID_CONFIG|SSL_HANDSHAKE_FAILED|AUTH[A-Z]*_FAILED|Cannot read");

  List<LocalNode> running() {
    return nodes.stream().filter(LocalNode::isRunning).toList();
  }

  List<LocalNode> stopped() {
    return nodes.stream().filter(node -> !node.isRunning()).toList();
  }

  /** Starts those that are not running: all of them, or none. */
  void start(boolean skipDecommissioned) throws IOException {
    List<LocalNode> stopped = stopped();
    stopped.forEach(LocalNode::requireFreePorts);
    for (LocalNode node : stopped) {
      node.launch();
    }
    for (LocalNode node : nodes) {
      if (!await(() -> node.isListening() || !node.isRunning(), START_LIMIT)) {
        throw failure(
            "node %s is not listening after %s s. See %s",
            node.id, START_LIMIT.toSeconds(), node.log);
      }
      if (!node.isRunning() && !(skipDecommissioned && node.wasDecommissioned())) {
        new NodeProcesses(stopped, terminal).end(false);
        throw exited(node);
      }
    }
  }

  /**
   * Waits until they can take a write, and returns the brokers' gRPC addresses. It looks at the
   * processes between short waits, since the cluster may refuse a node that is already listening.
   */
  String awaitReady(ClusterFiles files) throws IOException {
    var waited = Stopwatch.createStarted();
    while (true) {
      var addresses = new StringJoiner(",");
      for (LocalNode node : nodes) {
        boolean running = node.isRunning();
        if (running && node.isBroker()) {
          addresses.add("127.0.0.1:" + node.grpcPort());
        } else if (!running && !node.wasDecommissioned()) {
          throw exited(node);
        }
      }
      var command = new ArrayList<>(List.of("cluster", "status", "--wait", "--timeout=5"));
      command.add("--bootstrap-server=" + addresses);
      if (files.isSecure()) {
        command.add("--command-config=" + files.clientSettings());
      }
      Programs.Exit exit = Programs.quorumlog(command);
      if (exit.succeeded()) {
        exit.errors().lines().forEach(terminal::say);
        return addresses.toString();
      }
      if (LOCKED_OUT.matcher(exit.errors()).find()) {
        throw failure(
            "the nodes are running, but %s does not let the CLI in. %s",
            files.clientSettings(), exit.errors().replace('\n', ' '));
      }
      if (waited.elapsed().compareTo(START_LIMIT) >= 0) {
        exit.errors().lines().forEach(terminal::say);
        throw failure(
            "the nodes are running but cannot take a write. Their logs are in %s/ID/broker.log",
            files.directory());
      }
    }
  }

  void end(boolean kill) throws IOException {
    List<LocalNode> ending = new ArrayList<>();
    for (LocalNode node : nodes) {
      if (node.signal(kill)) {
        ending.add(node);
      }
    }
    var waited = Stopwatch.createStarted();
    for (LocalNode node : ending) {
      if (!await(node::hasEnded, END_LIMIT.minus(waited.elapsed()))) {
        throw failure(
            "node %1$s is still running after %2$s s. Try the command kill %1$s.",
            node.id, END_LIMIT.toSeconds());
      }
    }
    for (LocalNode node : nodes) {
      node.forgetProcess();
    }
  }

  private static boolean await(Supplier<Boolean> condition, Duration limit) {
    return Polling.until(condition, Boolean::booleanValue, POLL, limit);
  }

  private CommandFailedException exited(LocalNode node) throws IOException {
    node.lastLogLines(3).forEach(terminal::say);
    return failure("node %s has exited. Its log is %s", node.id, node.log);
  }
}
