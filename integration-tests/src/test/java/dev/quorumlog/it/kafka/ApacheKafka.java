package dev.quorumlog.it.kafka;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.base.Joiner;
import dev.quorumlog.it.kit.Checkout;
import dev.quorumlog.it.kit.Patience;
import dev.quorumlog.it.kit.Ports;
import java.io.IOException;
import java.net.ConnectException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.message.MetadataRequestData;
import org.apache.kafka.common.message.MetadataResponseData;

/** One node of released Apache Kafka, on loopback. */
public final class ApacheKafka implements AutoCloseable {
  private final Ports ports = Ports.reserve();
  private final String address = "127.0.0.1:" + ports.next();
  private final Path settings;
  private Process process;

  /** Formats the directory and starts the process, without waiting for it to listen. */
  ApacheKafka(Path directory) throws IOException, InterruptedException {
    this(directory, "", Map.of());
  }

  /** The same, with further listeners, each after a comma, and further settings. */
  public ApacheKafka(Path directory, String listeners, Map<String, String> more)
      throws IOException, InterruptedException {
    String controller = "127.0.0.1:" + ports.next();
    settings = directory.resolve("kafka.properties");
    Files.write(
        settings,
        List.of(
            "node.id=1",
            "log.retention.ms=-1",
            "process.roles=broker,controller",
            "listeners=PLAINTEXT://" + address + ",CONTROLLER://" + controller + listeners,
            "controller.listener.names=CONTROLLER",
            "controller.quorum.voters=1@" + controller,
            "log.dirs=" + directory.resolve("data"),
            "offsets.topic.replication.factor=1",
            "offsets.topic.num.partitions=1",
            "share.coordinator.state.topic.replication.factor=1",
            "share.coordinator.state.topic.min.isr=1",
            "share.coordinator.state.topic.num.partitions=1",
            "transaction.state.log.replication.factor=1",
            "transaction.state.log.min.isr=1",
            "transaction.state.log.num.partitions=1",
            "share.coordinator.state.topic.replication.factor=1",
            "share.coordinator.state.topic.min.isr=1",
            "share.coordinator.state.topic.num.partitions=1",
            "group.initial.rebalance.delay.ms=0",
            "log.cleaner.dedupe.buffer.size=2000000"));
    Files.writeString(
        settings, Joiner.on('\n').withKeyValueSeparator('=').join(more), StandardOpenOption.APPEND);
    Process format =
        java(
            "kafka.tools.StorageTool",
            "format",
            "-t",
            "ZGlmZmVyZW50aWFsLXRlc3",
            "-c",
            settings.toString());
    assertThat(format.waitFor()).as("the exit code of Kafka's format tool").isZero();
    process = java("kafka.Kafka", settings.toString());
  }

  private static Process java(String... arguments) throws IOException {
    List<String> command =
        new ArrayList<>(
            List.of(
                Checkout.java().toString(),
                "-Xmx400m",
                "-XX:TieredStopAtLevel=1",
                "-XX:+UseSerialGC",
                "-cp",
                Installed.path("kafka") + "/*"));
    command.addAll(List.of(arguments));
    return new ProcessBuilder(command)
        .redirectErrorStream(true)
        .redirectOutput(Checkout.target().resolve("apache-kafka.log").toFile())
        .start();
  }

  public String awaitAddress() {
    Patience.await("Apache Kafka to listen")
        .failFast(() -> !process.isAlive())
        .ignoreException(ConnectException.class)
        .until(
            () -> {
              try (Wire wire = new Wire(address)) {
                return !((MetadataResponseData) wire.ask(new MetadataRequestData(), 12))
                    .brokers()
                    .isEmpty();
              }
            });
    return address;
  }

  void killAndStart() throws IOException, InterruptedException {
    process.destroyForcibly().waitFor();
    process = java("kafka.Kafka", settings.toString());
    awaitAddress();
  }

  @Override
  public void close() throws IOException, InterruptedException {
    process.destroyForcibly().waitFor();
    ports.close();
  }
}
