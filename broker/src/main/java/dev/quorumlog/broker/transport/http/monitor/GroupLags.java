package dev.quorumlog.broker.transport.http.monitor;

import dev.quorumlog.v1.GroupSummary;
import dev.quorumlog.v1.ShareProgress;
import java.util.List;
import java.util.Map;

/**
 * How far each group is behind on each topic that it reads or has committed to.
 *
 * @param shares the progress of each share group
 * @param complete no group or partition is missing
 */
public record GroupLags(
    List<Lag> lags,
    List<GroupSummary> groups,
    Map<String, List<ShareProgress>> shares,
    boolean complete) {
  public record Lag(String group, String topic, long offsets) {}
}
