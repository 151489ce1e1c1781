package dev.quorumlog.broker.transport.kafka.data;

import com.google.common.collect.ImmutableList;
import com.google.common.collect.Iterables;
import com.google.protobuf.ByteString;
import dev.quorumlog.records.BatchBuilder;
import dev.quorumlog.records.BatchHeader;
import dev.quorumlog.records.Batches;
import dev.quorumlog.records.Markers;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Takes clients over offsets at the end of a fetch that hold no record. Kafka never compacts its
 * newest segment, so few of them expect that: librdkafka would never commit the end, KafkaJS would
 * fetch an emptied batch for ever, and kafka-python 2.0 would throw. What is added here is never
 * stored, and no client gives it to its application.
 */
final class TrailingGap {
  /** Clients that ask in this version or later are known to pass over transaction markers. */
  private static final int FIRST_VERSION_FOR_MARKERS = 11;

  private static final int KAFKA_PYTHON_2_0_VERSION = 4;

  private TrailingGap() {}

  /** The batches to send for a read from an offset, by a client that may read up to an end. */
  static List<ByteString> bridge(
      List<ByteString> batches, long offset, long endOffset, int version) {
    if (batches.isEmpty()) {
      return batches;
    }
    BatchHeader last = BatchHeader.of(batches.get(batches.size() - 1));
    if (version >= FIRST_VERSION_FOR_MARKERS) {
      if (last.recordCount() == 0) {
        return concat(batches.subList(0, batches.size() - 1), List.of(marker(last)));
      }
      if (last.lastOffset() + 1 == endOffset
          && lacksLastRecord(last, batches.get(batches.size() - 1))) {
        return concat(batches, List.of(marker(last)));
      }
    } else if (version == KAFKA_PYTHON_2_0_VERSION
        && batches.stream().allMatch(batch -> BatchHeader.of(batch).recordCount() == 0)) {
      return concat(List.of(recordBelow(offset)), batches);
    }
    return batches;
  }

  private static boolean lacksLastRecord(BatchHeader header, ByteString batch) {
    if (header.recordCount() > header.lastOffsetDelta()) {
      return false;
    }
    AtomicLong lastOffset = new AtomicLong();
    Batches.forEach(batch, record -> lastOffset.set(record.offset()));
    return lastOffset.get() < header.lastOffset();
  }

  /** It commits, so it ends no aborted transaction in a client's eyes, and it is of no producer. */
  private static ByteString marker(BatchHeader last) {
    return Markers.of(0, 0, true, 0, Math.max(0, last.maxTimestamp()))
        .stamp(last.lastOffset(), last.leaderEpoch());
  }

  /**
   * Every client drops records below the offset that it asked for, as a batch may begin there.
   * kafka-python deserializes them first, so this has a key, and one that is text, JSON and a
   * number.
   */
  private static ByteString recordBelow(long offset) {
    byte[] batch = new BatchBuilder().append(0, ByteString.copyFromUtf8("0"), null).build();
    ByteBuffer.wrap(batch).putLong(0, offset - 1);
    return ByteString.copyFrom(batch);
  }

  private static List<ByteString> concat(List<ByteString> first, List<ByteString> second) {
    return ImmutableList.copyOf(Iterables.concat(first, second));
  }
}
