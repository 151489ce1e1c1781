package dev.quorumlog.broker.server;

import dev.quorumlog.broker.contract.env.PeerMessage;
import dev.quorumlog.broker.core.node.Node;
import dev.quorumlog.broker.transport.peer.PeerEvents;
import dev.quorumlog.internal.Heartbeat;
import java.util.List;

/** Queues what the links say for the node. */
record NodeEvents(NodeLoop<Node> loop) implements PeerEvents {
  @Override
  public void heartbeat(Heartbeat heartbeat) {
    loop.urgent(node -> node.onHeartbeat(heartbeat));
  }

  @Override
  public void messages(int from, List<PeerMessage> messages, Runnable handled) {
    loop.work(
        node -> {
          node.receive(from, messages);
          handled.run();
        });
  }

  @Override
  public void linkBroken(int from, long bootId) {
    loop.urgent(node -> node.linkBroken(from, bootId));
  }

  @Override
  public void linkReset(int to) {
    loop.work(node -> node.linkReset(to));
  }
}
