package dev.quorumlog.store.index;

import com.google.common.primitives.Longs;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentSkipListMap;
import org.rocksdb.RocksDBException;

/** Counts of bytes by segment, stored in the index under one kind of key. Any thread reads. */
public final class Tally {
  private final byte kind;
  private final NavigableMap<Long, Long> counts = new ConcurrentSkipListMap<>();

  Tally(Database database, byte kind) throws RocksDBException {
    this.kind = kind;
    try (Cursor cursor = Cursor.overKind(database, kind, 0)) {
      for (boolean found = cursor.first(); found; found = cursor.next()) {
        counts.put(Keys.numberOf(cursor.key()), Longs.fromByteArray(cursor.value()));
      }
    }
  }

  public long of(long segment) {
    return counts.getOrDefault(segment, 0L);
  }

  /** The counts that are not zero, in a new map. */
  public NavigableMap<Long, Long> snapshot() {
    return new TreeMap<>(counts);
  }

  public Update update() {
    return new Update();
  }

  /** What one write does to the counts. */
  public final class Update {
    private final Map<Long, Long> changed = new HashMap<>();

    private Update() {}

    public void add(long segment, long bytes) {
      Long before = changed.get(segment);
      changed.put(segment, Math.max(0, (before == null ? of(segment) : before) + bytes));
    }

    public List<Mutation> mutations() {
      List<Mutation> mutations = new ArrayList<>();
      changed.forEach(
          (segment, count) ->
              mutations.add(
                  count == 0
                      ? new Mutation(Mutation.DELETE, Keys.of(kind, segment), new byte[0])
                      : new Mutation(
                          Mutation.PUT, Keys.of(kind, segment), Longs.toByteArray(count))));
      return mutations;
    }

    /** Shows the changes to other threads, once the write is synced. */
    public void publish() {
      changed.forEach(
          (segment, count) -> counts.compute(segment, (key, old) -> count == 0 ? null : count));
    }
  }
}
