package dev.quorumlog.broker.core.partition.read;

import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.core.replica.MissedOverride;
import dev.quorumlog.broker.core.replica.Replica;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.PartitionRead;

/** On what ground a replica serves a read. */
enum ReadRole {
  /** It leads, as far as it knows. */
  LEADER,
  /** It is in sync and near the reader. It serves what it knows to be committed, and no verdict. */
  FOLLOWER,
  /** There is no leader, so it serves what it knows to be committed, which may not be all. */
  SURVIVOR;

  /** How long a read waits for proof that the leader still leads. */
  static final int CONFIRM_MILLIS = 3000;

  /** As {@link #of(Replica)}, for a read of records, which may be served nearer to the reader. */
  static ReadRole of(Replica replica, PartitionRead read) {
    return NearestRack.isAskedFor(replica, read) && NearestRack.mayServe(replica)
        ? FOLLOWER
        : of(replica);
  }

  /** Refuses if the reader should go elsewhere, or wait for an election. */
  static ReadRole of(Replica replica) {
    if (replica.leadership() != null) {
      return LEADER;
    }
    if (!replica.hasMissedElection()) {
      throw new RefusedException(replica.explain().notLeader());
    }
    if (MissedOverride.discardsCommitted(replica)) {
      throw new RefusedException(
          ErrorCode.NOT_LEADER_OR_FOLLOWER,
          replica
              + " has no leader, and an unclean election has discarded part of this copy. Start the"
              + " broker that it chose, or run `quorumlog partition elect --unclean` again.");
    }
    return SURVIVOR;
  }
}
