package dev.quorumlog.store.write;

import com.google.protobuf.ByteString;
import dev.quorumlog.store.index.Database;
import dev.quorumlog.store.index.Mutation;
import dev.quorumlog.store.index.PayloadKey;
import dev.quorumlog.store.index.Place;
import dev.quorumlog.store.journal.JournalWriter;
import org.rocksdb.RocksDBException;
import org.rocksdb.WriteBatch;
import org.rocksdb.WriteOptions;

/**
 * One write, built for the journal and for RocksDB at once. Its memory is used again, so a steady
 * load allocates none.
 */
final class Batch implements AutoCloseable {
  private static final long MAX_KEPT_BYTES = 16 << 20;
  private static final byte[] NO_VALUE = {};

  /** What a memtable spends on a key besides its bytes. */
  private static final int NODE_BYTES = 32;

  /** Every read pays for each range deletion in a memtable, so few may gather there. */
  private static final int MAX_RANGE_DELETIONS_IN_SEGMENT = 1000;

  private final Database database;
  private final JournalWriter journal;
  private final long rangeDeletionBytes;
  private final WriteOptions toMemory = new WriteOptions().setDisableWAL(true);
  private WriteBatch batch = new WriteBatch();
  private long rangeDeletions;

  Batch(Database database, JournalWriter journal, long segmentBytes) {
    this.database = database;
    this.journal = journal;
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

  /** A payload that does not stay in the journal goes to a memtable too. */
  Place putPayload(PayloadKey key, ByteString payload) throws RocksDBException {
    Place place = journal.addPayload(key, payload);
    if (!place.isSealed()) {
      batch.put(database.payloads(), key.encode(), payload.toByteArray());
    }
    return place;
  }

  /** See {@link JournalWriter#syncPayloadsFirst}. */
  void syncPayloadsFirst() {
    journal.syncPayloadsFirst();
  }

  void add(Mutation mutation) throws RocksDBException {
    journal.add(mutation);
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
    journal.sync();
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
