package dev.quorumlog.broker.cluster;

import com.google.common.collect.ImmutableSortedSet;
import dev.quorumlog.internal.Beat;
import dev.quorumlog.internal.NodeInfo;

/** What this node knows of another from its beats. */
public final class Peer {
  final int id;
  String address = "";

  /** Where this node's settings put it, and where it last said that it was. Either may be stale. */
  String configuredAddress = "";

  String advertisedAddress = "";

  /** When {@link #address} was chosen, or last had a beat to its credit. */
  long trustedAt;

  NodeInfo info = NodeInfo.getDefaultInstance();
  Beat beat = Beat.getDefaultInstance();
  ImmutableSortedSet<Integer> liveNodes = ImmutableSortedSet.of();
  boolean live;
  long changedAt;

  /** Only an echo of a beat sent since then shows that the link works. */
  long brokenAt;

  /** Its wall time minus this node's steady clock. */
  long wallOffsetMillis;

  /** Its steady clock minus this node's. A beat takes time to arrive, so this errs low. */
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

  /** As its current process described itself; empty before the first beat. */
  public NodeInfo info() {
    return info;
  }

  /** Its latest beat; empty before the first. */
  public Beat beat() {
    return beat;
  }

  public boolean isLive() {
    return live;
  }

  /** When it last came or went. */
  public long changedAt() {
    return changedAt;
  }
}
