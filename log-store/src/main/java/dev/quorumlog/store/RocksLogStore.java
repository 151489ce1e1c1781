package dev.quorumlog.store;

import static com.google.common.base.Preconditions.checkState;

import com.google.protobuf.ByteString;
import dev.quorumlog.raft.Entry;
import dev.quorumlog.raft.Position;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;
import org.rocksdb.RocksDBException;

/** The store on disk: one RocksDB instance for all of a node's slots. See docs/storage.md. */
public final class RocksLogStore implements LogStore {
  private interface Read<T> {
    T run() throws RocksDBException;
  }

  private static final Duration HOUSEKEEPING_INTERVAL = Duration.ofSeconds(1);

  private final DataDirectory directory;
  private final Health health;
  private final Reader reader;
  private final Writer writer;
  private volatile Identity identity;

  /** What closing undoes, latest first. */
  private final Deque<Runnable> opened;

  /** Shared by reads and writes: a call into a closed database would crash the JVM. */
  private final ReadWriteLock inUse = new ReentrantReadWriteLock();

  private boolean closed;

  private RocksLogStore(
      DataDirectory directory,
      StoreOptions options,
      Duration housekeepingInterval,
      Deque<Runnable> opened)
      throws IOException, RocksDBException {
    this.directory = directory;
    this.opened = opened;
    IdentityFile file = directory.establish();
    identity = file.identity();
    Path path = directory.database();
    health = new Health(path);
    health.checkNoDamageNoted();
    if (!file.created()) {
      DurableFiles.createDirectories(path);
      SyncMark.create(path, identity.incarnation());
    }
    SyncMark mark = SyncMark.open(path, identity.incarnation());
    NativeLibrary.load();
    Tuning tuning = new Tuning(options);
    opened.push(tuning::close);
    Database database =
        file.created()
            ? new Recovery(path, tuning, mark).open()
            : Database.open(path, tuning, true);
    opened.push(database::close);
    if (!file.created()) {
      directory.write(new IdentityFile(identity, true));
    }
    reader = new Reader(database, Garbage.load(database));
    writer = new Writer(reader, health, mark, options);
    opened.push(writer::close);
    PayloadFiles files = new PayloadFiles(reader, tuning);
    Housekeeper housekeeper =
        new Housekeeper(reader, writer, health, mark, files, options, housekeepingInterval);
    housekeeper.start();
    opened.push(housekeeper::close);
  }

  /** Loads RocksDB's code, which opening would do anyway, so that a start can overlap the two. */
  public static void preload() {
    NativeLibrary.load();
  }

  /**
   * Locks the directory until the store is closed, and opens or creates the store in it.
   *
   * @throws StoreRefusedException as {@link DataDirectory#lock} does
   * @throws StoreDamagedException if synced data is lost; the files are left as they were
   * @throws StoreFailedException if the disk cannot be read or written
   */
  public static RocksLogStore open(Path dataDirectory, int brokerId, StoreOptions options) {
    return open(dataDirectory, brokerId, options, HOUSEKEEPING_INTERVAL);
  }

  static RocksLogStore open(
      Path dataDirectory, int brokerId, StoreOptions options, Duration housekeepingInterval) {
    DataDirectory directory = DataDirectory.lock(dataDirectory, brokerId);
    Deque<Runnable> opened = new ArrayDeque<>();
    opened.push(directory::close);
    return open(directory, options, housekeepingInterval, opened);
  }

  /**
   * Opens or creates the store in a directory that the caller has locked, and will unlock.
   *
   * @throws StoreDamagedException if synced data is lost; the files are left as they were
   * @throws StoreFailedException if the disk cannot be read or written
   */
  public static RocksLogStore open(DataDirectory directory, StoreOptions options) {
    return open(directory, options, HOUSEKEEPING_INTERVAL, new ArrayDeque<>());
  }

  private static RocksLogStore open(
      DataDirectory directory,
      StoreOptions options,
      Duration housekeepingInterval,
      Deque<Runnable> opened) {
    try {
      return new RocksLogStore(directory, options, housekeepingInterval, opened);
    } catch (IOException | RocksDBException e) {
      opened.forEach(Runnable::run);
      if (e instanceof RocksDBException rocks && Health.isDamage(rocks.getStatus())) {
        throw Health.describeDamage(directory.database(), String.valueOf(e.getMessage()), e);
      }
      throw new StoreFailedException("Cannot open the store in " + directory.path() + ": " + e, e);
    } catch (RuntimeException e) {
      opened.forEach(Runnable::run);
      throw e;
    }
  }

  @Override
  public Identity identity() {
    return identity;
  }

  @Override
  public synchronized void joinCluster(String clusterId) {
    Identity joined = new Identity(clusterId, identity.brokerId(), identity.incarnation());
    if (!joined.equals(identity)) {
      directory.write(new IdentityFile(joined, true));
      identity = joined;
    }
  }

  @Override
  public void write(List<Change> changes) {
    inUse.readLock().lock();
    try {
      checkState(!closed, "The store is closed");
      writer.write(changes);
    } finally {
      inUse.readLock().unlock();
    }
  }

  @Override
  public Entries entries(long slot, long firstIndex, long lastIndex, int maxBytes) {
    return new Entries(read(() -> reader.entries(slot, firstIndex, lastIndex, maxBytes)), null);
  }

  @Override
  public LogScrub scrub(long slot, long firstIndex, int maxBytes) {
    List<Entry> read = entries(slot, firstIndex, Long.MAX_VALUE, maxBytes).intact();
    return new LogScrub(
        read.stream().mapToLong(Entry::weightBytes).sum(),
        List.of(),
        read.isEmpty()
            ? OptionalLong.empty()
            : OptionalLong.of(read.get(read.size() - 1).index() + 1));
  }

  @Override
  public @Nullable FileScrub scrubFileAfter(String name) {
    return null;
  }

  @Override
  public long fileRepairs() {
    return 0;
  }

  @Override
  public List<Entry> heads(long slot, long firstIndex, long lastIndex, int maxCount) {
    return read(() -> reader.heads(slot, firstIndex, lastIndex, maxCount));
  }

  @Override
  public @Nullable Entry lastHead(long slot) {
    return read(() -> Optional.ofNullable(reader.lastHead(slot))).orElse(null);
  }

  @Override
  public @Nullable Entry firstHeadWhere(
      long slot, long firstIndex, long lastIndex, Predicate<Position> reached) {
    return read(() ->
            Optional.ofNullable(reader.firstHeadWhere(slot, firstIndex, lastIndex, reached)))
        .orElse(null);
  }

  @Override
  public NavigableMap<String, ByteString> rows(long slot) {
    return read(() -> reader.rows(slot));
  }

  private <T> T read(Read<T> read) {
    inUse.readLock().lock();
    try {
      checkState(!closed, "The store is closed");
      health.checkReadable();
      return read.run();
    } catch (RocksDBException e) {
      throw health.readFailed(e);
    } finally {
      inUse.readLock().unlock();
    }
  }

  /** Waits for calls in progress. Later ones throw {@link IllegalStateException}. */
  @Override
  public void close() {
    inUse.writeLock().lock();
    try {
      if (!closed) {
        closed = true;
        opened.forEach(Runnable::run);
      }
    } finally {
      inUse.writeLock().unlock();
    }
  }
}
