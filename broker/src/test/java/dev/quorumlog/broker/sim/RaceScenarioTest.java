package dev.quorumlog.broker.sim;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.quorumlog.broker.contract.call.AdminOperations;
import dev.quorumlog.broker.contract.call.LogOperations;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.v1.Acks;
import dev.quorumlog.v1.ElectPreferredRequest;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.MetadataRequest;
import dev.quorumlog.v1.ReassignRequest;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** Orders of events, and requests, that are too rare for random runs to meet. */
@ExtendWith(SilentNodes.class)
class RaceScenarioTest {
  private static final List<Integer> ALL = List.of(1, 2, 3);
  private static final int CONTROLLER = 101;

  private SimCluster cluster;
  private SimPartition log;

  @Test
  void aLeaderThatMissedAnOverrideCannotEndAMove() {
    create(Shape.of(2, 1), List.of(1), 1);
    log.write(Acks.ACKS_ALL, 10);
    cluster.stallDisk(1, 1000);
    cluster.call(
        2,
        AdminOperations.REASSIGN,
        ReassignRequest.newBuilder().setTopic("t").addReplicas(2).build());
    sever(2, CONTROLLER);
    cluster.await("the new broker leads", () -> log.leader() == 2);
    cluster.runFor(5000);
    sever(1, 2);
    cluster.runFor(5000);
    assertThat(log.electUnclean(false).getLeader()).isEqualTo(1);
    assertThat(log.writeTo(1, Acks.ACKS_ALL, 5)).isEqualTo(10);

    // The slow disk lets broker 2 speak to the controller before it hears from it.
    cluster.stallDisk(2, 2800);
    log.writeWithoutWaiting(2);
    cluster.heal();
    sever(1, 2);
    cluster.runFor(10_000);

    assertThat(log.read(1, 0)).hasSize(15);
    cluster.heal();
    cluster.await("the move ends", () -> log.describe(2).getReplicasList().equals(List.of(2)));
    assertThat(log.read(2, 0)).hasSize(15);
  }

  @Test
  void aLeaderKeepsItsPlaceWhileNoControllerCouldGrantItToAnother() {
    create(Shape.of(3, 1), ALL, 1);
    cluster.kill(1);
    log.awaitInSync(2);
    cluster.start(1);
    log.awaitInSync(3);
    int leader = log.leader();

    cluster.kill(CONTROLLER);
    cluster.runFor(10_000);
    assertThat(log.writeTo(leader, Acks.ACKS_ALL, 1)).isZero();

    var request = ElectPreferredRequest.newBuilder().setTopic("t").build();
    assertRefused(
        () -> cluster.call(AdminOperations.ELECT_PREFERRED, request),
        ErrorCode.PREFERRED_LEADER_NOT_AVAILABLE);
    assertThat(log.writeTo(leader, Acks.ACKS_ALL, 1)).isEqualTo(1);

    cluster.start(CONTROLLER);
    cluster.await("the preferred replica leads", () -> log.leader() == 1);
  }

  @Test
  void aLeaderThatIsBeingMovedAwayStaysWhileNoControllerCouldGrantItsPlace() {
    create(Shape.of(3, 1), List.of(1, 2), 1);
    cluster.stallDisk(3, 1000);
    var move = ReassignRequest.newBuilder().setTopic("t").addAllReplicas(List.of(2, 3));
    cluster.call(AdminOperations.REASSIGN, move.build());
    cluster.time.runUntil(
        () -> cluster.node(1).replica(log.group()).raft().membership().isJoint(), 10_000);

    cluster.kill(CONTROLLER);
    cluster.runFor(10_000);

    assertThat(log.writeTo(1, Acks.ACKS_ALL, 1)).isZero();
    cluster.start(CONTROLLER);
    cluster.await("the move ends", () -> log.describe(2).getReplicasList().equals(List.of(2, 3)));
  }

  @Test
  void aJointQuorumWhoseOnlyEligibleReplicaIsBehindIsRescued() {
    create(Shape.of(3, 1), ALL, 1);
    log.set("min.insync.replicas", 2);
    cluster.runFor(2000);
    cluster.cut(1, 2);
    log.write(Acks.ACKS_ALL, 5);
    log.set("min.insync.replicas", 1);
    cluster.time.runUntil(
        () -> cluster.node(3).replica(log.group()).raft().membership().isJoint(), 500);
    cluster.runFor(50);
    cluster.kill(1);
    cluster.time.runUntil(() -> cluster.node(3).replica(log.group()).raft().isLeader(), 10_000);

    cluster.wipe(3);
    cluster.heal();
    cluster.startAll();

    log.awaitInSync(3);
    assertThat(log.write(Acks.ACKS_ALL, 1)).isEqualTo(5);
  }

  @Test
  void aQuarantineWithNoPracticalLimitKeepsItsRecords() {
    create(Shape.of(3, 1).with("quarantine.max.bytes", Long.MAX_VALUE), ALL, 2);
    log.write(Acks.ACKS_ALL, 1);
    cluster.runFor(1000);
    cluster.kill(3);
    log.write(Acks.ACKS_ALL, 5);
    cluster.kill(1, 2);
    cluster.start(3);
    cluster.runFor(5000);
    log.electUnclean(false);

    cluster.startAll();
    log.awaitInSync(3);
    cluster.runFor(3000);

    assertThat(log.export(log.losses().get(0).getRanges(0))).hasSize(5);
  }

  @Test
  void metadataThatRepeatsATopicWithoutEndIsRefused() {
    create(Shape.of(1, 0), List.of(1), 1);
    var request = MetadataRequest.newBuilder().addAllTopics(List.of("t", "t"));
    assertThat(cluster.call(LogOperations.METADATA, request.build()).getTopicsCount()).isEqualTo(2);

    request.addAllTopics(Collections.nCopies(60_000, "t"));

    assertRefused(
        () -> cluster.call(LogOperations.METADATA, request.build()), ErrorCode.INVALID_REQUEST);
  }

  @Test
  void copiesThatARollbackMadeAgainDoNotPassForSurvivors() {
    create(Shape.of(5, 1), ALL, 2);
    log.write(Acks.ACKS_ALL, 1);
    cluster.runFor(2000);
    cluster.kill(1, 5);
    log.set("min.insync.replicas", 1);
    log.moveTo(List.of(4));
    log.write(Acks.ACKS_ALL, 5);
    cluster.kill(2, 3, 4, CONTROLLER);
    cluster.start(5);
    cluster.runFor(5000);
    cluster.recover(5);

    cluster.start(2, 3);
    cluster.runFor(5000);
    cluster.start(1);
    cluster.runFor(10_000);
    assertThat(log.hasLeader()).isFalse();

    assertThat(log.electUnclean(false).getLossless()).isFalse();
    log.awaitInSync(3);
  }

  private void create(Shape shape, List<Integer> brokers, int minimum) {
    cluster = SimCluster.start(shape);
    log = cluster.createTopic("t", brokers, Map.of("min.insync.replicas", "" + minimum));
    cluster.await("the preferred replica leads", () -> log.leader() == 1);
    cluster.runFor(2000);
  }

  private void sever(int one, int other) {
    cluster.cut(one, other);
    cluster.cut(other, one);
  }

  private static void assertRefused(Runnable call, ErrorCode code) {
    assertThatThrownBy(call::run)
        .isInstanceOfSatisfying(
            RefusedException.class, e -> assertThat(e.refusal().getCode()).isEqualTo(code));
  }
}
