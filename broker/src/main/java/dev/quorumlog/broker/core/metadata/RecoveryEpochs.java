package dev.quorumlog.broker.core.metadata;

import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.internal.ClusterRecord;
import dev.quorumlog.raft.Terms;
import dev.quorumlog.v1.ErrorCode;
import java.util.BitSet;
import java.util.Collection;

/**
 * Each {@code cluster recover} starts a recovery epoch: a range of generations, which outrank any
 * that the lost controller may have issued.
 */
public final class RecoveryEpochs {
  private static final int GENERATIONS = 512;

  /** A recovery epoch starts at one of its first generations, which leaves as many again. */
  private static final int START_BITS = 8;

  private static final int STARTS = 1 << START_BITS;

  private RecoveryEpochs() {}

  /** The recovery epoch that a generation belongs to. */
  public static int of(int generation) {
    return generation / GENERATIONS;
  }

  /**
   * The generation for the controller's group after one in which it is given up. Two sides of a cut
   * network choose different nodes, and each node has a start of its own.
   */
  public static int firstOfNext(int generation, int chosenNode, Collection<Integer> nodes) {
    int next = (of(generation) + 1) * GENERATIONS;
    if (next > Terms.MAX_GENERATION) {
      throw new RefusedException(
          ErrorCode.POLICY_VIOLATION,
          "This cluster has been recovered as often as leader epochs allow. Restore it from a backup.");
    }
    // Reversed, neighbouring ids lie far apart, which leaves room for partitions to count on.
    return next + (Integer.reverse(startOf(chosenNode, nodes)) >>> (Integer.SIZE - START_BITS));
  }

  /**
   * The generation for a partition, above one that has been seen; -1 if the recovery epoch has no
   * more. It counts from the controller's own, which depends on the chosen node: two sides of a cut
   * network may each start this recovery epoch, and their histories must not share terms.
   */
  public static int generationAfter(int seen, ClusterRecord cluster) {
    int recoveryEpoch = cluster.getRecoveryEpoch();
    int next =
        Math.max(seen + 1, Math.max(recoveryEpoch * GENERATIONS, cluster.getFirstGeneration()));
    return of(next) == recoveryEpoch ? next : -1;
  }

  /** Its id decides, so that sides with different metadata agree, unless a lower id has that. */
  private static int startOf(int node, Collection<Integer> nodes) {
    BitSet taken = new BitSet(STARTS);
    nodes.stream().filter(id -> id < node).sorted().forEach(id -> taken.set(firstFree(taken, id)));
    return firstFree(taken, node);
  }

  private static int firstFree(BitSet taken, int node) {
    int free = taken.nextClearBit(node % STARTS);
    return (free < STARTS ? free : taken.nextClearBit(0)) % STARTS;
  }
}
