package dev.quorumlog.broker.contract.env;

import dev.quorumlog.internal.Control;
import dev.quorumlog.raft.RaftMessage;
import dev.quorumlog.raft.quorum.ReplicaId;

/** What travels on the stream between two nodes. */
public sealed interface PeerMessage {
  /** From one replica of a group to another. */
  record ForReplica(GroupId group, ReplicaId from, ReplicaId to, RaftMessage message)
      implements PeerMessage {}

  /** From one node to another. */
  record ForNode(Control control) implements PeerMessage {}
}
