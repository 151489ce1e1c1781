package dev.quorumlog.admin.mirror.source;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import com.google.protobuf.ByteString;
import dev.quorumlog.records.Batches;
import dev.quorumlog.records.CheckedBatch;
import dev.quorumlog.records.InvalidBatchException;
import dev.quorumlog.records.LogRecord;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.record.TimestampType;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.SimpleRecord;
import org.junit.jupiter.api.Test;

class WireBatchesTest {
  private static final byte[] VALUE = {1, 2, 3};

  @Test
  void aBatchThatIsCutShortIsLeftOut() {
    var whole = ByteString.copyFrom(batch((byte) 2, Compression.NONE).buffer());
    ByteBuffer wire = ByteBuffer.wrap(whole.concat(whole.substring(0, 70)).toByteArray());

    assertThat(WireBatches.split(MemoryRecords.readableRecords(wire))).containsExactly(whole);
  }

  @Test
  void anOldFormatKeepsItsOffsetsAndTimestamps() throws InvalidBatchException {
    for (Compression codec : List.of(Compression.NONE, Compression.gzip().build())) {
      List<LogRecord> records = new ArrayList<>();
      for (ByteString batch : WireBatches.split(batch((byte) 1, codec))) {
        CheckedBatch.checkStored(batch.toByteArray());
        records.addAll(Batches.records(batch));
      }

      assertThat(records)
          .extracting(LogRecord::offset, LogRecord::timestamp, LogRecord::value)
          .containsExactly(
              tuple(40L, 7L, ByteString.copyFrom(VALUE)),
              tuple(41L, 8L, ByteString.copyFrom(VALUE)));
    }
  }

  private static MemoryRecords batch(byte magic, Compression codec) {
    return MemoryRecords.withRecords(
        magic,
        40,
        codec,
        TimestampType.CREATE_TIME,
        new SimpleRecord(7, VALUE),
        new SimpleRecord(8, VALUE));
  }
}
