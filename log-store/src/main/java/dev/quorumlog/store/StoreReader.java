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
 * an entry whose payload is cut to {@link #HEAD_BYTES}, which is cheap to read. No method returns
 * bytes that fail their checksum. A damaged payload is reported as a {@link DamagedEntry}, and its
 * head stays readable. The store mends its heads and rows from a second copy, and throws {@link
 * StoreDamagedException} only if that is damaged too. {@link StoreFailedException} means that the
 * read may work if it is tried again.
 */
public interface StoreReader {
  /** The size of a record batch's header. */
  int HEAD_BYTES = 61;

  /**
   * Entries in order, while their payloads fit in {@code maxBytes}, and up to the first that is
   * damaged. The first comes whatever its size.
   */
  Entries entries(long slot, long firstIndex, long lastIndex, int maxBytes);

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

  /** Checks about {@code maxBytes} of a log against the disk itself, past the page cache. */
  LogScrub scrub(long slot, long firstIndex, int maxBytes);

  /**
   * Checks, and if need be mends, the first of the store's own files whose name comes after this
   * one. A pass starts with the empty name, and has ended when this returns null.
   */
  @Nullable FileScrub scrubFileAfter(String name);

  /** How often the store has mended its own files since it was opened. It reads no file. */
  long fileRepairs();
}
