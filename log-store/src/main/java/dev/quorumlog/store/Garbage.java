package dev.quorumlog.store;

import com.google.common.primitives.Longs;
import java.util.Map;
import java.util.NavigableMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentSkipListMap;
import org.rocksdb.RocksDBException;

/**
 * What is deleted but still takes space, as of the last synced write. Only {@link Writer} changes
 * it, after it has stored the same change in the index.
 *
 * @param cuts by slot
 * @param bytes by segment; it only says where to look, and nothing is deleted on its word
 */
record Garbage(Map<Long, Cut> cuts, NavigableMap<Long, Long> bytes) {
  static Garbage load(Database database) throws RocksDBException {
    Garbage garbage = new Garbage(new ConcurrentHashMap<>(), new ConcurrentSkipListMap<>());
    try (Cursor cursor = Cursor.overKind(database, Keys.CUT)) {
      for (boolean found = cursor.first(); found; found = cursor.next()) {
        garbage.cuts.put(Keys.numberOf(cursor.key()), Cut.decode(cursor.value()));
      }
    }
    try (Cursor cursor = Cursor.overKind(database, Keys.GARBAGE)) {
      for (boolean found = cursor.first(); found; found = cursor.next()) {
        garbage.bytes.put(Keys.numberOf(cursor.key()), Longs.fromByteArray(cursor.value()));
      }
    }
    return garbage;
  }

  /** Ask before opening a cursor: a cut is forgotten once the heads under it are swept. */
  Cut cutOf(long slot) {
    return cuts.getOrDefault(slot, Cut.NONE);
  }
}
