package dev.quorumlog.store.journal;

import java.nio.ByteBuffer;

/**
 * Marks a write in a journal with the store's secret, the write's number and its complement. A
 * journal holds payloads, which a producer may have shaped like writes. The secret tells the two
 * apart.
 */
public record Stamp(long secret) {
  public static final int BYTES = 3 * Long.BYTES;

  /** Writes are numbered from one. */
  public static final long NO_WRITE = 0;

  public byte[] encode(long write) {
    return ByteBuffer.allocate(BYTES).putLong(secret).putLong(write).putLong(~write).array();
  }

  /** The write whose stamp starts at this position, or {@link #NO_WRITE}. */
  public long decode(ByteBuffer bytes, int at) {
    if (at + BYTES > bytes.limit() || bytes.getLong(at) != secret) {
      return NO_WRITE;
    }
    long write = bytes.getLong(at + Long.BYTES);
    return bytes.getLong(at + 2 * Long.BYTES) == ~write ? write : NO_WRITE;
  }
}
