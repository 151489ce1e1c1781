package dev.quorumlog.broker.transport.http.monitor;

import com.google.common.primitives.Longs;
import dev.quorumlog.v1.GroupSummary;
import dev.quorumlog.v1.OffsetAnswer;
import dev.quorumlog.v1.ShareProgress;
import java.time.Duration;
import java.util.List;
import java.util.Map;

/**
 * How far each group is behind on each topic that it reads or has committed to.
 *
 * @param shares the progress of each share group
 * @param offsets how many positions were looked at
 * @param timeMs when the survey ended
 * @param complete no group or partition is missing
 */
public record GroupLags(
    List<Lag> lags,
    List<GroupSummary> groups,
    Map<String, List<ShareProgress>> shares,
    int offsets,
    long timeMs,
    boolean complete) {
  public record Lag(String group, String topic, long offsets) {}

  /** Markers and aborted records at the end are nothing that is still to be read. */
  public static long between(long position, OffsetAnswer end) {
    return position >= end.getOffset() - end.getTrailingOffsets() ? 0 : end.getOffset() - position;
  }

  /** A larger survey is reused for longer, so that surveys take a small, even share of the node. */
  Duration keepsFor() {
    return Duration.ofMillis(
        Longs.constrainToRange(10L * groups.size() + offsets / 2, 3000, 30_000));
  }
}
