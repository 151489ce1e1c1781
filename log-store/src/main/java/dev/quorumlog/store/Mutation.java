package dev.quorumlog.store;

import java.io.DataInputStream;
import java.io.IOException;
import java.util.Arrays;
import org.rocksdb.RocksDBException;
import org.rocksdb.WriteBatch;

/**
 * One change to RocksDB, as the WAL holds it: its kind (1 byte), the sizes of its key and value (4
 * each), the key and the value.
 */
@SuppressWarnings("ArrayRecordComponent") // Never compared, and RocksDB takes arrays.
record Mutation(int kind, byte[] key, byte[] value) {
  // These numbers are stored: never reuse one.
  static final int PUT = 1;
  static final int PUT_PAYLOAD = 2;
  static final int DELETE = 3;

  /** Its value is the first key that stays. */
  static final int DELETE_RANGE = 4;

  static final int HEADER_BYTES = 1 + 2 * Integer.BYTES;

  /** Reads the rest of a mutation whose kind has been read. */
  static Mutation read(int kind, DataInputStream in) throws IOException {
    byte[] key = new byte[in.readInt()];
    byte[] value = new byte[in.readInt()];
    in.readFully(key);
    in.readFully(value);
    return new Mutation(kind, key, value);
  }

  void addTo(WriteBatch batch, Database database) throws RocksDBException {
    switch (kind) {
      case PUT -> batch.put(key, value);
      case PUT_PAYLOAD -> batch.put(database.payloads(), key, value);
      case DELETE -> batch.delete(key);
      case DELETE_RANGE -> batch.deleteRange(key, value);
      default -> throw new IllegalStateException("The WAL has a change of unknown kind " + kind);
    }
  }

  /** Whether this deletes or replaces the entry that has a payload. */
  boolean outdates(PayloadKey payload) {
    byte[] head = Keys.head(payload.slot(), payload.index());
    if (kind == DELETE_RANGE) {
      return Arrays.compareUnsigned(key, head) <= 0 && Arrays.compareUnsigned(head, value) < 0;
    }
    if (kind == PUT && Arrays.equals(key, Keys.cut(payload.slot()))) {
      return Cut.decode(value).firstKeptIndex() > payload.index();
    }
    return kind != PUT_PAYLOAD && Arrays.equals(key, head);
  }
}
