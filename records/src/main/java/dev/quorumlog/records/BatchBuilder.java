package dev.quorumlog.records;

import static com.google.common.base.Preconditions.checkState;

import com.google.protobuf.ByteString;
import com.google.protobuf.CodedOutputStream;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Encodes records straight into the array that becomes their batch. Building ends the appending.
 * One thread uses a builder at a time.
 */
public final class BatchBuilder {
  private static final int DEFAULT_CAPACITY_BYTES = 512;

  /** A record's length, attributes, two deltas, two field lengths and header count, at most. */
  private static final int MAX_RECORD_OVERHEAD_BYTES = 5 + 1 + 10 + 5 + 5 + 5 + 5;

  private final Compression compression;
  private byte[] bytes;
  private int size = BatchHeader.SIZE;
  private int count;
  private long baseTimestamp;
  private long maxTimestamp = Long.MIN_VALUE;
  private long producerId = BatchHeader.NO_PRODUCER;
  private short producerEpoch = BatchHeader.NO_PRODUCER;
  private int baseSequence = BatchHeader.NO_PRODUCER;
  private int kind;
  private boolean built;
  private boolean headerIsCurrent;

  /** Starts a batch that is not compressed. */
  public BatchBuilder() {
    this(Compression.NONE);
  }

  public BatchBuilder(Compression compression) {
    this(compression, DEFAULT_CAPACITY_BYTES);
  }

  /** Starts a batch that needs no copying until it outgrows {@code capacityBytes}. */
  public BatchBuilder(Compression compression, int capacityBytes) {
    this.compression = compression;
    this.bytes = new byte[Math.max(capacityBytes, BatchHeader.SIZE)];
  }

  /** The most that a record can add to {@link #sizeBytes}, in any batch. */
  public static long recordSizeBound(
      @Nullable ByteString key, @Nullable ByteString value, List<Header> headers) {
    return MAX_RECORD_OVERHEAD_BYTES
        + (key == null ? 0L : key.size())
        + (value == null ? 0L : value.size())
        + headersSize(headers);
  }

  /** Adds a record with no headers. */
  public BatchBuilder append(long timestamp, @Nullable ByteString key, @Nullable ByteString value) {
    return append(timestamp, key, value, List.of());
  }

  /** Adds a record, copying its bytes. */
  public BatchBuilder append(
      long timestamp, @Nullable ByteString key, @Nullable ByteString value, List<Header> headers) {
    checkState(!built, "the batch has been built");
    if (count == 0) {
      baseTimestamp = timestamp;
    }
    long timestampDelta = timestamp - baseTimestamp;
    long length =
        1
            + varintSize(timestampDelta)
            + varintSize(count)
            + fieldSize(key)
            + fieldSize(value)
            + varintSize(headers.size())
            + headersSize(headers);
    int needed = Math.toIntExact(size + varintSize(length) + length);
    if (needed > bytes.length) {
      bytes = Arrays.copyOf(bytes, Math.max(needed, 2 * bytes.length));
    }
    writeVarint(length);
    bytes[size++] = 0;
    writeVarint(timestampDelta);
    writeVarint(count);
    writeField(key);
    writeField(value);
    writeVarint(headers.size());
    if (!headers.isEmpty()) {
      for (Header header : headers) {
        writeField(ByteString.copyFromUtf8(header.key()));
        writeField(header.value());
      }
    }
    count++;
    maxTimestamp = Math.max(maxTimestamp, timestamp);
    return this;
  }

  /**
   * Names the batch's idempotent producer. It may be called again after building, for a retry under
   * a new identity; the bytes already handed out do not change.
   */
  public BatchBuilder producer(long id, int epoch, int firstSequence) {
    if (id != producerId || epoch != producerEpoch || firstSequence != baseSequence) {
      producerId = id;
      producerEpoch = (short) epoch;
      baseSequence = firstSequence;
      headerIsCurrent = false;
    }
    return this;
  }

  /** Makes the batch part of its producer's transaction. */
  public BatchBuilder transactional() {
    return flag(Layout.TRANSACTIONAL);
  }

  BatchBuilder flag(int attribute) {
    headerIsCurrent &= (kind & attribute) == attribute;
    kind |= attribute;
    return this;
  }

  public int recordCount() {
    return count;
  }

  /** The batch's exact size: uncompressed until it is built, and as it is sent from then on. */
  public int sizeBytes() {
    return size;
  }

  /** The memory that the batch holds. */
  public int capacityBytes() {
    return bytes.length;
  }

  /** Returns the batch in an array of its own, which the caller may change. */
  public byte[] build() {
    finish();
    return Arrays.copyOf(bytes, size);
  }

  /** Returns the batch without copying it. Asking again costs nothing. */
  public ByteString buildShared() {
    finish();
    return new Region(bytes, 0, size).wrap();
  }

  private void finish() {
    checkState(count > 0, "a batch needs at least one record");
    if (headerIsCurrent) {
      return;
    }
    if (built) {
      bytes = Arrays.copyOf(bytes, size);
    } else {
      Region compressed = Deflation.compress(compression, new Region(bytes, 0, size));
      bytes = compressed.array();
      size = compressed.length();
      built = true;
    }
    ByteBuffer.wrap(bytes)
        .putInt(Layout.LEADER_EPOCH, -1)
        .put(Layout.MAGIC, Layout.MAGIC_V2)
        .putShort(Layout.ATTRIBUTES, (short) (compression.id() | kind))
        .putInt(Layout.LAST_OFFSET_DELTA, count - 1)
        .putLong(Layout.BASE_TIMESTAMP, baseTimestamp)
        .putLong(Layout.MAX_TIMESTAMP, maxTimestamp)
        .putLong(Layout.PRODUCER_ID, producerId)
        .putShort(Layout.PRODUCER_EPOCH, producerEpoch)
        .putInt(Layout.BASE_SEQUENCE, baseSequence)
        .putInt(Layout.RECORD_COUNT, count);
    Layout.writeLengthAndCrc(new Region(bytes, 0, size));
    headerIsCurrent = true;
  }

  private void writeField(@Nullable ByteString field) {
    if (field == null) {
      writeVarint(-1);
      return;
    }
    writeVarint(field.size());
    field.copyTo(bytes, size);
    size += field.size();
  }

  /** A varint and a varlong of the same value are the same bytes. */
  private void writeVarint(long value) {
    long rest = CodedOutputStream.encodeZigZag64(value);
    while ((rest & ~0x7fL) != 0) {
      bytes[size++] = (byte) (rest | 0x80);
      rest >>>= 7;
    }
    bytes[size++] = (byte) rest;
  }

  private static long headersSize(List<Header> headers) {
    if (headers.isEmpty()) {
      return 0;
    }
    long total = 0;
    for (Header header : headers) {
      int keyBytes = header.key().getBytes(StandardCharsets.UTF_8).length;
      total += fieldSize(header.value()) + varintSize(keyBytes) + keyBytes;
    }
    return total;
  }

  private static long fieldSize(@Nullable ByteString field) {
    return field == null ? 1 : (long) varintSize(field.size()) + field.size();
  }

  private static int varintSize(long value) {
    return CodedOutputStream.computeSInt64SizeNoTag(value);
  }
}
