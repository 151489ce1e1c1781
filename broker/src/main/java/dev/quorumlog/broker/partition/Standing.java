package dev.quorumlog.broker.partition;

import dev.quorumlog.broker.call.RefusedException;
import dev.quorumlog.broker.replica.Replica;

/** On what ground a replica serves a read. */
enum Standing {
  /** It leads, as far as it knows. */
  LEADER,
  /** There is no leader, so it serves what it knows to be committed, which may not be all. */
  SURVIVOR;

  /** How long a read waits for proof that the leader still leads. */
  static final int CONFIRM_MILLIS = 3000;

  /** Refuses if the reader should go elsewhere, or wait for an election. */
  static Standing of(Replica replica) {
    if (replica.leadership() != null) {
      return LEADER;
    }
    if (replica.hasMissedElection()) {
      return SURVIVOR;
    }
    throw new RefusedException(replica.explain().notLeader());
  }
}
