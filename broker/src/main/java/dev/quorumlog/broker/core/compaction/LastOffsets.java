package dev.quorumlog.broker.core.compaction;

import com.google.common.hash.Hashing;
import com.google.protobuf.ByteString;
import java.nio.ByteBuffer;

/**
 * The last offset of each key, for a bounded number of keys. A key is held as 128 bits of its
 * SHA-256: with a weaker digest, a producer could craft a key that erases another.
 */
final class LastOffsets {
  /** The offset of a key that is not held. */
  static final long NONE = -1;

  /** A cell is two words of digest, then the offset plus one, which is zero while it is free. */
  private static final int CELL_WORDS = 3;

  private static final int FIRST_CELLS = 64;

  private final int maxKeys;
  private long[] table = new long[FIRST_CELLS * CELL_WORDS];
  private int keys;

  LastOffsets(int maxKeys) {
    this.maxKeys = maxKeys;
  }

  /** Notes a key's offset. Returns false, and notes nothing, if it is one key too many. */
  boolean put(ByteString key, long offset) {
    ByteBuffer digest = digest(key);
    long high = digest.getLong();
    long low = digest.getLong();
    if (table[find(high, low) + 2] == 0) {
      if (keys == maxKeys) {
        return false;
      }
      if (++keys > cells() / 4 * 3) {
        grow();
      }
    }
    set(high, low, offset + 1);
    return true;
  }

  long get(ByteString key) {
    ByteBuffer digest = digest(key);
    return table[find(digest.getLong(), digest.getLong()) + 2] + NONE;
  }

  private static ByteBuffer digest(ByteString key) {
    return ByteBuffer.wrap(Hashing.sha256().hashBytes(key.toByteArray()).asBytes());
  }

  /** Where the digest's cell starts, or the free one that it would take. */
  private int find(long high, long low) {
    int mask = cells() - 1;
    for (int cell = (int) low & mask; ; cell = (cell + 1) & mask) {
      int at = cell * CELL_WORDS;
      if (table[at + 2] == 0 || (table[at] == high && table[at + 1] == low)) {
        return at;
      }
    }
  }

  private void set(long high, long low, long offsetPlusOne) {
    int at = find(high, low);
    table[at] = high;
    table[at + 1] = low;
    table[at + 2] = offsetPlusOne;
  }

  private void grow() {
    long[] old = table;
    table = new long[2 * old.length];
    for (int at = 0; at < old.length; at += CELL_WORDS) {
      if (old[at + 2] != 0) {
        set(old[at], old[at + 1], old[at + 2]);
      }
    }
  }

  private int cells() {
    return table.length / CELL_WORDS;
  }
}
