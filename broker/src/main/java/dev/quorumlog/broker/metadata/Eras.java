package dev.quorumlog.broker.metadata;

import dev.quorumlog.broker.call.RefusedException;
import dev.quorumlog.internal.ClusterRecord;
import dev.quorumlog.raft.Terms;
import dev.quorumlog.v1.ErrorCode;

/**
 * Divides generations among eras. {@code cluster recover} starts an era, whose generations outrank
 * any that the lost controller may have issued.
 */
public final class Eras {
  private static final int GENERATIONS = 512;

  private Eras() {}

  /** The era that a generation belongs to. */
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
   * The generation for a partition, above one that has been seen; -1 if the era has no more. It
   * counts from the controller's own, which is drawn at random: two sides of a cut network may each
   * start this era, and their histories must not share terms.
   */
  public static int generationAfter(int seen, ClusterRecord cluster) {
    int era = cluster.getEra();
    int next = Math.max(seen + 1, Math.max(era * GENERATIONS, cluster.getFirstGeneration()));
    return of(next) == era ? next : -1;
  }
}
