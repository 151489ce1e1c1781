package dev.quorumlog.admin.copy;

import dev.quorumlog.records.BatchHeader;
import java.time.Duration;
import java.util.Map;

/**
 * When a copy of a compacted log may have missed a deletion. A tombstone or an abort marker stays
 * for {@code delete.retention.ms} after the records that it hides have gone. A copier that has
 * those records, and comes back later than that, finds only a gap. The gap is what shows that the
 * log was compacted, since its {@code cleanup.policy} may have changed since.
 */
public final class Tombstones {
  private Tombstones() {}

  /** The settings are those in force for the topic. */
  public static boolean isCompacted(Map<String, String> settings) {
    return settings.getOrDefault("cleanup.policy", "").contains("compact");
  }

  /** It allows only half of the setting, since a pass of the cleaner takes time too. */
  public static boolean mayBeGone(Map<String, String> settings, Duration sinceCaughtUp) {
    long keptMillis = Long.parseLong(settings.getOrDefault("delete.retention.ms", "0"));
    return sinceCaughtUp.isNegative() || sinceCaughtUp.toMillis() >= keptMillis / 2;
  }

  /** Whether records are gone from a batch, or from between it and the offset that was next. */
  public static boolean isThinned(BatchHeader batch, long nextOffset) {
    return batch.baseOffset() > nextOffset || batch.recordCount() <= batch.lastOffsetDelta();
  }
}
