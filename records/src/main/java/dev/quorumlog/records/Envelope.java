package dev.quorumlog.records;

import static dev.quorumlog.records.InvalidBatchException.invalid;

import dev.quorumlog.records.InvalidBatchException.Kind;
import java.nio.ByteBuffer;

/** The checks that come before any record is read: format, length and CRC. */
final class Envelope {
  private Envelope() {}

  static BatchHeader verify(Region batch) throws InvalidBatchException {
    ByteBuffer fields = batch.fields();
    int length = batch.length();
    if (length == 0) {
      throw invalid("there is no batch: send exactly one");
    }
    // Older formats keep their magic at the same place, and may be shorter than a v2 header.
    if (length > Layout.MAGIC && fields.get(Layout.MAGIC) != Layout.MAGIC_V2) {
      throw new InvalidBatchException(
          Kind.UNSUPPORTED_FORMAT,
          "the batch has magic "
              + fields.get(Layout.MAGIC)
              + ": only message format v2 (magic 2, Kafka 0.11 and later) is supported");
    }
    if (length < BatchHeader.SIZE) {
      throw invalid(
          "a batch has at least " + BatchHeader.SIZE + " bytes, and this one has " + length);
    }
    long stated = (long) fields.getInt(Layout.LENGTH) + Layout.UNCOUNTED_BYTES;
    if (stated < BatchHeader.SIZE || stated > length) {
      throw new InvalidBatchException(
          stated < BatchHeader.SIZE ? Kind.CORRUPT : Kind.INVALID,
          "the batch states a length of " + stated + " bytes, but has " + length);
    }
    if (stated < length) {
      throw invalid(
          (length - stated) + " bytes follow the batch: send exactly one batch for a partition");
    }
    int statedCrc = fields.getInt(Layout.CRC);
    int computedCrc = Layout.computeCrc(batch);
    if (statedCrc != computedCrc) {
      throw new InvalidBatchException(
          Kind.CORRUPT,
          "the batch states CRC %x, but its bytes give %x".formatted(statedCrc, computedCrc));
    }
    BatchHeader header = BatchHeader.of(batch);
    int compression = header.attributes() & Layout.COMPRESSION_MASK;
    if (!Compression.isKnown(compression)) {
      throw new InvalidBatchException(
          Kind.UNSUPPORTED_FORMAT, "the batch names unknown compression " + compression);
    }
    return header;
  }
}
