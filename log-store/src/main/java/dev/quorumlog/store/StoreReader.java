package dev.quorumlog.store;

import com.google.protobuf.ByteString;
import dev.quorumlog.raft.Entry;
import dev.quorumlog.raft.Position;
import java.util.List;
import java.util.NavigableMap;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Reads a store, from any thread. Index ranges include both ends and skip gaps. A <em>head</em> is
 * an entry whose payload is cut to {@link #HEAD_BYTES}, which is cheap to read. Every method throws
 * {@link StoreDamagedException} rather than return bytes that fail their checksum.
 */
public interface StoreReader {
  /** The size of a record batch's header. */
  int HEAD_BYTES = 61;

  /** Entries in order, while their payloads fit in {@code maxBytes}; the first always comes. */
  List<Entry> entries(long slot, long firstIndex, long lastIndex, int maxBytes);

  /** Up to {@code maxCount} heads, in order. */
  List<Entry> heads(long slot, long firstIndex, long lastIndex, int maxCount);

  /** The head of the entry with the highest index. */
  @Nullable Entry lastHead(long slot);

  /**
   * Finds an offset, a timestamp, a size or an age by binary search.
   *
   * @param reached false up to some entry and true from there on
   * @return the head of the first entry in the range for which it is true
   */
  @Nullable Entry firstHeadWhere(
      long slot, long firstIndex, long lastIndex, Predicate<Position> reached);

  /** All rows of a slot, in a new map that the caller owns. */
  NavigableMap<String, ByteString> rows(long slot);
}
