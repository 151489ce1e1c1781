package dev.quorumlog.broker.core.host;

import dev.quorumlog.broker.contract.env.Environment;
import dev.quorumlog.broker.core.cluster.Directory;
import dev.quorumlog.broker.core.cluster.Outbox;
import dev.quorumlog.broker.core.cluster.Peers;
import dev.quorumlog.broker.core.cluster.TimeSlicer;
import dev.quorumlog.broker.core.cluster.Timers;
import dev.quorumlog.broker.core.metadata.ClusterMetadata;

/** The parts of a node that its replicas, and what is built on them, share. */
public record Services(
    Environment env,
    Timers timers,
    TimeSlicer slicer,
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
