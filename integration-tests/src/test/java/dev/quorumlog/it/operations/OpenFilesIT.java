package dev.quorumlog.it.operations;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.net.HostAndPort;
import dev.quorumlog.client.ConnectionSettings;
import dev.quorumlog.client.Producer;
import dev.quorumlog.client.ProducerRecord;
import dev.quorumlog.it.kit.Cluster;
import dev.quorumlog.it.kit.Io;
import dev.quorumlog.it.kit.NeedsMachine;
import dev.quorumlog.it.kit.Node;
import dev.quorumlog.it.kit.Patience;
import dev.quorumlog.it.kit.TestClusters;
import java.net.Socket;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Brokers under {@code ulimit -n}, and more connections than that. */
@NeedsMachine
class OpenFilesIT {
  private static final int LIMIT = 1024;
  private static final int CROWD = 1044;

  @RegisterExtension static final TestClusters CLUSTERS = new TestClusters();

  private final List<Socket> idle = new ArrayList<>();

  @AfterEach
  void closeIdleConnections() {
    idle.forEach(socket -> Io.run(socket::close));
    idle.clear();
  }

  @Test
  void connectionsPastTheLimitAreRefusedAndOlderOnesWorkOn() {
    Cluster cluster = CLUSTERS.create(Cluster.brokers(3).set("store.memory.bytes", 16 << 20));
    cluster.nodes().forEach(node -> node.limitOpenFiles(LIMIT));
    cluster.startAll().createTopic("crowded", "1:2:3");
    Node first = cluster.node(1);

    try (var producer = Producer.builder(ConnectionSettings.of(first.grpcAddress())).build()) {
      send(producer, 1);
      cluster.nodes().forEach(node -> crowd(node.kafkaAddress()));
      // 448 for clients, less the 16 that each of the other two listeners keeps.
      awaitMetric(first, "connections{listener=\"KAFKA\"}", 416);
      awaitMetric(first, "refused_connections_total{listener=\"KAFKA\"}", CROWD - 416);
      awaitMetric(first, "client_connections_max", 448);
      crowd(first.peerAddress());
      awaitMetric(first, "connections{listener=\"PEER\"}", 64);
      crowd(first.grpcAddress());
      crowd(first.httpAddress());

      // Strangers on the peer port do not keep a node out that comes back.
      cluster.node(3).kill().start();
      cluster.awaitInSync("crowded");
      send(producer, 100);
    }

    assertThat(cluster.nodes()).allMatch(Node::isRunning);
    assertThat(Io.list(Path.of("/proc/" + first.pid() + "/fd"))).hasSizeLessThan(LIMIT - 256);
    assertThat(first.output())
        .contains("the limit of 1024 open files leaves 448 for clients", "Closed a PEER connection")
        .doesNotContain("Too many open files");
    assertThat(first.output().lines().filter(line -> line.contains("open files")))
        .hasSizeLessThan(50);

    closeIdleConnections();
    Patience.await("new connections are taken")
        .ignoreExceptions()
        .untilAsserted(() -> awaitMetric(first, "connections{listener=\"KAFKA\"}", 0));
    assertThat(cluster.cli().run("consume", "crowded", "--from-beginning", "--until-end").lines())
        .hasSize(101);
  }

  @Test
  void aLimitThatIsTooLowToWorkWithIsRefusedAtTheStart() {
    Node node = CLUSTERS.create(Cluster.brokers(1)).node(1).limitOpenFiles(256);

    assertThat(node.launch().awaitExit()).isNotZero();
    assertThat(node.output()).contains("may open 256 files, and needs 512");
  }

  private static void send(Producer producer, int halfMegabytes) {
    for (int i = 0; i < halfMegabytes; i++) {
      producer.send(ProducerRecord.ofText("crowded", "key", "x".repeat(500_000))).join();
    }
  }

  private void crowd(String address) {
    HostAndPort target = HostAndPort.fromString(address);
    for (int i = 0; i < CROWD; i++) {
      idle.add(Io.get(() -> new Socket(target.getHost(), target.getPort())));
    }
  }

  private static void awaitMetric(Node node, String name, double value) {
    Patience.await(name)
        .untilAsserted(
            () -> assertThat(Http.metrics(node, "")).containsEntry("quorumlog_" + name, value));
  }
}
