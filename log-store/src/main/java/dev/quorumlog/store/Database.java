package dev.quorumlog.store;

import com.google.common.primitives.Longs;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.rocksdb.ColumnFamilyHandle;
import org.rocksdb.FlushOptions;
import org.rocksdb.ReadOptions;
import org.rocksdb.ReadTier;
import org.rocksdb.RocksDB;
import org.rocksdb.RocksDBException;

/**
 * An open RocksDB instance.
 *
 * @param index the column family of {@link Keys}
 * @param payloads the column family of {@link PayloadKey}
 */
record Database(Path path, RocksDB rocks, ColumnFamilyHandle index, ColumnFamilyHandle payloads)
    implements AutoCloseable {

  static Database open(Path path, Tuning tuning, boolean create) throws RocksDBException {
    tuning.database().setCreateIfMissing(create).setCreateMissingColumnFamilies(create);
    List<ColumnFamilyHandle> families = new ArrayList<>();
    RocksDB rocks = RocksDB.open(tuning.database(), path.toString(), tuning.families(), families);
    return new Database(path, rocks, families.get(0), families.get(1));
  }

  /** Shows what has been flushed, and changes no file. */
  static Database openReadOnly(Path path, Tuning tuning) throws RocksDBException {
    List<ColumnFamilyHandle> families = new ArrayList<>();
    // The data directory itself holds nothing that RocksDB would take for a WAL of its own.
    tuning.database().setWalDir(String.valueOf(path.toAbsolutePath().getParent()));
    try {
      RocksDB rocks =
          RocksDB.openReadOnly(tuning.database(), path.toString(), tuning.families(), families);
      return new Database(path, rocks, families.get(0), families.get(1));
    } finally {
      tuning.database().setWalDir("");
    }
  }

  /** Both families go to their tables together, or neither does. */
  void flush(FlushOptions options) throws RocksDBException {
    rocks.flush(options, List.of(index, payloads));
  }

  /** The number of the last write that is in RocksDB's tables, and so needs no WAL. */
  long lastFlushedWrite() throws RocksDBException {
    try (ReadOptions tablesOnly = new ReadOptions().setReadTier(ReadTier.PERSISTED_TIER)) {
      byte[] value = rocks.get(index, tablesOnly, Keys.lastWrite());
      return value == null ? Stamp.NO_WRITE : Longs.fromByteArray(value);
    }
  }

  long freeDiskBytes() {
    return path.toFile().getUsableSpace();
  }

  @Override
  public void close() {
    rocks.close();
  }
}
