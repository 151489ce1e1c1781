package dev.quorumlog.broker.core.replica;

import dev.quorumlog.broker.core.host.Elections;
import dev.quorumlog.raft.Leader;
import dev.quorumlog.raft.Raft;
import dev.quorumlog.v1.Refusal;
import org.jspecify.annotations.Nullable;

/** Follows whether a replica leads: starts and ends each {@link Leadership}, and times the gaps. */
final class LeaderState {
  private static final long HAS_LEADER = Long.MAX_VALUE;

  private final Replica replica;
  private final TailMemory memory;
  private final Elections elections;
  private final LeaderReporter reporter;
  private final LeaderTransfers transfers;
  private @Nullable Leader elected;
  private @Nullable Leadership leadership;
  private long leaderlessSince;
  private boolean electing;

  LeaderState(Replica replica, TailMemory memory, Elections elections) {
    this.replica = replica;
    this.memory = memory;
    this.elections = elections;
    reporter = new LeaderReporter(replica);
    transfers = new LeaderTransfers(replica);
    leaderlessSince = replica.nowMillis();
  }

  /** As of the last flush; Raft may have ended it since. */
  @Nullable Leadership leadership() {
    return leadership;
  }

  /** Now, while the group has a leader. */
  long leaderlessSince() {
    return Math.min(leaderlessSince, replica.nowMillis());
  }

  /** Takes note of an election won or lost, before entries are applied. */
  void followRaft() {
    Raft raft = replica.raft();
    if (elected != raft.leadership()) {
      resign(hasLiveQuorum() ? replica.explain().notLeader() : replica.explain().noQuorum());
      elected = raft.leadership();
      if (elected != null) {
        reporter.elected(raft.term());
        replica.services().counters().wonElection();
      }
    }
  }

  void flush(long now) {
    if (elected != null && replica.applier().hasMetUnknown()) {
      transfers.stepAside(elected);
    } else if (elected != null && leadership == null && elected.isReady()) {
      leadership = new Leadership(replica, elected, memory);
      replica.clock().lead(leadership.term(), replica.machine().lastStampMillis());
      replica.machine().lead(leadership);
    }
    boolean led = leadership != null || (replica.raft().leader() != null && elected == null);
    leaderlessSince = led ? HAS_LEADER : Math.min(leaderlessSince, now);
    setElecting(!led && hasLiveQuorum());
    replica.doubts().flush(now, electing);
    if (leadership != null) {
      leadership.flush(now);
      transfers.flush(leadership.leader(), now);
    }
    reporter.flush();
  }

  void resign(Refusal why) {
    Leadership ended = leadership;
    leadership = null;
    if (ended != null) {
      ended.end(why);
      replica.machine().resign();
    }
    if (elected != null) {
      elected = null;
      reporter.resigned();
    }
  }

  void close(Refusal why) {
    setElecting(false);
    resign(why);
  }

  private void setElecting(boolean now) {
    if (electing != now) {
      electing = now;
      elections.count(now ? 1 : -1);
    }
  }

  private boolean hasLiveQuorum() {
    return replica
        .raft()
        .membership()
        .quorum()
        .isElectedBy(voter -> replica.services().peers().bootOf(voter) != 0);
  }
}
