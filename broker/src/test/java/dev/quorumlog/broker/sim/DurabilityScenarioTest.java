package dev.quorumlog.broker.sim;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.collect.Iterables;
import dev.quorumlog.broker.contract.call.GroupOperations;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.records.LogRecord;
import dev.quorumlog.v1.Acks;
import dev.quorumlog.v1.CommitOffsetsRequest;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.FetchOffsetsRequest;
import dev.quorumlog.v1.ListGroupsRequest;
import dev.quorumlog.v1.LostRange;
import dev.quorumlog.v1.PlainRecord;
import dev.quorumlog.v1.UncleanElection;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The durability contract, on three brokers and a dedicated controller unless a test says so. */
@ExtendWith(SilentNodes.class)
class DurabilityScenarioTest {
  private static final List<Integer> ALL = List.of(1, 2, 3);
  private static final int CONTROLLER = 101;

  private SimCluster cluster = SimCluster.start(Shape.of(3, 1));

  @ParameterizedTest
  @CsvSource({"3,2", "3,1", "2,1", "1,1", "3,3", "2,2"})
  void aProfileAcknowledgesExactlyWhileItsMinimumIsUp(int replicas, int minimum) {
    SimPartition log = create(ALL.subList(0, replicas), minimum);
    int acknowledged = 0;

    for (int down = 0; down < replicas; down++) {
      int survivor = replicas;
      cluster.runFor(3000);
      if (replicas - down >= minimum) {
        assertThat(log.write(Acks.ACKS_ALL, 10)).isEqualTo(acknowledged);
        acknowledged += 10;
      } else {
        int asked = log.hasLeader() ? log.leader() : survivor;
        assertNotWritten(() -> log.writeTo(asked, Acks.ACKS_ALL, 10));
      }
      cluster.kill(down + 1);
    }
    cluster.startAll();
    log.awaitInSync(replicas);

    cluster.await("the preferred replica leads", () -> log.leader() == 1);
    assertThat(log.read(1, 0)).hasSize(acknowledged);
  }

  @Test
  void anOverrideReportsAndExportsExactlyWhatItLost() {
    SimPartition log = create(ALL, 2);
    log.write(Acks.ACKS_ALL, 100);
    cluster.runFor(1000);
    cluster.kill(3);
    log.write(Acks.ACKS_ALL, 50);
    List<LogRecord> doomed = log.read(log.leader(), 100);
    cluster.runFor(1000);
    cluster.kill(1, 2);
    cluster.start(3);
    cluster.runFor(30_000);
    assertNotWritten(() -> log.writeTo(3, Acks.ACKS_LEADER, 1));

    UncleanElection plan = log.electUnclean(true);
    assertThat(plan.getLeader()).isEqualTo(3);
    assertThat(plan.getAtRiskFrom()).isEqualTo(100);
    assertThat(plan.getAwaitedBrokersList()).containsExactly(1, 2);
    assertThat(log.hasLeader()).isFalse();

    log.electUnclean(false);
    assertThat(log.write(Acks.ACKS_LEADER, 1)).isEqualTo(100);
    assertNotWritten(() -> log.write(Acks.ACKS_ALL, 1));

    cluster.startAll();
    log.awaitInSync(3);
    cluster.runFor(3000);
    LostRange lost =
        Iterables.getOnlyElement(Iterables.getOnlyElement(log.losses()).getRangesList());
    assertThat(List.of(lost.getFirstOffset(), lost.getLastOffset())).containsExactly(100L, 149L);
    assertThat(lost.getCommitted()).isTrue();
    assertThat(log.export(lost).stream().map(PlainRecord::getValue))
        .hasSize(50)
        .isEqualTo(doomed.stream().map(LogRecord::value).toList());
    assertThat(log.write(Acks.ACKS_ALL, 1)).isEqualTo(101);
  }

  @Test
  void theLastSurvivorServesCommittedRecordsAfterARestart() {
    SimPartition log = create(ALL, 2);
    log.write(Acks.ACKS_ALL, 10);
    cluster.runFor(1000);

    cluster.cutPower(1, 2, 3, CONTROLLER);
    cluster.start(3);
    cluster.runFor(3000);

    assertThat(log.read(3, 0)).hasSize(10);
    assertThat(log.fetch(3, 0).getEndIsLowerBound()).isTrue();
  }

  @Test
  void aWipedBrokerWeighsNothingUntilItHasRefilled() {
    SimPartition log = create(ALL, 2);
    cluster.kill(2);
    log.write(Acks.ACKS_ALL, 10);
    cluster.kill(1);
    cluster.wipe(3);

    cluster.start(2, 3);
    cluster.runFor(30_000);
    assertThat(log.hasLeader()).isFalse();

    cluster.start(1);
    log.awaitInSync(3);
    cluster.runFor(1000);
    cluster.kill(1, 2);
    cluster.runFor(3000);
    assertThat(log.read(3, 0)).hasSize(10);
  }

  @Test
  void survivorsThatHoldEverythingNeedNoOverride() {
    SimPartition log = create(List.of(1, 2), 2);
    log.write(Acks.ACKS_ALL, 10);

    cluster.wipe(1);
    cluster.start(1);

    log.awaitInSync(2);
    assertThat(log.write(Acks.ACKS_ALL, 1)).isEqualTo(10);
  }

  @Test
  void aPartitionWithNoCopyLeftRestartsEmptyOnlyOnCommand() {
    SimPartition log = create(List.of(1), 1);
    log.write(Acks.ACKS_ALL, 10);
    cluster.wipe(1);
    cluster.start(1);
    cluster.runFor(30_000);
    assertThat(log.hasLeader()).isFalse();

    assertThat(log.electUnclean(false).getRestartedEmpty()).isTrue();

    log.awaitInSync(1);
    long offset = log.write(Acks.ACKS_ALL, 1);
    assertThat(log.read(1, offset)).hasSize(1);
  }

  @Test
  void anOldDiskThatComesBackStillHasItsRecords() {
    SimPartition log = create(List.of(1), 1);
    log.write(Acks.ACKS_ALL, 10);
    Runnable putBack = cluster.wipe(1);
    cluster.start(1);
    cluster.runFor(10_000);

    putBack.run();
    cluster.start(1);
    cluster.runFor(10_000);
    if (!log.hasLeader()) {
      log.electUnclean(false);
    }

    log.awaitInSync(1);
    assertThat(log.read(1, 0)).hasSize(10);
  }

  @Test
  void theUncleanFlagWaitsForACleanElectionFirst() {
    SimPartition log = create(ALL, 2);
    log.set("unclean.leader.election.enable", true);
    cluster.kill(1, 2);

    cluster.runFor(8000);
    assertThat(log.hasLeader()).isFalse();

    assertThat(log.leader()).isEqualTo(3);
  }

  @Test
  void aChangedMinimumChangesTheRule() {
    SimPartition log = create(ALL, 2);
    log.set("min.insync.replicas", 1);
    cluster.runFor(3000);
    cluster.kill(1, 2);
    cluster.runFor(3000);
    assertThat(log.write(Acks.ACKS_ALL, 1)).isZero();

    cluster.startAll();
    log.awaitInSync(3);
    log.set("min.insync.replicas", 2);
    cluster.runFor(3000);
    cluster.kill(1, 2, CONTROLLER);
    cluster.runFor(3000);
    assertNotWritten(() -> log.writeTo(3, Acks.ACKS_LEADER, 1));
  }

  @Test
  void aRecoveredClusterQuarantinesWhatTheOldMajorityAloneHeld() {
    cluster = SimCluster.start(Shape.of(3, 0));
    SimPartition log = create(ALL, 2);
    log.write(Acks.ACKS_ALL, 10);
    cluster.runFor(1000);
    cluster.kill(3);
    cluster.runFor(1000);
    log.write(Acks.ACKS_ALL, 5);
    cluster.kill(1, 2);
    cluster.start(3);
    cluster.runFor(30_000);
    assertNotWritten(() -> log.writeTo(3, Acks.ACKS_LEADER, 1));

    assertThat(cluster.recover(3).getLostControllersList()).containsExactly(1, 2);
    assertThat(log.write(Acks.ACKS_LEADER, 1)).isEqualTo(10);

    cluster.startAll();
    log.awaitInSync(3);
    cluster.runFor(5000);
    assertThat(log.read(log.leader(), 0)).hasSize(11);
    assertThat(log.export(log.losses().get(0).getRanges(0))).hasSize(5);
  }

  @Test
  void aCopyThatIsMovedAwayBeforeItMeetsAnOverrideStillReportsItsRecords() {
    SimPartition log = create(List.of(1, 2), 1);
    cluster.kill(2);
    log.write(Acks.ACKS_ALL, 5);
    cluster.kill(1);
    cluster.start(2);
    cluster.runFor(3000);
    log.electUnclean(false);
    log.moveTo(List.of(2, 3));

    cluster.start(1);
    cluster.runFor(5000);

    assertThat(log.export(log.losses().get(0).getRanges(0))).hasSize(5);
  }

  @Test
  void aMoveThatRecoveryForgetsNeverRestartsAPartitionUnasked() {
    cluster = SimCluster.start(Shape.of(3, 0));
    SimPartition log = create(List.of(1), 1);
    log.write(Acks.ACKS_ALL, 5);
    cluster.runFor(1000);
    cluster.kill(3);
    log.moveTo(List.of(2));
    cluster.kill(1, 2);
    cluster.start(3);
    cluster.runFor(5000);
    cluster.recover(3);

    cluster.start(1);
    cluster.runFor(10_000);
    assertThat(log.hasLeader()).isFalse();

    cluster.start(2);
    cluster.runFor(10_000);
    assertThat(log.read(log.leader(), 0)).hasSize(5);
  }

  @Test
  void offsetGroupsThatRecoveryForgetsAreNeverMixedWithTheirSuccessors() {
    cluster = SimCluster.start(Shape.of(3, 0).with("offsets.topic.num.partitions", 1));
    create(ALL, 2);
    cluster.kill(3);
    commit(1, 7);
    cluster.kill(1, 2);
    cluster.start(3);
    cluster.runFor(5000);
    cluster.recover(3);

    cluster.startAll();
    cluster.runFor(5000);
    commit(3, 9);

    FetchOffsetsRequest fetch = FetchOffsetsRequest.newBuilder().setGroup("g").build();
    for (int broker : ALL) {
      assertThat(
              cluster.call(broker, GroupOperations.FETCH_OFFSETS, fetch).getOffsets(0).getOffset())
          .isEqualTo(9);
    }
  }

  @Test
  void aListOfGroupsSaysAtOnceThatTheOffsetsHaveNoQuorum() {
    create(ALL, 2);
    commit(1, 7);
    cluster.kill(1, 2);
    cluster.runFor(5000);
    long askedAt = cluster.nowMillis();

    var listed = cluster.call(GroupOperations.LIST_GROUPS, ListGroupsRequest.getDefaultInstance());

    assertThat(listed.getIncomplete()).isTrue();
    assertThat(cluster.nowMillis() - askedAt).isLessThan(100);
  }

  private void commit(int broker, long offset) {
    CommitOffsetsRequest.Builder request = CommitOffsetsRequest.newBuilder().setGroup("g");
    request.addOffsetsBuilder().setTopic("t").setOffset(offset);
    cluster.runFor(2000);
    assertThat(
            cluster
                .call(broker, GroupOperations.COMMIT_OFFSETS, request.build())
                .getResults(0)
                .getCode())
        .isEqualTo(ErrorCode.NONE);
  }

  private SimPartition create(List<Integer> brokers, int minimum) {
    return cluster.createTopic("t", brokers, Map.of("min.insync.replicas", "" + minimum));
  }

  private static void assertNotWritten(Runnable write) {
    assertThatThrownBy(write::run)
        .isInstanceOfSatisfying(
            RefusedException.class,
            e -> {
              assertThat(e.refusal().getCode()).isEqualTo(ErrorCode.NOT_ENOUGH_REPLICAS);
              assertThat(e.refusal().getMayHaveBeenWritten()).isFalse();
            });
  }
}
