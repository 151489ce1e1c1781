package dev.quorumlog.records;

import static dev.quorumlog.records.InvalidBatchException.invalid;

import com.google.protobuf.ByteString;
import java.io.ByteArrayOutputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.function.Consumer;
import java.util.function.Predicate;

/**
 * Reads and thins batches that are already in a log. Damage is reported with {@link
 * CorruptBatchException}; bytes from a producer go through {@link CheckedBatch} instead.
 */
public final class Batches {
  /** The most that the records of one compressed batch may inflate to. */
  public static final int MAX_INFLATED_BYTES = 64 * 1024 * 1024;

  /** A record with no key, value or headers. */
  private static final int MIN_RECORD_BYTES = 7;

  private Batches() {}

  /** Verifies one batch and returns its records. After compaction there may be gaps, or none. */
  public static List<LogRecord> records(ByteString batch) {
    int expected = Math.min(BatchHeader.of(batch).recordCount(), batch.size() / MIN_RECORD_BYTES);
    List<LogRecord> records = new ArrayList<>(Math.max(0, expected));
    forEach(batch, records::add);
    return records;
  }

  /** As {@link #records}, for a caller that need not hold them all at once. */
  public static void forEach(ByteString batch, Consumer<LogRecord> action) {
    walk(Region.of(batch), (record, plain, start, end) -> action.accept(record));
  }

  /**
   * Returns the batch with only the records that {@code keep} accepts, byte for byte; {@code batch}
   * itself if that is all of them. The offsets that it spans, its leader epoch, its producer's
   * fields and its compression stay. With no record left, it is a bare header that names no
   * compression, as in Kafka.
   */
  public static ByteString retain(ByteString batch, Predicate<LogRecord> keep) {
    var kept = new ByteArrayOutputStream();
    // The header comes first. If it is cut short, the walk says so.
    kept.writeBytes(batch.substring(0, Math.min(batch.size(), BatchHeader.SIZE)).toByteArray());
    var timestamps = new LongSummaryStatistics();
    Visitor gather =
        (record, plain, start, end) -> {
          if (keep.test(record)) {
            kept.write(plain.array(), plain.offset() + start, end - start);
            timestamps.accept(record.timestamp());
          }
        };
    BatchHeader header = walk(Region.of(batch), gather);
    int count = (int) timestamps.getCount();
    if (count == header.recordCount()) {
      return batch;
    }
    if (count == 0) {
      return emptied(batch);
    }
    Region plain = new Region(kept.toByteArray(), 0, kept.size());
    plain
        .fields()
        .putInt(Layout.RECORD_COUNT, count)
        .putLong(Layout.MAX_TIMESTAMP, timestamps.getMax());
    Region thinned = Deflation.compress(header.compression(), plain);
    Layout.writeLengthAndCrc(thinned);
    return thinned.wrap();
  }

  /** The batch with no record left, as {@link #retain} would leave it, made from its header. */
  public static ByteString emptied(ByteString header) {
    return sealed(bare(header, Layout.COMPRESSION_MASK));
  }

  /** A batch of no producer and no record that spans the same offsets as that one. */
  public static ByteString blank(ByteString header) {
    Region empty = bare(header, -1);
    empty
        .fields()
        .putLong(Layout.PRODUCER_ID, BatchHeader.NO_PRODUCER)
        .putShort(Layout.PRODUCER_EPOCH, (short) BatchHeader.NO_PRODUCER)
        .putInt(Layout.BASE_SEQUENCE, BatchHeader.NO_PRODUCER);
    return sealed(empty);
  }

  private static Region bare(ByteString header, int clearedAttributes) {
    Region empty =
        new Region(header.substring(0, BatchHeader.SIZE).toByteArray(), 0, BatchHeader.SIZE);
    int attributes = BatchHeader.of(header).attributes() & ~clearedAttributes;
    empty.fields().putInt(Layout.RECORD_COUNT, 0).putShort(Layout.ATTRIBUTES, (short) attributes);
    return empty;
  }

  private static ByteString sealed(Region empty) {
    Layout.writeLengthAndCrc(empty);
    return empty.wrap();
  }

  private static BatchHeader walk(Region batch, Visitor visitor) {
    try {
      BatchHeader header = Envelope.verify(batch);
      if (header.recordCount() == 0) {
        return header;
      }
      Region plain = Inflation.whole(header.compression(), batch.from(Layout.RECORDS));
      RecordInput input = RecordInput.of(plain);
      RecordScanner scanner = new RecordScanner(input);
      for (int left = header.recordCount(); left > 0; left--) {
        int start = input.position();
        LogRecord record = scanner.readRecord(header);
        visitor.visit(record, plain, start, input.position());
      }
      if (!input.atEnd()) {
        throw invalid("bytes follow the last record of " + header);
      }
      return header;
    } catch (InvalidBatchException e) {
      throw new CorruptBatchException(e);
    }
  }

  private interface Visitor {
    /** The record's encoding lies in {@code plain}, from {@code start} up to {@code end}. */
    void visit(LogRecord record, Region plain, int start, int end);
  }
}
