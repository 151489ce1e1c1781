package dev.quorumlog.store.index;

import java.io.DataInputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;
import org.rocksdb.RocksDBException;
import org.rocksdb.WriteBatch;

/**
 * One change to RocksDB, as the journal holds it: its kind (1 byte), the sizes of its key and value
 * (4 each), the key and the value.
 */
@SuppressWarnings("ArrayRecordComponent") // Never compared, and RocksDB takes arrays.
public record Mutation(int kind, byte[] key, byte[] value) {
  // These numbers are stored: never reuse one.
  public static final int PUT = 1;
  public static final int PUT_PAYLOAD = 2;
  public static final int DELETE = 3;

  /** Its value is the first key that stays. */
  public static final int DELETE_RANGE = 4;

  public static final int HEADER_BYTES = 1 + 2 * Integer.BYTES;

  /** Reads the rest of a mutation whose kind has been read. */
  public static Mutation read(int kind, DataInputStream in) throws IOException {
    byte[] key = new byte[in.readInt()];
    byte[] value = new byte[in.readInt()];
    in.readFully(key);
    in.readFully(value);
    return new Mutation(kind, key, value);
  }

  public int encodedBytes() {
    return HEADER_BYTES + key.length + value.length;
  }

  public void writeTo(ByteBuffer out) {
    out.put((byte) kind).putInt(key.length).putInt(value.length).put(key).put(value);
  }

  public void addTo(WriteBatch batch, Database database) throws RocksDBException {
    switch (kind) {
      case PUT -> batch.put(key, value);
      case PUT_PAYLOAD -> batch.put(database.payloads(), key, value);
      case DELETE -> batch.delete(key);
      case DELETE_RANGE -> batch.deleteRange(key, value);
      default ->
          throw new IllegalStateException("The journal has a change of unknown kind " + kind);
    }
  }

  /** The head that this puts, if it puts one. */
  public @Nullable Head head() {
    return kind == PUT && key[0] == Keys.HEAD ? Head.decode(Keys.indexOf(key), value) : null;
  }
}
