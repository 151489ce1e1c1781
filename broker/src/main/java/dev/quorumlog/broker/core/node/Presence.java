package dev.quorumlog.broker.core.node;

import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.broker.contract.settings.NodeSettings;
import dev.quorumlog.broker.core.cluster.Calls;
import dev.quorumlog.broker.core.cluster.Peer;
import dev.quorumlog.broker.core.cluster.Peers;
import dev.quorumlog.broker.core.cluster.Router;
import dev.quorumlog.broker.core.controller.Controller;
import dev.quorumlog.broker.core.controller.ControllerVoters;
import dev.quorumlog.broker.core.host.Health;
import dev.quorumlog.broker.core.host.Services;
import dev.quorumlog.broker.core.metadata.Versions;
import dev.quorumlog.broker.core.replica.Replica;
import dev.quorumlog.broker.core.replica.Replicas;
import dev.quorumlog.internal.Heartbeat;
import dev.quorumlog.internal.NodeRecord;
import dev.quorumlog.raft.Leader;
import dev.quorumlog.raft.Target;
import dev.quorumlog.v1.ErrorCode;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The node's standing in the cluster, from its start to its stop, and what its heartbeats say of
 * it.
 */
final class Presence implements Peers.Listener {
  private static final Logger LOG = LoggerFactory.getLogger(Presence.class);
  private static final int CHECK_MILLIS = 250;
  private static final int SYNC_RETRY_MILLIS = 20;

  /** How long a starting node tries the controller before its partitions elect without it. */
  private static final int START_MILLIS = 1500;

  /** It tries for longer with many replicas, whose elections would crowd out the controller's. */
  private static final int REPLICAS_PER_START_MILLISECOND = 10;

  /** With peer.timeout.ms, how long a starting node looks for others before it calls them down. */
  private static final int SURVEY_MILLIS = 2000;

  private static final int DISK_STUCK_MILLIS = 3000;
  private static final int HANDOVER_MILLIS = 10_000;

  /** After the handover, for clients to hear of the new leaders from this node. */
  private static final int LINGER_MILLIS = 200;

  private final NodeSettings settings;
  private final Services services;
  private final Health health;
  private final Replicas replicas;
  private final Controller controller;
  private final Calls calls;
  private final Router router;
  private final Founding founding;
  private final Set<Integer> refusedPeers = new TreeSet<>();
  private boolean synced;
  private boolean surveyed;
  private boolean stopped;
  private boolean removed;
  private @Nullable String fatal;

  Presence(
      NodeSettings settings,
      Founding founding,
      Services services,
      Replicas replicas,
      Controller controller,
      Calls calls,
      Router router) {
    this.settings = settings;
    this.services = services;
    this.replicas = replicas;
    this.controller = controller;
    this.calls = calls;
    this.router = router;
    health = services.health();
    this.founding = founding;
  }

  String clusterId() {
    return founding.clusterId();
  }

  Heartbeat.Builder describeDisk(Heartbeat.Builder heartbeat) {
    return heartbeat
        .setDiskFreeBytes(services.env().disk().freeBytes())
        .setDiskTotalBytes(services.env().disk().totalBytes())
        .setDiskFull(health.isDiskFull())
        .setDiskReserveBytes(settings.diskReserveBytes());
  }

  Versions versions() {
    return Versions.OF_THIS_RELEASE.within(services.metadata().cluster());
  }

  boolean isReady() {
    NodeRecord record = services.metadata().node(services.nodeId());
    return synced && record != null && record.getInfo().equals(services.peers().self());
  }

  /**
   * Says whether a node or a leader that this node does not see is missing, or just unheard yet.
   */
  void awaitSurvey(int withinMillis, Consumer<Boolean> then) {
    router.await(() -> surveyed, withinMillis, then);
  }

  @Nullable String fatal() {
    int format = services.metadata().cluster().getFormat();
    // The rows and entries that this node holds may be of kinds that it would misread.
    return format <= Versions.OF_THIS_RELEASE.maxFormat()
        ? fatal
        : "The cluster uses replicated format %d, and this release works with %s. Upgrade this node."
            .formatted(format, Versions.OF_THIS_RELEASE);
  }

  void start() {
    services.peers().listen(this);
    founding.start();
    settings.voters().forEach((id, address) -> services.peers().seek(id, address.toString()));
    nodesChanged();
    checkDisk();
    services.timers().every(() -> CHECK_MILLIS, this::check);
    services.timers().after(START_MILLIS + millisForReplicas(), this::started);
    services.timers().soon(this::sync);
  }

  void stop(Runnable handedOver) {
    health.stop();
    services.peers().heartbeatAll();
    replicas.reconsider();
    Runnable leave =
        () -> {
          stopped = true;
          services.peers().heartbeatAll();
          handedOver.run();
        };
    router.await(
        () -> replicas.all().stream().noneMatch(this::canHandOver),
        HANDOVER_MILLIS,
        all -> services.timers().after(LINGER_MILLIS, leave));
  }

  /** The metadata's nodes, or the cluster's settings, have changed. */
  void nodesChanged() {
    for (NodeRecord node : services.metadata().nodeRecords()) {
      int id = node.getInfo().getId();
      Peer peer = services.peers().get(id);
      if (!node.getRemoved()) {
        services.peers().meet(id, node.getInfo().getPeerAddress());
      } else if (peer != null && !peer.isLive()) {
        services.peers().forget(id);
      }
    }
    aimController(true);
    checkKnowledge();
  }

  @Override
  public void complete(Peer to, Heartbeat.Builder heartbeat) {
    Versions versions = versions();
    describeDisk(heartbeat)
        .setClusterId(clusterId())
        .setFailing(stopped || health.isDiskStuck())
        .setStopping(health.isStopping())
        .setMinProtocol(versions.minProtocol())
        .setMaxProtocol(versions.maxProtocol())
        .setMinFormat(versions.minFormat())
        .setMaxFormat(versions.maxFormat());
    NodeRecord record = services.metadata().node(to.id());
    heartbeat.setRemovedIncarnation(
        record != null && record.getRemoved() ? record.getInfo().getIncarnation() : 0);
    founding.introduce(to, heartbeat);
    NodeRecord own = services.metadata().node(services.nodeId());
    Replica metadata = replicas.get(GroupId.CONTROLLER);
    if (own != null
        && own.getDecommissioning()
        && metadata != null
        && replicas.assignments().hasReportedLosses()) {
      heartbeat.setLossesReportedAt(metadata.machine().appliedIndex());
    }
  }

  @Override
  public boolean admits(Heartbeat heartbeat) {
    String problem = null;
    if (!clusterId().isEmpty()
        && !heartbeat.getClusterId().isEmpty()
        && !clusterId().equals(heartbeat.getClusterId())) {
      problem =
          "it belongs to cluster " + heartbeat.getClusterId() + " and this node to " + clusterId();
    } else if (!Versions.of(heartbeat).meets(versions())) {
      problem =
          "it works with %s, and this node with %s".formatted(Versions.of(heartbeat), versions());
    }
    if (problem != null && refusedPeers.add(heartbeat.getNodeId())) {
      LOG.error("Refusing node {}: {}", heartbeat.getNodeId(), problem);
    }
    return problem == null;
  }

  @Override
  public void heard(Peer peer) {
    founding.heard(peer);
    services.directory().heard(peer);
    if (peer.heartbeat().getRemovedIncarnation() == services.peers().self().getIncarnation()) {
      String why =
          "Node %d was decommissioned. To add it again, start it with an empty data directory."
              .formatted(services.nodeId());
      // It hears of no more changes, so what it knows is of no use to a client.
      removed = true;
      health.setWithoutMetadata(Refusals.of(ErrorCode.BROKER_NOT_AVAILABLE, why));
      fatal = isReady() ? fatal : why;
    }
  }

  @Override
  public void changed(Peer peer) {
    if (peer.isLive()) {
      services.directory().resend(peer);
      controller.reconcile();
    } else {
      calls.abandon(peer.id());
    }
    aimController(false);
    replicas.reconsider();
  }

  private void sync() {
    router.syncMetadata(
        Reply.of(
            index -> {
              synced = true;
              checkKnowledge();
              started();
            },
            refusal -> services.timers().after(SYNC_RETRY_MILLIS, this::sync)));
  }

  private void started() {
    if (health.isStarting()) {
      health.started();
      replicas.reconsider();
    }
  }

  private void check() {
    checkKnowledge();
    checkDisk();
    aimController(false);
  }

  private void checkKnowledge() {
    if (removed) {
      return;
    }
    NodeRecord own = services.metadata().node(services.nodeId());
    // The metadata lists this disk only from some point after the disk was first used.
    if (synced
        || (own != null
            && own.getInfo().getIncarnation() == services.peers().self().getIncarnation())) {
      health.setWithoutMetadata(null);
    } else {
      String why =
          clusterId().isEmpty()
              ? founding.obstacle()
              : "Node %d has no copy of the cluster's metadata yet, and waits for the controller. Ask another."
                  .formatted(services.nodeId());
      health.setWithoutMetadata(Refusals.of(ErrorCode.BROKER_NOT_AVAILABLE, why));
    }
    long patienceMillis = SURVEY_MILLIS + settings.peerTimeoutMillis() + millisForReplicas();
    surveyed =
        surveyed
            || services.nowMillis() - services.peers().startedAt() >= patienceMillis
            || seesEverything();
  }

  private int millisForReplicas() {
    return replicas.all().size() / REPLICAS_PER_START_MILLISECOND;
  }

  private boolean seesEverything() {
    return isReady()
        && services.metadata().nodeIds().stream().allMatch(services.peers()::isLive)
        && services.metadata().partitions().stream()
            .allMatch(record -> services.directory().leaderOf(GroupId.of(record.getGroup())) >= 0);
  }

  private void checkDisk() {
    boolean stuck = services.disk().stalledMillis() >= DISK_STUCK_MILLIS;
    if (stuck != health.isDiskStuck()) {
      LOG.warn(
          stuck ? "A write to {} has hung; leaving all groups until it ends" : "{} answers again",
          settings.dataDirectory());
      health.setDiskStuck(stuck);
      services.peers().heartbeatAll();
      replicas.reconsider();
    }
    boolean full = services.env().disk().freeBytes() < settings.diskReserveBytes();
    if (full != health.isDiskFull()) {
      LOG.warn(
          full ? "{} is down to disk.reserve.bytes; taking no more records" : "{} has room again",
          settings.dataDirectory());
      health.setDiskFull(full);
      replicas.reconsider();
      services.peers().heartbeatAll();
    }
  }

  private void aimController(boolean always) {
    Replica replica = replicas.get(GroupId.CONTROLLER);
    if (replica != null) {
      Target target = ControllerVoters.target(services, replica.raft().membership());
      if (always || !target.equals(replica.target())) {
        replica.aimFor(target);
      }
    }
  }

  private boolean canHandOver(Replica replica) {
    Leader leader = replica.raft().leadership();
    return leader != null
        && (!leader.isReady()
            || leader.isr().stream().anyMatch(voter -> services.peers().isStaying(voter.broker())));
  }
}
