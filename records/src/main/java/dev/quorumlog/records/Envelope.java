package dev.quorumlog.records;

import dev.quorumlog.records.InvalidBatchException.Kind;

/** The checks that come before any record is read: format, length and CRC. */
final class Envelope {
  private Envelope() {}

  static BatchHeader verify(Region batch) throws InvalidBatchException {
    byte[] array = batch.array();
    int length = batch.length();
    if (length == 0) {
      throw new InvalidBatchException(Kind.INVALID, "there is no batch: send exactly one");
    }
    // Older formats keep their magic at the same place, and may be shorter than a v2 header.
    if (length > Layout.MAGIC && array[batch.offset() + Layout.MAGIC] != Layout.MAGIC_V2) {
      throw new InvalidBatchException(
          Kind.UNSUPPORTED_FORMAT,
          "the batch has magic "
              + array[batch.offset() + Layout.MAGIC]
              + ": only message format v2 (magic 2, Kafka 0.11 and later) is supported");
    }
    if (length < BatchHeader.SIZE) {
      throw new InvalidBatchException(
          Kind.INVALID,
          "a batch has at least " + BatchHeader.SIZE + " bytes, and this one has " + length);
    }
    long stated =
        (long) Layout.getInt(array, batch.offset() + Layout.LENGTH) + Layout.UNCOUNTED_BYTES;
    if (stated < BatchHeader.SIZE || stated > length) {
      throw new InvalidBatchException(
          stated < BatchHeader.SIZE ? Kind.CORRUPT : Kind.INVALID,
          "the batch states a length of " + stated + " bytes, but has " + length);
    }
    if (stated < length) {
      throw new InvalidBatchException(
          Kind.INVALID,
          (length - stated) + " bytes follow the batch: send exactly one batch for a partition");
    }
    int statedCrc = Layout.getInt(array, batch.offset() + Layout.CRC);
    int computedCrc = Layout.computeCrc(batch);
    if (statedCrc != computedCrc) {
      throw new InvalidBatchException(
          Kind.CORRUPT,
          "the batch states CRC "
              + Integer.toHexString(statedCrc)
              + ", but its bytes give "
              + Integer.toHexString(computedCrc));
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
