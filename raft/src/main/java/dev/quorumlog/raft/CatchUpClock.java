package dev.quorumlog.raft;

/**
 * When a follower was last caught up. Under steady writes it never holds the very last entry, so it
 * counts as caught up at a time once it holds what the leader held at that time.
 */
final class CatchUpClock {
  private static final long NEVER = -1;

  private long caughtUpAt = NEVER;
  private long markIndex;
  private long markedAt = NEVER;

  void advance(long matchIndex, long leaderLastIndex, long now) {
    if (matchIndex == leaderLastIndex) {
      caughtUpAt = now;
    } else if (markedAt != NEVER) {
      if (matchIndex < markIndex) {
        return;
      }
      caughtUpAt = Math.max(caughtUpAt, markedAt);
    }
    markIndex = leaderLastIndex;
    markedAt = now;
  }

  boolean isWithin(long now, long millis) {
    return caughtUpAt != NEVER && now - caughtUpAt <= millis;
  }

  long caughtUpAt() {
    return caughtUpAt;
  }

  void reset() {
    caughtUpAt = NEVER;
    markedAt = NEVER;
  }
}
