package dev.quorumlog.store;

import static com.google.common.base.Preconditions.checkArgument;

/**
 * How much a store may use.
 *
 * @param memoryBytes the one budget, outside the heap, for memtables and the block cache
 * @param openFiles the most files that it keeps open at once
 */
public record StoreOptions(long memoryBytes, int openFiles) {
  /** The fewest open files that a store works with. */
  public static final int MIN_OPEN_FILES = 96;

  /** More open files than this would gain nothing. */
  public static final int MAX_OPEN_FILES = 576;

  /** The least budget that a store works in. */
  public static final long MIN_MEMORY_BYTES = 1 << 20;

  /** A larger segment would save nothing, and lengthen both a stall and a restart. */
  private static final long MAX_SEGMENT_BYTES = 32 << 20;

  /** One is filled while the others are flushed. */
  public static final int MEMTABLES = 3;

  public StoreOptions {
    checkArgument(
        memoryBytes >= MIN_MEMORY_BYTES,
        "The store needs at least %s bytes of memory, but was given %s",
        MIN_MEMORY_BYTES,
        memoryBytes);
  }

  public StoreOptions(long memoryBytes) {
    this(memoryBytes, MAX_OPEN_FILES);
  }

  /** With about so many open files, between the least and the most. */
  public StoreOptions withOpenFiles(int count) {
    return new StoreOptions(memoryBytes, Math.max(MIN_OPEN_FILES, Math.min(MAX_OPEN_FILES, count)));
  }

  /** How much is written between two flushes. */
  public long segmentBytes() {
    return Math.min(MAX_SEGMENT_BYTES, memoryBytes / (MEMTABLES + 1));
  }

  public long cacheBytes() {
    return memoryBytes - MEMTABLES * segmentBytes();
  }
}
