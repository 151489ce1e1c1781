package dev.quorumlog.store;

import static java.nio.charset.StandardCharsets.UTF_8;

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

/** RocksDB's options, and the native objects behind them. docs/storage.md has the measurements. */
final class Tuning implements AutoCloseable {
  /** Where payload files come to rest. The level above takes the files that delete from them. */
  static final int PAYLOAD_LEVEL = 2;

  /** About the most that one compaction of the index writes, and so the free disk it needs. */
  static final int SEGMENTS_IN_COMPACTION = 4;

  private static final Logger LOG = LoggerFactory.getLogger(RocksDB.class);
  private static final int MAX_OPEN_FILES = 512;

  private final Deque<AbstractNativeReference> owned = new ArrayDeque<>();
  private final DBOptions database;
  private final ColumnFamilyOptions index;
  private final ColumnFamilyOptions payloads;

  Tuning(StoreOptions options) {
    Cache cache = own(new LRUCache(options.cacheBytes(), 2, false, 0.5));
    database = databaseOptions(options);
    index = indexOptions(options, cache);
    payloads = payloadOptions(options, cache);
  }

  DBOptions database() {
    return database;
  }

  ColumnFamilyOptions payloads() {
    return payloads;
  }

  /** The index, then the payloads. */
  List<ColumnFamilyDescriptor> families() {
    return List.of(
        new ColumnFamilyDescriptor(RocksDB.DEFAULT_COLUMN_FAMILY, index),
        new ColumnFamilyDescriptor("payloads".getBytes(UTF_8), payloads));
  }

  private DBOptions databaseOptions(StoreOptions options) {
    Properties withoutSetters = new Properties();
    withoutSetters.setProperty("max_background_flushes", "1");
    withoutSetters.setProperty("max_background_compactions", "2");
    return own(DBOptions.getDBOptionsFromProps(withoutSetters))
        // The WAL has what a flush would save.
        .setAvoidFlushDuringShutdown(true)
        // The number of the last write in the index's files then vouches for the payloads too.
        .setAtomicFlush(true)
        .setMaxBgErrorResumeCount(0)
        .setLogger(own(new ErrorLog()))
        .setAllowFAllocate(false)
        .setWritableFileMaxBufferSize(256 << 10)
        // A flush that went to disk in one burst would hold up the WAL's syncs.
        .setBytesPerSync(1 << 20)
        .setAllowConcurrentMemtableWrite(false)
        .setAvoidUnnecessaryBlockingIO(true)
        .setAdviseRandomOnOpen(false)
        .setMaxOpenFiles(MAX_OPEN_FILES)
        .setMaxFileOpeningThreads(1)
        .setMaxManifestFileSize(options.segmentBytes() / 4)
        .setStatsDumpPeriodSec(0)
        .setStatsPersistPeriodSec(0);
  }

  private ColumnFamilyOptions indexOptions(StoreOptions options, Cache cache) {
    return family(options, Keys.PREFIX_BYTES)
        .setTableFormatConfig(table(cache).setBlockSize(8 << 10))
        .setCompressionType(CompressionType.LZ4_COMPRESSION)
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
        .setMaxWriteBufferNumber(StoreOptions.MEMTABLES)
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
