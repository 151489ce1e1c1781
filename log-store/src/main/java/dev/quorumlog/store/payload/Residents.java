package dev.quorumlog.store.payload;

import com.google.common.collect.ImmutableSortedSet;
import dev.quorumlog.store.index.Cursor;
import dev.quorumlog.store.index.Database;
import dev.quorumlog.store.index.Head;
import dev.quorumlog.store.index.Keys;
import dev.quorumlog.store.index.PayloadKey;
import dev.quorumlog.store.journal.TableFormat;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;
import org.rocksdb.RocksDBException;

/** Finds the heads whose payloads lie in a span, those under a cut that is not swept included. */
public final class Residents {
  /** A head and its slot. */
  public record Resident(long slot, Head head) {}

  /** The keys of a span, in order of segment, slot and index. */
  private interface SpanKeys {
    @Nullable PayloadKey ceiling(PayloadKey key) throws RocksDBException;
  }

  private static final Comparator<PayloadKey> ORDER =
      Comparator.comparingLong(PayloadKey::segment)
          .thenComparingLong(PayloadKey::slot)
          .thenComparingLong(PayloadKey::index);

  private final Database database;

  public Residents(Database database) {
    this.database = database;
  }

  /** By the span's own keys if those can be read, in order of slot and index. */
  public List<Resident> of(Span span) throws RocksDBException, IOException {
    if (span.isSealed()) {
      List<PayloadKey> keys = TableFormat.readKeys(database.path().resolve(span.files().get(0)));
      return keys == null
          ? searchIndex(span::holds)
          : join(span, ImmutableSortedSet.copyOf(ORDER, keys)::ceiling);
    }
    try (Cursor cursor = Cursor.overPayloads(database, span.firstSegment(), span.lastSegment())) {
      return join(span, key -> cursor.seek(key.encode()) ? PayloadKey.decode(cursor.key()) : null);
    } catch (RocksDBException e) {
      if (!Database.isDamage(e)) {
        throw e;
      }
      return searchIndex(span::holds);
    }
  }

  /** Reads every head of the store, which only damage calls for. */
  public List<Resident> searchIndex(Predicate<Head> wanted) throws RocksDBException {
    List<Resident> residents = new ArrayList<>();
    try (Cursor cursor = Cursor.overKind(database, Keys.HEAD, 0)) {
      for (boolean found = cursor.first(); found; found = cursor.next()) {
        Head head = cursor.head();
        if (wanted.test(head)) {
          residents.add(new Resident(Keys.numberOf(cursor.key()), head));
        }
      }
    }
    return residents;
  }

  /** Leaps over deleted entries, so a span that is all garbage costs one look for each slot. */
  private List<Resident> join(Span span, SpanKeys keys) throws RocksDBException {
    List<Resident> residents = new ArrayList<>();
    PayloadKey key = keys.ceiling(new PayloadKey(span.firstSegment(), 0, 0, 0));
    while (key != null) {
      long segment = key.segment();
      long slot = key.slot();
      try (Cursor heads = Cursor.overHeads(database, slot, key.index(), Long.MAX_VALUE)) {
        while (key != null && key.segment() == segment && key.slot() == slot) {
          long next = Long.MAX_VALUE;
          if (heads.seek(Keys.head(slot, key.index()))) {
            Head head = heads.head();
            boolean isSame = head.index() == key.index();
            if (isSame && head.segment() == segment && span.holds(head)) {
              residents.add(new Resident(slot, head));
            }
            next = isSame ? head.index() + 1 : head.index();
          }
          key = keys.ceiling(new PayloadKey(segment, slot, next, 0));
        }
      }
    }
    return residents;
  }
}
