package dev.quorumlog.broker.sim;

import static org.assertj.core.api.Assertions.assertThat;

import dev.quorumlog.broker.contract.call.GroupOperations;
import dev.quorumlog.records.BatchBuilder;
import dev.quorumlog.v1.Acks;
import dev.quorumlog.v1.CommitOffsetsRequest;
import dev.quorumlog.v1.CommittedOffset;
import dev.quorumlog.v1.FetchOffsetsRequest;
import dev.quorumlog.v1.WriteResult;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What expires does so by true time, whatever the wall clocks say. */
class ClockScenarioTest {
  private static final List<Integer> ALL = List.of(1, 2, 3);
  private static final long DAY = 86_400_000;
  private static final Map<String, String> ONE_MINUTE = Map.of("retention.ms", "60000");

  private SimCluster cluster;
  private SimPartition log;

  @Test
  void aFollowerThatIsDaysAheadDoublesNoRetry() {
    create(Shape.of(3, 0), ALL, Map.of());
    restartWithSkew(2, 2 * DAY);
    log.awaitInSync(3);
    SimBatch first = batchOf(7);
    assertThat(send(first)).isZero();
    cluster.kill(log.leader());
    cluster.runFor(3000);
    send(batchOf(8));

    assertThat(send(first)).isZero();
  }

  @Test
  void aBrokerThatIsAloneAndAMonthAheadDeletesNothing() {
    create(Shape.of(3, 0), List.of(1), Map.of());
    log.write(Acks.ACKS_ALL, 10);
    cluster.kill(2, 3);
    restartWithSkew(1, 30 * DAY);
    cluster.runFor(8000);
    log.write(Acks.ACKS_ALL, 1);
    cluster.runFor(8000);

    assertThat(log.startOffset(1)).isZero();
  }

  @ParameterizedTest
  @ValueSource(longs = {-30 * DAY, 30 * DAY})
  void aClockThatIsPutRightLeavesNoTrace(long skew) {
    create(Shape.of(1, 0), List.of(1), ONE_MINUTE);
    restartWithSkew(1, skew);
    log.write(Acks.ACKS_ALL, 1);
    restartWithSkew(1, 0);
    log.write(Acks.ACKS_ALL, 1);

    assertEmptiesBetween(55_000, 65_000);
  }

  @Test
  void timestampsFollowAClockThatIsPutRightWithoutARestart() {
    create(Shape.of(1, 0), List.of(1), Map.of("message.timestamp.type", "LogAppendTime"));
    restartWithSkew(1, 30 * DAY);
    cluster.node(1).setWallSkew(0);
    cluster.runFor(1000);
    log.write(Acks.ACKS_ALL, 1);

    assertThat(cluster.node(1).wallMillis() - log.read(1, 0).get(0).timestamp())
        .isBetween(0L, 1000L);
  }

  @Test
  void aSoleNodeThatIsKilledEveryFewSecondsStillExpiresRecords() {
    create(Shape.of(1, 0), List.of(1), ONE_MINUTE);
    log.write(Acks.ACKS_ALL, 1);
    long written = cluster.nowMillis();
    for (int run = 0; run < 20 && log.startOffset(log.leader()) == 0; run++) {
      restartWithSkew(1, (run % 3 - 1) * 400 * DAY);
      cluster.runFor(5000);
    }

    assertThat(cluster.nowMillis() - written).isBetween(60_000L, 80_000L);
  }

  @Test
  void aReplicaThatWasAwayLearnsHowLongTheLogHasBeenIdle() {
    create(Shape.of(3, 0), ALL, ONE_MINUTE);
    cluster.kill(1);
    cluster.runFor(3000);
    log.write(Acks.ACKS_ALL, 1);
    cluster.runFor(40_000);
    cluster.start(1);
    log.awaitInSync(3);
    log.moveTo(List.of(1));

    assertEmptiesBetween(10_000, 22_000);
  }

  @Test
  void aMoveKeepsTheAgeOfAnIdleLog() {
    create(Shape.of(3, 0), List.of(1), ONE_MINUTE);
    log.write(Acks.ACKS_ALL, 1);
    cluster.runFor(40_000);
    log.moveTo(List.of(2));

    assertEmptiesBetween(10_000, 22_000);
  }

  @Test
  void aFollowerThatRanOnTakesTheSlowerClockOfItsNewLeader() {
    create(Shape.of(3, 0), ALL, ONE_MINUTE);
    log.write(Acks.ACKS_ALL, 1);
    cluster.kill(1, 3);
    cluster.runFor(40_000);
    cluster.isolate(2);
    cluster.start(1, 3);
    log.awaitInSync(2);
    log.write(Acks.ACKS_ALL, 1);
    cluster.heal();
    log.awaitInSync(3);
    log.moveTo(List.of(2));

    assertEmptiesBetween(50_000, 62_000);
  }

  @ParameterizedTest
  @ValueSource(longs = {-30 * DAY, 30 * DAY})
  void committedOffsetsExpireByTrueTime(long skew) {
    create(Shape.of(1, 0).with("offsets.retention.minutes", 2), List.of(1), Map.of());
    cluster.call(
        GroupOperations.COMMIT_OFFSETS,
        CommitOffsetsRequest.newBuilder()
            .setGroup("g")
            .addOffsets(CommittedOffset.newBuilder().setTopic("t").setOffset(5))
            .build());
    cluster.runFor(50_000);
    restartWithSkew(1, skew);
    cluster.runFor(60_000);
    assertThat(committed()).hasSize(1);

    cluster.runFor(50_000);
    assertThat(committed()).isEmpty();
  }

  private List<CommittedOffset> committed() {
    return cluster
        .call(GroupOperations.FETCH_OFFSETS, FetchOffsetsRequest.newBuilder().setGroup("g").build())
        .getOffsetsList();
  }

  private void assertEmptiesBetween(long fromMillis, long toMillis) {
    long end = log.fetch(log.leader(), log.startOffset(log.leader())).getEndOffset();
    cluster.runFor(fromMillis);
    assertThat(log.startOffset(log.leader())).isLessThan(end);
    cluster.runFor(toMillis - fromMillis);
    assertThat(log.startOffset(log.leader())).isEqualTo(end);
  }

  private void create(Shape shape, List<Integer> brokers, Map<String, String> configs) {
    cluster = SimCluster.start(shape.with("log.retention.check.interval.ms", 1000));
    log = cluster.createTopic("t", brokers, configs);
  }

  private void restartWithSkew(int node, long skewMillis) {
    cluster.kill(node);
    cluster.node(node).setWallSkew(skewMillis);
    cluster.start(node);
    cluster.runFor(500);
  }

  private SimBatch batchOf(long producer) {
    return cluster.newBatch(
        log.topic(),
        0,
        number ->
            new BatchBuilder()
                .append(0, null, SimBatch.value(number, 0, 0))
                .producer(producer, 0, 0));
  }

  private long send(SimBatch batch) {
    SimNode leader = cluster.node(log.leader());
    return cluster
        .<WriteResult>waitFor(
            reply -> cluster.script().append(leader, batch, Acks.ACKS_ALL, 5000, reply))
        .getBaseOffset();
  }
}
