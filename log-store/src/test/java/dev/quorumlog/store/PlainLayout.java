package dev.quorumlog.store;

import java.nio.file.Path;
import java.util.List;
import org.rocksdb.CompressionType;
import org.rocksdb.Options;
import org.rocksdb.RocksDB;
import org.rocksdb.RocksDBException;
import org.rocksdb.WriteBatch;
import org.rocksdb.WriteOptions;

/** The obvious layout, each payload under its slot and index, for the benchmark to compare with. */
final class PlainLayout implements AutoCloseable {
  static {
    NativeLibrary.load();
  }

  private final Options options = new Options();
  private final WriteOptions synced = new WriteOptions().setSync(true);
  private final WriteBatch batch = new WriteBatch();
  private final RocksDB rocks;

  PlainLayout(Path directory, StoreOptions budget, boolean withBlobFiles) throws RocksDBException {
    options
        .setCreateIfMissing(true)
        .setCompressionType(CompressionType.NO_COMPRESSION)
        .setWriteBufferSize(budget.segmentBytes())
        .setMaxWriteBufferNumber(StoreOptions.MEMTABLES)
        .setEnableBlobFiles(withBlobFiles)
        .setMinBlobSize(256);
    rocks = RocksDB.open(options, directory.toString());
  }

  void write(List<Change> changes) {
    try {
      for (Change change : changes) {
        if (change instanceof Change.PutEntry put) {
          batch.put(
              Keys.head(put.slot(), put.entry().index()), put.entry().payload().toByteArray());
        } else if (change instanceof Change.PutRow put) {
          batch.put(Keys.row(put.slot(), put.key()), put.value().toByteArray());
        }
      }
      rocks.write(synced, batch);
      batch.clear();
    } catch (RocksDBException e) {
      throw new IllegalStateException(e);
    }
  }

  @Override
  public void close() {
    rocks.close();
    batch.close();
    synced.close();
    options.close();
  }
}
