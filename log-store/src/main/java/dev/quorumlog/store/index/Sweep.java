package dev.quorumlog.store.index;

import java.util.ArrayList;
import java.util.List;
import org.rocksdb.RocksDBException;

/**
 * Keys of the index that lie under a cut. They are found off the writer's thread.
 *
 * @param isComplete whether the cut covers no others
 */
public record Sweep(
    long slot, Cut cut, List<Head> heads, List<byte[]> rowKeys, long rowBytes, boolean isComplete) {

  public static Sweep find(Database database, long slot, Cut cut, int maxKeys)
      throws RocksDBException {
    List<Head> heads = new ArrayList<>();
    try (Cursor cursor = Cursor.overHeads(database, slot, 0, cut.firstKeptIndex() - 1)) {
      for (boolean found = cursor.first(); found && heads.size() < maxKeys; found = cursor.next()) {
        heads.add(cursor.head());
      }
    }
    int room = maxKeys - heads.size();
    List<byte[]> rowKeys = new ArrayList<>();
    long rowBytes = 0;
    if (cut.dropped()) {
      try (Cursor cursor = Cursor.overRows(database, slot)) {
        for (boolean found = cursor.first();
            found && rowKeys.size() < room;
            found = cursor.next()) {
          byte[] key = cursor.key();
          rowKeys.add(key);
          rowBytes += key.length + cursor.value().length;
        }
      }
    }
    return new Sweep(slot, cut, heads, rowKeys, rowBytes, rowKeys.size() < room);
  }

  /** What the sweep adds to a write; never zero. */
  public int keyCount() {
    return heads.size() + rowKeys.size() + 1;
  }
}
