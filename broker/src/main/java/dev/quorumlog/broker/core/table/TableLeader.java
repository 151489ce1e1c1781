package dev.quorumlog.broker.core.table;

import dev.quorumlog.broker.contract.call.Reply;
import java.util.List;

/**
 * A table, as its leader's logic sees it for one term. Refusals are NOT_LEADER_OR_FOLLOWER,
 * NOT_ENOUGH_REPLICAS, NOT_ENOUGH_REPLICAS_AFTER_APPEND or REQUEST_TIMED_OUT, and may come before
 * the method returns. A write that is refused as uncertain may still be applied later.
 */
public interface TableLeader {
  /**
   * Writes rows, all or none, after all earlier writes. The reply, the entry's index, comes once
   * they are applied here and on the required number of disks.
   */
  void write(List<Row> rows, Reply<Long> reply);

  /**
   * Replies, with the applied index, once this replica is proved to have led after the call was
   * made and has applied all that was committed by then. What is read at that point is not stale.
   */
  void confirm(Reply<Long> reply);
}
