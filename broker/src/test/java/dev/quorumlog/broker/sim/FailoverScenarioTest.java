package dev.quorumlog.broker.sim;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.protobuf.Message;
import dev.quorumlog.broker.contract.call.GroupOperations;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.v1.Acks;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.FetchOffsetsRequest;
import dev.quorumlog.v1.GroupProtocol;
import dev.quorumlog.v1.JoinGroupRequest;
import dev.quorumlog.v1.Refusal;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Who leads after faults of the network, a disk or a clock. Times are simulated. */
@ExtendWith(SilentNodes.class)
class FailoverScenarioTest {
  private static final int DAY_MILLIS = 86_400_000;

  private final SimCluster cluster = SimCluster.start(Shape.of(3, 1));

  @ParameterizedTest
  @ValueSource(ints = {1, 2})
  void aKilledLeaderIsReplacedWithinASecond(int minimum) {
    SimPartition log = create(minimum);

    cluster.kill(1);

    assertThat(millisUntilAWriteElsewhere(log)).isLessThan(1000);
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 2})
  void aPausedLeaderIsReplacedWithinTwoAndAHalfSeconds(int minimum) {
    SimPartition log = create(minimum);

    cluster.setPaused(1, true);

    assertThat(millisUntilAWriteElsewhere(log)).isLessThan(2500);
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 2})
  void aLeaderWhoseSyncHangsIsReplacedWithinFiveSeconds(int minimum) {
    SimPartition log = create(minimum);
    cluster.stallDisk(1, 60_000);
    log.writeWithoutWaiting(1);

    assertThat(millisUntilAWriteElsewhere(log)).isLessThan(5000);
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 2})
  void aHiccupOfTheDiskOrAStepOfTheClockCausesNoElection(int minimum) {
    SimPartition log = create(minimum);
    log.set("retention.ms", DAY_MILLIS / 2);
    log.write(Acks.ACKS_ALL, 1);
    int elections = log.elections();

    cluster.stallDisk(1, 300);
    log.write(Acks.ACKS_ALL, 1);
    for (int skew : List.of(DAY_MILLIS, -DAY_MILLIS)) {
      cluster.node(1).setWallSkew(skew);
      cluster.runFor(40_000);
    }

    assertThat(log.elections()).isEqualTo(elections);
    assertThat(log.read(1, 0)).hasSize(2);
  }

  @ParameterizedTest
  @CsvSource({
    "1,true,true",
    "1,true,false",
    "1,false,true",
    "2,true,true",
    "2,true,false",
    "2,false,true"
  })
  void oneBadLinkLeavesOneStableLeader(int minimum, boolean outward, boolean inward) {
    SimPartition log = create(minimum);
    if (outward) {
      cluster.cut(1, 2);
    }
    if (inward) {
      cluster.cut(2, 1);
    }
    cluster.runFor(10_000);
    int elections = log.elections();

    for (int i = 0; i < 30; i++) {
      assertThat(log.write(Acks.ACKS_ALL, 1)).isEqualTo(i);
      cluster.runFor(2000);
    }

    assertThat(log.elections()).isEqualTo(elections);
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 2})
  void aStoppingLeaderHandsOverBeforeItExits(int minimum) {
    SimPartition log = create(minimum);

    cluster.stop(1);
    cluster.time.runUntil(() -> !cluster.node(1).isRunning(), 5000);

    assertThat(cluster.node(1).isRunning()).isFalse();
    assertThat(log.hasLeader()).isTrue();
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 2})
  void aLeaderThatCannotHearStopsNamingItself(int minimum) {
    SimCluster deafened = SimCluster.start(Shape.of(3, 0));
    SimPartition partition =
        deafened.createTopic("t", List.of(1, 2, 3), Map.of("min.insync.replicas", "" + minimum));

    deafened.cut(2, 1);
    deafened.cut(3, 1);
    deafened.runFor(5000);

    assertThat(partition.describe(2).getLeader()).isIn(2, 3);
    assertThat(partition.describe(1).hasLeader()).isFalse();
  }

  @Test
  void aBrokerWhoseDiskHangsSendsClientsToItsSuccessor() {
    SimPartition partition = cluster.createTopic("t", List.of(1, 2, 3), Map.of());
    cluster.await("the preferred replica leads", () -> partition.leader() == 1);
    cluster.stallDisk(1, 60_000);
    partition.writeWithoutWaiting(1);
    cluster.runFor(10_000);

    assertThat(partition.describe(1).getLeader()).isEqualTo(partition.leader()).isNotEqualTo(1);
  }

  @Test
  void aLeaderDeposedUnawaresNeverCallsABatchOutOfOrder() {
    SimPartition log = create(2);
    cluster.setPaused(1, true);
    cluster.isolate(1);
    cluster.await("another broker leads", () -> log.leader() != 1);
    log.writeInSequence(log.leader(), 0);

    cluster.setPaused(1, false);

    assertThatThrownBy(() -> log.writeInSequence(1, 1))
        .isInstanceOfSatisfying(
            RefusedException.class,
            e ->
                assertThat(e.refusal().getCode())
                    .isNotEqualTo(ErrorCode.OUT_OF_ORDER_SEQUENCE_NUMBER));
    assertThatThrownBy(() -> log.writeInSequence(log.leader(), 2))
        .hasMessageContaining("expects sequence 1");
  }

  @Test
  void aForwardedCallWhoseAnswerIsLostEndsWhenTheLinkIsBack() {
    cluster.call(
        1, GroupOperations.FETCH_OFFSETS, FetchOffsetsRequest.newBuilder().setGroup("g").build());
    JoinGroupRequest.Builder join =
        JoinGroupRequest.newBuilder()
            .setGroup("g")
            .setSessionTimeoutMs(30_000)
            .setRebalanceTimeoutMs(30_000)
            .setProtocolType("simulated")
            .addProtocols(GroupProtocol.newBuilder().setName("all"));
    List<Message> answers = new ArrayList<>();
    cluster.runFor(5000);

    // One of these two is not the coordinator.
    for (int broker : List.of(1, 2)) {
      for (int other : List.of(1, 2, 3)) {
        cluster.cut(other, broker);
      }
      cluster
          .script()
          .call(
              cluster.node(broker),
              GroupOperations.JOIN_GROUP,
              join.setRequireMemberId(true).build(),
              Reply.of(answers::add, answers::add));
      cluster.runFor(300);
      cluster.heal();
      cluster.runFor(5000);
    }

    assertThat(answers).hasSize(2).hasAtLeastOneElementOfType(Refusal.class);
  }

  @Test
  void aLeaderThatIsCutOffFromTheControllerAloneDoesNotNameItself() {
    var shared = SimCluster.start(Shape.of(3, 0));
    int controller = shared.leaderOf(GroupId.CONTROLLER).id;
    int old = controller % 3 + 1;
    int third = old % 3 + 1;
    SimPartition partition =
        shared.createTopic(
            "t", List.of(old, controller, third), Map.of("min.insync.replicas", "1"));

    shared.cut(old, controller);
    shared.cut(controller, old);
    shared.runFor(10_000);

    assertThat(partition.describe(third).getLeader()).isEqualTo(controller);
    assertThat(partition.describe(old).hasLeader()).isFalse();
  }

  @Test
  void aLeaderThatIsCutOffFromTheControllerAndItsFollowerRefusesWritesAtOnce() {
    var shared = SimCluster.start(Shape.of(3, 0));
    int controller = shared.leaderOf(GroupId.CONTROLLER).id;
    int old = controller % 3 + 1;
    SimPartition partition =
        shared.createTopic("t", List.of(old, controller), Map.of("min.insync.replicas", "1"));

    shared.cut(old, controller);
    shared.cut(controller, old);
    shared.runFor(10_000);

    assertThatThrownBy(() -> partition.writeTo(old, Acks.ACKS_ALL, 1))
        .isInstanceOfSatisfying(
            RefusedException.class,
            e -> {
              assertThat(e.refusal().getCode()).isEqualTo(ErrorCode.NOT_ENOUGH_REPLICAS);
              assertThat(e.refusal().getMayHaveBeenWritten()).isFalse();
            });
  }

  @Test
  void anIdleClusterSendsNoRaftMessage() {
    create(2).write(Acks.ACKS_ALL, 1);
    cluster.runFor(5000);
    long sent = cluster.replicaMessages();

    cluster.runFor(120_000);

    assertThat(cluster.replicaMessages()).isEqualTo(sent);
  }

  private SimPartition create(int minimum) {
    SimPartition log =
        cluster.createTopic("t", List.of(1, 2, 3), Map.of("min.insync.replicas", "" + minimum));
    cluster.runFor(2000);
    assertThat(log.leader()).isEqualTo(1);
    return log;
  }

  private long millisUntilAWriteElsewhere(SimPartition log) {
    long start = cluster.nowMillis();
    cluster.await("another broker leads", () -> log.leader() != 1);
    log.write(Acks.ACKS_ALL, 1);
    return cluster.nowMillis() - start;
  }
}
