package dev.quorumlog.broker.partition;

import dev.quorumlog.broker.replica.EntryStart;
import dev.quorumlog.internal.Cleaning;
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
  /** The stored entries to search. */
  record Range(long slot, long firstIndex, long lastIndex) {}

  /** Just before the first entry to keep; null if that is the range's first. */
  static @Nullable Cut before(StoreReader store, Range range, Predicate<Position> keep) {
    Entry kept = store.firstHeadWhere(range.slot(), range.firstIndex(), range.lastIndex(), keep);
    long through = kept == null ? range.lastIndex() : kept.index() - 1;
    long nextAt = kept == null ? 0 : kept.position().appendedAtMillis();
    List<Entry> last =
        through < range.firstIndex() ? List.of() : store.heads(range.slot(), through, through, 1);
    if (!last.isEmpty()) {
      return new Cut(through, last.get(0).position(), nextAt);
    }
    if (kept == null) {
      return null;
    }
    // The entry before is gone, so the index is not above the base and only these two totals
    // matter.
    Position at = kept.position();
    return new Cut(
        through,
        new Position(
            EntryStart.offset(kept),
            EntryStart.bytes(kept),
            at.maxTimestamp(),
            at.appendedAtMillis()),
        nextAt);
  }

  /** The total of bytes through which a compacted log must go to leave about this many. */
  static long excessOfCompacted(StoreReader store, Range range, long keepBytes) {
    Heads heads = new Heads(store, range.slot(), range.firstIndex(), range.lastIndex());
    long left = heads.sizeBytes();
    long through = -1;
    for (Entry head : heads) {
      left -= BatchHeader.of(head.payload()).sizeBytes();
      if (left < keepBytes) {
        break;
      }
      through = head.position().totalBytes();
    }
    return through;
  }

  Cleaning.Builder toOrder() {
    return Cleaning.newBuilder()
        .setThroughIndex(throughIndex)
        .setEndOffset(position.endOffset())
        .setTotalBytes(position.totalBytes())
        .setMaxTimestamp(position.maxTimestamp())
        .setAppendedAtMs(position.appendedAtMillis());
  }
}
