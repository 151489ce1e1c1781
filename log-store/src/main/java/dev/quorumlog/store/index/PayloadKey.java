package dev.quorumlog.store.index;

import java.nio.ByteBuffer;

/**
 * The key of a payload that was flushed. The segment comes first, so no two flushes overlap and
 * RocksDB has nothing to merge. The slot comes next, so a log's payloads lie together in each file.
 *
 * @param segment the number of the first write after the previous flush
 * @param write the write that stored the payload; a key is therefore never given a second value
 */
public record PayloadKey(long segment, long slot, long index, long write) {
  public static final int BYTES = 4 * Long.BYTES;

  /** The segment and the slot. */
  public static final int PREFIX_BYTES = 2 * Long.BYTES;

  public static PayloadKey decode(byte[] key) {
    ByteBuffer in = ByteBuffer.wrap(key);
    return new PayloadKey(in.getLong(), in.getLong(), in.getLong(), in.getLong());
  }

  /** A key below all those of this segment and above all those of earlier ones. */
  public static byte[] startOf(long segment) {
    return new PayloadKey(segment, 0, 0, 0).encode();
  }

  public byte[] encode() {
    return ByteBuffer.allocate(BYTES)
        .putLong(segment)
        .putLong(slot)
        .putLong(index)
        .putLong(write)
        .array();
  }
}
