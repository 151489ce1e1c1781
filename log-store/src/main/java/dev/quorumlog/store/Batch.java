package dev.quorumlog.store;

import com.google.protobuf.ByteString;
import java.nio.ByteBuffer;
import org.rocksdb.RocksDBException;
import org.rocksdb.WriteBatch;
import org.rocksdb.WriteOptions;

/**
 * One write, built for the WAL and for RocksDB at once. Its memory is used again, so a steady load
 * allocates none.
 */
final class Batch implements AutoCloseable {
  private static final long MAX_KEPT_BYTES = 16 << 20;
  private static final byte[] NO_VALUE = {};

  /** What a memtable spends on a key besides its bytes. */
  private static final int NODE_BYTES = 32;

  /** Every read pays for each range deletion in a memtable, so few may gather there. */
  private static final int MAX_RANGE_DELETIONS_IN_SEGMENT = 1000;

  private final Database database;
  private final WalWriter wal;
  private final long rangeDeletionBytes;
  private final WriteOptions toMemory = new WriteOptions().setDisableWAL(true);
  private WriteBatch batch = new WriteBatch();
  private long rangeDeletions;

  Batch(Database database, WalWriter wal, long segmentBytes) {
    this.database = database;
    this.wal = wal;
    this.rangeDeletionBytes = segmentBytes / MAX_RANGE_DELETIONS_IN_SEGMENT;
  }

  void put(byte[] key, byte[] value) throws RocksDBException {
    add(new Mutation(Mutation.PUT, key, value));
  }

  void delete(byte[] key) throws RocksDBException {
    add(new Mutation(Mutation.DELETE, key, NO_VALUE));
  }

  void deleteRange(byte[] from, byte[] until) throws RocksDBException {
    add(new Mutation(Mutation.DELETE_RANGE, from, until));
    rangeDeletions++;
  }

  /** RocksDB takes the payload from the WAL's buffer: an array would be copied to cross JNI. */
  void putPayload(PayloadKey key, ByteString payload) throws RocksDBException {
    ByteBuffer staged = wal.add(Mutation.PUT_PAYLOAD, key.encode(), payload);
    if (staged == null) {
      batch.put(database.payloads(), key.encode(), payload.toByteArray());
    } else {
      ByteBuffer stagedKey = staged.slice(0, PayloadKey.BYTES);
      batch.put(database.payloads(), stagedKey, staged.position(PayloadKey.BYTES));
    }
  }

  private void add(Mutation mutation) throws RocksDBException {
    wal.add(mutation);
    mutation.addTo(batch, database);
  }

  /** How much of a segment this batch fills. */
  long weightBytes() {
    return batch.getDataSize()
        + (long) batch.count() * NODE_BYTES
        + rangeDeletions * rangeDeletionBytes;
  }

  /** Readers and flushes see the write only once it is on disk. */
  void syncAndApply() throws RocksDBException {
    wal.sync();
    database.rocks().write(toMemory, batch);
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
    toMemory.close();
  }
}
