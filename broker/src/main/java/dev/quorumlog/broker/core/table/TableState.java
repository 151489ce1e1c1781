package dev.quorumlog.broker.core.table;

import java.util.List;

/** What a table's rows stand for, on every replica. The table stores and replicates them. */
public interface TableState {
  /**
   * Rows have changed, on any replica: by one committed write, by a snapshot (the differences), or
   * by loading at start (all rows, by key). Only this may change the state that rows stand for.
   */
  void apply(List<Row> rows);

  /**
   * The same, for a snapshot from a newer generation. An override may have undone writes, so a row
   * that is gone may have been forgotten rather than removed.
   */
  default void applyRolledBack(List<Row> rows) {
    apply(rows);
  }

  /** The latest time of the log's clock that a row holds; 0 if none does. */
  default long lastStampMillis() {
    return 0;
  }
}
