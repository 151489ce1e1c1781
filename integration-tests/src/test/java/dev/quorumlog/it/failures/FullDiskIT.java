package dev.quorumlog.it.failures;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.quorumlog.it.kit.Cli;
import dev.quorumlog.it.kit.Cluster;
import dev.quorumlog.it.kit.NeedsMachine;
import dev.quorumlog.it.kit.Node;
import dev.quorumlog.it.kit.Patience;
import dev.quorumlog.it.kit.TestClusters;
import dev.quorumlog.it.load.Ledger;
import dev.quorumlog.v1.AlterClusterSettingsRequest;
import dev.quorumlog.v1.ClusterStatusRequest;
import dev.quorumlog.v1.DescribeReplicasRequest;
import dev.quorumlog.v1.NodeStatus;
import dev.quorumlog.v1.ReplicaInfo;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewPartitionReassignment;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** One broker of three that is short of disk. */
@NeedsMachine
class FullDiskIT {
  private static final long MIB = 1 << 20;
  private static final long RESERVE = 256 * MIB;

  @RegisterExtension
  static final TestClusters CLUSTERS =
      TestClusters.sharing(
          Cluster.brokers(3).onMachines().set("log.retention.check.interval.ms", 500));

  private final Cluster cluster = CLUSTERS.shared();
  private final Cli cli = cluster.cli();
  private final Node third = cluster.node(3);

  @AfterEach
  void repairDisks() {
    cluster.nodes().forEach(node -> node.machine().repairDisk());
    Patience.await("room").until(() -> !status().getDiskFull());
  }

  @Test
  void aMoveThatDoesNotFitIsRefusedAndOneThatStopsFittingPauses() {
    cluster.createTopic("moved", "1:2");
    Ledger ledger = write(new Ledger(cluster, "moved"), 40);
    leaveFree(RESERVE + 10 * MIB);

    assertThat(
            cli.run("partition", "reassign", "moved", "0", "--replicas", "1,3").exitedWith(1).err())
        .contains("Broker 3 has no room", "copy 38.1 MiB")
        .containsPattern("has (9\\.\\d|10\\.0) MiB free");
    try (Admin kafka = Admin.create(Map.of("bootstrap.servers", cluster.kafkaBootstrap()))) {
      var target = Optional.of(new NewPartitionReassignment(List.of(1, 3)));
      var move = kafka.alterPartitionReassignments(Map.of(new TopicPartition("moved", 0), target));
      assertThatThrownBy(move.all()::get).hasMessageContaining("Broker 3 has no room");
    }
    assertThat(cluster.describe("moved").getPartitions(0).getReplicasList()).containsExactly(1, 2);

    leaveFree(RESERVE + 200 * MIB);
    setMoveRate(MIB);
    cli.run("partition", "reassign", "moved", "0", "--replicas", "1,3", "--no-wait").succeeded();
    leaveFree(RESERVE + 10 * MIB);
    Patience.await("the pause").until(() -> status().getRefillPaused());
    setMoveRate(1000 * MIB);
    ledger.append(10);
    assertThat(cli.run("cluster", "status").out()).contains("paused for want of room");
    assertThat(status().getDiskFull()).isFalse();

    third.machine().repairDisk();
    Patience.await("the move")
        .until(
            () -> cluster.describe("moved").getPartitions(0).getReplicasList(),
            List.of(1, 3)::equals);
    ledger.verify();
  }

  @Test
  void aFullBrokerHandsOverTakesNoRecordsAndStillFollowsRetention() {
    cluster.createTopic("busy", "3:1:2");
    Ledger ledger = write(new Ledger(cluster, "busy"), 10);
    cluster.createTopic("retained", "1:2:3");
    Ledger retained = write(new Ledger(cluster, "retained"), 10);
    Patience.await("all of both")
        .until(() -> copy("busy").getLogEndOffset() + copy("retained").getLogEndOffset() == 20);

    leaveFree(100 * MIB);
    Patience.await("the handover").until(() -> cluster.leader("busy", 0) != third);
    write(ledger, 20);
    write(retained, 2);
    assertThat(copy("busy").getLogEndOffset()).isEqualTo(10);
    assertThat(status().getDiskFreeBytes()).isGreaterThan(98 * MIB);

    cli.run("topic", "alter", "retained", "--config", "retention.bytes=5500000").succeeded();
    Patience.await("retention").until(() -> copy("retained").getStartOffset() == 6);

    third.machine().repairDisk();
    cluster.awaitInSync("busy");
    assertThat(copy("busy").getLogEndOffset()).isEqualTo(30);
    ledger.verify();
  }

  @Test
  void aBrokerStartsOnADiskWithNoByteFreeServesReadsAndFreesSpace() {
    cluster.createTopic("kept", "3");
    cluster.createTopic("hog", "3");
    Ledger kept = write(new Ledger(cluster, "kept"), 3);
    write(new Ledger(cluster, "hog"), 150);

    third.kill().machine().leaveFree(0);
    cluster.startAll();
    kept.verify();
    long before = status().getDiskFreeBytes();

    cli.run("topic", "delete", "hog").succeeded();

    Patience.await("free space").until(() -> status().getDiskFreeBytes() > before + 64 * MIB);
    kept.verify();
  }

  private static Ledger write(Ledger ledger, int megabytes) {
    for (int i = 0; i < megabytes; i++) {
      ledger.append(1, 1_000_000);
    }
    return ledger;
  }

  /** Waits until every broker has heard of it. */
  private void leaveFree(long bytes) {
    third.machine().leaveFree(bytes);
    for (Node node : cluster.nodes()) {
      Patience.await("the free space")
          .until(
              () -> status(node),
              seen ->
                  bytes < RESERVE
                      ? seen.getDiskFull()
                      : Math.abs(seen.getDiskFreeBytes() - bytes) < 9 * MIB);
    }
  }

  private void setMoveRate(long bytes) {
    var request =
        AlterClusterSettingsRequest.newBuilder()
            .putSet("replica.move.max.bytes.per.second", "" + bytes);
    cluster.anyBroker().admin().alterClusterSettings(request.build());
  }

  private NodeStatus status() {
    return status(cluster.node(1));
  }

  private static NodeStatus status(Node asked) {
    return asked.admin().clusterStatus(ClusterStatusRequest.getDefaultInstance()).getNodes(2);
  }

  private ReplicaInfo copy(String topic) {
    var request = DescribeReplicasRequest.newBuilder().setBrokerId(3).build();
    return third.admin().describeReplicas(request).getReplicasList().stream()
        .filter(replica -> replica.getTopic().equals(topic))
        .findFirst()
        .orElseThrow();
  }
}
