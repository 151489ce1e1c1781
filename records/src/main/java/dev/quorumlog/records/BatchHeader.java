package dev.quorumlog.records;

import com.google.protobuf.ByteString;
import java.nio.ByteBuffer;
import java.util.Arrays;

/** A copy of the fixed fields at the start of a batch. It does not keep the batch alive. */
public final class BatchHeader {
  /** The size of the header, and so of a batch with no records. */
  public static final int SIZE = Layout.RECORDS;

  /** The producer id, epoch and sequence of a batch whose producer is not idempotent. */
  public static final int NO_PRODUCER = -1;

  private final ByteBuffer fields;

  private BatchHeader(byte[] bytes) {
    fields = ByteBuffer.wrap(bytes);
  }

  /**
   * Reads the header of a batch, or the first {@link #SIZE} bytes of one, without checking its CRC.
   *
   * @throws CorruptBatchException if the bytes are too few or not of format v2
   */
  public static BatchHeader of(ByteString batch) {
    if (batch.size() < SIZE) {
      throw new CorruptBatchException(
          "a batch has at least " + SIZE + " bytes, and this one has " + batch.size());
    }
    byte[] bytes = batch.substring(0, SIZE).toByteArray();
    if (bytes[Layout.MAGIC] != Layout.MAGIC_V2) {
      throw new CorruptBatchException("the batch has magic " + bytes[Layout.MAGIC] + ", not 2");
    }
    return new BatchHeader(bytes);
  }

  static BatchHeader of(Region batch) {
    return new BatchHeader(
        Arrays.copyOfRange(batch.array(), batch.offset(), batch.offset() + SIZE));
  }

  public long baseOffset() {
    return fields.getLong(Layout.BASE_OFFSET);
  }

  /** The last offset that the batch spans, whether or not compaction has left a record there. */
  public long lastOffset() {
    return baseOffset() + lastOffsetDelta();
  }

  public int lastOffsetDelta() {
    return fields.getInt(Layout.LAST_OFFSET_DELTA);
  }

  public int recordCount() {
    return fields.getInt(Layout.RECORD_COUNT);
  }

  /** The size of the whole batch, header included. */
  public int sizeBytes() {
    return fields.getInt(Layout.LENGTH) + Layout.UNCOUNTED_BYTES;
  }

  public int leaderEpoch() {
    return fields.getInt(Layout.LEADER_EPOCH);
  }

  public long maxTimestamp() {
    return fields.getLong(Layout.MAX_TIMESTAMP);
  }

  /** Whether {@link #maxTimestamp} is the broker's time, and the timestamp of every record. */
  public boolean hasLogAppendTime() {
    return (attributes() & Layout.LOG_APPEND_TIME) != 0;
  }

  /** Whether the batch comes from an idempotent producer. */
  public boolean hasProducerId() {
    return producerId() >= 0;
  }

  /**
   * Whether a retry of the batch can be told from a new one. A marker has no sequence, and a
   * transactional batch need have none.
   */
  public boolean hasSequence() {
    return hasProducerId() && !isMarker() && !(isTransactional() && baseSequence() < 0);
  }

  /** Whether the batch is part of a transaction, or ends one. */
  public boolean isTransactional() {
    return (attributes() & (Layout.TRANSACTIONAL | Layout.CONTROL)) != 0;
  }

  /** The same of a stored batch, without a copy of its header. */
  public static boolean isTransactional(ByteString batch) {
    return (batch.byteAt(Layout.ATTRIBUTES + 1) & (Layout.TRANSACTIONAL | Layout.CONTROL)) != 0;
  }

  /** Whether the batch ends a transaction. Its record is for no application. */
  public boolean isMarker() {
    return (attributes() & Layout.CONTROL) != 0;
  }

  public long producerId() {
    return fields.getLong(Layout.PRODUCER_ID);
  }

  public short producerEpoch() {
    return fields.getShort(Layout.PRODUCER_EPOCH);
  }

  public int baseSequence() {
    return fields.getInt(Layout.BASE_SEQUENCE);
  }

  public int lastSequence() {
    int base = baseSequence();
    return base == NO_PRODUCER ? NO_PRODUCER : sequenceAfter(base, lastOffsetDelta());
  }

  /** Adds to a sequence number. The number after {@link Integer#MAX_VALUE} is 0. */
  public static int sequenceAfter(int sequence, int increment) {
    return (sequence + increment) & Integer.MAX_VALUE;
  }

  public Compression compression() {
    return Compression.ofId(attributes() & Layout.COMPRESSION_MASK);
  }

  long baseTimestamp() {
    return fields.getLong(Layout.BASE_TIMESTAMP);
  }

  int attributes() {
    return fields.getShort(Layout.ATTRIBUTES);
  }

  @Override
  public String toString() {
    return "batch " + baseOffset() + "-" + lastOffset() + " of epoch " + leaderEpoch();
  }
}
