package dev.quorumlog.broker.sim;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.ImmutableSortedMap;
import dev.quorumlog.broker.contract.call.AdminOperations;
import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.v1.Acks;
import dev.quorumlog.v1.AlterClusterSettingsRequest;
import dev.quorumlog.v1.AlterTopicRequest;
import dev.quorumlog.v1.CreateTopicsRequest;
import dev.quorumlog.v1.NewTopic;
import dev.quorumlog.v1.ReassignRequest;
import dev.quorumlog.v1.ReplicaList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * What {@code cluster recover} forgets. Broker 5 holds no partition and is down while the cluster
 * changes; then the controller is lost, and 5's copy of the metadata overrides all others.
 */
@ExtendWith(SilentNodes.class)
class RollbackScenarioTest {
  private static final int FORGETFUL = 5;
  private static final int CONTROLLER = 101;

  /** So that a few records take several writes to quarantine. */
  private static final int SMALL_HEAP_BYTES = 64 << 10;

  private final SimCluster cluster =
      SimCluster.start(new Shape(5, 1, ImmutableSortedMap.of(), SMALL_HEAP_BYTES, 300, 1000, true));
  private SimPartition log;

  @Test
  void aCopyThatWasMovedAwayAndBackOutlivesTheNextChange() {
    create(List.of(1), 1);
    log.moveTo(List.of(2));
    log.moveTo(List.of(1));
    rollBack();
    cluster.start(1, 2, 3);
    cluster.runFor(5000);

    log.set("retention.ms", 86_400_000);
    cluster.runFor(5000);

    assertThat(log.read(log.leader(), 0)).hasSize(5);
    log.moveTo(List.of(3));
    assertThat(log.read(3, 0)).hasSize(5);
  }

  @Test
  void aCopyOnABrokerThatIsAssignedAgainIsUsed() {
    create(List.of(1), 1);
    log.moveTo(List.of(2));
    rollBack();
    cluster.start(2);
    cluster.runFor(5000);

    log.moveTo(List.of(2));

    assertThat(log.read(2, 0)).hasSize(5);
  }

  @Test
  void aCopyWhoseAssignmentWasForgottenCanBeChosen() {
    create(List.of(1, 2), 1);
    log.moveTo(List.of(3, 2));
    log.moveTo(List.of(1, 2));
    rollBack();
    cluster.start(1);
    cluster.runFor(5000);

    assertThat(log.electUnclean(false).getCutOffset()).isEqualTo(5);

    assertThat(log.write(Acks.ACKS_ALL, 1)).isEqualTo(5);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aPartitionThatIsAddedAgainReportsWhatItsForgottenCopyHeld(boolean restarts) {
    create(List.of(1), 1);
    SimPartition added = addPartition(2);
    for (int batch = 0; batch < 20; batch++) {
      added.write(Acks.ACKS_ALL, 50);
    }
    rollBack();
    cluster.start(1, 2);
    cluster.runFor(5000);
    if (restarts) {
      cluster.kill(2);
      cluster.start(2);
      cluster.runFor(5000);
    }

    addPartition(1).moveTo(List.of(1, 2));
    cluster.runFor(5000);

    assertThat(added.losses()).hasSize(1);
    assertThat(added.export(added.losses().get(0).getRanges(0))).hasSize(1000);
  }

  @Test
  void aPartitionThatIsAddedAgainOnItsForgottenCopyStartsUnaided() {
    create(List.of(1), 1);
    SimPartition added = addPartition(1);
    added.write(Acks.ACKS_ALL, 7);
    added.moveTo(List.of(2));
    rollBack();
    cluster.start(2);
    cluster.runFor(5000);

    addPartition(2);

    assertThat(added.write(Acks.ACKS_ALL, 1)).isEqualTo(7);
  }

  @Test
  void aForgottenCopyIsOpenedOnlyOnceItsDiskCanBeRead() {
    create(List.of(1), 1);
    SimPartition added = addPartition(2);
    added.write(Acks.ACKS_ALL, 7);
    rollBack();
    cluster.start(2);
    cluster.runFor(5000);

    cluster.node(2).disk().failReads(8000);
    addPartition(2);

    assertThat(cluster.node(2).replica(added.group())).isNull();
    cluster.runFor(15_000);
    assertThat(added.write(Acks.ACKS_ALL, 1)).isEqualTo(7);
  }

  @Test
  void aTopicMadeAfterTheRecoveryIsFoundedByBrokersThatReturnLater() {
    create(List.of(1), 1);
    log.set("retention.ms", 86_400_000);
    rollBack();
    var topic =
        NewTopic.newBuilder()
            .setName("later")
            .addAssignment(ReplicaList.newBuilder().addAllBrokers(List.of(1, 2, FORGETFUL)));
    var request = CreateTopicsRequest.newBuilder().addTopics(topic).build();
    var created = cluster.call(AdminOperations.CREATE_TOPICS, request).getTopics(0);

    cluster.start(1, 2);

    new SimPartition(cluster, cluster.addTopic(created, Map.of()), 0).awaitInSync(3);
  }

  @Test
  void aCopyOnItsWayToDeletionNeverAsksForItsAssignmentBack() {
    create(List.of(1, 2), 1);
    cluster.kill(2);
    log.write(Acks.ACKS_ALL, 5);
    cluster.kill(1);
    cluster.start(2);
    cluster.runFor(3000);
    log.electUnclean(false);
    log.moveTo(List.of(2, 3));
    cluster.call(
        AdminOperations.REASSIGN,
        ReassignRequest.newBuilder().setTopic("t").addAllReplicas(List.of(2, 1)).build());
    cluster.call(
        AdminOperations.ALTER_CLUSTER_SETTINGS,
        AlterClusterSettingsRequest.newBuilder().putSet("num.partitions", "2").build());

    cluster.start(1);
    log.awaitInSync(2);
    cluster.runFor(5000);

    assertThat(cluster.node(1).replica(log.group()).raft().self().assignmentEpoch()).isPositive();
    assertThat(log.export(log.losses().get(0).getRanges(0))).hasSize(5);
  }

  @Test
  void aCopyThatWasMadeAgainAndPartlyFilledElectsNobody() {
    create(List.of(1, 2, 3), 2);
    cluster.kill(1);
    for (int batch = 0; batch < 20; batch++) {
      log.writePadded(200_000);
    }
    log.set("min.insync.replicas", 1);
    log.moveTo(List.of(4));
    rollBack();

    cluster.start(2, 4);
    GroupId group = log.group();
    cluster.time.runUntil(
        () ->
            cluster.node(2).replica(group) != null
                && cluster.node(2).replica(group).raft().log().durableIndex() > 0,
        30_000);
    cluster.kill(4);
    assertThat(cluster.node(2).replica(group).raft().log().lastPosition().endOffset())
        .isLessThan(25);
    cluster.start(1);
    cluster.runFor(10_000);

    assertThat(log.hasLeader()).isFalse();
    cluster.start(3, 4);
    log.awaitInSync(3);
    assertThat(log.write(Acks.ACKS_ALL, 1)).isEqualTo(25);
  }

  @Test
  void aReplacedLeaderCannotStartAnInSyncRecordThatWasErased() {
    create(List.of(1, 2, 3), 2);
    log.set("min.insync.replicas", 1);
    cluster.runFor(3000);
    cluster.setPaused(1, true);
    cluster.runFor(5000);
    log.write(Acks.ACKS_ALL, 5);
    cluster.kill(2, 3, 4, CONTROLLER);
    recover();
    var again = AlterTopicRequest.newBuilder().setName("t").putSet("min.insync.replicas", "1");
    cluster.call(FORGETFUL, AdminOperations.ALTER_TOPIC, again.build());

    cluster.setPaused(1, false);
    cluster.runFor(20_000);
    cluster.kill(1);
    cluster.start(1);
    cluster.runFor(10_000);

    assertThat(log.hasLeader()).isFalse();
    cluster.start(2, 3);
    log.awaitInSync(3);
    assertThat(log.write(Acks.ACKS_ALL, 1)).isEqualTo(10);
  }

  private void create(List<Integer> brokers, int minimum) {
    log = cluster.createTopic("t", brokers, Map.of("min.insync.replicas", "" + minimum));
    cluster.await("the preferred replica leads", () -> log.leader() == 1);
    log.write(Acks.ACKS_ALL, 5);
    cluster.runFor(2000);
    cluster.kill(FORGETFUL);
  }

  private SimPartition addPartition(int broker) {
    cluster.call(
        AdminOperations.ALTER_TOPIC,
        AlterTopicRequest.newBuilder()
            .setName("t")
            .setPartitions(2)
            .addAssignment(ReplicaList.newBuilder().addBrokers(broker))
            .build());
    cluster.runFor(2000);
    return new SimPartition(cluster, log.topic(), 1);
  }

  private void rollBack() {
    cluster.runFor(1000);
    cluster.kill(1, 2, 3, 4, CONTROLLER);
    recover();
  }

  private void recover() {
    cluster.start(FORGETFUL);
    cluster.runFor(5000);
    cluster.recover(FORGETFUL);
  }
}
