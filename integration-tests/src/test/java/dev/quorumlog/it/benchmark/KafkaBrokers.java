package dev.quorumlog.it.benchmark;

import com.google.common.util.concurrent.Futures;
import dev.quorumlog.it.kit.Checkout;
import dev.quorumlog.it.kit.Io;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.AlterConfigOp;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.common.config.ConfigResource;

/** Released Apache Kafka, with the JVM flags of its own start script. */
final class KafkaBrokers extends Brokers {
  private final Path jars;

  KafkaBrokers(Path directory, int port, String heap, Path jars) {
    super(directory, port, heap);
    this.jars = jars;
  }

  @Override
  String name() {
    return "Kafka";
  }

  @Override
  void prepare(int id) {
    List<String> lines =
        List.of(
            "node.id=" + id,
            "process.roles=broker,controller",
            "log.dirs=" + directory.resolve("data-" + id),
            "listeners=PLAINTEXT://%s,CONTROLLER://%s".formatted(address(0, id), address(300, id)),
            "controller.listener.names=CONTROLLER",
            "controller.quorum.voters=" + voters(),
            // Only so that a finished run's data leaves the disk before the next.
            "log.segment.delete.delay.ms=100");
    writeSettings(
        id,
        lines,
        "listener.security.protocol.map=PLAINTEXT:SSL,CONTROLLER:SSL",
        "inter.broker.listener.name=PLAINTEXT");
    ProcessBuilder format =
        java(
            List.of("-XX:TieredStopAtLevel=1"),
            "kafka.tools.StorageTool",
            "format",
            "-t",
            "cXVvcnVtbG9nLWJlbmNoLg",
            "-c",
            settings(id).toString());
    if (Io.get(() -> launch(format, id).waitFor()) != 0) {
      throw new IllegalStateException(
          "Kafka could not format its directory; see the logs in " + directory);
    }
  }

  @Override
  ProcessBuilder command(int id) {
    List<String> flags =
        List.of(
            "-Xms" + heap,
            "-Xmx" + heap,
            "-XX:+UseG1GC",
            "-XX:MaxGCPauseMillis=20",
            "-XX:InitiatingHeapOccupancyPercent=35",
            "-XX:+ExplicitGCInvokesConcurrent",
            "-XX:MaxInlineLevel=15");
    return java(flags, "kafka.Kafka", settings(id).toString());
  }

  /** A commit is only as durable as the coordinator's own log, so that is synced with the topic. */
  void flushInternalLog(String topic, boolean onEachWrite) {
    var log = new ConfigResource(ConfigResource.Type.TOPIC, topic);
    var change =
        new AlterConfigOp(
            new ConfigEntry("flush.messages", "1"),
            onEachWrite ? AlterConfigOp.OpType.SET : AlterConfigOp.OpType.DELETE);
    try (Admin admin = admin()) {
      Futures.getUnchecked(admin.incrementalAlterConfigs(Map.of(log, List.of(change))).all());
    }
  }

  private ProcessBuilder java(List<String> flags, String... arguments) {
    List<String> command = new ArrayList<>(List.of(Checkout.java().toString(), "-cp", jars + "/*"));
    command.addAll(flags);
    command.addAll(List.of(arguments));
    return new ProcessBuilder(command);
  }
}
