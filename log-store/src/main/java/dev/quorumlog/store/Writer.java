package dev.quorumlog.store;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import org.rocksdb.FlushOptions;
import org.rocksdb.RocksDBException;

/**
 * Numbers, syncs and marks writes, one at a time, and groups them into segments. A segment is what
 * one flush holds, and is named by its first write.
 */
final class Writer implements AutoCloseable {
  /** The content of a write. */
  interface Content {
    void addTo(Draft draft) throws RocksDBException;
  }

  /** What the memtables spend on a slot, to remember where its next keys go. */
  private static final int HINT_BYTES = 768;

  private final Database database;
  private final Reader reader;
  private final Health health;
  private final SyncMark mark;
  private final long segmentBytes;
  private final WalFiles walFiles;
  private final WalWriter wal;
  private final Batch batch;
  private final FlushOptions inBackground =
      new FlushOptions().setWaitForFlush(false).setAllowWriteStall(true);
  private final Map<Long, Long> highestIndexes = new HashMap<>();
  private final Set<Long> slotsInSegment = new HashSet<>();

  /** Fair, or a writer that is never idle would keep housekeeping out for ever. */
  private final Lock lock = new ReentrantLock(true);

  private long lastWrite;
  private long filledBytes;
  private volatile long segment;

  Writer(Reader reader, Health health, SyncMark mark, StoreOptions options)
      throws RocksDBException, IOException {
    this.database = reader.database();
    this.reader = reader;
    this.health = health;
    this.mark = mark;
    this.segmentBytes = options.segmentBytes();
    this.lastWrite = database.lastFlushedWrite();
    this.segment = lastWrite + 1;
    this.walFiles = new WalFiles(database.path(), segmentBytes);
    this.wal = new WalWriter(walFiles, mark.stamp(), segment, segmentBytes);
    this.batch = new Batch(database, wal, segmentBytes);
    // Recovery has flushed a write that was whole but unsynced, and callers will now rely on it.
    mark.advance(lastWrite);
  }

  /** The segment that is being filled. No payload is ever added to an earlier one. */
  long openSegment() {
    return segment;
  }

  void write(List<Change> changes) {
    write(
        draft -> {
          for (Change change : changes) {
            draft.apply(change);
            if (slotsInSegment.add(change.slot())) {
              filledBytes += HINT_BYTES;
            }
          }
        });
  }

  void write(Content content) {
    lock.lock();
    try {
      health.checkWritable();
      Draft draft = new Draft(reader, batch, highestIndexes, segment, lastWrite + 1);
      if (segment == lastWrite + 1 && wal.sizeBytes() > 0) {
        wal.nextFile(segment, database.lastFlushedWrite());
      }
      wal.begin(lastWrite + 1);
      content.addTo(draft);
      draft.finish();
      batch.syncAndApply();
      mark.advance(++lastWrite);
      draft.publish();
      filledBytes += batch.weightBytes();
      if (Math.max(filledBytes, wal.sizeBytes()) >= segmentBytes) {
        endSegment();
      }
    } catch (RocksDBException e) {
      throw health.writeFailed(e.getStatus(), e);
    } catch (UncheckedIOException e) {
      throw health.writeFailed(null, e);
    } finally {
      batch.clear();
      lock.unlock();
    }
  }

  /** Starts a flush, and a new segment. */
  void endSegment() throws RocksDBException {
    lock.lock();
    try {
      database.flush(inBackground);
      segment = lastWrite + 1;
      filledBytes = 0;
      slotsInSegment.clear();
    } finally {
      lock.unlock();
    }
  }

  /** A quiet node would otherwise keep the WAL of one very large write until its next segment. */
  void releaseFlushedWals() throws RocksDBException, IOException {
    lock.lock();
    try {
      if (walFiles.hasFull()) {
        walFiles.release(database.lastFlushedWrite());
      }
    } finally {
      lock.unlock();
    }
  }

  @Override
  public void close() {
    batch.close();
    inBackground.close();
    wal.close();
  }
}
