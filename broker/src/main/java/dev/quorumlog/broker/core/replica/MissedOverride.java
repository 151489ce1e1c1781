package dev.quorumlog.broker.core.replica;

import dev.quorumlog.internal.PartitionRecord;
import dev.quorumlog.raft.RaftLog;
import dev.quorumlog.raft.TermHistory;

/** How a copy stands to an override that the metadata tells of, and that no leader has shown it. */
public final class MissedOverride {
  private MissedOverride() {}

  /** Whether the override has discarded entries that the copy takes for committed. */
  public static boolean discardsCommitted(Replica replica) {
    PartitionRecord record = replica.services().metadata().partition(replica.group());
    return isIn(record, replica) && commonIndex(record, replica) < replica.raft().commitIndex();
  }

  static boolean isIn(PartitionRecord record, Replica replica) {
    return replica.raft().generation() < record.getGeneration();
  }

  /** The last entry that the copy shares with the one that was chosen. */
  static long commonIndex(PartitionRecord record, Replica replica) {
    RaftLog log = replica.raft().log();
    return log.terms()
        .commonIndex(
            log.lastIndex(),
            TermHistory.decode(record.getChosenTerms()),
            record.getChosenLastIndex());
  }
}
