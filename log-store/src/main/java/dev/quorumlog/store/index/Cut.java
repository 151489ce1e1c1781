package dev.quorumlog.store.index;

import java.nio.ByteBuffer;

/**
 * The part of a slot that is deleted but may not be swept yet. Readers skip it. Noting a cut is one
 * small write however much it deletes.
 *
 * @param dropped whether the rows are gone too
 */
public record Cut(long firstKeptIndex, boolean dropped) {
  public static final Cut NONE = new Cut(0, false);
  public static final Cut EVERYTHING = new Cut(Long.MAX_VALUE, true);

  public static Cut decode(byte[] value) {
    ByteBuffer in = ByteBuffer.wrap(value);
    return new Cut(in.getLong(), in.get() != 0);
  }

  public byte[] encode() {
    return ByteBuffer.allocate(Long.BYTES + 1)
        .putLong(firstKeptIndex)
        .put((byte) (dropped ? 1 : 0))
        .array();
  }

  public Cut union(Cut other) {
    return new Cut(Math.max(firstKeptIndex, other.firstKeptIndex), dropped || other.dropped);
  }
}
