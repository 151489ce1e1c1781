package dev.quorumlog.broker.core.replica;

import dev.quorumlog.internal.CompactionProgress;
import dev.quorumlog.internal.EntryResponse;
import dev.quorumlog.raft.Entry;
import dev.quorumlog.store.DamagedEntry;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** What only a state machine can say about the repair of its entries. */
public interface RepairRules {
  /** No entry below this index is stored. */
  long firstIndex();

  /** Removes a damaged entry if the replica can do without it, and says whether it did. */
  boolean discard(Entry head);

  /** Whether the operator has given the entry's records up. */
  default boolean isSkipped(long index, long term) {
    return false;
  }

  /**
   * Repairs an entry from what another node answered, if that can be done.
   *
   * @param then is told whether the changes that repair it have been queued
   */
  void adopt(DamagedEntry damaged, int peer, EntryResponse answer, Consumer<Boolean> then);

  /** Null if entries are never thinned. */
  default @Nullable CompactionProgress compaction() {
    return null;
  }

  /** An entry has been repaired. */
  default void repaired() {}
}
