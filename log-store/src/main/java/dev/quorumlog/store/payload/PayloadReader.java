package dev.quorumlog.store.payload;

import com.google.protobuf.UnsafeByteOperations;
import dev.quorumlog.raft.Entry;
import dev.quorumlog.store.index.Cursor;
import dev.quorumlog.store.index.Database;
import dev.quorumlog.store.index.Head;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Arrays;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.rocksdb.ReadOptions;
import org.rocksdb.RocksDBException;

/**
 * Reads a run of payloads on one thread, keeping its place between them. It sees what was stored
 * before its first read. An I/O error that is no damage is thrown unchecked.
 */
public final class PayloadReader implements AutoCloseable {
  private final Database database;
  private final SealedReader sealed;
  private final Set<String> damagedTables;
  private final TableSearch search;
  private @Nullable Cursor cursor;
  private long segmentOfCursor = Head.INLINE;

  PayloadReader(Database database, SealedReader sealed, Set<String> damagedTables) {
    this.database = database;
    this.sealed = sealed;
    this.damagedTables = damagedTables;
    search = new TableSearch(database);
  }

  /** The whole entry; null if its payload is damaged, or no longer where the head says. */
  public @Nullable Entry read(long slot, Head head) throws RocksDBException {
    return read(slot, head, List.of());
  }

  /** The same, when it is known which heads come next. */
  public @Nullable Entry read(long slot, Head head, List<Head> next) throws RocksDBException {
    if (head.isInline()) {
      return head.entry();
    }
    try {
      byte[] payload =
          head.place().isSealed()
              ? sealed.read(head, next)
              : checked(head, readFlushed(slot, head));
      return payload == null
          ? null
          : head.entry().withPayload(UnsafeByteOperations.unsafeWrap(payload));
    } catch (IOException e) {
      throw new UncheckedIOException(e.toString(), e);
    }
  }

  /** A write can store two payloads under one key, and a replay leaves out one that is damaged. */
  private static byte @Nullable [] checked(Head head, byte @Nullable [] payload) {
    return payload == null || !head.place().isKnown() || head.place().matches(payload)
        ? payload
        : null;
  }

  private byte @Nullable [] readFlushed(long slot, Head head) throws RocksDBException, IOException {
    byte[] key = head.payloadKey(slot).encode();
    try {
      if (cursor == null) {
        cursor = Cursor.overPayloads(database, 0, Long.MAX_VALUE);
      }
      boolean isNext =
          segmentOfCursor == head.segment() && cursor.next() && Arrays.equals(cursor.key(), key);
      boolean isFound = isNext || (cursor.seek(key) && Arrays.equals(cursor.key(), key));
      segmentOfCursor = isFound ? head.segment() : Head.INLINE;
      return isFound ? cursor.value() : null;
    } catch (RocksDBException e) {
      closeCursor();
      return readBesideDamage(key, head);
    }
  }

  /**
   * A cursor also fails on its neighbours' blocks, and a block fails for any one of its payloads.
   */
  private byte @Nullable [] readBesideDamage(byte[] key, Head head)
      throws RocksDBException, IOException {
    try (ReadOptions options = new ReadOptions().setFillCache(false)) {
      return database.rocks().get(database.payloads(), options, key);
    } catch (RocksDBException e) {
      if (!Database.isDamage(e)) {
        throw e;
      }
      damagedTables.addAll(search.tablesOf(head));
      return search.find(head);
    }
  }

  private void closeCursor() {
    if (cursor != null) {
      cursor.close();
    }
    cursor = null;
    segmentOfCursor = Head.INLINE;
  }

  @Override
  public void close() {
    closeCursor();
    try {
      sealed.close();
    } catch (IOException e) {
      throw new UncheckedIOException(e.toString(), e);
    }
  }
}
