package dev.quorumlog.it.benchmark;

import com.google.common.collect.Lists;
import dev.quorumlog.it.kit.Checkout;
import dev.quorumlog.it.kit.Io;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/** quorumlog, started by its own script with its own defaults. */
final class QuorumlogBrokers extends Brokers {
  static final int GRPC = 100;

  private final List<String> moreSettings;

  QuorumlogBrokers(Path directory, int port, String heap) {
    this(directory, port, heap, List.of());
  }

  QuorumlogBrokers(Path directory, int port, String heap, List<String> moreSettings) {
    super(directory, port, heap);
    this.moreSettings = moreSettings;
  }

  @Override
  String name() {
    return "quorumlog";
  }

  @Override
  void prepare(int id) {
    List<String> lines =
        List.of(
            "broker.id=" + id,
            "log.dirs=" + directory.resolve("data-" + id),
            "listeners=KAFKA://%s,GRPC://%s,HTTP://%s,PEER://%s"
                .formatted(address(0, id), address(GRPC, id), address(200, id), address(300, id)),
            "controller.quorum.voters=" + voters());
    writeSettings(
        id,
        Stream.concat(lines.stream(), moreSettings.stream()).toList(),
        "listener.security.protocol.map=KAFKA:SSL,PEER:SSL",
        "ssl.peer.subject.pattern=CN=localhost");
    if (id == IDS.get(0) && Files.notExists(directory.resolve("data-" + id))) {
      ProcessBuilder init = launcher("cluster", "init", "--config", settings(id).toString());
      if (Io.get(() -> launch(init, id).waitFor()) != 0) {
        throw new IllegalStateException("cluster init failed; see the logs in " + directory);
      }
    }
  }

  @Override
  ProcessBuilder command(int id) {
    return launcher("broker", "run", "--config", settings(id).toString());
  }

  ProcessBuilder launcher(String... arguments) {
    String script = Checkout.root().resolve("admin/src/main/sh/quorumlog").toString();
    ProcessBuilder command = new ProcessBuilder(Lists.asList(script, arguments));
    command.environment().put("QUORUMLOG_HOME", Checkout.jar().getParent().toString());
    command.environment().put("QUORUMLOG_HEAP", heap);
    return command;
  }
}
