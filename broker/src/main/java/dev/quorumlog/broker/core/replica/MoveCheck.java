package dev.quorumlog.broker.core.replica;

import dev.quorumlog.broker.core.metadata.Names;
import dev.quorumlog.raft.Leader;
import dev.quorumlog.store.DamagedEntry;
import dev.quorumlog.store.LogScrub;
import java.util.List;

/**
 * Reads a leader's whole log before a move deletes other copies of it, one of which may hold the
 * last good copy of an entry. Damage is repaired while they are still there.
 */
final class MoveCheck {
  private static final int STEP_BYTES = 4 << 20;
  private static final int PAUSE_MILLIS = 1000;

  private final Replica replica;
  private final Leader leader;
  private final long version;
  private final long lastIndex;
  private boolean read;

  MoveCheck(Replica replica, Leader leader) {
    this.replica = replica;
    this.leader = leader;
    version = replica.target().version();
    lastIndex = replica.raft().log().lastIndex();
    readFrom(replica.machine().repairRules().firstIndex());
  }

  /** Whether it is still about this leader and this move. */
  boolean isCurrent() {
    return replica.raft().leadership() == leader && replica.target().version() == version;
  }

  /** Whether the brokers that leave have no copy of an entry that the leader cannot read. */
  boolean hasPassed() {
    List<Integer> leaving = Names.brokers(replica.assignment().getLeavingList());
    return read
        && replica.repairs().of(replica).stream()
            .noneMatch(
                repair ->
                    repair.state() == Damage.State.REPAIRING
                        || repair.awaited().stream().anyMatch(leaving::contains));
  }

  private void readFrom(long index) {
    long slot = replica.slot();
    if (isCurrent()) {
      replica.readSynced(
          store -> store.scrub(slot, index, STEP_BYTES), step -> take(slot, index, step));
    }
  }

  private void take(long slot, long from, LogScrub step) {
    boolean reported = true;
    for (DamagedEntry damaged : step.damaged()) {
      reported &= replica.repairs().report(replica, slot, damaged) != null;
    }
    long next = step.nextIndex().orElse(Long.MAX_VALUE);
    if (!reported) {
      replica.services().timers().after(PAUSE_MILLIS, () -> readFrom(from));
    } else if (next <= lastIndex) {
      readFrom(next);
    } else {
      read = true;
      replica.needFlush();
    }
  }
}
