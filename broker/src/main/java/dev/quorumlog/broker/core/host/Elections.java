package dev.quorumlog.broker.core.host;

/**
 * Counts the node's replicas that are in an election. Their messages queue behind each other, so
 * with thousands under way, timeouts that suit one would start rivals and retries for all.
 */
public final class Elections {
  private static final int ELECTIONS_PER_MILLISECOND = 5;
  private static final int MAX_BACKLOG_MILLIS = 3000;

  private int underWay;

  public void count(int change) {
    underWay += change;
  }

  public long backlogMillis() {
    return Math.min(MAX_BACKLOG_MILLIS, underWay / ELECTIONS_PER_MILLISECOND);
  }
}
