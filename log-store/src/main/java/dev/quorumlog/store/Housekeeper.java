package dev.quorumlog.store;

import com.google.common.util.concurrent.Uninterruptibles;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import org.rocksdb.RocksDBException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The store's own thread. Each round it syncs the mark, sweeps cuts and collects garbage. */
final class Housekeeper implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Housekeeper.class);

  /** Bounds how long a sweep keeps the writer waiting. */
  private static final int KEYS_IN_SWEEP = 8192;

  /** Bounds how long a huge deletion puts off the collection of what it has freed so far. */
  private static final int SWEEPS_IN_ROUND = 64;

  /** Listing files locks the database, so rounds slow down as files grow many. */
  private static final int SPANS_IN_INTERVAL = 2000;

  private static final int INTERVALS_AFTER_ERROR = 10;

  private final Database database;
  private final Garbage garbage;
  private final Writer writer;
  private final Health health;
  private final SyncMark mark;
  private final Collector collector;
  private final CountDownLatch stop = new CountDownLatch(1);
  private final Thread thread;
  private long markedWrite = -1;

  Housekeeper(
      Reader reader,
      Writer writer,
      Health health,
      SyncMark mark,
      PayloadFiles files,
      StoreOptions options,
      Duration interval) {
    this.database = reader.database();
    this.garbage = reader.garbage();
    this.writer = writer;
    this.health = health;
    this.mark = mark;
    this.collector = new Collector(reader, writer, files, options, this::isStopping);
    this.thread = new Thread(() -> run(interval), "store-housekeeper");
    thread.setDaemon(true);
  }

  void start() {
    thread.start();
  }

  private void run(Duration interval) {
    int intervals = 1;
    while (!Uninterruptibles.awaitUninterruptibly(stop, interval.multipliedBy(intervals))) {
      try {
        health.checkWritable();
        intervals = 1 + round() / SPANS_IN_INTERVAL;
      } catch (StoreDamagedException | StoreFailedException e) {
        if (!isStopping()) {
          LOG.error("{}", e.getMessage());
        }
        return;
      } catch (RocksDBException | IOException | RuntimeException e) {
        if (e instanceof RocksDBException rocks && Health.isCorruption(rocks.getStatus())) {
          health.damaged(String.valueOf(e.getMessage()), e);
        } else if (!isStopping()) {
          LOG.warn("Could not free disk space in {}; will try again", database.path(), e);
          intervals = INTERVALS_AFTER_ERROR;
        }
      }
    }
  }

  private int round() throws RocksDBException, IOException {
    syncMark();
    if (database.rocks().getLongProperty("rocksdb.background-errors") > 0) {
      // Only a write learns why a flush or compaction failed: the Java binding of RocksDB's event
      // listener throws on the kinds of error that it has no name for.
      writer.write(draft -> {});
    }
    writer.releaseFlushedWals();
    int sweeps = 0;
    while (sweeps++ < SWEEPS_IN_ROUND && !garbage.cuts().isEmpty() && !isStopping()) {
      sweep();
    }
    return collector.collect();
  }

  private void syncMark() {
    long lastWrite = mark.lastWrite();
    if (lastWrite != markedWrite) {
      try {
        mark.sync();
      } catch (UncheckedIOException e) {
        throw health.writeFailed(null, e);
      }
      markedWrite = lastWrite;
    }
  }

  private void sweep() throws RocksDBException {
    List<Sweep> sweeps = new ArrayList<>();
    int room = KEYS_IN_SWEEP;
    for (Map.Entry<Long, Cut> cut : garbage.cuts().entrySet()) {
      if (room <= 0) {
        break;
      }
      Sweep sweep = Sweep.find(database, cut.getKey(), cut.getValue(), room);
      sweeps.add(sweep);
      room -= sweep.keyCount();
    }
    writer.write(
        draft -> {
          for (Sweep sweep : sweeps) {
            draft.apply(sweep);
          }
        });
  }

  private boolean isStopping() {
    return stop.getCount() == 0;
  }

  /** Also ends RocksDB's background work, so that a long compaction does not hold up the exit. */
  @Override
  public void close() {
    stop.countDown();
    database.rocks().cancelAllBackgroundWork(false);
    Uninterruptibles.joinUninterruptibly(thread);
  }
}
