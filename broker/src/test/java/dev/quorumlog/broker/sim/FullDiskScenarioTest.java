package dev.quorumlog.broker.sim;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.quorumlog.broker.contract.call.AdminOperations;
import dev.quorumlog.v1.Acks;
import dev.quorumlog.v1.AlterTopicRequest;
import dev.quorumlog.v1.ClusterStatusRequest;
import dev.quorumlog.v1.DecommissionRequest;
import dev.quorumlog.v1.DeleteRecordsRequest;
import dev.quorumlog.v1.NodeStatus;
import dev.quorumlog.v1.ReassignRequest;
import dev.quorumlog.v1.RebalanceRequest;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Brokers that are down to their reserve, or would be after a move. */
@ExtendWith(SilentNodes.class)
class FullDiskScenarioTest {
  private static final long RESERVE = 256 << 20;
  private static final int KIB = 1024;

  private final SimCluster cluster = SimCluster.start(Shape.of(4, 1));

  @ParameterizedTest
  @ValueSource(ints = {1, 2})
  void aFullFollowerIsLeftBehindAndCatchesUpOnceItHasRoom(int minimum) {
    SimPartition log = create("t", minimum, 1, 2, 3);
    log.write(Acks.ACKS_ALL, 5);
    leaveRoom(3, -1);
    long before = cluster.nowMillis();

    log.write(Acks.ACKS_ALL, 5);

    assertThat(cluster.nowMillis() - before).isLessThan(1000);
    cluster.runFor(2000);
    assertThat(bytesOn(3, log)).isLessThan(bytesOn(1, log));
    assertThat(log.describe(1).getIsrList()).containsExactly(1, 2);
    assertThat(status(3).getRefillPaused()).isTrue();
    leaveRoom(3, 1 << 30);
    log.awaitInSync(3);
    assertThat(bytesOn(3, log)).isEqualTo(bytesOn(1, log));
  }

  @Test
  void aFullLeaderHandsOverAndGetsItsPartitionBackOnlyWithRoom() {
    SimPartition log = create("t", 2, 1, 2, 3);
    log.write(Acks.ACKS_ALL, 5);

    leaveRoom(1, -1);
    cluster.runFor(10_000);

    assertThat(log.leader()).isEqualTo(2);
    assertThat(log.write(Acks.ACKS_ALL, 5)).isEqualTo(5);
    leaveRoom(1, 1 << 30);
    cluster.await("the preferred leader", () -> log.leader() == 1);
  }

  @Test
  void withTooFewThatHaveRoomProduceIsRefusedAndDeletingWorks() {
    SimPartition log = create("t", 2, 1, 2, 3);
    log.write(Acks.ACKS_ALL, 5);
    for (int broker : List.of(3, 2, 1)) {
      leaveRoom(broker, -RESERVE);
    }
    assertThatThrownBy(() -> log.write(Acks.ACKS_ALL, 1)).hasMessageContaining("is full");

    deleteBefore(log, 5);

    cluster.await("the deletion", () -> bytesOn(1, log) + bytesOn(2, log) + bytesOn(3, log) == 0);
  }

  @Test
  void aTopicThatNeedsEveryCopyIsRefusedWithTheFullBrokersName() {
    SimPartition log = create("t", 3, 1, 2, 3);
    leaveRoom(3, -1);

    assertThatThrownBy(() -> log.write(Acks.ACKS_ALL, 1)).hasMessageContaining("broker 3");
  }

  @ParameterizedTest
  @ValueSource(ints = {2, 6})
  void aFullFollowerDeletesWhatItsLeaderHasDeleted(int before) {
    SimPartition log = create("t", 2, 1, 2, 3);
    write(log, 4);
    leaveRoom(3, -1);
    long each = bytesOn(3, log) / 4;
    write(log, 4);

    deleteBefore(log, before);
    cluster.runFor(5000);

    assertThat(bytesOn(3, log)).isEqualTo(Math.max(0, 4 - before) * each);
    leaveRoom(3, 1 << 30);
    log.awaitInSync(3);
    log.moveTo(List.of(3, 2, 1));
    cluster.await("the handover", () -> log.leader() == 3);
    assertThat(log.startOffset(3)).isEqualTo(before);
    assertThat(log.read(3, before)).hasSize(8 - before);
  }

  @Test
  void everyKindOfMoveToABrokerWithNoRoomIsRefused() {
    for (String name : List.of("a", "b", "c", "d")) {
      write(create(name, 2, 1, 2, 3), 5);
    }
    leaveRoom(4, 200 * KIB);

    for (Runnable move :
        List.<Runnable>of(
            () -> reassign("a", 1, 2, 4),
            () -> cluster.call(AdminOperations.REBALANCE, RebalanceRequest.getDefaultInstance()),
            () ->
                cluster.call(
                    AdminOperations.DECOMMISSION,
                    DecommissionRequest.newBuilder().setBrokerId(3).build()),
            () ->
                cluster.call(
                    AdminOperations.ALTER_TOPIC,
                    AlterTopicRequest.newBuilder().setName("a").setReplicationFactor(4).build()))) {
      assertThatThrownBy(move::run).hasMessageContainingAll("Broker 4 has no room", "0.2 MiB free");
    }
    assertThat(status(4).getReplicas()).isZero();
    assertThat(status(3).getDecommissioning()).isFalse();
  }

  @Test
  void aMoveThatStopsFittingPausesCountsAgainstOthersAndResumes() {
    SimPartition large = create("large", 2, 1, 2, 3);
    write(large, 10);
    write(create("small", 2, 1, 2, 3), 3);
    cluster.kill(4);
    cluster.runFor(1000);
    reassign("large", 1, 2, 4);
    cluster.node(4).disk().setFreeBytes(RESERVE + 512 * KIB);
    cluster.start(4);
    cluster.runFor(5000);

    assertThat(status(4).getRefillPaused()).isTrue();
    assertThat(bytesOn(4, large)).isZero();
    assertThatThrownBy(() -> reassign("small", 1, 2, 4))
        .hasMessageContainingAll("copy 0.3 MiB", "1.0 MiB to go", "0.5 MiB free");
    large.write(Acks.ACKS_ALL, 1);

    leaveRoom(4, 1 << 30);
    cluster.await("the move", () -> large.describe(1).getReplicasList().equals(List.of(1, 2, 4)));
    assertThat(status(4).getRefillPaused()).isFalse();
  }

  private SimPartition create(String name, int minimum, Integer... brokers) {
    return cluster.createTopic(name, List.of(brokers), Map.of("min.insync.replicas", "" + minimum));
  }

  private static void write(SimPartition log, int records) {
    for (int i = 0; i < records; i++) {
      log.writePadded(100 * KIB);
    }
  }

  private void leaveRoom(int broker, long aboveReserve) {
    cluster.node(broker).disk().setFreeBytes(RESERVE + aboveReserve);
    cluster.runFor(1000);
  }

  private void reassign(String topic, Integer... brokers) {
    cluster.call(
        AdminOperations.REASSIGN,
        ReassignRequest.newBuilder().setTopic(topic).addAllReplicas(List.of(brokers)).build());
  }

  private void deleteBefore(SimPartition log, long offset) {
    log.topic().allowDeletionBelow(0, offset);
    cluster.call(
        AdminOperations.DELETE_RECORDS,
        DeleteRecordsRequest.newBuilder().setTopic("t").setBeforeOffset(offset).build());
  }

  private long bytesOn(int broker, SimPartition log) {
    return cluster.node(broker).replica(log.group()).machine().recordBytes();
  }

  private NodeStatus status(int broker) {
    return cluster
        .call(AdminOperations.CLUSTER_STATUS, ClusterStatusRequest.getDefaultInstance())
        .getNodes(broker - 1);
  }
}
