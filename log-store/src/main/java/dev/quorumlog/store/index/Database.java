package dev.quorumlog.store.index;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.primitives.Longs;
import com.google.common.util.concurrent.Uninterruptibles;
import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.rocksdb.ColumnFamilyHandle;
import org.rocksdb.DBOptions;
import org.rocksdb.FlushOptions;
import org.rocksdb.Options;
import org.rocksdb.ReadOptions;
import org.rocksdb.ReadTier;
import org.rocksdb.RocksDB;
import org.rocksdb.RocksDBException;
import org.rocksdb.SstFileReader;
import org.rocksdb.Status;

/**
 * An open RocksDB instance.
 *
 * @param index the column family of {@link Keys}
 * @param payloads the column family of {@link PayloadKey}
 * @param sealed the column family of sealed journals, which format 2 lacks
 */
public record Database(
    Path path,
    RocksDB rocks,
    ColumnFamilyHandle index,
    ColumnFamilyHandle payloads,
    @Nullable ColumnFamilyHandle sealed)
    implements AutoCloseable {
  public static final String SEALED = "sealed";

  private static final Duration FLUSH_POLL = Duration.ofMillis(1);

  /** RocksDB pauses for a second after each. */
  private static final int MAX_FLUSH_FAILURES = 4;

  /** Makes the database if {@code create}, and any column family that it lacks. */
  public static Database open(Path path, Tuning tuning, boolean create, boolean withSealed)
      throws RocksDBException, IOException {
    // RocksDB makes a WAL of its own, which stays empty. Some garbage there would hang it.
    try (DirectoryStream<Path> unused = Files.newDirectoryStream(path, "[0-9]*.log")) {
      for (Path file : unused) {
        Files.delete(file);
      }
    }
    tuning.database().setCreateIfMissing(create).setCreateMissingColumnFamilies(true);
    List<ColumnFamilyHandle> families = new ArrayList<>();
    return of(
        path,
        RocksDB.open(tuning.database(), path.toString(), tuning.families(withSealed), families),
        families);
  }

  /** Shows what has been flushed, and changes no file. */
  public static Database openReadOnly(Path path, Tuning tuning) throws RocksDBException {
    boolean withSealed;
    try (Options options = new Options()) {
      withSealed =
          RocksDB.listColumnFamilies(options, path.toString()).stream()
              .anyMatch(name -> new String(name, UTF_8).equals(SEALED));
    }
    List<ColumnFamilyHandle> families = new ArrayList<>();
    DBOptions options = tuning.database().setCreateMissingColumnFamilies(false);
    // The data directory itself holds nothing that RocksDB would take for a WAL of its own.
    options.setWalDir(String.valueOf(path.toAbsolutePath().getParent()));
    try {
      return of(
          path,
          RocksDB.openReadOnly(options, path.toString(), tuning.families(withSealed), families),
          families);
    } finally {
      options.setWalDir("");
    }
  }

  private static Database of(Path path, RocksDB rocks, List<ColumnFamilyHandle> families) {
    return new Database(
        path,
        rocks,
        families.get(0),
        families.get(1),
        families.size() > 2 ? families.get(2) : null);
  }

  /** Whether a failed call means that stored bytes are wrong, gone or unreadable. */
  public static boolean isDamage(RocksDBException e) {
    Status status = e.getStatus();
    if (status == null) {
      return false;
    }
    String state = String.valueOf(status.getState());
    return switch (status.getCode()) {
      case Corruption, NotFound -> true;
      case IOError -> state.contains("No such file") || state.contains("Input/output error");
      // As when the manifest has lost its end.
      case InvalidArgument -> state.contains("Column family not found");
      default -> false;
    };
  }

  /** Damage that was found without RocksDB, in the form that its own has. */
  public static RocksDBException damage(String reason) {
    return new RocksDBException(
        reason, new Status(Status.Code.Corruption, Status.SubCode.None, reason));
  }

  /** Whether every block of a table passes its checksum. */
  public static boolean isIntact(Path table, boolean pastPageCache) throws RocksDBException {
    try (Options options = new Options().setUseDirectReads(pastPageCache);
        SstFileReader reader = new SstFileReader(options)) {
      reader.open(table.toString());
      reader.verifyChecksum();
      return true;
    } catch (RocksDBException e) {
      Status status = e.getStatus();
      // A garbled footer may name a version or a checksum that RocksDB does not know.
      if (isDamage(e) || (status != null && status.getCode() != Status.Code.IOError)) {
        return false;
      }
      throw e;
    }
  }

  /** Starts a flush. The index and the payloads go to their tables together, or neither does. */
  public void startFlush() throws RocksDBException {
    try (FlushOptions options =
        new FlushOptions().setWaitForFlush(false).setAllowWriteStall(true)) {
      rocks.flush(options, List.of(index, payloads));
    }
  }

  /** Flushes everything, and waits for that. Nothing may write meanwhile. */
  public void flush() throws RocksDBException {
    startFlush();
    awaitFlushes(0);
  }

  /**
   * Waits until at most so many memtables are left to flush. Nothing may write meanwhile. RocksDB
   * does not try a failed flush again, so its own waits, for a flush or for a free memtable, would
   * never end.
   */
  public void awaitFlushes(int maxLeft) throws RocksDBException {
    int failures = 0;
    for (long errors = backgroundErrors(); unflushedMemtables() > maxLeft; ) {
      Uninterruptibles.sleepUninterruptibly(FLUSH_POLL);
      if (rocks.getLongProperty("rocksdb.num-running-flushes") == 0) {
        long before = errors;
        errors = backgroundErrors();
        if (errors > before && ++failures == MAX_FLUSH_FAILURES) {
          throw new RocksDBException(
              "%d flushes in a row have failed, with %d bytes free"
                  .formatted(failures, path.toFile().getUsableSpace()));
        }
        startFlush();
      }
    }
  }

  private long unflushedMemtables() throws RocksDBException {
    // Every write changes the index, so it has no fewer than the payloads.
    return rocks.getLongProperty(index, "rocksdb.num-immutable-mem-table");
  }

  /** How many flushes and compactions have failed. */
  public long backgroundErrors() throws RocksDBException {
    return rocks.getLongProperty("rocksdb.background-errors");
  }

  /** The number of the last write that is in RocksDB's tables; 0 if none is. */
  public long lastFlushedWrite() throws RocksDBException {
    try (ReadOptions tablesOnly = new ReadOptions().setReadTier(ReadTier.PERSISTED_TIER)) {
      byte[] value = rocks.get(index, tablesOnly, Keys.lastWrite());
      return value == null ? 0 : Longs.fromByteArray(value);
    }
  }

  /** Every table that the manifest lists. */
  public List<Table> tables() {
    return rocks.getLiveFilesMetaData().stream().map(Table::of).toList();
  }

  @Override
  public void close() {
    rocks.close();
  }
}
