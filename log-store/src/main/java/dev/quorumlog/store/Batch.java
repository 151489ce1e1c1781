package dev.quorumlog.store;

import com.google.protobuf.ByteString;
import java.nio.ByteBuffer;
import org.rocksdb.RocksDBException;
import org.rocksdb.WriteBatch;
import org.rocksdb.WriteOptions;

/** The native batch of one write. Its memory is used again, so a steady load allocates none. */
final class Batch implements AutoCloseable {
  /** Covers the largest record batch that a topic takes by default. */
  private static final int STAGING_BYTES = (1 << 20) + (64 << 10);

  private static final long MAX_KEPT_BYTES = 16 << 20;

  /** What a memtable spends on a key besides its bytes. */
  private static final int NODE_BYTES = 32;

  /** Every read pays for each range deletion in a memtable, so few may gather there. */
  private static final int MAX_RANGE_DELETIONS_IN_SEGMENT = 1000;

  private final Database database;
  private final long rangeDeletionBytes;
  private final WriteOptions synced = new WriteOptions().setSync(true);
  private final ByteBuffer stagedKey = ByteBuffer.allocateDirect(PayloadKey.BYTES);
  private final ByteBuffer stagedPayload = ByteBuffer.allocateDirect(STAGING_BYTES);
  private WriteBatch batch = new WriteBatch();
  private long rangeDeletions;

  Batch(Database database, long segmentBytes) {
    this.database = database;
    this.rangeDeletionBytes = segmentBytes / MAX_RANGE_DELETIONS_IN_SEGMENT;
  }

  void put(byte[] key, byte[] value) throws RocksDBException {
    batch.put(key, value);
  }

  /** Adds bytes that go to the WAL alone. */
  void putInWal(byte[] bytes) throws RocksDBException {
    batch.putLogData(bytes);
  }

  void delete(byte[] key) throws RocksDBException {
    batch.delete(key);
  }

  void deleteRange(byte[] from, byte[] until) throws RocksDBException {
    batch.deleteRange(from, until);
    rangeDeletions++;
  }

  /** An array would be copied twice, first out of its ByteString and again to cross JNI. */
  void putPayload(PayloadKey key, ByteString payload) throws RocksDBException {
    if (payload.size() > STAGING_BYTES) {
      batch.put(database.payloads(), key.encode(), payload.toByteArray());
      return;
    }
    payload.copyTo(stagedPayload.clear());
    batch.put(database.payloads(), key.encode(stagedKey.clear()).flip(), stagedPayload.flip());
  }

  /** How much of a segment this batch fills. */
  long weightBytes() {
    return batch.getDataSize()
        + (long) batch.count() * NODE_BYTES
        + rangeDeletions * rangeDeletionBytes;
  }

  void writeAndSync() throws RocksDBException {
    database.rocks().write(synced, batch);
  }

  void clear() {
    rangeDeletions = 0;
    if (batch.getDataSize() > MAX_KEPT_BYTES) {
      batch.close();
      batch = new WriteBatch();
    } else {
      batch.clear();
    }
  }

  @Override
  public void close() {
    batch.close();
    synced.close();
  }
}
