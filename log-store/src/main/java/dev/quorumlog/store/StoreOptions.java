package dev.quorumlog.store;

import static com.google.common.base.Preconditions.checkArgument;

/**
 * How much a store may use.
 *
 * @param memoryBytes the one budget, outside the heap, for memtables and the block cache
 */
public record StoreOptions(long memoryBytes) {
  /** The least budget that a store works in. */
  public static final long MIN_MEMORY_BYTES = 1 << 20;

  /** A larger segment would save nothing, and lengthen both a stall and a restart. */
  private static final long MAX_SEGMENT_BYTES = 32 << 20;

  /** One is filled while the others are flushed. */
  static final int MEMTABLES = 3;

  public StoreOptions {
    checkArgument(
        memoryBytes >= MIN_MEMORY_BYTES,
        "The store needs at least %s bytes of memory, but was given %s",
        MIN_MEMORY_BYTES,
        memoryBytes);
  }

  /** How much is written between two flushes. */
  long segmentBytes() {
    return Math.min(MAX_SEGMENT_BYTES, memoryBytes / (MEMTABLES + 1));
  }

  long cacheBytes() {
    return memoryBytes - MEMTABLES * segmentBytes();
  }
}
