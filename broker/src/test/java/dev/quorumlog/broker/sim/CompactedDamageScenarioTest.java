package dev.quorumlog.broker.sim;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import dev.quorumlog.raft.Entry;
import dev.quorumlog.records.BatchBuilder;
import dev.quorumlog.records.Batches;
import dev.quorumlog.records.LogRecord;
import dev.quorumlog.v1.Acks;
import dev.quorumlog.v1.WriteResult;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** A repair in a compacted log leaves every key's last value, and brings no deleted key back. */
class CompactedDamageScenarioTest {
  private final SimCluster cluster =
      SimCluster.start(
          Shape.of(3, 1)
              .with("scrub.bytes.per.second", 0)
              .with("log.retention.check.interval.ms", 300));
  private final SimPartition log =
      cluster.createTopic("t", List.of(1, 2, 3), Map.of("delete.retention.ms", "500"));

  @Test
  void aFullerCopyIsThinnedAsTheDamagedOneWas() {
    write("kept", "deleted", "replaced");
    cluster.kill(3);
    write("other", "-deleted", "replaced");
    log.set("cleanup.policy", "compact");
    cluster.await("the tombstone goes", () -> stored(1).equals(List.of(0L, 3L, 5L)));
    cluster.runFor(3000);
    log.damage(0, 1, 2);

    cluster.start(3);

    log.awaitInSync(3);
    cluster.await("all heal", () -> stored(2).equals(List.of(0L, 3L, 5L)));
    assertThat(stored(1)).containsExactly(0L, 3L, 5L);
    assertThat(stored(3)).containsExactly(0L, 3L, 5L);
  }

  @Test
  void aFullerCopyThatCannotBeUsedOutlivesTheSnapshotThatReplacesIt() {
    // Far too many ways to choose twenty of forty for the header's CRC to say which were deleted.
    write(IntStream.range(0, 40).mapToObj(i -> "key" + i).toArray(String[]::new));
    cluster.kill(3);
    write(
        IntStream.range(0, 21)
            .mapToObj(i -> i == 0 ? "other" : "-key" + (2 * i - 1))
            .toArray(String[]::new));
    write("last");
    log.set("cleanup.policy", "compact");
    cluster.await("the tombstones go", () -> stored(1).size() == 22 && stored(2).size() == 22);
    List<Long> live = stored(1);
    log.damage(0, 1, 2);

    cluster.start(3);
    log.awaitInSync(3);
    cluster.kill(1, 2, 3);
    cluster.start(1, 2, 3);
    log.awaitInSync(3);
    cluster.runFor(3000);

    assertThat(log.storedOn(3).damaged()).hasSize(1);
    assertThat(log.skipDamaged(List.of())).hasSize(1);
    cluster.runFor(3000);
    assertThat(stored(1)).containsAll(live).isEqualTo(stored(2)).isEqualTo(stored(3));
    assertThat(cluster.node(1).disk().store.rows(log.storedOn(1).slot()).keySet())
        .noneMatch(key -> key.startsWith("refused-copy/"));
  }

  @Test
  void aCopyThatHasLostATombstoneTakesTheOlderValuesWithIt() {
    write("kept", "deleted");
    write("other", "-deleted");
    write("last");
    cluster.node(3).disk().failReads(10_000);
    log.damage(2, 3);
    log.set("cleanup.policy", "compact");
    cluster.await("the tombstone goes", () -> stored(1).equals(List.of(0L, 2L, 4L)));

    cluster.await("the copy heals", () -> log.storedOn(3).damaged().isEmpty());

    cluster.runFor(3000);
    assertThat(stored(3)).containsExactly(0L, 2L, 4L);
  }

  @Test
  void aTombstoneOutlivesAHoleThatMayHoldItsKey() {
    write("kept", "deleted");
    cluster.kill(3);
    write("other", "-deleted");
    write("last");
    log.damage(0, 1, 2);
    cluster.kill(1, 2);
    cluster.start(1, 2);
    log.set("cleanup.policy", "compact");
    cluster.runFor(10_000);
    assertThat(log.read(log.leader(), 2)).extracting(LogRecord::offset).containsExactly(2L, 3L, 4L);

    cluster.start(3);

    cluster.await("the key goes", () -> stored(1).equals(List.of(0L, 2L, 4L)));
  }

  /** One batch, with a tombstone for each key that has a dash before it. */
  private void write(String... keys) {
    SimNode leader = cluster.node(log.leader());
    SimBatch batch =
        cluster.newBatch(
            log.topic(),
            0,
            number -> {
              BatchBuilder builder = new BatchBuilder();
              for (int i = 0; i < keys.length; i++) {
                builder.append(
                    leader.wallMillis(),
                    ByteString.copyFromUtf8(keys[i].replace("-", "")),
                    keys[i].startsWith("-") ? null : SimBatch.value(number, i, 0));
              }
              return builder;
            });
    cluster.<WriteResult>waitFor(
        reply -> cluster.script().append(leader, batch, Acks.ACKS_ALL, 5000, reply));
    cluster.runFor(500);
  }

  /** The offsets of the records on a broker's disk, up to any damage. */
  private List<Long> stored(int broker) {
    long slot = log.storedOn(broker).slot();
    return cluster
        .node(broker)
        .disk()
        .store
        .entries(slot, 1, Long.MAX_VALUE, Integer.MAX_VALUE)
        .intact()
        .stream()
        .filter(entry -> entry.kind() == Entry.Kind.RECORDS)
        .flatMap(entry -> Batches.records(entry.payload()).stream())
        .map(LogRecord::offset)
        .toList();
  }
}
