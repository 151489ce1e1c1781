package dev.quorumlog.store;

import com.google.protobuf.ByteString;
import com.google.protobuf.UnsafeByteOperations;
import dev.quorumlog.raft.Entry;
import dev.quorumlog.raft.Position;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;
import org.rocksdb.RocksDBException;
import org.rocksdb.Status;

/**
 * The reads of {@link StoreReader}, on any thread. It takes no RocksDB snapshot, since releasing
 * one makes RocksDB rewrite every file of the last level to zero its sequence numbers.
 */
record Reader(Database database, Garbage garbage) {
  List<Entry> entries(long slot, long firstIndex, long lastIndex, int maxBytes)
      throws RocksDBException {
    while (true) {
      List<Head> heads = scan(slot, firstIndex, lastIndex, Integer.MAX_VALUE, maxBytes);
      List<Entry> entries = withPayloads(slot, heads);
      if (entries.size() == heads.size()) {
        return entries;
      }
      // Either the entry was deleted and its payload collected between the two reads, or it is
      // lost.
      Head missing = heads.get(entries.size());
      if (isCurrent(missing.payloadKey(slot))) {
        String reason = "entry " + missing.index() + " of slot " + slot + " has lost its payload";
        throw new RocksDBException(
            reason, new Status(Status.Code.Corruption, Status.SubCode.None, reason));
      }
    }
  }

  /** Whether an entry has this payload. Once false, it stays false. */
  boolean isCurrent(PayloadKey key) throws RocksDBException {
    if (key.index() < garbage.cutOf(key.slot()).firstKeptIndex()) {
      return false;
    }
    byte[] value = database.rocks().get(database.index(), Keys.head(key.slot(), key.index()));
    return value != null && Head.decode(key.index(), value).payloadKey(key.slot()).equals(key);
  }

  List<Entry> heads(long slot, long firstIndex, long lastIndex, int maxCount)
      throws RocksDBException {
    List<Entry> heads = new ArrayList<>();
    for (Head head : scan(slot, firstIndex, lastIndex, maxCount, Long.MAX_VALUE)) {
      heads.add(head.toReader());
    }
    return heads;
  }

  @Nullable Entry lastHead(long slot) throws RocksDBException {
    try (Cursor cursor = Cursor.overHeads(database, slot, firstKept(slot, 0), Long.MAX_VALUE)) {
      return cursor.last() ? cursor.head().toReader() : null;
    }
  }

  @Nullable Entry firstHeadWhere(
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

  NavigableMap<String, ByteString> rows(long slot) throws RocksDBException {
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

  private List<Head> scan(long slot, long firstIndex, long lastIndex, int maxCount, long maxBytes)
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

  /** The entries of these heads, up to the first whose payload is not there. */
  private List<Entry> withPayloads(long slot, List<Head> heads) throws RocksDBException {
    List<Entry> entries = new ArrayList<>(heads.size());
    if (heads.stream().allMatch(Head::isInline)) {
      heads.forEach(head -> entries.add(head.entry()));
      return entries;
    }
    try (Cursor cursor = Cursor.overPayloads(database, 0, Long.MAX_VALUE)) {
      long segment = Head.INLINE;
      for (Head head : heads) {
        if (head.isInline()) {
          entries.add(head.entry());
          continue;
        }
        byte[] key = head.payloadKey(slot).encode();
        boolean isNext =
            head.segment() == segment && cursor.next() && Arrays.equals(cursor.key(), key);
        if (!isNext && !(cursor.seek(key) && Arrays.equals(cursor.key(), key))) {
          break;
        }
        segment = head.segment();
        entries.add(head.entry().withPayload(UnsafeByteOperations.unsafeWrap(cursor.value())));
      }
    }
    return entries;
  }

  private long firstKept(long slot, long firstIndex) {
    return Math.max(firstIndex, garbage.cutOf(slot).firstKeptIndex());
  }
}
