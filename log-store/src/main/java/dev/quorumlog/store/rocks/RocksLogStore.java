package dev.quorumlog.store.rocks;

import com.google.protobuf.ByteString;
import dev.quorumlog.raft.Entry;
import dev.quorumlog.raft.Position;
import dev.quorumlog.store.Change;
import dev.quorumlog.store.Entries;
import dev.quorumlog.store.FileScrub;
import dev.quorumlog.store.Identity;
import dev.quorumlog.store.LogScrub;
import dev.quorumlog.store.LogStore;
import dev.quorumlog.store.StoreDamagedException;
import dev.quorumlog.store.StoreFailedException;
import dev.quorumlog.store.StoreOptions;
import dev.quorumlog.store.directory.DataDirectory;
import dev.quorumlog.store.directory.IdentityFile;
import dev.quorumlog.store.index.Database;
import dev.quorumlog.store.index.NativeLibrary;
import dev.quorumlog.store.repair.Recovery;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.rocksdb.RocksDBException;

/**
 * The store on disk: one RocksDB instance for all of a node's slots. A call that meets damage in
 * the index has it mended, and is then tried again. See docs/internals/storage.md.
 */
public final class RocksLogStore implements LogStore {
  private interface Call<T> {
    T run(OpenStore store) throws RocksDBException, IOException;
  }

  private static final Duration HOUSEKEEPING_INTERVAL = Duration.ofSeconds(1);

  /** Mending checks the whole index, so damage that is still there afterwards is past mending. */
  private static final int MAX_MENDS_IN_CALL = 2;

  private final DataDirectory directory;
  private final StoreOptions options;
  private final Runnable unlock;
  private final Housekeeper housekeeper;
  private final AtomicLong repairs = new AtomicLong();

  /** Shared by reads and writes: a call into a closed database would crash the JVM. */
  private final ReadWriteLock inUse = new ReentrantReadWriteLock();

  private volatile OpenStore open;
  private volatile Identity identity;

  private boolean isClosing;

  /** Why the database is closed for good, if it is. */
  private @Nullable Supplier<RuntimeException> ended;

  private RocksLogStore(
      DataDirectory directory, StoreOptions options, Duration interval, Runnable unlock) {
    this.directory = directory;
    this.options = options;
    this.unlock = unlock;
    open = openParts(directory, options, true, repairs);
    identity = directory.identity().orElseThrow();
    housekeeper = new Housekeeper(interval, this::keepHouse);
    housekeeper.start();
  }

  /** Loads RocksDB's code, which opening would do anyway, so that a start can overlap the two. */
  public static void preload() {
    NativeLibrary.load();
  }

  /**
   * Locks the directory until the store is closed, and opens or creates the store in it.
   *
   * @throws StoreRefusedException as {@link DataDirectory#lock} does
   * @throws StoreDamagedException if nothing of it can be read
   * @throws StoreFailedException if the disk cannot be read or written
   */
  public static RocksLogStore open(Path dataDirectory, int brokerId, StoreOptions options) {
    return open(dataDirectory, brokerId, options, HOUSEKEEPING_INTERVAL);
  }

  /** The same, with housekeeping at another pace. */
  public static RocksLogStore open(
      Path dataDirectory, int brokerId, StoreOptions options, Duration housekeepingInterval) {
    DataDirectory directory = DataDirectory.lock(dataDirectory, brokerId);
    try {
      return new RocksLogStore(directory, options, housekeepingInterval, directory::close);
    } catch (RuntimeException e) {
      directory.close();
      throw e;
    }
  }

  /** The same, in a directory that the caller has locked, and will unlock. */
  public static RocksLogStore open(DataDirectory directory, StoreOptions options) {
    return new RocksLogStore(directory, options, HOUSEKEEPING_INTERVAL, () -> {});
  }

  private static OpenStore openParts(
      DataDirectory directory, StoreOptions options, boolean mayLose, AtomicLong repairs) {
    try {
      for (int mends = 0; ; mends++) {
        try {
          return OpenStore.open(directory, options, mayLose, repairs);
        } catch (RocksDBException e) {
          if (!Database.isDamage(e)) {
            throw e;
          }
          if (mends > 0) {
            throw damaged(directory, e);
          }
          Recovery.noteDamage(directory.database(), String.valueOf(e.getMessage()));
        }
      }
    } catch (IOException | UncheckedIOException | RocksDBException e) {
      throw new StoreFailedException("Cannot open the store in " + directory.path() + ": " + e, e);
    }
  }

  private static StoreDamagedException damaged(DataDirectory directory, RocksDBException cause) {
    return new StoreDamagedException(
        "The store in " + directory.database() + " is damaged: " + cause.getMessage(), cause);
  }

  @Override
  public Identity identity() {
    return identity;
  }

  @Override
  public synchronized void joinCluster(String clusterId) {
    Identity joined = new Identity(clusterId, identity.brokerId(), identity.incarnation());
    directory.update(file -> file.with(joined));
    identity = joined;
  }

  /** Tables of format 2 are read as they are, so only the identity file changes, in one step. */
  @Override
  public synchronized void raiseFormat() {
    if (open.hasBlocks() || isClosing) {
      return;
    }
    exclusively(
        store -> {
          store.writer().checkWritable();
          store.flush();
          store.close();
          directory.update(
              file -> new IdentityFile(IdentityFile.LATEST_FORMAT, file.identity(), true));
          return store;
        });
  }

  @Override
  public void write(List<Change> changes) {
    call(
        store -> {
          store.writer().write(changes);
          return store;
        });
  }

  @Override
  public Entries entries(long slot, long firstIndex, long lastIndex, int maxBytes) {
    return call(store -> store.payloads().entries(slot, firstIndex, lastIndex, maxBytes));
  }

  @Override
  public List<Entry> heads(long slot, long firstIndex, long lastIndex, int maxCount) {
    return call(store -> store.index().heads(slot, firstIndex, lastIndex, maxCount));
  }

  @Override
  public @Nullable Entry lastHead(long slot) {
    return call(store -> Optional.ofNullable(store.index().lastHead(slot))).orElse(null);
  }

  @Override
  public @Nullable Entry firstHeadWhere(
      long slot, long firstIndex, long lastIndex, Predicate<Position> reached) {
    return call(store ->
            Optional.ofNullable(store.index().firstHeadWhere(slot, firstIndex, lastIndex, reached)))
        .orElse(null);
  }

  @Override
  public NavigableMap<String, ByteString> rows(long slot) {
    return call(store -> store.index().rows(slot));
  }

  @Override
  public LogScrub scrub(long slot, long firstIndex, int maxBytes) {
    return call(store -> store.scrub().log(slot, firstIndex, maxBytes));
  }

  @Override
  public @Nullable FileScrub scrubFileAfter(String name) {
    return call(store -> Optional.ofNullable(store.scrub().fileAfter(name))).orElse(null);
  }

  @Override
  public long fileRepairs() {
    return repairs.get();
  }

  private int keepHouse(boolean isRound) {
    return call(
        store -> {
          try {
            if (isRound) {
              return store.round();
            }
            store.settleIfNeeded();
          } catch (RocksDBException e) {
            if (!store.isStopping()) {
              throw e;
            }
          }
          return 1;
        });
  }

  private <T> T call(Call<T> call) {
    for (int mends = 0; ; mends++) {
      OpenStore used;
      RocksDBException damage;
      inUse.readLock().lock();
      try {
        checkOpen();
        used = open;
        try {
          return call.run(used);
        } catch (RocksDBException e) {
          if (!Database.isDamage(e)) {
            throw e;
          }
          damage = e;
        }
      } catch (RocksDBException | IOException | UncheckedIOException e) {
        // Running out of file descriptors, say, fails one call and harms nothing.
        throw failed(e);
      } finally {
        inUse.readLock().unlock();
      }
      if (mends == MAX_MENDS_IN_CALL) {
        throw damaged(directory, damage);
      }
      mend(used, damage);
    }
  }

  private synchronized void mend(OpenStore damaged, RocksDBException damage) {
    if (open == damaged) {
      exclusively(
          store -> {
            store.writer().checkWritable();
            Recovery.noteDamage(directory.database(), String.valueOf(damage.getMessage()));
            return store;
          });
    }
  }

  /** Runs a task with no other call under way, and then opens the database afresh. */
  private synchronized void exclusively(Call<OpenStore> task) {
    open.stop();
    inUse.writeLock().lock();
    try {
      checkOpen();
      // Whatever is thrown from here on, no call may reach the closed database.
      ended =
          () ->
              new StoreFailedException(
                  "The store in " + directory.database() + " could not be opened again", null);
      try (OpenStore closing = open) {
        task.run(closing);
      } catch (RocksDBException e) {
        if (!Database.isDamage(e)) {
          throw e;
        }
        Recovery.noteDamage(directory.database(), String.valueOf(e.getMessage()));
      }
      open = openParts(directory, options, false, repairs);
      ended = null;
    } catch (RocksDBException | IOException e) {
      ended = () -> failed(e);
      throw failed(e);
    } catch (StoreDamagedException e) {
      ended = () -> new StoreDamagedException(String.valueOf(e.getMessage()), e);
      throw e;
    } catch (StoreFailedException e) {
      ended = () -> new StoreFailedException(String.valueOf(e.getMessage()), e);
      throw e;
    } finally {
      inUse.writeLock().unlock();
    }
  }

  private void checkOpen() {
    if (ended != null) {
      throw ended.get();
    }
  }

  private StoreFailedException failed(Exception cause) {
    return new StoreFailedException(
        "Cannot use the store in " + directory.database() + ": " + cause.getMessage(), cause);
  }

  /** Waits for calls in progress. Later ones throw {@link IllegalStateException}. */
  @Override
  public void close() {
    synchronized (this) {
      isClosing = true;
    }
    open.stop();
    housekeeper.close();
    inUse.writeLock().lock();
    try {
      ended = () -> new IllegalStateException("The store is closed");
      open.close();
      unlock.run();
    } finally {
      inUse.writeLock().unlock();
    }
  }
}
