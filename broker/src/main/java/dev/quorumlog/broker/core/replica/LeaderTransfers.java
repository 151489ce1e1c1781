package dev.quorumlog.broker.core.replica;

import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.broker.core.host.Services;
import dev.quorumlog.raft.Leader;
import dev.quorumlog.raft.quorum.ReplicaId;
import java.util.List;
import java.util.function.Predicate;

/**
 * Decides when a leader hands over unasked: before its node stops, when its disk is full, and to
 * the preferred replica.
 */
final class LeaderTransfers {
  /**
   * How long the preferred replica must stay in sync first, so that a flapping one gets nothing.
   */
  private static final int STEADY_MILLIS = 3000;

  private static final int RECHECK_MILLIS = 1000;
  private static final long NOT_READY = -1;

  private final Replica replica;
  private long preferredReadySince = NOT_READY;

  LeaderTransfers(Replica replica) {
    this.replica = replica;
  }

  void flush(Leader leader, long now) {
    if (leader.isHandingOver()) {
      return;
    }
    Services services = replica.services();
    List<ReplicaId> voters = replica.target().voters();
    if (services.health().isStopping()) {
      stepAside(leader);
      return;
    }
    if (services.health().isDiskFull() && replica.machine().recordBytes() > 0) {
      if (replica.canElectSuccessor()) {
        handOverToFirst(leader, this::hasSpace);
      }
      replica.flushAt(now + RECHECK_MILLIS);
      return;
    }
    boolean wanted =
        !voters.isEmpty()
            && isFit(leader, voters.get(0))
            && !replica.group().equals(GroupId.CONTROLLER)
            && services.metadata().settings().autoLeaderRebalance();
    if (!wanted) {
      preferredReadySince = NOT_READY;
      return;
    }
    if (preferredReadySince == NOT_READY) {
      preferredReadySince = now;
    }
    if (now >= preferredReadySince + STEADY_MILLIS) {
      preferredReadySince = now;
      if (replica.canElectSuccessor() && hasSpace(voters.get(0))) {
        leader.handOverTo(voters.get(0));
      }
    }
    replica.flushAt(preferredReadySince + STEADY_MILLIS);
  }

  /** Hands over to any replica that can take over. */
  void stepAside(Leader leader) {
    if (!leader.isHandingOver()) {
      handOverToFirst(leader, voter -> true);
    }
  }

  private void handOverToFirst(Leader leader, Predicate<ReplicaId> wanted) {
    replica.target().voters().stream()
        .filter(voter -> isFit(leader, voter) && wanted.test(voter))
        .findFirst()
        .ifPresent(leader::handOverTo);
  }

  private boolean hasSpace(ReplicaId voter) {
    return !DiskSpace.isFull(replica.services(), voter.broker());
  }

  private boolean isFit(Leader leader, ReplicaId voter) {
    return replica.services().peers().isStaying(voter.broker()) && leader.isr().contains(voter);
  }
}
