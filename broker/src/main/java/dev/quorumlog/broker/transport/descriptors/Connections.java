package dev.quorumlog.broker.transport.descriptors;

/** The connections that a node has accepted, on all its listeners. */
public record Connections(ClientConnections clients, PeerConnections peers) {
  /** {@code maxEach} is {@code max.connections}. */
  public Connections(int maxEach, DescriptorBudget budget) {
    this(new ClientConnections(maxEach, budget), new PeerConnections(budget));
  }
}
