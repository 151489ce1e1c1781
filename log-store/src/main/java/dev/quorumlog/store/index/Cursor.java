package dev.quorumlog.store.index;

import org.rocksdb.ColumnFamilyHandle;
import org.rocksdb.ReadOptions;
import org.rocksdb.RocksDBException;
import org.rocksdb.RocksIterator;
import org.rocksdb.Slice;

/**
 * A consistent view of a range of keys. Each move says whether it found a key, and throws on an
 * error, which a bare RocksDB iterator would pass off as the end of the range.
 */
public final class Cursor implements AutoCloseable {
  private final Slice from;
  private final Slice until;
  private final ReadOptions options;
  private final RocksIterator iterator;

  private Cursor(
      Database database, ColumnFamilyHandle family, byte[] from, byte[] until, boolean cache) {
    this.from = new Slice(from);
    this.until = new Slice(until);
    this.options =
        new ReadOptions()
            .setIterateLowerBound(this.from)
            .setIterateUpperBound(this.until)
            .setFillCache(cache);
    this.iterator = database.rocks().newIterator(family, options);
  }

  /** Over a range that is not empty. Keys are unsigned, so the largest index has a successor. */
  public static Cursor overHeads(Database database, long slot, long firstIndex, long lastIndex) {
    byte[] until = Keys.head(slot, lastIndex + 1);
    return new Cursor(database, database.index(), Keys.head(slot, firstIndex), until, true);
  }

  public static Cursor overRows(Database database, long slot) {
    return new Cursor(database, database.index(), Keys.row(slot, ""), Keys.afterRows(slot), true);
  }

  /** Over the keys of one kind, for the slots or segments from {@code first} on. */
  public static Cursor overKind(Database database, byte kind, long first) {
    byte[] until = {(byte) (kind + 1)};
    return new Cursor(database, database.index(), Keys.of(kind, first), until, false);
  }

  /** Payloads bypass the block cache: the page cache has them, and they would evict the index. */
  public static Cursor overPayloads(Database database, long firstSegment, long lastSegment) {
    byte[] until = PayloadKey.startOf(lastSegment + 1);
    return new Cursor(
        database, database.payloads(), PayloadKey.startOf(firstSegment), until, false);
  }

  public boolean first() throws RocksDBException {
    iterator.seekToFirst();
    return found();
  }

  public boolean last() throws RocksDBException {
    iterator.seekToLast();
    return found();
  }

  /** Moves to this key, or to the next one there is. */
  public boolean seek(byte[] key) throws RocksDBException {
    iterator.seek(key);
    return found();
  }

  public boolean next() throws RocksDBException {
    iterator.next();
    return found();
  }

  public byte[] key() {
    return iterator.key();
  }

  public byte[] value() {
    return iterator.value();
  }

  public Head head() {
    return Head.decode(Keys.indexOf(key()), value());
  }

  private boolean found() throws RocksDBException {
    if (iterator.isValid()) {
      return true;
    }
    iterator.status();
    return false;
  }

  @Override
  public void close() {
    iterator.close();
    options.close();
    until.close();
    from.close();
  }
}
