package dev.quorumlog.broker.peer;

import dev.quorumlog.broker.env.PeerMessage;
import dev.quorumlog.internal.Beat;
import java.util.List;

/**
 * What the links tell their node. Any thread may call; no method may block or call back at once.
 */
public interface PeerEvents {
  /** A beat has come. */
  void beat(Beat beat);

  /** Messages have come. Their stream is read no further ahead until {@code handled} is run. */
  void messages(int from, List<PeerMessage> messages, Runnable handled);

  /** The stream of beats from that boot of the node has ended, and no newer one has replaced it. */
  void linkBroken(int node, long bootId);

  /** Messages to the node may have been lost, and the link works again. */
  void linkReset(int node);
}
