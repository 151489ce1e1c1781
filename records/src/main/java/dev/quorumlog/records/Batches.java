package dev.quorumlog.records;

import com.google.protobuf.ByteString;
import dev.quorumlog.records.InvalidBatchException.Kind;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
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
    Region original = Region.of(batch);
    Survivors survivors = new Survivors(keep);
    BatchHeader header = walk(original, survivors);
    if (survivors.count == header.recordCount()) {
      return batch;
    }
    byte[] bytes = survivors.bytes;
    System.arraycopy(original.array(), original.offset(), bytes, 0, BatchHeader.SIZE);
    Layout.putInt(bytes, Layout.RECORD_COUNT, survivors.count);
    Region thinned = new Region(bytes, 0, survivors.size);
    if (survivors.count == 0) {
      Layout.putShort(bytes, Layout.ATTRIBUTES, header.attributes() & ~Layout.COMPRESSION_MASK);
    } else {
      Layout.putLong(bytes, Layout.MAX_TIMESTAMP, survivors.maxTimestamp);
      thinned = Deflation.compress(header.compression(), thinned);
    }
    Layout.writeLengthAndCrc(thinned);
    return thinned.wrap();
  }

  /** The batch with no record left, as {@link #retain} would leave it, made from its header. */
  public static ByteString emptied(ByteString header) {
    byte[] bytes = header.substring(0, BatchHeader.SIZE).toByteArray();
    Layout.putInt(bytes, Layout.RECORD_COUNT, 0);
    Layout.putShort(
        bytes, Layout.ATTRIBUTES, BatchHeader.of(header).attributes() & ~Layout.COMPRESSION_MASK);
    Region empty = new Region(bytes, 0, bytes.length);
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
        throw new InvalidBatchException(Kind.INVALID, "bytes follow the last record of " + header);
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

  /** Gathers the encoded records that are kept, behind room for a header. */
  private static final class Survivors implements Visitor {
    private final Predicate<LogRecord> keep;
    private byte[] bytes = new byte[BatchHeader.SIZE];
    private int size = BatchHeader.SIZE;
    private int count;
    private long maxTimestamp = Long.MIN_VALUE;

    Survivors(Predicate<LogRecord> keep) {
      this.keep = keep;
    }

    @Override
    public void visit(LogRecord record, Region plain, int start, int end) {
      if (!keep.test(record)) {
        return;
      }
      int length = end - start;
      if (bytes.length - size < length) {
        bytes = Arrays.copyOf(bytes, Math.max(size + length, 2 * bytes.length));
      }
      System.arraycopy(plain.array(), plain.offset() + start, bytes, size, length);
      size += length;
      count++;
      maxTimestamp = Math.max(maxTimestamp, record.timestamp());
    }
  }
}
