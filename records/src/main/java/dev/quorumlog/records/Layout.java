package dev.quorumlog.records;

import java.util.zip.CRC32C;

/** Where each field of a v2 batch lies. */
final class Layout {
  static final int BASE_OFFSET = 0;
  static final int LENGTH = 8;
  static final int LEADER_EPOCH = 12;
  static final int MAGIC = 16;
  static final int CRC = 17;
  static final int ATTRIBUTES = 21;
  static final int LAST_OFFSET_DELTA = 23;
  static final int BASE_TIMESTAMP = 27;
  static final int MAX_TIMESTAMP = 35;
  static final int PRODUCER_ID = 43;
  static final int PRODUCER_EPOCH = 51;
  static final int BASE_SEQUENCE = 53;
  static final int RECORD_COUNT = 57;
  static final int RECORDS = 61;

  /** The length field counts neither itself nor the base offset. */
  static final int UNCOUNTED_BYTES = 12;

  static final byte MAGIC_V2 = 2;

  static final int COMPRESSION_MASK = 0x07;
  static final int LOG_APPEND_TIME = 0x08;
  static final int TRANSACTIONAL = 0x10;
  static final int CONTROL = 0x20;

  private Layout() {}

  /** The CRC covers everything from the attributes on, so not the base offset or leader epoch. */
  static int computeCrc(Region batch) {
    CRC32C crc = new CRC32C();
    crc.update(batch.array(), batch.offset() + ATTRIBUTES, batch.length() - ATTRIBUTES);
    return (int) crc.getValue();
  }

  static void writeLengthAndCrc(Region batch) {
    batch.fields().putInt(LENGTH, batch.length() - UNCOUNTED_BYTES).putInt(CRC, computeCrc(batch));
  }
}
