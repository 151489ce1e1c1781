package dev.quorumlog.broker.core.replica;

import dev.quorumlog.raft.Entry;
import dev.quorumlog.raft.Raft;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Feeds committed entries to a replica's state machine, and then lets them leave memory. */
public final class Applier {
  private static final Logger LOG = LoggerFactory.getLogger(Applier.class);

  private final Replica replica;
  private final TailMemory memory;
  private long evictableIndex;
  private boolean metUnknown;

  Applier(Replica replica, TailMemory memory) {
    this.replica = replica;
    this.memory = memory;
  }

  /** Lets go of applied entries in memory. */
  public void evictThrough(long index) {
    evictableIndex = Math.max(evictableIndex, index);
    replica.raft().log().evictThrough(Math.min(evictableIndex, replica.machine().appliedIndex()));
  }

  /** Whether it has stopped before an entry that only a newer release can apply. */
  public boolean hasMetUnknown() {
    return metUnknown;
  }

  /** The log has been replaced or rewound. */
  void reset() {
    evictableIndex = 0;
    metUnknown = false;
  }

  void applyCommitted() {
    Raft raft = replica.raft();
    StateMachine machine = replica.machine();
    long bytes = 0;
    while (!metUnknown && machine.appliedIndex() < raft.commitIndex()) {
      Entry entry = raft.log().entry(machine.appliedIndex() + 1);
      if (entry.isDamaged() && entry.kind() != Entry.Kind.RECORDS) {
        // A batch is applied from its header, but a command must wait for its repair.
        break;
      }
      bytes += entry.weightBytes();
      Leadership leadership = replica.leaderState().leadership();
      if (leadership != null) {
        leadership.applied(entry);
      }
      if (!machine.apply(entry)) {
        metUnknown = true;
        LOG.error(
            "{} stops before entry {}, which a newer release wrote. Upgrade this node.",
            replica,
            entry.index());
      }
    }
    if (bytes > 0 && raft.isLeader()) {
      memory.cache(this, machine.appliedIndex(), bytes);
    }
  }
}
