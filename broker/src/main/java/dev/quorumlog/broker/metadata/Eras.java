package dev.quorumlog.broker.metadata;

import dev.quorumlog.broker.call.RefusedException;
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

  /** The generation for a partition, above one that has been seen; -1 if the era has no more. */
  public static int generationAfter(int seen, int era) {
    int next = Math.max(seen + 1, era * GENERATIONS);
    return of(next) == era ? next : -1;
  }
}
