package dev.quorumlog.store.index;

import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.rocksdb.RocksDBException;

/**
 * What is deleted but still takes space, as of the last synced write. Only a write changes it,
 * after it has stored the same change in the index.
 *
 * @param cuts by slot
 * @param flushedBytes the garbage of each segment's flushed table; it only says where to look
 * @param liveSealedBytes exactly what heads refer to in each segment's journal, the rest of which
 *     is garbage
 */
public record Garbage(Map<Long, Cut> cuts, Tally flushedBytes, Tally liveSealedBytes) {
  public static Garbage load(Database database) throws RocksDBException {
    Map<Long, Cut> cuts = new ConcurrentHashMap<>();
    try (Cursor cursor = Cursor.overKind(database, Keys.CUT, 0)) {
      for (boolean found = cursor.first(); found; found = cursor.next()) {
        cuts.put(Keys.numberOf(cursor.key()), Cut.decode(cursor.value()));
      }
    }
    return new Garbage(cuts, new Tally(database, Keys.GARBAGE), new Tally(database, Keys.LIVE));
  }

  /** Ask before opening a cursor: a cut is forgotten once the heads under it are swept. */
  public Cut cutOf(long slot) {
    return cuts.getOrDefault(slot, Cut.NONE);
  }
}
