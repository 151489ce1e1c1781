package dev.quorumlog.store.index;

import com.google.protobuf.ByteString;
import com.google.protobuf.UnsafeByteOperations;
import dev.quorumlog.raft.Entry;
import dev.quorumlog.raft.Position;
import java.util.ArrayList;
import java.util.List;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;
import org.rocksdb.RocksDBException;

/**
 * Reads heads and rows, on any thread. It takes no RocksDB snapshot, since releasing one makes
 * RocksDB rewrite every file of the last level to zero its sequence numbers.
 */
public record Index(Database database, Garbage garbage) {
  /** Whether an entry still has this head. Once false, it stays false. */
  public boolean isCurrent(long slot, Head head) throws RocksDBException {
    if (head.index() < garbage.cutOf(slot).firstKeptIndex()) {
      return false;
    }
    byte[] value = database.rocks().get(database.index(), Keys.head(slot, head.index()));
    return value != null && Head.decode(head.index(), value).equals(head);
  }

  public List<Entry> heads(long slot, long firstIndex, long lastIndex, int maxCount)
      throws RocksDBException {
    List<Entry> heads = new ArrayList<>();
    for (Head head : scan(slot, firstIndex, lastIndex, maxCount, Long.MAX_VALUE)) {
      heads.add(head.toReader());
    }
    return heads;
  }

  public @Nullable Entry lastHead(long slot) throws RocksDBException {
    try (Cursor cursor = Cursor.overHeads(database, slot, firstKept(slot, 0), Long.MAX_VALUE)) {
      return cursor.last() ? cursor.head().toReader() : null;
    }
  }

  public @Nullable Entry firstHeadWhere(
      long slot, long firstIndex, long lastIndex, Predicate<Position> reached)
      throws RocksDBException {
    long low = firstKept(slot, firstIndex);
    if (low > lastIndex) {
      return null;
    }
    try (Cursor cursor = Cursor.overHeads(database, slot, low, lastIndex)) {
      if (!cursor.last() || !reached.test(cursor.head().entry().position())) {
        return null;
      }
      Head best = cursor.head();
      long high = best.index() - 1;
      while (low <= high) {
        long middle = (low + high) >>> 1;
        Head probe = cursor.seek(Keys.head(slot, middle)) ? cursor.head() : best;
        if (reached.test(probe.entry().position())) {
          best = probe;
          high = middle - 1;
        } else {
          low = probe.index() + 1;
        }
      }
      return best.toReader();
    }
  }

  public NavigableMap<String, ByteString> rows(long slot) throws RocksDBException {
    NavigableMap<String, ByteString> rows = new TreeMap<>();
    if (garbage.cutOf(slot).dropped()) {
      return rows;
    }
    try (Cursor cursor = Cursor.overRows(database, slot)) {
      for (boolean found = cursor.first(); found; found = cursor.next()) {
        rows.put(Keys.nameOf(cursor.key()), UnsafeByteOperations.unsafeWrap(cursor.value()));
      }
    }
    return rows;
  }

  /** Heads in order, while their payloads fit; the first always comes. */
  public List<Head> scan(long slot, long firstIndex, long lastIndex, int maxCount, long maxBytes)
      throws RocksDBException {
    List<Head> heads = new ArrayList<>();
    long first = firstKept(slot, firstIndex);
    if (first > lastIndex) {
      return heads;
    }
    long bytes = 0;
    try (Cursor cursor = Cursor.overHeads(database, slot, first, lastIndex)) {
      for (boolean found = cursor.first();
          found && heads.size() < maxCount;
          found = cursor.next()) {
        Head head = cursor.head();
        bytes += head.payloadBytes();
        if (bytes > maxBytes && !heads.isEmpty()) {
          break;
        }
        heads.add(head);
      }
    }
    return heads;
  }

  private long firstKept(long slot, long firstIndex) {
    return Math.max(firstIndex, garbage.cutOf(slot).firstKeptIndex());
  }
}
