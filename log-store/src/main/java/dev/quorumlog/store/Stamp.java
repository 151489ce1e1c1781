package dev.quorumlog.store;

import java.nio.ByteBuffer;

/**
 * Marks each {@link Fragment} with the store's secret, the write's number and its complement. A WAL
 * file is used again, so past its end lie old payloads, which a producer may have shaped like
 * fragments. The secret tells the two apart.
 */
record Stamp(long secret) {
  static final int BYTES = 3 * Long.BYTES;

  /** Writes are numbered from one. */
  static final long NO_WRITE = 0;

  byte[] encode(long write) {
    return ByteBuffer.allocate(BYTES).putLong(secret).putLong(write).putLong(~write).array();
  }

  /** The write whose stamp starts at this position, or {@link #NO_WRITE}. */
  long decode(ByteBuffer bytes, int at) {
    if (at + BYTES > bytes.limit() || bytes.getLong(at) != secret) {
      return NO_WRITE;
    }
    long write = bytes.getLong(at + Long.BYTES);
    return bytes.getLong(at + 2 * Long.BYTES) == ~write ? write : NO_WRITE;
  }
}
