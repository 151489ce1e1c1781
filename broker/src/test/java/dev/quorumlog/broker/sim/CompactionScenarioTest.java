package dev.quorumlog.broker.sim;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import dev.quorumlog.records.BatchBuilder;
import dev.quorumlog.records.LogRecord;
import dev.quorumlog.v1.Acks;
import dev.quorumlog.v1.WriteResult;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** When compaction removes values and tombstones. */
class CompactionScenarioTest {
  private static final ByteString KEY = ByteString.copyFromUtf8("k");
  private static final Map<String, String> SHORT_TOMBSTONES =
      Map.of(
          "cleanup.policy", "compact",
          "min.compaction.lag.ms", "20000",
          "delete.retention.ms", "15000");

  private SimCluster cluster;
  private SimPartition log;

  @Test
  void aTombstoneOutlivesItsValueByTheWholeTime() {
    create(List.of(1), SHORT_TOMBSTONES);
    write(false);
    write(true);

    assertTombstoneOutlivesValueOn(1);
  }

  @Test
  void aRestartNeitherShortensNorEndsATombstonesTime() {
    create(List.of(1), SHORT_TOMBSTONES);
    write(false);
    write(true);
    cluster.await("the value goes", () -> valuesOn(1).equals(List.of(false)));
    cluster.runFor(8000);
    cluster.kill(1);
    cluster.start(1);
    cluster.runFor(6000);
    assertThat(valuesOn(1)).containsExactly(false);

    cluster.runFor(5000);
    assertThat(valuesOn(1)).isEmpty();
  }

  @Test
  void aReplicaThatCompactsLateKeepsTheTombstoneForTheWholeTimeToo() {
    create(List.of(1, 2, 3), SHORT_TOMBSTONES);
    write(false);
    write(true);
    cluster.runFor(1000);
    cluster.kill(3);
    cluster.await("the tombstone goes", () -> valuesOn(1).isEmpty());
    cluster.start(3);
    log.awaitInSync(3);
    log.moveTo(List.of(3));

    assertTombstoneOutlivesValueOn(3);
  }

  @Test
  void aLargeLogWithFewNewRecordsIsCompactedByTheMaximumLag() {
    create(List.of(1), Map.of("cleanup.policy", "compact"));
    for (int i = 0; i < 10; i++) {
      ByteString key = ByteString.copyFromUtf8("large" + i);
      send(
          cluster.newBatch(
              log.topic(),
              0,
              number -> new BatchBuilder().append(0, key, SimBatch.value(number, 0, 900_000))));
    }
    cluster.runFor(5000);
    log.set("max.compaction.lag.ms", 20_000);
    write(false);
    write(false);
    cluster.runFor(18_000);
    assertThat(valuesOn(1)).hasSize(2);

    cluster.runFor(5000);
    assertThat(valuesOn(1)).hasSize(1);
  }

  @Test
  void aHighDirtyRatioPutsCompactionOff() {
    create(List.of(1), Map.of("cleanup.policy", "compact", "min.cleanable.dirty.ratio", "0.9"));
    write(false);
    cluster.runFor(5000);
    write(false);
    cluster.runFor(5000);
    assertThat(valuesOn(1)).hasSize(2);

    log.set("min.cleanable.dirty.ratio", 0.1);
    cluster.runFor(5000);
    assertThat(valuesOn(1)).hasSize(1);
  }

  @Test
  void retentionLeavesTheStartBelowAGapThatIsStillYoung() {
    create(List.of(1), Map.of("cleanup.policy", "compact,delete", "retention.ms", "60000"));
    write(false);
    write(false);
    cluster.await("the first batch goes", () -> valuesOn(1).size() == 1);
    cluster.kill(1);
    cluster.start(1);
    cluster.runFor(5000);

    assertThat(log.startOffset(1)).isZero();
  }

  private void assertTombstoneOutlivesValueOn(int broker) {
    cluster.await("the value goes", () -> !valuesOn(broker).contains(true));
    cluster.runFor(10_000);
    assertThat(valuesOn(broker)).containsExactly(false);
    cluster.runFor(8000);
    assertThat(valuesOn(broker)).isEmpty();
  }

  /** For each record of the key, whether it has a value. */
  private List<Boolean> valuesOn(int broker) {
    return log.read(broker, 0).stream()
        .filter(record -> KEY.equals(record.key()))
        .map(LogRecord::value)
        .map(value -> value != null)
        .toList();
  }

  private void create(List<Integer> brokers, Map<String, String> configs) {
    cluster =
        SimCluster.start(Shape.of(brokers.size(), 0).with("log.retention.check.interval.ms", 1000));
    log = cluster.createTopic("t", brokers, configs);
  }

  private void write(boolean tombstone) {
    send(
        cluster.newBatch(
            log.topic(),
            0,
            number ->
                new BatchBuilder()
                    .append(0, ByteString.copyFromUtf8("other"), SimBatch.value(number, 0, 0))
                    .append(0, KEY, tombstone ? null : SimBatch.value(number, 1, 0))));
  }

  private void send(SimBatch batch) {
    SimNode leader = cluster.node(log.leader());
    cluster.<WriteResult>waitFor(
        reply -> cluster.script().append(leader, batch, Acks.ACKS_ALL, 5000, reply));
  }
}
