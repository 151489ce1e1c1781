package dev.quorumlog.store.write;

import dev.quorumlog.store.Change;
import dev.quorumlog.store.StoreFailedException;
import dev.quorumlog.store.StoreOptions;
import dev.quorumlog.store.directory.Reserve;
import dev.quorumlog.store.index.Database;
import dev.quorumlog.store.journal.JournalChannel;
import dev.quorumlog.store.journal.JournalWriter;
import dev.quorumlog.store.journal.SyncMark;
import dev.quorumlog.store.payload.Payloads;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import org.jspecify.annotations.Nullable;
import org.rocksdb.RocksDBException;

/**
 * Numbers, syncs and marks writes, one at a time, and groups them into segments. A segment is what
 * one journal and one flush hold, and is named by its first write.
 */
public final class Writer implements AutoCloseable {
  /** The content of a write. It may be asked for twice. */
  public interface Content {
    void addTo(Draft draft) throws RocksDBException;
  }

  /** What the memtables spend on a slot, to remember where its next keys go. */
  private static final int HINT_BYTES = 768;

  /** Payloads that stay in the journal take no memory, so a segment may have more of them. */
  private static final int SEALED_SHARE = 2;

  /** On a full disk, journals are kept this much smaller. */
  private static final int LOW_DISK_SHARE = 8;

  private final Database database;
  private final Payloads payloads;
  private final SyncMark mark;
  private final Reserve reserve;
  private final long segmentBytes;
  private final JournalChannel file;
  private final JournalWriter journal;
  private final Batch batch;
  private final Map<Long, Long> highestIndexes = new HashMap<>();
  private final Set<Long> slotsInSegment = new HashSet<>();

  /** Fair, or a writer that is never idle would keep housekeeping out for ever. */
  private final Lock lock = new ReentrantLock(true);

  private long filledBytes;
  private long lastWrite;
  private volatile long segment;
  private volatile @Nullable StoreFailedException failure;

  public Writer(
      Payloads payloads,
      SyncMark mark,
      Reserve reserve,
      JournalChannel file,
      JournalWriter journal,
      StoreOptions options)
      throws RocksDBException {
    this.database = payloads.index().database();
    this.payloads = payloads;
    this.mark = mark;
    this.reserve = reserve;
    this.file = file;
    this.journal = journal;
    this.segmentBytes = options.segmentBytes();
    this.lastWrite = database.lastFlushedWrite();
    this.segment = lastWrite + 1;
    this.batch = new Batch(database, journal, segmentBytes);
  }

  /** The segment that is being filled. No payload is ever added to an earlier one. */
  public long openSegment() {
    return segment;
  }

  /** The bytes of payloads that stay in the open segment's journal, dead or alive. */
  public long sealedBytes() {
    return file.sealedBytes();
  }

  public void write(List<Change> changes) throws RocksDBException {
    Set<Long> slotsToRead = new HashSet<>();
    for (Change change : changes) {
      if (change instanceof Change.PutEntry put && put.willBeRead()) {
        slotsToRead.add(put.slot());
      }
    }
    // Slots do not depend on each other. So each one's payloads can lie together, to be read as
    // one, and those for the page cache can go first, in one run.
    List<Change> bySlot = new ArrayList<>(changes);
    bySlot.sort(Comparator.comparingLong(Change::slot));
    write(
        draft -> {
          for (boolean isCached : new boolean[] {true, false}) {
            journal.usePageCache(isCached);
            for (Change change : bySlot) {
              if (slotsToRead.contains(change.slot()) == isCached) {
                draft.apply(change);
                filledBytes += slotsInSegment.add(change.slot()) ? HINT_BYTES : 0;
              }
            }
          }
        });
  }

  /**
   * Returns once the write is synced.
   *
   * @throws RocksDBException if the index could not be read; nothing was written
   * @throws StoreFailedException if it may not be synced; every later write then fails too
   */
  public void write(Content content) throws RocksDBException {
    lock.lock();
    try {
      checkWritable();
      try {
        attempt(content);
      } catch (UncheckedIOException e) {
        // All its bytes are written again, so nothing rests on the attempt that failed.
        reserve.releaseIfNeeded();
        if (!reserve.isDiskLow()) {
          throw e;
        }
        attempt(content);
      }
    } catch (IOException | UncheckedIOException e) {
      throw fail(e);
    } finally {
      lock.unlock();
    }
  }

  private void attempt(Content content) throws RocksDBException {
    batch.clear();
    Draft draft = new Draft(payloads, batch, highestIndexes, segment, lastWrite + 1);
    file.beginWrite(segment);
    journal.begin(lastWrite + 1);
    content.addTo(draft);
    draft.finish();
    try {
      batch.syncAndApply();
      mark.advance(++lastWrite);
      draft.publish();
      filledBytes += batch.weightBytes();
      batch.clear();
      long journalBytes = file.sizeBytes() - file.sealedBytes() + file.sealedBytes() / SEALED_SHARE;
      long limitBytes = reserve.isDiskLow() ? segmentBytes / LOW_DISK_SHARE : segmentBytes;
      if (Math.max(filledBytes, journalBytes) >= limitBytes) {
        endSegment();
      }
    } catch (RocksDBException e) {
      throw fail(e);
    }
  }

  /** Starts a new segment, unless this one is empty, and a flush of all that is not flushed. */
  public void endSegment() {
    lock.lock();
    try {
      checkWritable();
      reserve.releaseIfNeeded();
      database.startFlush();
      if (segment <= lastWrite) {
        file.end(lastWrite);
        segment = lastWrite + 1;
        filledBytes = 0;
        slotsInSegment.clear();
      }
      database.awaitFlushes(StoreOptions.MEMTABLES - 1);
    } catch (RocksDBException | IOException e) {
      throw fail(e);
    } finally {
      lock.unlock();
    }
  }

  /** Puts the mark and its copy right, and says whether either was wrong. */
  public boolean mendMark() throws IOException {
    lock.lock();
    try {
      return mark.mend(lastWrite);
    } finally {
      lock.unlock();
    }
  }

  /** Throws if a write has failed. */
  public void checkWritable() {
    StoreFailedException found = failure;
    if (found != null) {
      throw new StoreFailedException(String.valueOf(found.getMessage()), found);
    }
  }

  /** Ends all writing until the next start. */
  public StoreFailedException fail(Exception cause) {
    StoreFailedException found =
        new StoreFailedException(
            "Cannot write the store in " + database.path() + ": " + cause.getMessage(), cause);
    failure = found;
    return found;
  }

  @Override
  public void close() {
    batch.close();
    file.close();
  }
}
