package dev.quorumlog.broker.transport.http.monitor;

import com.google.gson.annotations.SerializedName;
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
record GroupLags(
    List<Lag> lags,
    List<GroupSummary> groups,
    Map<String, List<ShareProgress>> shares,
    boolean complete) {
  /** The status page gets it as it is. */
  record Lag(String group, String state, String topic, @SerializedName("lag") long offsets) {}
}
