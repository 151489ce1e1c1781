package dev.quorumlog.store.index;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.quorumlog.store.StoreOptions;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Properties;
import org.rocksdb.AbstractNativeReference;
import org.rocksdb.BlockBasedTableConfig;
import org.rocksdb.Cache;
import org.rocksdb.ColumnFamilyDescriptor;
import org.rocksdb.ColumnFamilyOptions;
import org.rocksdb.CompressionType;
import org.rocksdb.DBOptions;
import org.rocksdb.IndexType;
import org.rocksdb.InfoLogLevel;
import org.rocksdb.LRUCache;
import org.rocksdb.RocksDB;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * RocksDB's options, and the native objects behind them. docs/internals/storage.md has the
 * measurements.
 */
public final class Tuning implements AutoCloseable {
  /** Where payload files come to rest. */
  public static final int PAYLOAD_LEVEL = 2;

  /** About the most that one compaction of the index writes, and so the free disk it needs. */
  public static final int SEGMENTS_IN_COMPACTION = 4;

  private static final Logger LOG = LoggerFactory.getLogger(RocksDB.class);

  /** For journals, copies and the reads that go past RocksDB. */
  private static final int OTHER_OPEN_FILES = 64;

  private final Deque<AbstractNativeReference> owned = new ArrayDeque<>();
  private final DBOptions database;
  private final ColumnFamilyOptions index;
  private final ColumnFamilyOptions payloads;
  private final ColumnFamilyOptions sealed;

  public Tuning(StoreOptions options) {
    Cache cache = own(new LRUCache(options.cacheBytes(), 2, false, 0.5));
    database = databaseOptions(options);
    index = indexOptions(options, cache);
    payloads = payloadOptions(options, cache);
    sealed = payloadOptions(options, cache).setDisableAutoCompactions(true);
  }

  DBOptions database() {
    return database;
  }

  /** The index, the flushed payloads and, from format 3 on, the sealed journals. */
  List<ColumnFamilyDescriptor> families(boolean withSealed) {
    return List.of(
            new ColumnFamilyDescriptor(RocksDB.DEFAULT_COLUMN_FAMILY, index),
            new ColumnFamilyDescriptor("payloads".getBytes(UTF_8), payloads),
            new ColumnFamilyDescriptor(Database.SEALED.getBytes(UTF_8), sealed))
        .subList(0, withSealed ? 3 : 2);
  }

  private DBOptions databaseOptions(StoreOptions options) {
    Properties withoutSetters = new Properties();
    withoutSetters.setProperty("max_background_flushes", "1");
    withoutSetters.setProperty("max_background_compactions", "2");
    return own(DBOptions.getDBOptionsFromProps(withoutSetters))
        // The journal has what a flush would save.
        .setAvoidFlushDuringShutdown(true)
        // The number of the last write in the index's files then vouches for the payloads too.
        .setAtomicFlush(true)
        .setMaxBgErrorResumeCount(0)
        // Checksums are still checked. But a missing table no longer keeps the others from opening,
        // and a flush or compaction that fails can be tried again instead of ending all writes.
        .setParanoidChecks(false)
        .setLogger(own(new ErrorLog()))
        .setAllowFAllocate(false)
        .setWritableFileMaxBufferSize(256 << 10)
        // A flush that went to disk in one burst would hold up the journal's syncs.
        .setBytesPerSync(1 << 20)
        .setAllowConcurrentMemtableWrite(false)
        .setAvoidUnnecessaryBlockingIO(true)
        .setAdviseRandomOnOpen(false)
        .setMaxOpenFiles(options.openFiles() - OTHER_OPEN_FILES)
        .setMaxFileOpeningThreads(1)
        .setMaxManifestFileSize(options.segmentBytes() / 4)
        .setStatsDumpPeriodSec(0)
        .setStatsPersistPeriodSec(0);
  }

  private ColumnFamilyOptions indexOptions(StoreOptions options, Cache cache) {
    return family(options, Keys.PREFIX_BYTES)
        .setTableFormatConfig(table(cache).setBlockSize(8 << 10))
        .setCompressionType(CompressionType.LZ4_COMPRESSION)
        // Beside large payloads a flush is tiny, and each merge rewrites the whole level below.
        .setLevel0FileNumCompactionTrigger(8)
        .setTargetFileSizeBase(options.segmentBytes() / 2)
        .setMaxBytesForLevelBase(options.segmentBytes())
        .setMaxCompactionBytes(SEGMENTS_IN_COMPACTION * options.segmentBytes());
  }

  private ColumnFamilyOptions payloadOptions(StoreOptions options, Cache cache) {
    return family(options, PayloadKey.PREFIX_BYTES)
        .setTableFormatConfig(table(cache).setBlockSize(32 << 10))
        .setCompressionType(CompressionType.NO_COMPRESSION)
        // Each file moves to the last level at once, which only renames it in the manifest.
        .setNumLevels(PAYLOAD_LEVEL + 1)
        .setLevelCompactionDynamicLevelBytes(false)
        .setLevel0FileNumCompactionTrigger(1)
        .setMaxBytesForLevelBase(1)
        // No compaction splits a segment between files.
        .setTargetFileSizeBase(1L << 32);
  }

  private ColumnFamilyOptions family(StoreOptions options, int slotPrefixBytes) {
    Properties withoutSetters = new Properties();
    // A slot's next key goes beside its last one, so the memtable need not search for the place.
    withoutSetters.setProperty(
        "memtable_insert_with_hint_prefix_extractor", "fixed:" + slotPrefixBytes);
    return own(ColumnFamilyOptions.getColumnFamilyOptionsFromProps(withoutSetters))
        // Never reached: Writer flushes at the end of each segment.
        .setWriteBufferSize(2 * options.segmentBytes())
        // Small enough for malloc to reuse, instead of mapping fresh pages for each memtable.
        .setArenaBlockSize(64 << 10)
        // Never reached: Writer waits for flushes. At its own limit RocksDB refuses to start one.
        .setMaxWriteBufferNumber(4 * StoreOptions.MEMTABLES)
        // A writer waits for one flush at most, and never for a compaction.
        .setLevel0SlowdownWritesTrigger(1 << 20)
        .setLevel0StopWritesTrigger(1 << 20)
        .setSoftPendingCompactionBytesLimit(0)
        .setHardPendingCompactionBytesLimit(0)
        .setTtl(0)
        .setPeriodicCompactionSeconds(0);
  }

  /** Block indexes count against the budget, and a read loads only the part that it needs. */
  private static BlockBasedTableConfig table(Cache cache) {
    return new BlockBasedTableConfig()
        .setBlockCache(cache)
        .setCacheIndexAndFilterBlocks(true)
        .setIndexType(IndexType.kTwoLevelIndexSearch);
  }

  private <T extends AbstractNativeReference> T own(T object) {
    owned.push(object);
    return object;
  }

  @Override
  public void close() {
    owned.forEach(AbstractNativeReference::close);
  }

  /** Stands in for RocksDB's own log file, which would change a directory that is only probed. */
  private static final class ErrorLog extends org.rocksdb.Logger {
    ErrorLog() {
      super(InfoLogLevel.ERROR_LEVEL);
    }

    @Override
    protected void log(InfoLogLevel level, String message) {
      LOG.debug("{}", message);
    }
  }
}
