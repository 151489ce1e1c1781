package dev.quorumlog.broker.core.cluster;

import com.google.common.collect.ImmutableSortedSet;
import dev.quorumlog.broker.contract.env.Environment;
import dev.quorumlog.internal.Heartbeat;
import dev.quorumlog.internal.NodeInfo;
import dev.quorumlog.raft.quorum.ReplicaId;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Which nodes are alive: one heartbeat for each pair of nodes, however many groups they share. A
 * peer is live while it echoes this node's recent heartbeats, which proves the link in both
 * directions.
 */
public final class Peers {
  /** The node's part in heartbeats. */
  public interface Listener {
    /** Adds the node's state to a heartbeat. */
    void complete(Peer to, Heartbeat.Builder heartbeat);

    /** Whether a heartbeat is from a node that this one may talk to. */
    boolean admits(Heartbeat heartbeat);

    void heard(Peer peer);

    /** A peer has come or gone, or has begun to stop. */
    void changed(Peer peer);
  }

  private static final Logger LOG = LoggerFactory.getLogger(Peers.class);
  private static final int HEARTBEAT_MILLIS = 150;
  private static final int EAGER_HEARTBEAT_MILLIS = 30;
  private static final int EAGER_FOR_MILLIS = 1500;

  /** A gap this long between heartbeats means that this node stood still, and so heard nothing. */
  private static final int STALL_MILLIS = 500;

  private final Environment env;
  private final NodeInfo self;
  private final long timeoutMillis;
  private final long bootId;
  private final long startedAt;
  private final Map<Integer, Peer> byId = new TreeMap<>();
  private final List<Listener> listeners = new ArrayList<>();

  /** Outlives {@link #forget}, since a node that has left may still be running. */
  private final Map<Integer, Long> callsWithdrawn = new TreeMap<>();

  private long lastHeartbeatAt;
  private long liveChangedAt;
  private long excusedUntil;
  private long earlyOffsetMillis;
  private long lateOffsetMillis;

  public Peers(Environment env, Timers timers, NodeInfo self, long timeoutMillis) {
    this.env = env;
    this.self = self;
    this.timeoutMillis = timeoutMillis;
    bootId = env.random().nextLong(1, Long.MAX_VALUE);
    startedAt = env.clock().nowMillis();
    lastHeartbeatAt = startedAt;
    agreeOnTime();
    timers.every(this::heartbeatMillis, this::tick);
  }

  public void listen(Listener listener) {
    listeners.add(listener);
  }

  public NodeInfo self() {
    return self;
  }

  public long bootId() {
    return bootId;
  }

  long timeoutMillis() {
    return timeoutMillis;
  }

  public long startedAt() {
    return startedAt;
  }

  public Collection<Peer> all() {
    return byId.values();
  }

  public @Nullable Peer get(int node) {
    return byId.get(node);
  }

  /** The live process of a node, this one included; 0 if there is none. */
  public long bootOf(int node) {
    if (node == self.getId()) {
      return bootId;
    }
    Peer peer = byId.get(node);
    return peer != null && peer.live ? peer.heartbeat.getBootId() : 0;
  }

  /** The live process that has that replica's disk; 0 if there is none. */
  public long bootOf(ReplicaId replica) {
    Peer peer = byId.get(replica.broker());
    NodeInfo info = peer == null ? self : peer.info;
    return info.getIncarnation() == replica.incarnation() ? bootOf(replica.broker()) : 0;
  }

  public boolean isLive(int node) {
    return bootOf(node) != 0;
  }

  /** Whether this node or any live peer can see it, so that clients may well reach it. */
  public boolean isLiveSomewhere(int node) {
    return isLive(node)
        || byId.values().stream().anyMatch(peer -> peer.live && peer.liveNodes.contains(node));
  }

  /** Whether it is live and not shutting down. */
  public boolean isStaying(int node) {
    Peer peer = byId.get(node);
    return peer != null && peer.live && !peer.heartbeat.getStopping();
  }

  public boolean hasLivePeer() {
    return byId.values().stream().anyMatch(Peer::isLive);
  }

  /** The live nodes' median wall time, erring early. It may be one node's, and may step. */
  public long earlyTimeMillis() {
    return env.clock().nowMillis() + earlyOffsetMillis;
  }

  /** The same, erring late. */
  public long lateTimeMillis() {
    return env.clock().nowMillis() + lateOffsetMillis;
  }

  /** Starts heartbeats with a node that the settings name. */
  public void seek(int node, String configuredAddress) {
    if (node != self.getId()) {
      peer(node).configuredAddress = configuredAddress;
      connect(peer(node), configuredAddress);
    }
  }

  /** Starts heartbeats with a node, unless it has already told this one where it is. */
  public void meet(int node, String address) {
    if (node != self.getId() && !address.isEmpty() && !isLive(node)) {
      Peer peer = peer(node);
      peer.advertisedAddress = address;
      if (peer.configuredAddress.isEmpty()) {
        connect(peer, address);
      }
    }
  }

  /** Stops heartbeats with a node that has left the cluster. */
  public void forget(int node) {
    Peer peer = byId.get(node);
    if (peer != null) {
      setLive(peer, false, "it has left the cluster");
      byId.remove(node);
      env.network().disconnect(node);
    }
  }

  public void onHeartbeat(Heartbeat heartbeat) {
    if (heartbeat.getNodeId() == self.getId()
        || !listeners.stream().allMatch(l -> l.admits(heartbeat))) {
      return;
    }
    long now = env.clock().nowMillis();
    Peer peer = peer(heartbeat.getNodeId());
    boolean restarted = heartbeat.getBootId() != peer.heartbeat.getBootId();
    // A second process with a live node's id must not disturb it.
    if (restarted
        ? peer.live || !heartbeat.hasInfo()
        : heartbeat.getSentAt() < peer.heartbeat.getSentAt()) {
      return;
    }
    boolean beganToStop = heartbeat.getStopping() && !peer.heartbeat.getStopping();
    peer.heartbeat = heartbeat;
    if (!heartbeat.getSameLiveNodes()) {
      peer.liveNodes = ImmutableSortedSet.copyOf(heartbeat.getLiveNodesList());
    }
    peer.trustedAt = now;
    if (heartbeat.hasInfo()) {
      peer.advertisedAddress = heartbeat.getInfo().getPeerAddress();
      connect(peer, peer.advertisedAddress);
    }
    peer.wallOffsetMillis = heartbeat.getWallMs() - now;
    peer.steadyOffsetMillis = heartbeat.getSentAt() - now;
    if (restarted) {
      peer.info = heartbeat.getInfo();
      peer.reportsSeen = 0;
      peer.reportsSent = 0;
      heartbeat(peer);
    }
    if (heartbeat.getFailing()) {
      setLive(peer, false, heartbeat.getStopping() ? "it has stopped" : "its disk is stuck");
    } else if (isEchoing(peer, timeoutMillis)) {
      setLive(peer, true, "");
    }
    if (beganToStop) {
      listeners.forEach(listener -> listener.changed(peer));
    }
    listeners.forEach(listener -> listener.heard(peer));
  }

  /** The connection that carried a peer's heartbeats has ended. */
  public void linkBroken(int node, long boot) {
    Peer peer = byId.get(node);
    if (peer != null && peer.heartbeat.getBootId() == boot) {
      peer.brokenAt = env.clock().nowMillis();
      setLive(peer, false, "its connection broke");
    }
  }

  /** From the next heartbeat on, withdraws a call and the guarded calls ahead of it on the link. */
  void withdrawCalls(int node, long throughId) {
    callsWithdrawn.merge(node, throughId, Math::max);
  }

  /** Tells every peer this node's state now, rather than at the next heartbeat. */
  public void heartbeatAll() {
    byId.values().forEach(this::heartbeat);
  }

  private long heartbeatMillis() {
    boolean starting = env.clock().nowMillis() - startedAt < EAGER_FOR_MILLIS;
    return starting ? EAGER_HEARTBEAT_MILLIS : Math.min(HEARTBEAT_MILLIS, timeoutMillis / 5);
  }

  private void tick() {
    long now = env.clock().nowMillis();
    if (now - lastHeartbeatAt > STALL_MILLIS) {
      excusedUntil = now + STALL_MILLIS;
    }
    lastHeartbeatAt = now;
    for (Peer peer : List.copyOf(byId.values())) {
      if (peer.live && now >= excusedUntil && !isEchoing(peer, timeoutMillis)) {
        setLive(peer, false, "it has been silent for " + timeoutMillis + " ms");
      }
      if (!peer.live && now - peer.trustedAt > 2 * timeoutMillis) {
        tryOtherAddress(peer);
      }
    }
    agreeOnTime();
    heartbeatAll();
  }

  /** Nodes that have all moved know one another only by their settings, and so try both in turn. */
  private void tryOtherAddress(Peer peer) {
    String other =
        peer.address.equals(peer.configuredAddress)
            ? peer.advertisedAddress
            : peer.configuredAddress;
    if (!other.isEmpty()) {
      connect(peer, other);
    }
  }

  private void agreeOnTime() {
    List<Long> offsets = new ArrayList<>();
    offsets.add(env.clock().wallMillis() - env.clock().nowMillis());
    for (Peer peer : byId.values()) {
      if (peer.live) {
        offsets.add(peer.wallOffsetMillis);
      }
    }
    offsets.sort(null);
    earlyOffsetMillis = offsets.get((offsets.size() - 1) / 2);
    lateOffsetMillis = offsets.get(offsets.size() / 2);
  }

  /** Whether its latest heartbeat answers one that this node sent within that time. */
  boolean isEchoing(Peer peer, long withinMillis) {
    long echoed = peer.heartbeat.getEchoSentAt();
    return peer.heartbeat.getEchoBootId() == bootId
        && echoed >= peer.brokenAt
        && env.clock().nowMillis() - echoed < withinMillis;
  }

  private void setLive(Peer peer, boolean live, String why) {
    if (peer.live == live) {
      return;
    }
    peer.live = live;
    peer.changedAt = env.clock().nowMillis();
    liveChangedAt = peer.changedAt;
    if (live) {
      LOG.info("Node {} is up", peer.id);
    } else {
      LOG.warn("Node {} is down: {}", peer.id, why);
    }
    agreeOnTime();
    heartbeatAll();
    listeners.forEach(listener -> listener.changed(peer));
  }

  private void heartbeat(Peer peer) {
    if (peer.address.isEmpty()) {
      return;
    }
    long now = env.clock().nowMillis();
    Heartbeat.Builder heartbeat =
        Heartbeat.newBuilder()
            .setNodeId(self.getId())
            .setIncarnation(self.getIncarnation())
            .setBootId(bootId)
            .setSentAt(now)
            .setEchoBootId(peer.heartbeat.getBootId())
            .setEchoSentAt(peer.heartbeat.getSentAt())
            .setWallMs(env.clock().wallMillis())
            .setCallsWithdrawn(callsWithdrawn.getOrDefault(peer.id, 0L))
            .setReportsSeen(peer.reportsSeen);
    if (!peer.live) {
      heartbeat.setInfo(self);
    }
    if (peer.live && peer.heartbeat.getEchoSentAt() > liveChangedAt) {
      // So that a heartbeat's size does not grow with the cluster's.
      heartbeat.setSameLiveNodes(true);
    } else {
      byId.values().stream()
          .filter(Peer::isLive)
          .forEach(other -> heartbeat.addLiveNodes(other.id));
    }
    listeners.forEach(listener -> listener.complete(peer, heartbeat));
    env.network().heartbeat(peer.id, heartbeat.build());
  }

  private Peer peer(int node) {
    return byId.computeIfAbsent(node, id -> new Peer(id, env.clock().nowMillis()));
  }

  private void connect(Peer peer, String address) {
    if (!peer.address.equals(address)) {
      peer.address = address;
      peer.trustedAt = env.clock().nowMillis();
      env.network().connect(peer.id, address);
    }
  }
}
