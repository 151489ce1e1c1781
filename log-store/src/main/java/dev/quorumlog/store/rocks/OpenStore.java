package dev.quorumlog.store.rocks;

import dev.quorumlog.store.StoreOptions;
import dev.quorumlog.store.collection.Collector;
import dev.quorumlog.store.collection.Sweeper;
import dev.quorumlog.store.directory.DataDirectory;
import dev.quorumlog.store.directory.DirectIo;
import dev.quorumlog.store.directory.DiskChecksums;
import dev.quorumlog.store.directory.IdentityFile;
import dev.quorumlog.store.directory.Reserve;
import dev.quorumlog.store.index.Database;
import dev.quorumlog.store.index.Garbage;
import dev.quorumlog.store.index.Index;
import dev.quorumlog.store.index.NativeLibrary;
import dev.quorumlog.store.index.Table;
import dev.quorumlog.store.index.Tuning;
import dev.quorumlog.store.journal.BlockWriter;
import dev.quorumlog.store.journal.FullJournal;
import dev.quorumlog.store.journal.JournalChannel;
import dev.quorumlog.store.journal.JournalFiles;
import dev.quorumlog.store.journal.JournalWriter;
import dev.quorumlog.store.journal.SyncMark;
import dev.quorumlog.store.payload.Payloads;
import dev.quorumlog.store.repair.Mirror;
import dev.quorumlog.store.repair.Recovery;
import dev.quorumlog.store.repair.Scrub;
import dev.quorumlog.store.wal.WalWriter;
import dev.quorumlog.store.write.Writer;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.UnaryOperator;
import org.rocksdb.RocksDBException;

/** The parts of a store for as long as RocksDB is open. Mending the index makes a new set. */
final class OpenStore implements AutoCloseable {
  /** Listing files locks the database, so rounds slow down as files grow many. */
  private static final int TABLES_IN_INTERVAL = 2000;

  /** What closing undoes, latest first. */
  private final Deque<Runnable> opened;

  private final Database database;
  private final SyncMark mark;
  private final Reserve reserve;
  private final Mirror mirror;
  private final JournalFiles journals;
  private final Payloads payloads;
  private final Writer writer;
  private final Collector collector;
  private final Scrub scrub;
  private final boolean hasBlocks;
  private volatile boolean stopping;
  private long markedWrite = -1;
  private long backgroundErrors;

  /** See {@link Recovery#open} for {@code mayLose}. It counts what it mends in {@code repairs}. */
  static OpenStore open(
      DataDirectory directory, StoreOptions options, boolean mayLose, AtomicLong repairs)
      throws IOException, RocksDBException {
    Deque<Runnable> opened = new ArrayDeque<>();
    try {
      return new OpenStore(directory, options, mayLose, repairs, opened);
    } catch (IOException | RocksDBException | RuntimeException e) {
      opened.forEach(Runnable::run);
      throw e;
    }
  }

  private OpenStore(
      DataDirectory directory,
      StoreOptions options,
      boolean mayLose,
      AtomicLong repairs,
      Deque<Runnable> opened)
      throws IOException, RocksDBException {
    this.opened = opened;
    IdentityFile identity = directory.establish();
    hasBlocks = identity.format() == IdentityFile.LATEST_FORMAT;
    Path path = directory.database();
    reserve = new Reserve(path, options);
    reserve.releaseToStart();
    NativeLibrary.load();
    Tuning tuning = new Tuning(options);
    opened.push(tuning::close);
    if (!identity.created()) {
      SyncMark.create(path, identity.identity().incarnation());
      Database.open(path, tuning, true, hasBlocks).close();
      directory.update(file -> new IdentityFile(file.format(), file.identity(), true));
    }
    directory.update(UnaryOperator.identity());
    DirectIo directIo = new DirectIo(directory.identityFile());
    mirror = new Mirror(path, new DiskChecksums(directIo));
    Recovery.Opened recovered =
        new Recovery(directory, tuning, mirror, directIo, reserve, hasBlocks).open(mayLose);
    database = recovered.database();
    opened.push(database::close);
    mark = recovered.mark();
    repairs.addAndGet(recovered.hasRepaired() ? 1 : 0);

    payloads = new Payloads(new Index(database, Garbage.load(database)), directIo);
    payloads.sealed().deleteLeftovers();
    journals = new JournalFiles(path, options.segmentBytes());
    recovered.journals().forEach(journals::addFull);
    JournalChannel file = new JournalChannel(journals, directIo);
    JournalWriter framing =
        hasBlocks
            ? new BlockWriter(file, mark.stamp(), options.segmentBytes())
            : new WalWriter(file, mark.stamp(), options.segmentBytes());
    writer = new Writer(payloads, mark, reserve, file, framing, options);
    opened.push(writer::close);
    // Recovery has flushed a write that was whole but unsynced, and callers will now rely on it.
    writer.mendMark();
    // Before any write: going back to an older checkpoint would meet a torn write as a synced one.
    settle();
    collector = new Collector(payloads, writer, reserve, options, () -> stopping);
    opened.push(collector::close);
    scrub = new Scrub(directory, payloads, writer, mirror, directIo, repairs);
  }

  Index index() {
    return payloads.index();
  }

  Payloads payloads() {
    return payloads;
  }

  Writer writer() {
    return writer;
  }

  Scrub scrub() {
    return scrub;
  }

  /** Whether the directory has format 3. */
  boolean hasBlocks() {
    return hasBlocks;
  }

  /** Leaves no write that only a journal has, in either copy of the index. */
  void flush() throws RocksDBException, IOException {
    writer.endSegment();
    database.flush();
    settle();
  }

  /** The housekeeping that full journals wait for. */
  void settleIfNeeded() throws RocksDBException, IOException {
    List<FullJournal> full = journals.full();
    if (!full.isEmpty() && full.get(0).lastWrite() <= database.lastFlushedWrite()) {
      settle();
    }
  }

  /** Seals full journals, brings the mirror up to date, and lets go of the journals that it has. */
  private void settle() throws RocksDBException, IOException {
    List<FullJournal> full = journals.full();
    payloads.sealed().ingest(full);
    long mirrored = mirror.advance(database, reserve);
    for (FullJournal journal : full) {
      if (journal.lastWrite() <= mirrored) {
        journals.release(journal, !payloads.sealed().has(journal.segment()));
      }
    }
  }

  /** Does a round of housekeeping, and returns how many intervals to leave before the next. */
  int round() throws RocksDBException, IOException {
    reserve.releaseIfNeeded();
    writer.checkWritable();
    syncMark();
    checkAfterBackgroundError();
    settle();
    Sweeper.sweep(index(), writer, () -> stopping);
    long openSegment = writer.openSegment();
    List<FullJournal> full = journals.full();
    int tables = collector.collect(full.isEmpty() ? openSegment : full.get(0).segment());
    reserve.restoreIfPossible();
    return 1 + tables / TABLES_IN_INTERVAL;
  }

  private void syncMark() {
    long lastWrite = mark.lastWrite();
    if (lastWrite != markedWrite) {
      try {
        mark.sync();
      } catch (UncheckedIOException e) {
        throw writer.fail(e);
      }
      markedWrite = lastWrite;
    }
  }

  /** RocksDB tries a failed compaction for ever and a failed flush never, and says neither. */
  private void checkAfterBackgroundError() throws RocksDBException {
    long errors = database.backgroundErrors();
    if (errors == backgroundErrors || reserve.isDiskLow()) {
      return;
    }
    backgroundErrors = errors;
    List<FullJournal> full = journals.full();
    if (!full.isEmpty() && full.get(full.size() - 1).lastWrite() > database.lastFlushedWrite()) {
      writer.endSegment();
    }
    for (Table table : database.tables()) {
      Path file = database.path().resolve(table.name());
      if (table.kind() == Table.Kind.INDEX
          && !Database.isIntact(file, false)
          && database.tables().stream().anyMatch(each -> each.name().equals(table.name()))) {
        throw Database.damage(file + " fails its checksum");
      }
    }
  }

  /** Cuts housekeeping short, a long compaction included, since the database is about to close. */
  void stop() {
    stopping = true;
    collector.cancel();
  }

  boolean isStopping() {
    return stopping;
  }

  @Override
  public void close() {
    opened.forEach(Runnable::run);
    opened.clear();
  }
}
