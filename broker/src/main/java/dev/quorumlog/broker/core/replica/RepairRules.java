package dev.quorumlog.broker.core.replica;

import com.google.protobuf.ByteString;
import dev.quorumlog.internal.CompactionProgress;
import dev.quorumlog.internal.EntryResponse;
import dev.quorumlog.raft.Entry;
import dev.quorumlog.store.DamagedEntry;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** What only a state machine can say about the repair of its entries. */
public interface RepairRules {
  /** What became of another node's copy. */
  enum Outcome {
    /** The changes that repair the entry have been queued. */
    REPAIRED,
    /** It is of no use for now, and nothing is lost if that node drops it. */
    REFUSED,
    /** It is of no use for now, and there is no room to keep it here, so that node must. */
    LEFT_WITH_PEER
  }

  /** No entry below this index is stored. */
  long firstIndex();

  /** Removes a damaged entry if the replica can do without it, and says whether it did. */
  boolean discard(Entry head);

  /** Whether the operator has given the entry's records up. */
  default boolean isSkipped(long index, long term) {
    return false;
  }

  /** Null if entries are never thinned. */
  default @Nullable CompactionProgress compaction() {
    return null;
  }

  /** Repairs an entry from what another node answered, if that can be done. */
  void repairFrom(DamagedEntry damaged, int peer, EntryResponse answer, Consumer<Outcome> then);

  /** A copy of a damaged entry that was not safe to use, and has been kept. */
  default @Nullable ByteString refusedCopy(long index, long term) {
    return null;
  }

  /** Keeps such a copy, and says whether there was room. */
  default boolean keepRefused(Entry head, ByteString copy) {
    return false;
  }

  /** An entry has been repaired, or has left the log. */
  default void repaired(Entry head) {}
}
