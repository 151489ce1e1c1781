package dev.quorumlog.raft;

/**
 * How terms are divided among generations. An override starts a generation, whose terms outrank any
 * that an unreachable replica may have reached. Clients see the term as an int32 leader epoch,
 * which leaves 13 bits for generations.
 */
public final class Terms {
  private static final int TERM_BITS = 18;

  /** The highest generation there can be. */
  public static final int MAX_GENERATION = Integer.MAX_VALUE >> TERM_BITS;

  private Terms() {}

  public static int generationOf(long term) {
    return (int) (term >> TERM_BITS);
  }

  public static long firstOf(int generation) {
    return (long) generation << TERM_BITS;
  }

  /** Whether no further election fits in this term's generation. */
  public static boolean isLast(long term) {
    return generationOf(term + 1) != generationOf(term);
  }
}
