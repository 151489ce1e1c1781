package dev.quorumlog.records;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.protobuf.ByteString;
import org.apache.kafka.common.record.internal.ControlRecordType;
import org.apache.kafka.common.record.internal.EndTransactionMarker;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class MarkersTest {
  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aMarkerIsKafkasByteForByte(boolean commit) throws InvalidBatchException {
    var marker =
        new EndTransactionMarker(commit ? ControlRecordType.COMMIT : ControlRecordType.ABORT, 9);
    ByteString kafkas =
        ByteString.copyFrom(
            MemoryRecords.withEndTransactionMarker(42, 1000, 3, 7, (short) 5, marker).buffer());

    assertThat(Markers.of(7, 5, commit, 9, 1000).stamp(42, 3)).isEqualTo(kafkas);
    assertThat(Markers.commits(CheckedBatch.checkStored(kafkas.toByteArray()).bytes()))
        .isEqualTo(commit);
  }

  @Test
  void aRestoreTakesAnEmptiedMarkerButNoOtherControlBatch() throws InvalidBatchException {
    ByteString emptied = Batches.emptied(Markers.of(7, 0, true, 0, 0).bytes());
    byte[] other =
        new BatchBuilder()
            .flag(Layout.CONTROL)
            .producer(7, 0, -1)
            .append(0, ByteString.copyFrom(new byte[] {0, 0, 0, 2}), null)
            .build();

    assertThat(CheckedBatch.checkStored(emptied.toByteArray()).header().isMarker()).isTrue();
    assertThatThrownBy(() -> CheckedBatch.checkStored(other))
        .hasMessageContaining("no transaction marker");
  }

  @Test
  void aBlankBatchKeepsOnlyItsPlace() throws InvalidBatchException {
    ByteString blank = Batches.blank(Markers.of(7, 0, true, 0, 0).stamp(42, 3));

    BatchHeader header = CheckedBatch.checkStored(blank.toByteArray()).header();

    assertThat(header).hasToString("batch 42-42 of epoch 3");
    assertThat(header.recordCount()).isZero();
    assertThat(header.isTransactional() || header.hasProducerId()).isFalse();
  }
}
