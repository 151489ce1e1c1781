package dev.quorumlog.broker.core.controller;

import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.broker.core.metadata.BrokerLoads;
import dev.quorumlog.broker.core.metadata.ClusterMetadata;
import dev.quorumlog.broker.core.metadata.InternalTopic;
import dev.quorumlog.broker.core.metadata.MetadataRows;
import dev.quorumlog.broker.core.metadata.Names;
import dev.quorumlog.broker.core.metadata.StrandedLots;
import dev.quorumlog.broker.core.metadata.Topic;
import dev.quorumlog.broker.core.table.Row;
import dev.quorumlog.internal.AssignedReplica;
import dev.quorumlog.internal.NodeRecord;
import dev.quorumlog.internal.PartitionRecord;
import dev.quorumlog.v1.DecommissionRequest;
import dev.quorumlog.v1.DecommissionResponse;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.Move;
import dev.quorumlog.v1.ReassignRequest;
import dev.quorumlog.v1.ReassignResponse;
import java.util.ArrayList;
import java.util.List;
import java.util.TreeSet;
import java.util.function.Consumer;

/**
 * Decides changes to where partitions belong. The controller only records the goal; each leader
 * steers its own group there, so a move outlives any crash.
 */
record Moves(ClusterMetadata metadata, Placement placement) {
  private static final int MIN_INTERNAL_REPLICAS = 3;

  ReassignResponse reassign(ReassignRequest request, List<Row> rows) {
    GroupId group = metadata.requireGroup(request.getTopic(), 0, request.getPartition());
    Topic topic = metadata.requireTopic("", group.topic());
    List<Integer> brokers = request.getReplicasList();
    if (brokers.isEmpty()) {
      brokers = metadata.partition(group).getMovedFromList();
      if (brokers.isEmpty()) {
        throw new RefusedException(
            ErrorCode.NO_REASSIGNMENT_IN_PROGRESS, metadata.label(group) + " is not being moved.");
      }
    }
    placement.checkAssignment(brokers);
    SettingChanges.checkMinimum(
        topic.record().getConfigsMap(), brokers.size(), ErrorCode.INVALID_REPLICA_ASSIGNMENT);
    int needed = topic.isInternal() ? replicasOf(InternalTopic.of(topic.id())) : 0;
    if (brokers.size() < needed) {
      throw new RefusedException(
          ErrorCode.INVALID_REPLICA_ASSIGNMENT,
          "The cluster keeps %s in %s copies, not %s."
              .formatted(InternalTopic.of(topic.id()).contents(), needed, brokers.size()));
    }
    move(group, brokers, rows);
    return ReassignResponse.getDefaultInstance();
  }

  Plan<DecommissionResponse> decommission(DecommissionRequest request, List<Row> rows) {
    int id = request.getBrokerId();
    NodeRecord node = metadata.node(id);
    if (node == null || node.getRemoved()) {
      throw new RefusedException(
          ErrorCode.BROKER_ID_NOT_REGISTERED, "There is no node " + id + " in this cluster.");
    }
    List<Integer> others = metadata.brokers().stream().filter(broker -> broker != id).toList();
    boolean anotherController =
        metadata.nodes().stream()
            .filter(other -> other != node && !other.getDecommissioning())
            .anyMatch(other -> other.getInfo().getController());
    if (others.isEmpty() || (node.getInfo().getController() && !anotherController)) {
      throw new RefusedException(
          ErrorCode.POLICY_VIOLATION,
          "Node %s is the cluster's only %s. Add another first."
              .formatted(id, others.isEmpty() ? "broker" : "controller"));
    }
    if (!request.getDiscardQuarantine()) {
      checkQuarantineCanMove(node);
    }
    DecommissionResponse.Builder response = DecommissionResponse.newBuilder();
    BrokerLoads loads = metadata.loads().copy();
    Consumer<Topic> drain =
        topic -> {
          BrokerLoads inTopic = loadsOf(topic);
          for (GroupId group : topic.groups()) {
            List<Integer> old = brokersOf(group);
            if (old.contains(id)) {
              int replicas = topic.isInternal() ? Math.min(old.size(), others.size()) : old.size();
              checkEnough(topic, replicas, id, others);
              List<Integer> kept = old.stream().filter(broker -> broker != id).toList();
              List<Integer> next = placement.fill(kept, replicas, 0, others, inTopic, loads);
              recount(old, next, inTopic, loads);
              response.addMoves(move(group, next, rows));
            }
          }
        };
    rows.add(
        MetadataRows.of(
            node.toBuilder()
                .setDecommissioning(true)
                .setDiscardQuarantine(request.getDiscardQuarantine())
                .build()));
    return new Plan<>(Plan.stepsFor(metadata.topics(), drain), response::build);
  }

  /** Grows an internal topic as brokers join. */
  void grow(InternalTopic kind, List<Row> rows) {
    Topic topic = metadata.topic(kind.id());
    if (topic != null) {
      int replicas = replicasOf(kind);
      List<GroupId> small =
          topic.groups().stream()
              .filter(group -> metadata.partition(group).getReplicasCount() < replicas)
              .toList();
      if (!small.isEmpty()) {
        resize(topic, small, replicas, rows);
      }
    }
  }

  /** The setting can raise this, but never lower it. */
  int replicasOf(InternalTopic kind) {
    int wanted =
        Math.max(MIN_INTERNAL_REPLICAS, kind.replicationFactor(metadata.settings()).orElse(0));
    return Math.min(wanted, metadata.brokers().size());
  }

  BrokerLoads loadsOf(Topic topic) {
    BrokerLoads loads = new BrokerLoads();
    topic.groups().forEach(group -> loads.add(brokersOf(group), 1));
    return loads;
  }

  List<Integer> brokersOf(GroupId group) {
    return Names.brokers(metadata.partition(group).getReplicasList());
  }

  /** Records a partition's new brokers. Those that it leaves keep their copies until it is done. */
  Move move(GroupId group, List<Integer> brokers, List<Row> rows) {
    PartitionRecord old = metadata.partition(group);
    List<Integer> before = Names.brokers(old.getReplicasList());
    if (!before.equals(brokers)) {
      PartitionRecord.Builder next =
          old.toBuilder().clearReplicas().clearLeaving().setVersion(old.getVersion() + 1);
      // The recovery epoch goes in the high bits, so that this outranks any assignment epoch that a
      // controller which has since been given up may have issued.
      AssignedReplica fresh =
          AssignedReplica.newBuilder()
              .setAssignmentEpoch(metadata.cluster().getRecoveryEpoch() << 24 | next.getVersion())
              .build();
      List<AssignedReplica> held = new ArrayList<>(old.getReplicasList());
      held.addAll(old.getLeavingList());
      for (int broker : brokers) {
        AssignedReplica assigned =
            held.stream()
                .filter(one -> one.getBroker() == broker)
                .findFirst()
                .orElse(fresh.toBuilder().setBroker(broker).build());
        held.remove(assigned);
        next.addReplicas(assigned);
      }
      next.addAllLeaving(held);
      if (old.getMovedFromCount() == 0 && !new TreeSet<>(before).equals(new TreeSet<>(brokers))) {
        next.addAllMovedFrom(before);
      }
      rows.add(MetadataRows.of(next.build()));
    }
    return Move.newBuilder()
        .setTopic(metadata.requireTopic("", group.topic()).name())
        .setPartition(group.partition())
        .addAllFrom(before)
        .addAllTo(brokers)
        .build();
  }

  static void recount(List<Integer> before, List<Integer> after, BrokerLoads... loads) {
    for (BrokerLoads load : loads) {
      load.add(before, -1);
      load.add(after, 1);
    }
  }

  /** Gives those partitions of a topic that many replicas. */
  void resize(Topic topic, List<GroupId> groups, int replicas, List<Row> rows) {
    BrokerLoads loads = metadata.loads().copy();
    BrokerLoads inTopic = loadsOf(topic);
    List<Integer> brokers = metadata.brokers();
    for (GroupId group : groups) {
      List<Integer> old = brokersOf(group);
      List<Integer> kept = placement.shrink(old, replicas, loads);
      List<Integer> next = placement.fill(kept, replicas, 0, brokers, inTopic, loads);
      recount(old, next, inTopic, loads);
      move(group, next, rows);
    }
  }

  private void checkQuarantineCanMove(NodeRecord node) {
    int id = node.getInfo().getId();
    boolean live = !placement.isDown(id);
    List<String> partitions =
        StrandedLots.on(metadata, node.getInfo()).stream()
            .map(lot -> metadata.label(GroupId.of(lot.getGroup())))
            .distinct()
            .limit(10)
            .toList();
    if (!partitions.isEmpty() && !(live && metadata.hasFormat(StrandedLots.FORMAT))) {
      throw new RefusedException(
          ErrorCode.POLICY_VIOLATION,
          "Only node %s has quarantined records of %s. %s so that they can move, or give them up with --discard-quarantine. `quorumlog partition losses` lists and exports them."
              .formatted(
                  id, String.join(", ", partitions), live ? "Upgrade every node" : "Start it"));
    }
  }

  private static void checkEnough(Topic topic, int replicas, int leaving, List<Integer> others) {
    if (replicas > others.size()) {
      throw new RefusedException(
          ErrorCode.INVALID_REPLICATION_FACTOR,
          "Topic %s has %s replicas, and without broker %s the cluster has %s. Add a broker or lower the replication factor."
              .formatted(topic.name(), replicas, leaving, others.size()));
    }
  }
}
