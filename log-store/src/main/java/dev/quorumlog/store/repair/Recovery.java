package dev.quorumlog.store.repair;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.primitives.Longs;
import dev.quorumlog.store.directory.DataDirectory;
import dev.quorumlog.store.directory.DirectIo;
import dev.quorumlog.store.directory.DurableFiles;
import dev.quorumlog.store.directory.Reserve;
import dev.quorumlog.store.index.Database;
import dev.quorumlog.store.index.Garbage;
import dev.quorumlog.store.index.Keys;
import dev.quorumlog.store.index.Mutation;
import dev.quorumlog.store.index.Tally;
import dev.quorumlog.store.index.Tuning;
import dev.quorumlog.store.journal.BlockJournal;
import dev.quorumlog.store.journal.FullJournal;
import dev.quorumlog.store.journal.JournalContents;
import dev.quorumlog.store.journal.JournalFiles;
import dev.quorumlog.store.journal.SealedPayload;
import dev.quorumlog.store.journal.Stamp;
import dev.quorumlog.store.journal.SyncMark;
import dev.quorumlog.store.wal.WalFile;
import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Set;
import java.util.TreeMap;
import org.rocksdb.RocksDBException;
import org.rocksdb.WriteBatch;
import org.rocksdb.WriteOptions;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Opens a database with every write that can be read, and tells a torn last write, which nobody was
 * promised, from the loss of a synced one.
 *
 * <p>Writes are numbered, and each is synced before the next begins. So a write was synced if the
 * {@link SyncMark} has reached it, or if any trace of a later one is in a journal. If one of those
 * is missing, any replica may have forgotten a vote or an entry. The store then keeps what it had
 * before that write, under a new incarnation.
 */
public final class Recovery {
  private static final Logger LOG = LoggerFactory.getLogger(Recovery.class);

  /** Present from when damage to the index is met until it has been dealt with. */
  private static final String DAMAGE_NOTE = "DAMAGED";

  /** Present while the incarnation changes, which takes more than one file. */
  private static final String LOSS_NOTE = "LOST";

  /** An open database, all of whose writes are flushed, and the journals that it has. */
  public record Opened(
      Database database, SyncMark mark, List<FullJournal> journals, boolean hasRepaired) {}

  private final DataDirectory directory;
  private final Path path;
  private final Tuning tuning;
  private final Mirror mirror;
  private final DirectIo directIo;
  private final Reserve reserve;
  private final boolean hasBlocks;

  /** With {@code hasBlocks}, the directory has format 3. */
  public Recovery(
      DataDirectory directory,
      Tuning tuning,
      Mirror mirror,
      DirectIo directIo,
      Reserve reserve,
      boolean hasBlocks) {
    this.reserve = reserve;
    this.directIo = directIo;
    this.directory = directory;
    this.path = directory.database();
    this.tuning = tuning;
    this.mirror = mirror;
    this.hasBlocks = hasBlocks;
  }

  /** Has the next opening check every block of the index, since it would not meet the damage. */
  public static void noteDamage(Path database, String reason) throws IOException {
    DurableFiles.replace(database.resolve(DAMAGE_NOTE), (reason + "\n").getBytes(UTF_8));
  }

  /** Has the store take a new incarnation before it is next used. */
  static void noteLoss(Path database, String reason) throws IOException {
    DurableFiles.replace(database.resolve(LOSS_NOTE), (reason + "\n").getBytes(UTF_8));
  }

  /**
   * Opens the database, or throws damage.
   *
   * @param mayLose whether it may open without all that was synced, which no running node survives
   */
  public Opened open(boolean mayLose) throws RocksDBException, IOException {
    // First, so that another store's database is refused before any of its files changes.
    long marked = openMark().lastWrite();
    IndexRecovery index = new IndexRecovery(path, tuning, mirror, directIo);
    IndexRecovery.Flushed flushed =
        index.run(marked, Files.exists(path.resolve(DAMAGE_NOTE)), mayLose);
    SyncMark mark = openMark();
    NavigableMap<Long, Path> files = JournalFiles.list(path);
    NavigableMap<Long, JournalContents> unflushed = new TreeMap<>();
    Long first = files.floorKey(flushed.lastWrite() + 1);
    for (long segment : files.tailMap(first == null ? 0 : first, true).keySet()) {
      unflushed.put(segment, read(segment, mark.stamp()));
    }

    long held = flushed.lastWrite();
    long begun = held;
    for (JournalContents journal : unflushed.values()) {
      held = journal.reach(held);
      begun = Math.max(begun, journal.highestBegun());
    }
    long synced = Math.max(mark.lastWrite(), begun - 1);
    if (held < synced) {
      String reason = "%d writes were synced, but only %d can be read back".formatted(synced, held);
      if (!mayLose) {
        throw Database.damage(reason);
      }
      mark = acceptLoss(reason, flushed, files.tailMap(held, false).values());
    } else if (held > Math.max(synced, flushed.lastWrite()) && isTorn(unflushed.values(), held)) {
      held--;
    }
    for (Path empty : files.tailMap(held, false).values()) {
      Files.deleteIfExists(empty);
    }

    Database database = Database.open(path, tuning, false, hasBlocks);
    try {
      // A number that has left a trace is never given to another write.
      replay(unflushed.headMap(held, true), database, held, Math.max(begun, synced));
      List<FullJournal> journals = new ArrayList<>();
      Garbage garbage = Garbage.load(database);
      for (long segment : JournalFiles.list(path).keySet()) {
        Long next = files.higherKey(segment);
        long lastWrite = next == null ? held : Math.min(held, next - 1);
        Path file = JournalFiles.pathOf(path, segment);
        List<SealedPayload> payloads = null;
        // Only a journal that heads refer to is sealed, and so has to be read.
        if (garbage.liveSealedBytes().of(segment) > 0) {
          BlockJournal contents =
              unflushed.get(segment) instanceof BlockJournal read
                  ? read
                  : new BlockJournal(file, mark.stamp(), segment);
          payloads = contents.sealedPayloads(lastWrite);
        }
        journals.add(new FullJournal(file, segment, lastWrite, Files.size(file), payloads));
      }
      Files.deleteIfExists(path.resolve(DAMAGE_NOTE));
      return new Opened(database, mark, journals, index.hasRepaired());
    } catch (RocksDBException | IOException | RuntimeException e) {
      database.close();
      throw e;
    }
  }

  private SyncMark openMark() throws IOException {
    Path note = path.resolve(LOSS_NOTE);
    if (Files.exists(note)) {
      directory.reincarnate();
      SyncMark.reincarnate(path, incarnation());
      Files.delete(note);
      DurableFiles.syncParent(note);
    }
    return SyncMark.open(path, incarnation());
  }

  private long incarnation() {
    return directory.identity().orElseThrow().incarnation();
  }

  private JournalContents read(long segment, Stamp stamp) throws IOException {
    Path file = JournalFiles.pathOf(path, segment);
    return hasBlocks ? new BlockJournal(file, stamp, segment) : WalFile.read(file, stamp);
  }

  private static boolean isTorn(Collection<JournalContents> journals, long write)
      throws IOException {
    for (JournalContents journal : journals) {
      if (journal.isTorn(write)) {
        return true;
      }
    }
    return false;
  }

  /** Takes a new incarnation, and moves aside the files that come after what was lost. */
  private SyncMark acceptLoss(String reason, IndexRecovery.Flushed flushed, Collection<Path> later)
      throws IOException {
    noteLoss(path, reason);
    SyncMark mark = openMark();
    Set<Path> unusable = new HashSet<>(later);
    try (DirectoryStream<Path> tables = Files.newDirectoryStream(path, "*.sst")) {
      tables.forEach(unusable::add);
    }
    flushed.tables().forEach(table -> unusable.remove(path.resolve(table.name())));
    String where = "";
    if (!unusable.isEmpty()) {
      Path folder = directory.newFolderAside();
      for (Path file : unusable) {
        Files.move(file, folder.resolve(file.getFileName()));
      }
      where = " Later files are in " + folder + ", which you may delete once the cluster is whole.";
    }
    LOG.error(
        "The store in {} is damaged: {}. It keeps those, but its replicas have no vote until they"
            + " have caught up.{}",
        path,
        reason,
        where);
    return mark;
  }

  /** A segment's table may need the room of the mirror, and of the journals that only it needs. */
  private void makeRoomIfFull(Database database, long segment)
      throws RocksDBException, IOException {
    if (reserve.isDiskFull()) {
      mirror.discard();
      Tally live = Garbage.load(database).liveSealedBytes();
      for (Map.Entry<Long, Path> flushed : JournalFiles.list(path).headMap(segment).entrySet()) {
        if (live.of(flushed.getKey()) == 0) {
          Files.delete(flushed.getValue());
        }
      }
    }
  }

  /** Flushes each journal by itself, since a table of payloads should hold one segment. */
  private void replay(
      Map<Long, JournalContents> journals, Database database, long held, long lastNumber)
      throws RocksDBException, IOException {
    try (WriteBatch batch = new WriteBatch();
        WriteOptions toMemory = new WriteOptions().setDisableWAL(true)) {
      JournalContents.Replay replay =
          new JournalContents.Replay() {
            @Override
            public void add(Mutation mutation) throws RocksDBException {
              mutation.addTo(batch, database);
            }

            @Override
            public void endWrite() throws RocksDBException {
              database.rocks().write(toMemory, batch);
              batch.clear();
            }
          };
      for (Map.Entry<Long, JournalContents> journal : journals.entrySet()) {
        long flushed = database.lastFlushedWrite();
        if (flushed < held) {
          makeRoomIfFull(database, journal.getKey());
          journal.getValue().replay(flushed, held, replay);
          database.flush();
        }
      }
      if (database.lastFlushedWrite() < held) {
        throw new IOException("The journals have changed since they were checked");
      }
      if (lastNumber > held) {
        database.rocks().put(toMemory, Keys.lastWrite(), Longs.toByteArray(lastNumber));
        database.flush();
      }
    }
  }
}
