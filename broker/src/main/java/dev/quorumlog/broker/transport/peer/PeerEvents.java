package dev.quorumlog.broker.transport.peer;

import dev.quorumlog.broker.contract.env.PeerMessage;
import dev.quorumlog.internal.Heartbeat;
import java.util.List;

/**
 * What the links tell their node. Any thread may call; no method may block or call back at once.
 */
public interface PeerEvents {
  /** A heartbeat has come. */
  void heartbeat(Heartbeat heartbeat);

  /** Messages have come. Their stream is read no further ahead until {@code handled} is run. */
  void messages(int from, List<PeerMessage> messages, Runnable handled);

  /**
   * The stream of heartbeats from that boot of the node has ended, and no newer one has replaced
   * it.
   */
  void linkBroken(int node, long bootId);

  /** Messages to the node may have been lost, and the link works again. */
  void linkReset(int node);
}
