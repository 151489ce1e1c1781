package dev.quorumlog.broker.core.coordinator;

import dev.quorumlog.broker.contract.call.Reply;
import java.util.random.RandomGenerator;

/** What every coordinator knows of its node. */
public interface CoordinatorContext {
  int nodeId();

  /** A clock that never steps, for sessions, waits and timeouts. */
  long nowMillis();

  /**
   * The time of the table's own clock, which carries on across its leaders, for deciding that
   * something is old.
   */
  long logTimeMillis();

  RandomGenerator random();

  /**
   * Replies once this node's metadata is at least as new as the controller's was at the call. Only
   * after that does a topic's absence prove that it was deleted.
   */
  void refreshMetadata(Reply<Long> reply);
}
