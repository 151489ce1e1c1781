package dev.quorumlog.broker.core.share;

import dev.quorumlog.broker.core.table.Row;
import dev.quorumlog.v1.GivenUp;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.SortedMap;
import java.util.TreeMap;

/** The numbered rows that list what one share partition has given up lately. */
final class GivenUpList {
  private final ShareKey key;
  private final ShareRows rows;

  /**
   * Changes that no write has been seen to store. Each write repeats them, as it may be the first.
   */
  private final SortedMap<Long, Row> unstored = new TreeMap<>();

  private long first;
  private long end;

  GivenUpList(ShareKey key, ShareRows rows) {
    this.key = key;
    this.rows = rows;
    SortedMap<Long, GivenUp> stored = rows.givenUp(key);
    if (!stored.isEmpty()) {
      first = stored.firstKey();
      end = stored.lastKey() + 1;
    }
  }

  void add(GivenUp run) {
    boolean crowded = rows.givenUpRows() >= ShareLimits.LISTED_IN_ALL && end > first;
    if (crowded || end - first >= ShareLimits.LISTED) {
      dropOldest();
    }
    unstored.put(end, ShareRows.givenUp(key, end, run));
    end++;
  }

  void clear() {
    while (first < end) {
      dropOldest();
    }
  }

  List<Row> changes() {
    return List.copyOf(unstored.values());
  }

  void stored(List<Row> written) {
    if (!unstored.isEmpty()) {
      unstored.values().removeAll(new LinkedHashSet<>(written));
    }
  }

  private void dropOldest() {
    unstored.put(first, ShareRows.givenUp(key, first, null));
    first++;
  }
}
