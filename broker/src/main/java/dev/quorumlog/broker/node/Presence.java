package dev.quorumlog.broker.node;

import dev.quorumlog.broker.call.Refusals;
import dev.quorumlog.broker.call.Reply;
import dev.quorumlog.broker.cluster.Calls;
import dev.quorumlog.broker.cluster.Peer;
import dev.quorumlog.broker.cluster.Peers;
import dev.quorumlog.broker.cluster.Router;
import dev.quorumlog.broker.controller.Controller;
import dev.quorumlog.broker.controller.Seats;
import dev.quorumlog.broker.env.GroupId;
import dev.quorumlog.broker.metadata.Versions;
import dev.quorumlog.broker.replica.Health;
import dev.quorumlog.broker.replica.Replica;
import dev.quorumlog.broker.replica.Replicas;
import dev.quorumlog.broker.replica.Services;
import dev.quorumlog.broker.settings.NodeSettings;
import dev.quorumlog.internal.Beat;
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

/** The node's standing in the cluster, from its start to its stop, and what its beats say of it. */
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

  long diskReserveBytes() {
    return settings.diskReserveBytes();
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
    return fatal;
  }

  void start() {
    services.peers().listen(this);
    founding.start();
    settings.voters().forEach((id, address) -> services.peers().seek(id, address.toString()));
    nodesChanged();
    checkDisk();
    services.timers().every(() -> CHECK_MILLIS, this::check);
    services
        .timers()
        .after(
            START_MILLIS + replicas.all().size() / REPLICAS_PER_START_MILLISECOND, this::started);
    services.timers().soon(this::sync);
  }

  void stop(Runnable handedOver) {
    health.stop();
    services.peers().beatAll();
    replicas.reconsider();
    router.await(
        () -> replicas.all().stream().noneMatch(this::canHandOver),
        HANDOVER_MILLIS,
        all ->
            services
                .timers()
                .after(
                    LINGER_MILLIS,
                    () -> {
                      stopped = true;
                      services.peers().beatAll();
                      handedOver.run();
                    }));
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
  public void complete(Peer to, Beat.Builder beat) {
    Versions versions = versions();
    beat.setClusterId(clusterId())
        .setFailing(stopped || health.isDiskStuck())
        .setStopping(health.isStopping())
        .setDiskFreeBytes(services.env().disk().freeBytes())
        .setDiskTotalBytes(services.env().disk().totalBytes())
        .setDiskFull(health.isDiskFull())
        .setDiskReserveBytes(settings.diskReserveBytes())
        .setMinProtocol(versions.minProtocol())
        .setMaxProtocol(versions.maxProtocol())
        .setMinFormat(versions.minFormat())
        .setMaxFormat(versions.maxFormat());
    NodeRecord record = services.metadata().node(to.id());
    beat.setRemovedIncarnation(
        record != null && record.getRemoved() ? record.getInfo().getIncarnation() : 0);
    founding.introduce(to, beat);
    NodeRecord own = services.metadata().node(services.nodeId());
    Replica metadata = replicas.get(GroupId.CONTROLLER);
    if (own != null
        && own.getDecommissioning()
        && metadata != null
        && replicas.hasReportedLosses()) {
      beat.setLossesReportedAt(metadata.machine().appliedIndex());
    }
  }

  @Override
  public boolean admits(Beat beat) {
    String problem = null;
    if (!clusterId().isEmpty()
        && !beat.getClusterId().isEmpty()
        && !clusterId().equals(beat.getClusterId())) {
      problem = "it belongs to cluster " + beat.getClusterId() + " and this node to " + clusterId();
    } else if (!Versions.of(beat).meets(versions())) {
      problem = "it works with %s, and this node with %s".formatted(Versions.of(beat), versions());
    }
    if (problem != null && refusedPeers.add(beat.getNodeId())) {
      LOG.error("Refusing node {}: {}", beat.getNodeId(), problem);
    }
    return problem == null;
  }

  @Override
  public void heard(Peer peer) {
    founding.heard(peer);
    services.directory().heard(peer);
    if (peer.beat().getRemovedIncarnation() == services.peers().self().getIncarnation()) {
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
      controller.tidy();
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
    long patienceMillis =
        SURVEY_MILLIS
            + settings.peerTimeoutMillis()
            + replicas.all().size() / REPLICAS_PER_START_MILLISECOND;
    surveyed =
        surveyed
            || services.nowMillis() - services.peers().startedAt() >= patienceMillis
            || seesEverything();
  }

  private boolean seesEverything() {
    return isReady()
        && services.metadata().nodes().stream()
            .allMatch(node -> services.peers().isLive(node.getInfo().getId()))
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
      services.peers().beatAll();
      replicas.reconsider();
    }
    boolean full = services.env().disk().freeBytes() < settings.diskReserveBytes();
    if (full != health.isDiskFull()) {
      LOG.warn(
          full ? "{} is down to disk.reserve.bytes; taking no more records" : "{} has room again",
          settings.dataDirectory());
      health.setDiskFull(full);
      replicas.reconsider();
      services.peers().beatAll();
    }
  }

  private void aimController(boolean always) {
    Replica replica = replicas.get(GroupId.CONTROLLER);
    if (replica != null) {
      Target target = Seats.target(services, replica.raft().membership());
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
