package dev.quorumlog.broker.settings;

import java.util.OptionalInt;

/**
 * The values in force for one topic.
 *
 * @param minInsyncReplicas the topic's, else the cluster's; empty when neither is set
 * @param retentionMillis -1 for no limit
 * @param retentionBytes for each partition; -1 for no limit
 */
public record TopicSettings(
    OptionalInt minInsyncReplicas,
    boolean uncleanLeaderElection,
    long retentionMillis,
    long retentionBytes,
    int maxMessageBytes,
    boolean delete,
    boolean compact,
    long deleteRetentionMillis,
    long minCompactionLagMillis,
    long maxCompactionLagMillis,
    boolean logAppendTime,
    long timestampAfterMaxMillis) {

  /**
   * Whether a batch whose newest record claims this time is too far ahead of the broker's clock.
   */
  public boolean isTooFarAhead(long timestampMillis, long nowMillis) {
    return !logAppendTime
        && timestampMillis > nowMillis
        && timestampMillis - nowMillis > timestampAfterMaxMillis;
  }
}
