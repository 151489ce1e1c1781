package dev.quorumlog.broker.core.controller;

import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.broker.core.cluster.Peer;
import dev.quorumlog.broker.core.host.Services;
import dev.quorumlog.broker.core.metadata.ClusterMetadata;
import dev.quorumlog.broker.core.metadata.InternalTopic;
import dev.quorumlog.broker.core.metadata.MetadataRows;
import dev.quorumlog.broker.core.metadata.Names;
import dev.quorumlog.broker.core.metadata.RecoveryEpochs;
import dev.quorumlog.broker.core.metadata.StrandedLots;
import dev.quorumlog.broker.core.metadata.Versions;
import dev.quorumlog.broker.core.replica.Replica;
import dev.quorumlog.broker.core.table.Row;
import dev.quorumlog.internal.ClusterRecord;
import dev.quorumlog.internal.Done;
import dev.quorumlog.internal.InSyncRecord;
import dev.quorumlog.internal.NodeInfo;
import dev.quorumlog.internal.NodeRecord;
import dev.quorumlog.internal.PartitionRecord;
import dev.quorumlog.raft.quorum.ReplicaId;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps the list of nodes true to what their heartbeats say, and the cluster's own record current.
 */
final class Registrar {
  private static final Logger LOG = LoggerFactory.getLogger(Registrar.class);
  private static final int MIN_VOTERS = 3;

  private final Services services;
  private final ClusterMetadata metadata;
  private final Moves moves;

  /** By decommissioning node, then by group. */
  private final Map<Integer, Map<GroupId, Long>> emptyAtVersion = new TreeMap<>();

  /**
   * By decommissioning node: the controller's applied index when it was first seen to hold nothing.
   */
  private final Map<Integer, Long> drainedAt = new TreeMap<>();

  Registrar(Services services, Moves moves) {
    this.services = services;
    this.moves = moves;
    metadata = services.metadata();
  }

  Done reconcile(Replica controller, List<Row> rows) {
    ClusterRecord cluster = metadata.cluster();
    int generation = controller.raft().generation();
    int recoveryEpoch = RecoveryEpochs.of(generation);
    if (cluster.getControllerSeats() == 0 || cluster.getRecoveryEpoch() < recoveryEpoch) {
      int founders = controller.raft().membership().quorum().voters().size();
      int voters = Math.max(cluster.getControllerSeats(), Math.max(MIN_VOTERS, founders));
      rows.add(
          MetadataRows.of(
              cluster.toBuilder()
                  .setRecoveryEpoch(recoveryEpoch)
                  .setFirstGeneration(generation)
                  .setControllerSeats(voters)
                  .build()));
    }
    if (cluster.getRecoveryEpoch() < recoveryEpoch) {
      doubtMissingInSyncRecords(rows);
    }
    register(services.peers().self(), rows);
    for (Peer peer : services.peers().all()) {
      if (peer.isLive()) {
        register(peer.info(), rows);
      }
    }
    if (rows.isEmpty()) {
      for (InternalTopic kind : InternalTopic.values()) {
        moves.grow(kind, rows);
      }
    }
    if (rows.isEmpty()) {
      metadata.nodes().forEach(node -> removeIfDrained(node, controller, rows));
    }
    if (rows.isEmpty()) {
      ClusterRecord agreed = Versions.agree(cluster, metadata.nodes());
      if (!agreed.equals(cluster)) {
        rows.add(MetadataRows.of(agreed));
      }
    }
    return Done.getDefaultInstance();
  }

  /** A replica that no leader will fill says that it is empty, at this version of its target. */
  void sawEmpty(GroupId group, ReplicaId replica, long version) {
    NodeRecord node = metadata.node(replica.broker());
    if (node != null && node.getDecommissioning() && !metadata.isLost(replica)) {
      emptyAtVersion.computeIfAbsent(replica.broker(), id -> new TreeMap<>()).put(group, version);
    }
  }

  /**
   * The controller that was given up may have put any group under the in-sync rule. With no record
   * to doubt, the first leader to speak would be believed, even one that had been replaced.
   */
  private void doubtMissingInSyncRecords(List<Row> rows) {
    for (PartitionRecord partition : metadata.partitions()) {
      if (!metadata.inSync(GroupId.of(partition.getGroup())).hasGroup()) {
        rows.add(
            MetadataRows.of(
                InSyncRecord.newBuilder()
                    .setGroup(partition.getGroup())
                    .setRecoveryEpoch(metadata.cluster().getRecoveryEpoch())
                    .build()));
      }
    }
  }

  private void register(NodeInfo info, List<Row> rows) {
    NodeRecord old = metadata.node(info.getId());
    boolean sameDisk = old != null && old.getInfo().getIncarnation() == info.getIncarnation();
    if (old != null && (old.getInfo().equals(info) || (old.getRemoved() && sameDisk))) {
      return;
    }
    if (old != null && !sameDisk && !old.getRemoved()) {
      LOG.warn(
          "Node {} has come back with another disk; its replicas will be filled again",
          info.getId());
    }
    emptyAtVersion.remove(info.getId());
    boolean leaving = old != null && old.getDecommissioning() && !old.getRemoved();
    rows.add(
        MetadataRows.of(
            NodeRecord.newBuilder()
                .setInfo(info)
                .setDecommissioning(leaving)
                .setDiscardQuarantine(old != null && leaving && old.getDiscardQuarantine())
                .build()));
  }

  private void removeIfDrained(NodeRecord node, Replica controller, List<Row> rows) {
    int id = node.getInfo().getId();
    boolean drained =
        node.getDecommissioning()
            && metadata.loads().replicas(id) == 0
            && controller.raft().membership().quorum().voters().stream()
                .noneMatch(voter -> voter.broker() == id)
            && metadata.partitions().stream().noneMatch(partition -> mayHandOver(id, partition));
    if (!drained) {
      drainedAt.remove(id);
    } else if (node.getDiscardQuarantine() || leavesNoQuarantine(node, controller)) {
      drainedAt.remove(id);
      LOG.info("Node {} holds nothing any more and has left the cluster", id);
      rows.add(MetadataRows.of(node.toBuilder().setRemoved(true).build()));
    }
  }

  /**
   * Giving up its last copies may itself make a broker quarantine records, so it is heard first.
   */
  private boolean leavesNoQuarantine(NodeRecord node, Replica controller) {
    int id = node.getInfo().getId();
    long index = drainedAt.computeIfAbsent(id, first -> controller.machine().appliedIndex());
    Peer peer = services.peers().get(id);
    boolean hasYetToReport =
        peer != null
            && peer.isLive()
            && peer.info().getMaxFormat() >= StrandedLots.FORMAT
            && peer.heartbeat().getLossesReportedAt() < index;
    return !hasYetToReport && StrandedLots.on(metadata, node.getInfo()).isEmpty();
  }

  /**
   * A broker whose copy went with an earlier disk has nothing to hand over. It stays in the record,
   * so that the move goes on if that disk comes back.
   */
  private boolean mayHandOver(int broker, PartitionRecord partition) {
    if (partition.getLeavingCount() == 0
        || !Names.brokers(partition.getLeavingList()).contains(broker)) {
      return false;
    }
    GroupId group = GroupId.of(partition.getGroup());
    Map<GroupId, Long> empty = emptyAtVersion.get(broker);
    return empty == null || !Objects.equals(empty.get(group), metadata.target(group).version());
  }
}
