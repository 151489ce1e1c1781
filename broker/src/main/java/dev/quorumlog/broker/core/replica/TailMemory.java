package dev.quorumlog.broker.core.replica;

import dev.quorumlog.broker.core.host.DiskQueue;
import java.util.ArrayDeque;
import java.util.Deque;

/**
 * Bounds the entries that a node's leaders hold in memory. Those not yet committed or synced must
 * stay, so new writes wait once they fill an eighth of the heap. Committed ones are a cache for
 * tailing readers and slower followers, oldest out first.
 */
final class TailMemory {
  private static final long MAX_CACHE_BYTES = 16 << 20;

  private record Cached(Applier applier, long index, long bytes) {}

  private final DiskQueue disk;
  private final long pinnedLimitBytes;
  private final long cacheLimitBytes;
  private final Deque<Cached> cache = new ArrayDeque<>();
  private long uncommittedBytes;
  private long cachedBytes;

  TailMemory(DiskQueue disk, long heapBytes) {
    this.disk = disk;
    pinnedLimitBytes = heapBytes / 8;
    cacheLimitBytes = Math.min(MAX_CACHE_BYTES, heapBytes / 16);
  }

  /** Whether a leader that holds this much uncommitted may take more. One alone gets a quarter. */
  boolean hasRoomFor(long ownBytes) {
    // A leader with nothing outstanding may always write, so that stalled ones starve nobody.
    return disk.unsyncedBytes() < pinnedLimitBytes
        && (ownBytes == 0
            || (ownBytes < pinnedLimitBytes / 4 && uncommittedBytes < pinnedLimitBytes));
  }

  void addUncommitted(long bytes) {
    uncommittedBytes += bytes;
  }

  void cache(Applier applier, long throughIndex, long bytes) {
    cache.add(new Cached(applier, throughIndex, bytes));
    cachedBytes += bytes;
    while (cachedBytes > cacheLimitBytes) {
      Cached oldest = cache.removeFirst();
      cachedBytes -= oldest.bytes();
      oldest.applier().evictThrough(oldest.index());
    }
  }
}
