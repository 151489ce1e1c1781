package dev.quorumlog.store;

import com.google.common.primitives.Longs;
import java.nio.file.Files;
import java.nio.file.Path;
import org.rocksdb.RocksDBException;
import org.rocksdb.Status;

/**
 * Tells a torn last write, which nobody was promised, from the loss of a synced one.
 *
 * <p>Each write stores its number and adds one to a tally, and is synced before the next begins. So
 * after replaying every record that is intact, a tally below the last number shows a hole, and a
 * last number below the {@link SyncMark} shows a lost end. Anything else was a torn tail.
 */
final class Recovery {
  private Recovery() {}

  /**
   * Opens the database if it has every synced write. The proof is made on a read-only instance,
   * because a real recovery deletes the WAL, and with it the evidence and whatever else it held.
   */
  static Database open(Path path, Tuning tuning, SyncMark mark) throws RocksDBException {
    if (Files.notExists(path.resolve("CURRENT"))) {
      throw Health.describeDamage(path, "its file CURRENT is missing", null);
    }
    try {
      try (Database probe = Database.openReadOnly(path, tuning)) {
        checkComplete(probe, mark);
        checkLastPayload(probe);
      }
      return Database.open(path, tuning, false);
    } catch (RocksDBException e) {
      if (Health.isDamage(e.getStatus()) || lacksColumnFamily(e.getStatus())) {
        throw Health.describeDamage(path, String.valueOf(e.getMessage()), e);
      }
      throw e;
    }
  }

  /** The number of the last write that the database holds. */
  static long lastWrite(Database database) throws RocksDBException {
    byte[] value = database.rocks().get(database.index(), Keys.lastWrite());
    return value == null ? 0 : Longs.fromByteArray(value);
  }

  private static void checkComplete(Database database, SyncMark mark) throws RocksDBException {
    byte[] littleEndian = database.rocks().get(database.index(), Keys.tally());
    long held = littleEndian == null ? 0 : Long.reverseBytes(Longs.fromByteArray(littleEndian));
    long synced = Math.max(lastWrite(database), mark.lastWrite());
    if (held != synced) {
      throw Health.describeDamage(
          database.path(),
          "%d writes were synced, but only %d can be read back".formatted(synced, held),
          null);
    }
  }

  /**
   * A manifest that has lost its end may list the newest file of the index but not its payloads.
   */
  private static void checkLastPayload(Database database) throws RocksDBException {
    byte[] stored = database.rocks().get(database.index(), Keys.lastPayload());
    if (stored != null) {
      PayloadKey key = PayloadKey.decode(stored);
      new Reader(database, Garbage.load(database)).entries(key.slot(), key.index(), key.index(), 0);
    }
  }

  /** As when the manifest has lost its end. */
  private static boolean lacksColumnFamily(Status status) {
    return status != null && String.valueOf(status.getState()).contains("Column family not found");
  }
}
