package dev.quorumlog.broker.controller;

import dev.quorumlog.broker.cluster.Peer;
import dev.quorumlog.broker.metadata.ClusterMetadata;
import dev.quorumlog.broker.metadata.MetadataRows;
import dev.quorumlog.broker.metadata.Names;
import dev.quorumlog.broker.metadata.Versions;
import dev.quorumlog.broker.replica.Replica;
import dev.quorumlog.broker.replica.Services;
import dev.quorumlog.broker.table.Row;
import dev.quorumlog.internal.ClusterRecord;
import dev.quorumlog.internal.Done;
import dev.quorumlog.internal.NodeInfo;
import dev.quorumlog.internal.NodeRecord;
import java.util.List;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Keeps the list of nodes true to what their beats say, and the cluster's own record current. */
final class Registrar {
  private static final Logger LOG = LoggerFactory.getLogger(Registrar.class);
  private static final int MIN_SEATS = 3;

  private final Services services;
  private final ClusterMetadata metadata;
  private final Moves moves;

  Registrar(Services services, Moves moves) {
    this.services = services;
    this.moves = moves;
    metadata = services.metadata();
  }

  Done tidy(Replica controller, List<Row> rows) {
    ClusterRecord cluster = metadata.cluster();
    int era = Eras.of(controller.raft().generation());
    if (cluster.getControllerSeats() == 0 || cluster.getEra() < era) {
      int founders = controller.raft().membership().quorum().voters().size();
      int seats = Math.max(cluster.getControllerSeats(), Math.max(MIN_SEATS, founders));
      rows.add(MetadataRows.of(cluster.toBuilder().setEra(era).setControllerSeats(seats).build()));
    }
    register(services.peers().self(), rows);
    for (Peer peer : services.peers().all()) {
      if (peer.isLive()) {
        register(peer.info(), rows);
      }
    }
    if (rows.isEmpty()) {
      moves.resizeOffsetGroups(rows);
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
    boolean leaving = old != null && old.getDecommissioning() && !old.getRemoved();
    rows.add(
        MetadataRows.of(NodeRecord.newBuilder().setInfo(info).setDecommissioning(leaving).build()));
  }

  private void removeIfDrained(NodeRecord node, Replica controller, List<Row> rows) {
    int id = node.getInfo().getId();
    boolean drained =
        node.getDecommissioning()
            && metadata.loads().replicas(id) == 0
            && controller.raft().membership().quorum().voters().stream()
                .noneMatch(voter -> voter.broker() == id)
            && metadata.partitions().stream()
                .noneMatch(
                    partition ->
                        partition.getLeavingCount() > 0
                            && Names.brokers(partition.getLeavingList()).contains(id));
    if (drained) {
      LOG.info("Node {} holds nothing any more and has left the cluster", id);
      rows.add(MetadataRows.of(node.toBuilder().setRemoved(true).build()));
    }
  }
}
