package dev.quorumlog.broker.transport.http.monitor;

import java.util.List;

/**
 * How far each group is behind on each topic that it reads or has committed to.
 *
 * @param complete no group or partition is missing
 */
record GroupLags(List<Lag> lags, boolean complete) {
  record Lag(String group, String state, String topic, long offsets) {}
}
