package dev.quorumlog.broker.core.node;

import com.google.common.collect.ImmutableSortedSet;
import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.broker.contract.settings.NodeSettings;
import dev.quorumlog.broker.core.cluster.Peer;
import dev.quorumlog.broker.core.host.Services;
import dev.quorumlog.broker.core.metadata.Names;
import dev.quorumlog.broker.core.replica.Replica;
import dev.quorumlog.broker.core.replica.Replicas;
import dev.quorumlog.internal.Heartbeat;
import dev.quorumlog.internal.Introduction;
import dev.quorumlog.internal.NodeInfo;
import dev.quorumlog.internal.NodeRecord;
import dev.quorumlog.raft.LogBase;
import dev.quorumlog.raft.Membership;
import dev.quorumlog.raft.quorum.Quorum;
import dev.quorumlog.raft.quorum.ReplicaId;
import java.util.Base64;
import java.util.List;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Gets an empty node into a cluster. It joins any that introduces itself. A voter with a {@link
 * FoundingPermit} founds one, but only once it sees all the voters and all are empty.
 */
final class Founding {
  private static final Logger LOG = LoggerFactory.getLogger(Founding.class);

  /** A sole voter may be an old cluster's, on a new disk. That cluster will call on it at once. */
  private static final int SOLE_VOTER_WAIT_MILLIS = 800;

  private static final int FIRST_REMINDER_MILLIS = 2000;
  private static final int REMINDER_MILLIS = 60_000;

  private final NodeSettings settings;
  private final boolean permitted;
  private final Services services;
  private final Replicas replicas;
  private String clusterId;

  Founding(
      NodeSettings settings,
      String clusterId,
      boolean permitted,
      Services services,
      Replicas replicas) {
    this.permitted = permitted;
    this.settings = settings;
    this.clusterId = clusterId;
    this.services = services;
    this.replicas = replicas;
  }

  /** Empty until the node has founded or joined a cluster. */
  String clusterId() {
    return clusterId;
  }

  void start() {
    boolean hasReplica = replicas.get(GroupId.CONTROLLER) != null;
    if (hasReplica && clusterId.isEmpty()) {
      nameCluster();
    } else if (!hasReplica && !clusterId.isEmpty()) {
      replicas.createController(Membership.UNKNOWN);
    } else if (!hasReplica) {
      services.timers().after(SOLE_VOTER_WAIT_MILLIS, this::foundIfAllMeet);
      services.timers().after(FIRST_REMINDER_MILLIS, this::remind);
    }
  }

  /** Why a node that is in no cluster is still waiting, and what would end that. */
  String obstacle() {
    String empty =
        "Node %d has an empty data directory, %s, and is in no cluster yet. "
            .formatted(services.nodeId(), settings.dataDirectory());
    List<Integer> absent =
        settings.voters().keySet().stream()
            .filter(voter -> !services.peers().isLive(voter))
            .toList();
    if (permitted
        || services.peers().all().stream().anyMatch(peer -> peer.heartbeat().getMayFound())) {
      return empty
          + (absent.isEmpty()
              ? "One is being founded."
              : "Founding one waits for the voters " + absent + ".");
    }
    return empty
        + (absent.isEmpty() ? "No voter has one. " : "It waits for the voters " + absent + ". ")
        + "If it should have data, check log.dirs and that its volume is mounted. For a new cluster,"
        + " stop one voter, run `quorumlog cluster init --config FILE` with its settings, and start it again.";
  }

  void heard(Peer peer) {
    Heartbeat heartbeat = peer.heartbeat();
    if (replicas.get(GroupId.CONTROLLER) == null
        && !heartbeat.getClusterId().isEmpty()
        && heartbeat.hasIntroduction()) {
      join(heartbeat.getClusterId());
      replicas.createController(
          Membership.of(
              new Quorum.Majority(Names.replicas(heartbeat.getIntroduction().getFoundersList()))));
      LOG.info("Joined cluster {}", clusterId);
    }
    if (heartbeat.getIntroduction().hasController()) {
      NodeInfo controller = heartbeat.getIntroduction().getController();
      services.peers().meet(controller.getId(), controller.getPeerAddress());
    }
    foundIfAllMeet();
  }

  /**
   * Tells a node that is not registered yet where the controller is, and who founded it. So too one
   * that does not hear the controller: that may have joined while it was down, and it refuses the
   * certificate of a host that it does not know.
   */
  void introduce(Peer to, Heartbeat.Builder heartbeat) {
    heartbeat.setMayFound(permitted && clusterId.isEmpty());
    Replica controller = replicas.get(GroupId.CONTROLLER);
    NodeRecord known = services.metadata().node(to.id());
    boolean registered =
        known != null
            && known.getInfo().equals(to.info())
            && !to.heartbeat().getClusterId().isEmpty();
    int leaderId = services.directory().leaderOf(GroupId.CONTROLLER);
    boolean missesLeader =
        leaderId != to.id() && services.peers().isLive(leaderId) && !to.hears(leaderId);
    if (controller == null || clusterId.isEmpty() || (registered && !missesLeader)) {
      return;
    }
    Introduction.Builder introduction = Introduction.newBuilder();
    LogBase base = controller.raft().log().base();
    if (base.index() == 0) {
      introduction.addAllFounders(Names.names(base.membership().quorum().voters()));
    }
    NodeRecord leader = services.metadata().node(leaderId);
    if (leader != null) {
      introduction.setController(leader.getInfo());
    }
    heartbeat.setIntroduction(introduction);
  }

  private void foundIfAllMeet() {
    if (replicas.get(GroupId.CONTROLLER) != null
        || !permitted
        || !settings.voters().containsKey(services.nodeId())
        || services.peers().all().stream().anyMatch(this::goesFirst)
        || (settings.voters().size() == 1
            && services.nowMillis() - services.peers().startedAt() < SOLE_VOTER_WAIT_MILLIS)) {
      return;
    }
    ImmutableSortedSet.Builder<ReplicaId> founders = ImmutableSortedSet.naturalOrder();
    for (int voter : settings.voters().keySet()) {
      if (!services.peers().isLive(voter)) {
        return;
      }
      Peer peer = services.peers().get(voter);
      founders.add(
          new ReplicaId(
              voter, (peer == null ? services.peers().self() : peer.info()).getIncarnation(), 0));
    }
    replicas.createController(Membership.of(new Quorum.Majority(founders.build())));
    // The id comes second: a node that has one never founds again.
    services.disk().afterSync(this::nameCluster);
  }

  /** If `cluster init` was run on several voters, the lowest founds and the others join it. */
  private boolean goesFirst(Peer peer) {
    return !peer.heartbeat().getClusterId().isEmpty()
        || (peer.heartbeat().getMayFound() && peer.id() < services.nodeId());
  }

  private void remind() {
    if (clusterId.isEmpty()) {
      LOG.warn("{}", obstacle());
      services.timers().after(REMINDER_MILLIS, this::remind);
    }
  }

  private void nameCluster() {
    byte[] id = new byte[16];
    services.env().random().nextBytes(id);
    // Kafka's form of a cluster id, kept from starting with a dash, which would read as a flag.
    id[0] &= 0x7f;
    join(Base64.getUrlEncoder().withoutPadding().encodeToString(id));
    LOG.info("Founded cluster {} with voters {}", clusterId, settings.voters().keySet());
    services.peers().heartbeatAll();
  }

  private void join(String id) {
    services.env().disk().joinCluster(id);
    clusterId = id;
  }
}
