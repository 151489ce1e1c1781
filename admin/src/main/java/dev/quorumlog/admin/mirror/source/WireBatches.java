package dev.quorumlog.admin.mirror.source;

import com.google.protobuf.ByteString;
import com.google.protobuf.UnsafeByteOperations;
import dev.quorumlog.records.BatchHeader;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.record.TimestampType;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.RecordBatch;

/** The batches in a fetch's answer. */
final class WireBatches {
  private WireBatches() {}

  /** Shares the answer's bytes. Kafka may cut the last batch short, and that one is left out. */
  static List<ByteString> split(MemoryRecords records) {
    List<ByteString> batches = new ArrayList<>();
    ByteBuffer bytes = records.buffer();
    int at = bytes.position();
    for (RecordBatch batch : records.batches()) {
      batches.add(
          UnsafeByteOperations.unsafeWrap(
              batch.magic() < RecordBatch.MAGIC_VALUE_V2
                  ? converted(batch)
                  : bytes.slice(at, batch.sizeInBytes())));
      at += batch.sizeInBytes();
    }
    return batches;
  }

  /** What Kafka wrote before 0.11 keeps its offsets, timestamps and codec, in today's format. */
  private static ByteBuffer converted(RecordBatch old) {
    old.ensureValid();
    boolean byBroker = old.timestampType() == TimestampType.LOG_APPEND_TIME;
    try (var builder =
        MemoryRecords.builder(
            ByteBuffer.allocate(old.sizeInBytes() + BatchHeader.SIZE),
            RecordBatch.MAGIC_VALUE_V2,
            Compression.of(old.compressionType()).build(),
            byBroker ? TimestampType.LOG_APPEND_TIME : TimestampType.CREATE_TIME,
            old.baseOffset(),
            byBroker ? old.maxTimestamp() : RecordBatch.NO_TIMESTAMP)) {
      old.forEach(record -> builder.appendWithOffset(record.offset(), record));
      return builder.build().buffer();
    }
  }
}
