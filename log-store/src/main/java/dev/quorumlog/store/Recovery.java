package dev.quorumlog.store;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import com.google.common.primitives.Longs;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.rocksdb.RocksDBException;
import org.rocksdb.Status;

/**
 * Tells a torn last write, which nobody was promised, from the loss of a synced one.
 *
 * <p>Writes are numbered, and each is synced before the next begins. So a write was synced if the
 * {@link SyncMark} has reached it, or if any trace of a later one is in a WAL. The tables and the
 * WALs must hold all those, without a gap. That is proved before any file changes, because
 * RocksDB's own recovery deletes the WAL, and with it the evidence and whatever else it held.
 */
final class Recovery {
  /** The highest type of fragment in a manifest. */
  private static final int LAST_MANIFEST_TYPE = 4;

  private final Path path;
  private final Tuning tuning;
  private final SyncMark mark;

  Recovery(Path path, Tuning tuning, SyncMark mark) {
    this.path = path;
    this.tuning = tuning;
    this.mark = mark;
  }

  /** Opens the database if it has every synced write. */
  Database open() throws RocksDBException, IOException {
    checkManifest();
    try {
      return proveAndOpen();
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
    return value == null ? Stamp.NO_WRITE : Longs.fromByteArray(value);
  }

  private Database proveAndOpen() throws RocksDBException, IOException {
    List<WalFile> wals = WalFile.readAll(path, mark.stamp());
    long held;
    boolean hasLastPayload;
    try (Database tables = Database.openTablesOnly(path, tuning)) {
      held = checkComplete(lastWrite(tables), wals);
      hasLastPayload = hasLastPayload(tables);
    }
    // RocksDB must not see a tail: it would replay a forged record, and some garbage hangs it.
    for (WalFile wal : wals) {
      wal.trim();
    }
    if (!hasLastPayload) {
      // That is in order only if a write in the WAL has deleted the entry.
      try (Database replayed = Database.openReadOnly(path, tuning)) {
        if (!hasLastPayload(replayed)) {
          throw damaged("its manifest lacks the newest file of payloads");
        }
      }
    }
    Database database = Database.open(path, tuning, false);
    try {
      checkHolds(lastWrite(database), held);
      return database;
    } catch (RocksDBException | RuntimeException e) {
      database.close();
      throw e;
    }
  }

  /** Returns the last write before the first gap. */
  private long checkComplete(long flushed, List<WalFile> wals) {
    long held = flushed;
    long synced = mark.lastWrite();
    for (WalFile wal : wals) {
      if (wal.firstWrite() <= held + 1) {
        held = Math.max(held, wal.lastWrite());
      }
      synced = Math.max(synced, wal.highestBegun() - 1);
    }
    checkHolds(held, synced);
    return held;
  }

  private void checkHolds(long held, long synced) {
    if (held < synced) {
      throw damaged("%d writes were synced, but only %d can be read back".formatted(synced, held));
    }
  }

  /**
   * A manifest that has lost its end may list the newest file of the index but not its payloads.
   */
  private static boolean hasLastPayload(Database database) throws RocksDBException {
    byte[] key = database.rocks().get(database.index(), Keys.lastPayload());
    return key == null
        || !new Reader(database, Garbage.load(database)).isCurrent(PayloadKey.decode(key))
        || database.rocks().get(database.payloads(), key) != null;
  }

  /** RocksDB 11 loops for ever on a fragment whose type has turned into that of a WAL's. */
  private void checkManifest() throws IOException {
    Path current = path.resolve("CURRENT");
    String name = Files.exists(current) ? Files.readString(current, ISO_8859_1).strip() : "";
    if (!name.matches("MANIFEST-\\d+") || Files.notExists(path.resolve(name))) {
      throw damaged("its file CURRENT is missing or names no manifest");
    }
    try (LogBlocks blocks = new LogBlocks(path.resolve(name), LogBlocks.MANIFEST_HEADER_BYTES)) {
      while (blocks.next()) {
        for (int at = 0; blocks.hasHeader(at); at = blocks.end(at)) {
          if (blocks.type(at) > LAST_MANIFEST_TYPE) {
            throw damaged(name + " is garbled at byte " + blocks.filePosition(at));
          }
          if (!blocks.isIntact(at)) {
            break;
          }
        }
      }
    }
  }

  /** As when the manifest has lost its end. */
  private static boolean lacksColumnFamily(Status status) {
    return status != null && String.valueOf(status.getState()).contains("Column family not found");
  }

  private StoreDamagedException damaged(String reason) {
    return Health.describeDamage(path, reason, null);
  }
}
