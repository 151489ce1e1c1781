package dev.quorumlog.records;

import static dev.quorumlog.records.InvalidBatchException.invalid;

import com.google.protobuf.ByteString;
import java.util.Objects;

/**
 * A producer's batch that has been verified, and whose bytes the broker owns and may patch. One
 * thread uses it at a time.
 */
public final class CheckedBatch {
  /** The timestamp of a record that has none. */
  public static final long NO_TIMESTAMP = -1;

  /** Hears of each record of a batch. */
  public interface RecordVisitor {
    void visit(int index, boolean hasKey, long timestamp);
  }

  private final Region batch;
  private BatchHeader header;
  private boolean hasKeylessRecord;
  private long minTimestamp = Long.MAX_VALUE;
  private int largestRecordBytes;

  private CheckedBatch(Region batch, BatchHeader header) {
    this.batch = batch;
    this.header = header;
  }

  /** Verifies that {@code owned} is exactly one batch. The caller must not touch it again. */
  public static CheckedBatch check(byte[] owned) throws InvalidBatchException {
    return check(owned, 0, owned.length);
  }

  /** Verifies that a region is exactly one batch. The caller must not touch that region again. */
  public static CheckedBatch check(byte[] owned, int offset, int length)
      throws InvalidBatchException {
    Objects.checkFromIndexSize(offset, length, owned.length);
    Region batch = new Region(owned, offset, length);
    CheckedBatch checked = new CheckedBatch(batch, Envelope.verify(batch));
    if (checked.header.isMarker()) {
      throw invalid("a producer may not write a control batch");
    }
    checked.checkKind();
    checked.checkHeader();
    checked.checkRecords();
    return checked;
  }

  /** As {@link #check}, for a batch out of a log: it may be thinned, or have a log append time. */
  public static CheckedBatch checkStored(byte[] owned) throws InvalidBatchException {
    Region batch = new Region(owned, 0, owned.length);
    CheckedBatch checked = new CheckedBatch(batch, Envelope.verify(batch));
    checked.checkKind();
    checked.checkThinnedRecords();
    if (checked.header.isMarker() && !Markers.isMarker(batch.wrap())) {
      throw invalid("the control batch is no transaction marker");
    }
    return checked;
  }

  /** A batch that this process has built. */
  static CheckedBatch trusted(byte[] owned) {
    Region batch = new Region(owned, 0, owned.length);
    return new CheckedBatch(batch, BatchHeader.of(batch));
  }

  /** The header as it stands, with whatever has been stamped on it so far. */
  public BatchHeader header() {
    return header;
  }

  public int sizeBytes() {
    return batch.length();
  }

  /** A compacted topic refuses such a batch. */
  public boolean hasKeylessRecord() {
    return hasKeylessRecord;
  }

  /** The earliest timestamp in a producer's batch; the largest long if no record has one. */
  public long minTimestamp() {
    return minTimestamp;
  }

  /** Of a producer's batch, before compression. */
  public int largestRecordBytes() {
    return largestRecordBytes;
  }

  /** Goes through the records again, inflating them if they are compressed. */
  public void forEachRecord(RecordVisitor visitor) throws InvalidBatchException {
    try (RecordInput input = RecordInput.streamed(batch.from(Layout.RECORDS), header)) {
      RecordScanner scanner = new RecordScanner(input);
      for (int index = 0; index < header.recordCount(); index++) {
        scanner.skipRecord();
        visitor.visit(index, scanner.hasKey(), header.baseTimestamp() + scanner.timestampDelta());
      }
    }
  }

  /**
   * The same records and producer's fields in a new batch of another compression.
   *
   * @param level as in Kafka's {@code compression.*.level}
   * @throws InvalidBatchException if the result would be larger than {@code maxBytes}
   */
  public CheckedBatch recompressed(Compression compression, int level, int maxBytes)
      throws InvalidBatchException {
    Region bytes = Deflation.recompress(batch, header.compression(), compression, level, maxBytes);
    int attributes = (header.attributes() & ~Layout.COMPRESSION_MASK) | compression.id();
    bytes.fields().putShort(Layout.ATTRIBUTES, (short) attributes);
    Layout.writeLengthAndCrc(bytes);
    CheckedBatch result = new CheckedBatch(bytes, BatchHeader.of(bytes));
    result.hasKeylessRecord = hasKeylessRecord;
    result.minTimestamp = minTimestamp;
    result.largestRecordBytes = largestRecordBytes;
    return result;
  }

  /** A view of the batch as it stands, for forwarding it. A later patch shows through. */
  public ByteString bytes() {
    return batch.wrap();
  }

  /**
   * Gives the batch its place in a log. The result shares this batch's bytes, so nothing may be
   * patched while it is in use.
   */
  public ByteString stamp(long baseOffset, int leaderEpoch) {
    batch.fields().putLong(Layout.BASE_OFFSET, baseOffset).putInt(Layout.LEADER_EPOCH, leaderEpoch);
    header = BatchHeader.of(batch);
    return batch.wrap();
  }

  /** Makes {@code millis} the timestamp of every record. Call it before {@link #stamp}. */
  public void setLogAppendTime(long millis) {
    int attributes = header.attributes() | Layout.LOG_APPEND_TIME;
    batch.fields().putShort(Layout.ATTRIBUTES, (short) attributes);
    setMaxTimestamp(millis);
  }

  private void setMaxTimestamp(long millis) {
    batch.fields().putLong(Layout.MAX_TIMESTAMP, millis);
    Layout.writeLengthAndCrc(batch);
    header = BatchHeader.of(batch);
  }

  private void checkKind() throws InvalidBatchException {
    if (header.isTransactional() && !header.hasProducerId()) {
      throw invalid("the batch is transactional, but has no producer id");
    }
  }

  private void checkHeader() throws InvalidBatchException {
    if (header.hasLogAppendTime()) {
      throw invalid("the batch claims a log append time, which only a broker may set");
    }
    int count = header.recordCount();
    if (count <= 0) {
      throw invalid("the batch states a count of " + count + " records: it needs at least one");
    }
    if (header.lastOffsetDelta() != count - 1) {
      throw invalid(
          "the batch states a count of %s records, but a last offset delta of %s"
              .formatted(count, header.lastOffsetDelta()));
    }
    int lowestSequence = header.isTransactional() ? BatchHeader.NO_PRODUCER : 0;
    if (header.hasProducerId()
        && (header.producerEpoch() < 0 || header.baseSequence() < lowestSequence)) {
      throw invalid("the batch has a producer id, but a negative producer epoch or sequence");
    }
  }

  private void checkRecords() throws InvalidBatchException {
    long baseTimestamp = header.baseTimestamp();
    long maxTimestamp = Long.MIN_VALUE;
    int count = header.recordCount();
    try (RecordInput input = RecordInput.streamed(batch.from(Layout.RECORDS), header)) {
      RecordScanner scanner = new RecordScanner(input);
      for (int index = 0; index < count; index++) {
        if (input.atEnd()) {
          throw invalid("the batch states a count of " + count + " records, but holds " + index);
        }
        scanner.skipRecord();
        if (scanner.offsetDelta() != index) {
          throw invalid("record " + index + " has offset delta " + scanner.offsetDelta());
        }
        hasKeylessRecord |= !scanner.hasKey();
        largestRecordBytes = Math.max(largestRecordBytes, scanner.length());
        long timestamp = baseTimestamp + scanner.timestampDelta();
        maxTimestamp = Math.max(maxTimestamp, timestamp);
        if (timestamp != NO_TIMESTAMP) {
          minTimestamp = Math.min(minTimestamp, timestamp);
        }
      }
      if (!input.atEnd()) {
        throw invalid("the batch states a count of " + count + " records, but holds more bytes");
      }
    }
    // Some producers leave this field unset, and look-up by time depends on it.
    if (maxTimestamp != header.maxTimestamp()) {
      setMaxTimestamp(maxTimestamp);
    }
  }

  private void checkThinnedRecords() throws InvalidBatchException {
    if (header.recordCount() < 0 || header.lastOffsetDelta() < 0) {
      throw invalid("the batch states a negative count or last offset delta");
    }
    long previous = -1;
    try (RecordInput input = RecordInput.streamed(batch.from(Layout.RECORDS), header)) {
      RecordScanner scanner = new RecordScanner(input);
      for (int index = 0; index < header.recordCount(); index++) {
        scanner.skipRecord();
        if (scanner.offsetDelta() <= previous || scanner.offsetDelta() > header.lastOffsetDelta()) {
          throw invalid("record " + index + " has offset delta " + scanner.offsetDelta());
        }
        previous = scanner.offsetDelta();
        hasKeylessRecord |= !scanner.hasKey();
      }
      if (!input.atEnd()) {
        throw invalid("bytes follow the batch's last record");
      }
    }
  }
}
