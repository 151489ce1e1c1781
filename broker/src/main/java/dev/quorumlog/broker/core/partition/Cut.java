package dev.quorumlog.broker.core.partition;

import dev.quorumlog.broker.core.replica.LogRange;
import dev.quorumlog.raft.Entry;
import dev.quorumlog.raft.Position;
import dev.quorumlog.records.BatchHeader;
import dev.quorumlog.store.StoreReader;
import java.util.List;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * A place in a log up to which it can be cleaned. The static methods run on a reader thread.
 *
 * @param nextAppendedAtMillis when the first entry after it was appended; 0 if there is none
 */
record Cut(long throughIndex, Position position, long nextAppendedAtMillis) {

  /**
   * At the last stored entry before the first to keep. It stays short of a gap that compaction has
   * left after that one, since the offsets there are younger and a reader may stand on them. With
   * no such entry, it is a cut that removes nothing.
   */
  static Cut before(StoreReader store, LogRange range, Predicate<Position> keep) {
    Entry kept = range.firstHeadWhere(store, keep);
    long nextAt = kept == null ? 0 : kept.position().appendedAtMillis();
    Entry last = lastStored(store, range, kept == null ? range.lastIndex() : kept.index() - 1);
    return last == null
        ? new Cut(0, Position.START, nextAt)
        : new Cut(last.index(), last.position(), nextAt);
  }

  private static @Nullable Entry lastStored(StoreReader store, LogRange range, long throughIndex) {
    Entry last = null;
    long low = range.firstIndex();
    long high = throughIndex;
    // The first probe is at the end, which is all that a log without gaps needs.
    for (long probe = high; low <= high; probe = (low + high) >>> 1) {
      List<Entry> found = store.heads(range.slot(), probe, high, 1);
      if (found.isEmpty()) {
        high = probe - 1;
      } else {
        last = found.get(0);
        low = last.index() + 1;
      }
    }
    return last;
  }

  /** When the first batch past that total of bytes was appended; the largest long if none is. */
  static long firstStampAfter(StoreReader store, LogRange range, long totalBytes) {
    Entry first = range.firstHeadWhere(store, at -> at.totalBytes() > totalBytes);
    return first == null ? Long.MAX_VALUE : first.position().appendedAtMillis();
  }

  /**
   * The stamp of the first batch that a wall clock stamped and still calls young; the largest long
   * if there is none. Under format 1, one clock that was ahead could make a log's time jump, after
   * which the batches before the jump look older than they are.
   *
   * @param ownClockIndex the first batch that no wall clock stamped; 0 if there is none
   */
  static long firstYoungByWall(
      StoreReader store,
      LogRange range,
      long ownClockIndex,
      long wallMillis,
      long retentionMillis) {
    long lastIndex =
        ownClockIndex == 0 ? range.lastIndex() : Math.min(range.lastIndex(), ownClockIndex - 1);
    Entry young =
        range
            .through(lastIndex)
            .firstHeadWhere(
                store,
                at ->
                    at.appendedAtMillis() > 0
                        && wallMillis - at.appendedAtMillis() <= retentionMillis);
    // A stamp from the future says nothing, and must not pin the log.
    return young == null || young.position().appendedAtMillis() > wallMillis
        ? Long.MAX_VALUE
        : young.position().appendedAtMillis();
  }

  /** The total of bytes through which a compacted log must go to leave about this many. */
  static long excessOfCompacted(StoreReader store, LogRange range, long keepBytes) {
    long left = range.batchBytes(store);
    long through = -1;
    for (Entry head : range.batchHeads(store)) {
      left -= BatchHeader.of(head.payload()).sizeBytes();
      if (left < keepBytes) {
        break;
      }
      through = head.position().totalBytes();
    }
    return through;
  }

  Command.Delete deletion() {
    return new Command.Delete(throughIndex, position, position.endOffset());
  }
}
