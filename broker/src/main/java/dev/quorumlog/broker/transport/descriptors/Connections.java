package dev.quorumlog.broker.transport.descriptors;

import dev.quorumlog.broker.contract.settings.NodeSettings;

/** The connections that a node has accepted, on all its listeners. */
public record Connections(ClientConnections clients, PeerConnections peers) {
  public Connections(NodeSettings settings, DescriptorBudget budget) {
    this(new ClientConnections(settings, budget), new PeerConnections(budget));
  }
}
