package dev.quorumlog.broker.cluster;

import com.google.common.collect.ImmutableSortedSet;
import dev.quorumlog.broker.env.Environment;
import dev.quorumlog.internal.Beat;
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
 * Which nodes are alive: one beat for each pair of nodes, however many groups they share. A peer is
 * live while it echoes this node's recent beats, which proves the link in both directions.
 */
public final class Peers {
  /** The node's part in beating. */
  public interface Listener {
    /** Adds the node's state to a beat. */
    void complete(Peer to, Beat.Builder beat);

    /** Whether a beat is from a node that this one may talk to. */
    boolean admits(Beat beat);

    void heard(Peer peer);

    /** A peer has come or gone, or has begun to stop. */
    void changed(Peer peer);
  }

  private static final Logger LOG = LoggerFactory.getLogger(Peers.class);
  private static final int BEAT_MILLIS = 150;
  private static final int EAGER_BEAT_MILLIS = 30;
  private static final int EAGER_FOR_MILLIS = 1500;

  /** A gap this long between beats means that this node stood still, and so heard nothing. */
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

  private long lastBeatAt;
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
    lastBeatAt = startedAt;
    agreeOnTime();
    timers.every(this::beatMillis, this::tick);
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
    return peer != null && peer.live ? peer.beat.getBootId() : 0;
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
    if (isLive(node)) {
      return true;
    }
    for (Peer peer : byId.values()) {
      if (peer.live && peer.liveNodes.contains(node)) {
        return true;
      }
    }
    return false;
  }

  /** Whether it is live and not shutting down. */
  public boolean isStaying(int node) {
    Peer peer = byId.get(node);
    return peer != null && peer.live && !peer.beat.getStopping();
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

  /** Starts beating with a node that the settings name. */
  public void seek(int node, String configuredAddress) {
    if (node != self.getId()) {
      peer(node).configuredAddress = configuredAddress;
      connect(peer(node), configuredAddress);
    }
  }

  /** Starts beating with a node, unless it has already told this one where it is. */
  public void meet(int node, String address) {
    if (node != self.getId() && !address.isEmpty() && !isLive(node)) {
      Peer peer = peer(node);
      peer.advertisedAddress = address;
      if (peer.configuredAddress.isEmpty()) {
        connect(peer, address);
      }
    }
  }

  /** Stops beating with a node that has left the cluster. */
  public void forget(int node) {
    Peer peer = byId.get(node);
    if (peer != null) {
      setLive(peer, false, "it has left the cluster");
      byId.remove(node);
      env.network().disconnect(node);
    }
  }

  public void onBeat(Beat beat) {
    if (beat.getNodeId() == self.getId() || !listeners.stream().allMatch(l -> l.admits(beat))) {
      return;
    }
    long now = env.clock().nowMillis();
    Peer peer = peer(beat.getNodeId());
    boolean restarted = beat.getBootId() != peer.beat.getBootId();
    // A second process with a live node's id must not disturb it.
    if (restarted ? peer.live || !beat.hasInfo() : beat.getSentAt() < peer.beat.getSentAt()) {
      return;
    }
    boolean beganToStop = beat.getStopping() && !peer.beat.getStopping();
    peer.beat = beat;
    if (!beat.getSameLiveNodes()) {
      peer.liveNodes = ImmutableSortedSet.copyOf(beat.getLiveNodesList());
    }
    peer.trustedAt = now;
    if (beat.hasInfo()) {
      peer.advertisedAddress = beat.getInfo().getPeerAddress();
      connect(peer, peer.advertisedAddress);
    }
    peer.wallOffsetMillis = beat.getWallMs() - now;
    peer.steadyOffsetMillis = beat.getSentAt() - now;
    if (restarted) {
      peer.info = beat.getInfo();
      peer.reportsSeen = 0;
      peer.reportsSent = 0;
      beat(peer);
    }
    if (beat.getFailing()) {
      setLive(peer, false, beat.getStopping() ? "it has stopped" : "its disk is stuck");
    } else if (isEchoing(peer, timeoutMillis)) {
      setLive(peer, true, "");
    }
    if (beganToStop) {
      listeners.forEach(listener -> listener.changed(peer));
    }
    listeners.forEach(listener -> listener.heard(peer));
  }

  /** The connection that carried a peer's beats has ended. */
  public void linkBroken(int node, long boot) {
    Peer peer = byId.get(node);
    if (peer != null && peer.beat.getBootId() == boot) {
      peer.brokenAt = env.clock().nowMillis();
      setLive(peer, false, "its connection broke");
    }
  }

  /** From the next beat on, withdraws a call and the guarded calls ahead of it on the link. */
  void withdrawCalls(int node, long throughId) {
    callsWithdrawn.merge(node, throughId, Math::max);
  }

  /** Tells every peer this node's state now, rather than at the next beat. */
  public void beatAll() {
    byId.values().forEach(this::beat);
  }

  private long beatMillis() {
    boolean starting = env.clock().nowMillis() - startedAt < EAGER_FOR_MILLIS;
    return starting ? EAGER_BEAT_MILLIS : Math.min(BEAT_MILLIS, timeoutMillis / 5);
  }

  private void tick() {
    long now = env.clock().nowMillis();
    if (now - lastBeatAt > STALL_MILLIS) {
      excusedUntil = now + STALL_MILLIS;
    }
    lastBeatAt = now;
    for (Peer peer : List.copyOf(byId.values())) {
      if (peer.live && now >= excusedUntil && !isEchoing(peer, timeoutMillis)) {
        setLive(peer, false, "it has been silent for " + timeoutMillis + " ms");
      }
      if (!peer.live && now - peer.trustedAt > 2 * timeoutMillis) {
        tryOtherAddress(peer);
      }
    }
    agreeOnTime();
    beatAll();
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

  /** Whether its latest beat answers one that this node sent within that time. */
  boolean isEchoing(Peer peer, long withinMillis) {
    long echoed = peer.beat.getEchoSentAt();
    return peer.beat.getEchoBootId() == bootId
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
    beatAll();
    listeners.forEach(listener -> listener.changed(peer));
  }

  private void beat(Peer peer) {
    if (peer.address.isEmpty()) {
      return;
    }
    long now = env.clock().nowMillis();
    Beat.Builder beat =
        Beat.newBuilder()
            .setNodeId(self.getId())
            .setIncarnation(self.getIncarnation())
            .setBootId(bootId)
            .setSentAt(now)
            .setEchoBootId(peer.beat.getBootId())
            .setEchoSentAt(peer.beat.getSentAt())
            .setWallMs(env.clock().wallMillis())
            .setCallsWithdrawn(callsWithdrawn.getOrDefault(peer.id, 0L))
            .setReportsSeen(peer.reportsSeen);
    if (!peer.live) {
      beat.setInfo(self);
    }
    if (peer.live && peer.beat.getEchoSentAt() > liveChangedAt) {
      // So that a beat's size does not grow with the cluster's.
      beat.setSameLiveNodes(true);
    } else {
      byId.values().stream().filter(Peer::isLive).forEach(other -> beat.addLiveNodes(other.id));
    }
    listeners.forEach(listener -> listener.complete(peer, beat));
    env.network().beat(peer.id, beat.build());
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
