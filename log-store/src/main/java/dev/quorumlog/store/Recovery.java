package dev.quorumlog.store;

import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;
import org.rocksdb.FlushOptions;
import org.rocksdb.RocksDBException;
import org.rocksdb.Status;
import org.rocksdb.WriteBatch;
import org.rocksdb.WriteOptions;

/**
 * Tells a torn last write, which nobody was promised, from the loss of a synced one.
 *
 * <p>Writes are numbered, and each is synced before the next begins. So a write was synced if the
 * {@link SyncMark} has reached it, or if any trace of a later one is in a WAL. The tables and the
 * WALs must hold all those, without a gap. That is proved before any file changes, because RocksDB
 * deletes the tables that its manifest has lost, and a start ends by deleting the WALs.
 */
final class Recovery {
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
    ManifestCheck.run(path);
    try {
      return proveAndOpen();
    } catch (RocksDBException e) {
      if (Health.isDamage(e.getStatus()) || lacksColumnFamily(e.getStatus())) {
        throw Health.describeDamage(path, String.valueOf(e.getMessage()), e);
      }
      throw e;
    }
  }

  private Database proveAndOpen() throws RocksDBException, IOException {
    List<WalFile> wals = readWals();
    long flushed;
    long held;
    try (Database tables = Database.openReadOnly(path, tuning)) {
      flushed = tables.lastFlushedWrite();
      held = checkComplete(flushed, wals);
      PayloadKey missing = missingLastPayload(tables);
      if (missing != null && !isOutdated(missing, flushed, wals)) {
        throw damaged("its manifest lacks the newest file of payloads");
      }
    }
    deleteRocksWals();
    Database database = Database.open(path, tuning, false);
    try {
      checkHolds(database.lastFlushedWrite(), flushed);
      // Oldest first, and each at once: on a full disk, its room is needed for the next one's
      // table.
      for (WalFile wal : wals) {
        replay(wal, database);
        checkHolds(database.lastFlushedWrite(), wal.lastWrite());
        Files.delete(wal.path());
      }
      checkHolds(database.lastFlushedWrite(), held);
      return database;
    } catch (RocksDBException | IOException | RuntimeException e) {
      database.close();
      throw e;
    }
  }

  /** A block that the disk cannot read is damage, as it is in a table. */
  private List<WalFile> readWals() throws IOException {
    try {
      return WalFile.readAll(path, mark.stamp());
    } catch (IOException e) {
      if (String.valueOf(e.getMessage()).contains(Health.UNREADABLE)) {
        throw Health.describeDamage(path, "a WAL cannot be read: " + e.getMessage(), e);
      }
      throw e;
    }
  }

  /** Moves a WAL's writes, which are one segment, into tables. */
  private static void replay(WalFile wal, Database database) throws RocksDBException, IOException {
    try (WriteBatch batch = new WriteBatch();
        WriteOptions toMemory = new WriteOptions().setDisableWAL(true);
        FlushOptions andWait = new FlushOptions().setWaitForFlush(true).setAllowWriteStall(true)) {
      wal.replay(
          database.lastFlushedWrite(),
          new WalFile.Replay() {
            @Override
            public void add(Mutation mutation) throws RocksDBException {
              mutation.addTo(batch, database);
            }

            @Override
            public void endWrite() throws RocksDBException {
              database.rocks().write(toMemory, batch);
              batch.clear();
            }
          });
      database.flush(andWait);
    }
  }

  /** RocksDB makes a WAL of its own, which stays empty. Some garbage there would hang it. */
  private void deleteRocksWals() throws IOException {
    try (DirectoryStream<Path> files = Files.newDirectoryStream(path, "[0-9]*.log")) {
      for (Path file : files) {
        Files.delete(file);
      }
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
  private static @Nullable PayloadKey missingLastPayload(Database tables) throws RocksDBException {
    byte[] key = tables.rocks().get(tables.index(), Keys.lastPayload());
    return key != null
            && new Reader(tables, Garbage.load(tables)).isCurrent(PayloadKey.decode(key))
            && tables.rocks().get(tables.payloads(), key) == null
        ? PayloadKey.decode(key)
        : null;
  }

  /** Whether a write that is only in a WAL has let the payload go. */
  private static boolean isOutdated(PayloadKey payload, long flushed, List<WalFile> wals)
      throws RocksDBException, IOException {
    AtomicBoolean found = new AtomicBoolean();
    for (WalFile wal : wals) {
      wal.replay(flushed, mutation -> found.compareAndSet(false, mutation.outdates(payload)));
    }
    return found.get();
  }

  /** As when the manifest has lost its end. */
  private static boolean lacksColumnFamily(Status status) {
    return status != null && String.valueOf(status.getState()).contains("Column family not found");
  }

  private StoreDamagedException damaged(String reason) {
    return Health.describeDamage(path, reason, null);
  }
}
