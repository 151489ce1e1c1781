package dev.quorumlog.broker.contract.env;

import dev.quorumlog.internal.Heartbeat;
import java.util.List;

/** A node's links to the others. No method blocks or calls back into the node. */
public interface Network {
  /** Keeps links open to a node at HOST:PORT, reconnecting as needed, in place of earlier ones. */
  void connect(int node, String address);

  /** Closes the links to a node for good. */
  void disconnect(int node);

  /** Sends a heartbeat, on a connection that bulk data cannot block. Dropped if there is none. */
  void heartbeat(int node, Heartbeat heartbeat);

  /**
   * Sends messages, in order. They are dropped if the link is down or its bounded queue is full;
   * after any such loss the node is told, once the link works again, by {@code Node.linkReset}.
   */
  void send(int node, List<PeerMessage> messages);
}
