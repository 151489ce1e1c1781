package dev.quorumlog.broker.core.partition;

import com.google.protobuf.ByteString;
import dev.quorumlog.broker.core.table.Stored;
import dev.quorumlog.internal.PartitionState;
import dev.quorumlog.store.Change;
import java.util.NavigableMap;

/** The row that says how far a partition's stored rows reflect its log. */
public final class Checkpoints {
  static final String ROW = "state";

  private Checkpoints() {}

  /** The index through which stored rows reflect the log. */
  public static long indexIn(NavigableMap<String, ByteString> rows) {
    return stateIn(rows).getCheckpointIndex();
  }

  /**
   * Makes stored rows fit a log that has lost its end. They are then ahead of it, as a snapshot's
   * are.
   */
  public static Change endAt(long slot, NavigableMap<String, ByteString> rows, long lastIndex) {
    PartitionState stored = stateIn(rows);
    long checkpoint = Math.min(stored.getCheckpointIndex(), lastIndex);
    return new Change.PutRow(
        slot, ROW, stored.toBuilder().setCheckpointIndex(checkpoint).build().toByteString());
  }

  static PartitionState stateIn(NavigableMap<String, ByteString> rows) {
    return Stored.parse(PartitionState.parser(), rows.getOrDefault(ROW, ByteString.EMPTY));
  }
}
