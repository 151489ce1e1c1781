package dev.quorumlog.raft;

import com.google.common.collect.ImmutableList;
import dev.quorumlog.raft.quorum.ReplicaId;

/**
 * What a group should look like. Its leader moves the membership toward it, a safe step at a time.
 *
 * @param voters in order of preference as leader
 * @param observers get the log but never a say
 * @param minCopies min.insync.replicas, at most the number of voters
 * @param lagMillis replica.lag.time.max.ms
 * @param version rises when the voters are reassigned
 */
public record Target(
    ImmutableList<ReplicaId> voters,
    ImmutableList<ReplicaId> observers,
    int minCopies,
    boolean inSyncRule,
    long lagMillis,
    long version) {

  /** Whether that replica's broker now has another, so that it will never answer again. */
  public boolean replaces(ReplicaId replica) {
    return !voters.contains(replica)
        && voters.stream().anyMatch(voter -> voter.broker() == replica.broker());
  }

  /** Whether writing with all but {@code minCopies} replicas down takes the in-sync rule. */
  public static boolean needsInSyncRule(int replicas, int minCopies) {
    return minCopies <= replicas / 2;
  }
}
