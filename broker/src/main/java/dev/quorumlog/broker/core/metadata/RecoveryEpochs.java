package dev.quorumlog.broker.core.metadata;

import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.internal.ClusterRecord;
import dev.quorumlog.raft.Terms;
import dev.quorumlog.v1.ErrorCode;

/**
 * Each {@code cluster recover} starts a recovery epoch: a range of generations, which outrank any
 * that the lost controller may have issued.
 */
public final class RecoveryEpochs {
  private static final int GENERATIONS = 512;

  private RecoveryEpochs() {}

  /** The recovery epoch that a generation belongs to. */
  public static int of(int generation) {
    return generation / GENERATIONS;
  }

  /** The generation for the controller's group after one in which it is given up. */
  public static int firstOfNext(int generation) {
    int next = (of(generation) + 1) * GENERATIONS;
    if (next > Terms.MAX_GENERATION) {
      throw new RefusedException(
          ErrorCode.POLICY_VIOLATION,
          "This cluster has been recovered as often as leader epochs allow. Restore it from a backup.");
    }
    return next;
  }

  /**
   * The generation for a partition, above one that has been seen; -1 if the recovery epoch has no
   * more. It counts from the controller's own, which is drawn at random: two sides of a cut network
   * may each start this recovery epoch, and their histories must not share terms.
   */
  public static int generationAfter(int seen, ClusterRecord cluster) {
    int recoveryEpoch = cluster.getRecoveryEpoch();
    int next =
        Math.max(seen + 1, Math.max(recoveryEpoch * GENERATIONS, cluster.getFirstGeneration()));
    return of(next) == recoveryEpoch ? next : -1;
  }
}
