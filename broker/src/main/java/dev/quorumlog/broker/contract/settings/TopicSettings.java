package dev.quorumlog.broker.contract.settings;

import com.google.common.math.LongMath;
import dev.quorumlog.records.Compression;
import java.util.Optional;
import java.util.OptionalInt;

/**
 * The values in force for one topic.
 *
 * @param minInsyncReplicas the topic's, else the cluster's; empty when neither is set
 * @param retentionMillis -1 for no limit
 * @param retentionBytes for each partition; below 0 for no limit
 * @param compression how batches are stored; empty for as they arrive
 * @param maxRecordBytes in a compressed batch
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
    long timestampAfterMaxMillis,
    long timestampBeforeMaxMillis,
    Optional<Compression> compression,
    int compressionLevel,
    int maxRecordBytes,
    double minDirtyRatio,
    boolean takesDeadLetters) {
  /** What the links between nodes carry, whatever max.message.bytes says. */
  public static final int MAX_BATCH_BYTES = 64 << 20;

  /** Whether a record that claims this time is too far behind the broker's clock. */
  public boolean isTooFarBehind(long timestampMillis, long nowMillis) {
    return !logAppendTime
        && LongMath.saturatedSubtract(nowMillis, timestampMillis) > timestampBeforeMaxMillis;
  }

  /** Whether a record that claims this time is too far ahead of the broker's clock. */
  public boolean isTooFarAhead(long timestampMillis, long nowMillis) {
    return !logAppendTime
        && timestampMillis > nowMillis
        && timestampMillis - nowMillis > timestampAfterMaxMillis;
  }
}
