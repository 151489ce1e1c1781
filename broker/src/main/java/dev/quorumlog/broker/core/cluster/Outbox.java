package dev.quorumlog.broker.core.cluster;

import dev.quorumlog.broker.contract.env.Network;
import dev.quorumlog.broker.contract.env.PeerMessage;
import dev.quorumlog.internal.Control;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** Gathers what one turn of the loop has to say to each node, so that it travels together. */
public final class Outbox {
  private final Network network;
  private final Map<Integer, List<PeerMessage>> byNode = new TreeMap<>();

  public Outbox(Network network) {
    this.network = network;
  }

  public void add(int node, PeerMessage message) {
    byNode.computeIfAbsent(node, unused -> new ArrayList<>()).add(message);
  }

  void add(int node, Control.Builder control) {
    add(node, new PeerMessage.ForNode(control.build()));
  }

  public void flush() {
    byNode.forEach(network::send);
    byNode.clear();
  }
}
