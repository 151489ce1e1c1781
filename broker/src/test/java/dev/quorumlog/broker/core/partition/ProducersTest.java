package dev.quorumlog.broker.core.partition;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import dev.quorumlog.internal.ProducerRecord;
import dev.quorumlog.raft.Entry;
import dev.quorumlog.raft.Position;
import dev.quorumlog.records.BatchBuilder;
import dev.quorumlog.records.BatchHeader;
import java.util.Map;
import java.util.TreeMap;
import org.junit.jupiter.api.Test;

class ProducersTest {
  private static final long ID = 7;

  private Producers producers = new Producers(Map.of(), true, id -> false);
  private long lastIndex;

  @Test
  void everyEarlierBatchOfAProducerKnownFromItsStartIsWritten() {
    for (int sequence = 0; sequence < 10; sequence++) {
      apply(0, sequence);
    }

    assertThat(reloaded().hasPassed(header(0, 0))).isTrue();
    assertThat(reloaded().hasPassed(header(0, 10))).isFalse();
    assertThat(reloaded().hasPassed(header(1, 0))).isFalse();
    assertThat(reloaded().vouchesFor(header(0, 0))).isTrue();
  }

  @Test
  void aProducerFirstSeenPastItsStartIsKnownFromThere() {
    for (int sequence = 1; sequence < 10; sequence++) {
      apply(0, sequence);
    }

    assertThat(reloaded().vouchesFor(header(0, 0))).isFalse();
    assertThat(reloaded().vouchesFor(header(0, 1))).isTrue();
  }

  @Test
  void aSequenceThatAnotherLeaderLetItSkipIsNotCalledWritten() {
    apply(0, 0);
    apply(0, 7);

    assertThat(reloaded().hasPassed(header(0, 6))).isTrue();
    assertThat(reloaded().vouchesFor(header(0, 6))).isFalse();
  }

  @Test
  void aRunIsUnbrokenWhereSequencesWrap() {
    apply(0, Integer.MAX_VALUE);
    apply(0, 0);

    assertThat(reloaded().vouchesFor(header(0, Integer.MAX_VALUE))).isTrue();
    assertThat(reloaded().vouchesFor(header(0, Integer.MAX_VALUE - 1))).isFalse();
  }

  @Test
  void aRunThatHasGoneAllTheWayRoundVouchesForEveryRetry() {
    ProducerRecord row =
        ProducerRecord.newBuilder()
            .setJoinedLate(true)
            .setJoinedAt(10)
            .addBatches(ProducerRecord.Batch.newBuilder().setFirstSequence(8).setLastSequence(8))
            .build();
    producers = new Producers(Map.of("p/" + ID, row.toByteString()), true, id -> false);

    for (int sequence = 9; sequence < 20; sequence++) {
      apply(0, sequence);
    }

    assertThat(reloaded().vouchesFor(header(0, 5))).isTrue();
  }

  @Test
  void aRowThatDoesNotSayWhereItJoinedVouchesForItsLastBatchAlone() {
    ProducerRecord row =
        ProducerRecord.newBuilder()
            .setJoinedLate(true)
            .addBatches(ProducerRecord.Batch.newBuilder().setFirstSequence(3).setLastSequence(3))
            .addBatches(ProducerRecord.Batch.newBuilder().setFirstSequence(5).setLastSequence(5))
            .build();

    producers = new Producers(Map.of("p/" + ID, row.toByteString()), true, id -> false);

    assertThat(reloaded().vouchesFor(header(0, 4))).isFalse();
    assertThat(reloaded().vouchesFor(header(0, 5))).isTrue();
  }

  @Test
  void aNewEpochIsKnownFromItsStart() {
    apply(0, 1);
    apply(1, 0);

    assertThat(reloaded().hasPassed(header(1, 0))).isTrue();
    assertThat(reloaded().vouchesFor(header(1, 0))).isTrue();
  }

  private void apply(int epoch, int sequence) {
    Entry entry = new Entry(++lastIndex, 1, Entry.Kind.RECORDS, Position.START, ByteString.EMPTY);
    producers.apply(entry, header(epoch, sequence), 1000);
  }

  private Producers.Producer reloaded() {
    Map<String, ByteString> rows = new TreeMap<>();
    producers.copyRowsTo(rows);
    return new Producers(rows, true, id -> false).latest(ID);
  }

  private static BatchHeader header(int epoch, int sequence) {
    BatchBuilder batch = new BatchBuilder().producer(ID, epoch, sequence).append(0, null, null);
    return BatchHeader.of(ByteString.copyFrom(batch.build()));
  }
}
