package dev.quorumlog.broker.replica;

import dev.quorumlog.broker.cluster.Chores;
import dev.quorumlog.broker.cluster.Directory;
import dev.quorumlog.broker.cluster.Outbox;
import dev.quorumlog.broker.cluster.Peers;
import dev.quorumlog.broker.cluster.Timers;
import dev.quorumlog.broker.env.Environment;
import dev.quorumlog.broker.metadata.ClusterMetadata;

/** The parts of a node that its replicas, and what is built on them, share. */
public record Services(
    Environment env,
    Timers timers,
    Chores chores,
    Peers peers,
    Outbox outbox,
    Directory directory,
    DiskQueue disk,
    ClusterMetadata metadata,
    Health health,
    Counters counters) {

  public int nodeId() {
    return peers.self().getId();
  }

  public long nowMillis() {
    return timers.nowMillis();
  }
}
