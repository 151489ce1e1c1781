package dev.quorumlog.broker.core.cluster;

import com.google.common.collect.ImmutableSortedSet;
import dev.quorumlog.internal.Heartbeat;
import dev.quorumlog.internal.NodeInfo;

/** What this node knows of another from its heartbeats. */
public final class Peer {
  final int id;
  String address = "";

  /** Where this node's settings put it, and where it last said that it was. Either may be stale. */
  String configuredAddress = "";

  String advertisedAddress = "";

  /** When {@link #address} was chosen, or last had a heartbeat to its credit. */
  long trustedAt;

  NodeInfo info = NodeInfo.getDefaultInstance();
  Heartbeat heartbeat = Heartbeat.getDefaultInstance();
  ImmutableSortedSet<Integer> liveNodes = ImmutableSortedSet.of();
  boolean live;
  long changedAt;

  /** Only an echo of a heartbeat sent since then shows that the link works. */
  long brokenAt;

  /** Its wall time minus this node's steady clock. */
  long wallOffsetMillis;

  /** Its steady clock minus this node's. A heartbeat takes time to arrive, so this errs low. */
  long steadyOffsetMillis;

  /** The last of its leader reports that this node has, with none missing before it. */
  long reportsSeen;

  long reportsSent;
  long reportsSentAt;

  Peer(int id, long now) {
    this.id = id;
    changedAt = now;
  }

  public int id() {
    return id;
  }

  /** As its current process described itself; empty before the first heartbeat. */
  public NodeInfo info() {
    return info;
  }

  /** Its latest heartbeat; empty before the first. */
  public Heartbeat heartbeat() {
    return heartbeat;
  }

  public boolean isLive() {
    return live;
  }

  /** Whether, by its latest heartbeat, it takes that node for live. */
  public boolean hears(int node) {
    return liveNodes.contains(node);
  }

  /** When it last came or went. */
  public long changedAt() {
    return changedAt;
  }
}
