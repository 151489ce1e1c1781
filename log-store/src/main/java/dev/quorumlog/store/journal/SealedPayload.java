package dev.quorumlog.store.journal;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import dev.quorumlog.store.index.Head;
import dev.quorumlog.store.index.Varints;
import java.nio.ByteBuffer;

/**
 * A payload that stays in its journal, as a data block of RocksDB's with one key.
 *
 * @param position of the payload itself, which the block's start precedes
 */
public record SealedPayload(long slot, long index, long position, int sizeBytes) {
  /** Smaller payloads are flushed, so that those of one log come to lie together. */
  static final int MIN_BYTES = 4096;

  /** The segment, the block's position, the slot and the index, and then RocksDB's own part. */
  static final int KEY_BYTES = 5 * Long.BYTES;

  public static SealedPayload of(long slot, Head head) {
    return new SealedPayload(slot, head.index(), head.place().position(), head.payloadBytes());
  }

  /** Keys rise through a file, as RocksDB wants, since they start with where their block does. */
  static byte[] key(long segment, long blockPosition, long slot, long index) {
    return ByteBuffer.allocate(KEY_BYTES)
        .putLong(segment)
        .putLong(blockPosition + 1)
        .putLong(slot)
        .putLong(index)
        .order(LITTLE_ENDIAN)
        // Sequence number 0, and type 1: a value.
        .putLong(1)
        .array();
  }

  long blockPosition() {
    return position - Varints.of(0, KEY_BYTES, sizeBytes).length - KEY_BYTES;
  }

  /** Without the trailer that follows every block. */
  long blockBytes() {
    return position - blockPosition() + sizeBytes + TableFormat.ONE_RESTART.length;
  }
}
