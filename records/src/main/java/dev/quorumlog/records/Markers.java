package dev.quorumlog.records;

import com.google.protobuf.ByteString;
import java.nio.ByteBuffer;
import java.util.List;

/** The control batches that end a producer's transaction in a partition. Each takes one offset. */
public final class Markers {
  private static final short ABORT = 0;
  private static final short COMMIT = 1;

  /** A version and a type. */
  private static final int KEY_BYTES = 4;

  /** A version and the coordinator's epoch. */
  private static final int VALUE_BYTES = 6;

  private Markers() {}

  /** A marker that has no offset yet. */
  public static CheckedBatch of(
      long producerId, int producerEpoch, boolean commit, int coordinatorEpoch, long timestamp) {
    byte[] key = ByteBuffer.allocate(KEY_BYTES).putShort(2, commit ? COMMIT : ABORT).array();
    byte[] value = ByteBuffer.allocate(VALUE_BYTES).putInt(2, coordinatorEpoch).array();
    return CheckedBatch.trusted(
        new BatchBuilder(Compression.NONE, 2 * BatchHeader.SIZE)
            .flag(Layout.TRANSACTIONAL | Layout.CONTROL)
            .producer(producerId, producerEpoch, BatchHeader.NO_PRODUCER)
            .append(timestamp, ByteString.copyFrom(key), ByteString.copyFrom(value))
            .build());
  }

  /** Makes a marker again of which only the header is left. */
  public static ByteString remade(BatchHeader header, boolean commit) {
    return of(header.producerId(), header.producerEpoch(), commit, 0, header.maxTimestamp())
        .stamp(header.baseOffset(), header.leaderEpoch());
  }

  /** Whether a stored marker says to commit. One that has lost its record does not. */
  public static boolean commits(ByteString marker) {
    List<LogRecord> records = Batches.records(marker);
    return !records.isEmpty() && typeOf(records.get(0)) == COMMIT;
  }

  /** Whether a sound control batch is a marker, or what Kafka's cleaner leaves of one. */
  static boolean isMarker(ByteString batch) {
    return BatchHeader.of(batch).lastOffsetDelta() == 0
        && Batches.records(batch).stream()
            .map(Markers::typeOf)
            .allMatch(type -> type == COMMIT || type == ABORT);
  }

  private static int typeOf(LogRecord record) {
    ByteString key = record.key();
    return key == null || key.size() < KEY_BYTES
        ? -1
        : ByteBuffer.wrap(key.toByteArray()).getShort(2);
  }
}
