package dev.quorumlog.broker.runtime;

import dev.quorumlog.broker.env.PeerMessage;
import dev.quorumlog.broker.node.Node;
import dev.quorumlog.broker.peer.PeerEvents;
import dev.quorumlog.internal.Beat;
import java.util.List;

/** Queues what the links say for the node. */
record NodeEvents(NodeLoop<Node> loop) implements PeerEvents {
  @Override
  public void beat(Beat beat) {
    loop.urgent(node -> node.onBeat(beat));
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
