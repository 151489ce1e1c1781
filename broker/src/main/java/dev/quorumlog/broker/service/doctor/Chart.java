package dev.quorumlog.broker.service.doctor;

import dev.quorumlog.v1.Broker;
import dev.quorumlog.v1.ClusterStatusResponse;
import dev.quorumlog.v1.DescribeSettingsResponse;
import dev.quorumlog.v1.MetadataResponse;
import dev.quorumlog.v1.NodeStatus;
import dev.quorumlog.v1.PartitionInfo;
import dev.quorumlog.v1.TopicInfo;
import java.util.List;

/** What one node sees of the cluster. The metadata holds every topic, the internal one too. */
record Chart(
    ClusterStatusResponse status, MetadataResponse metadata, DescribeSettingsResponse settings) {
  /** An empty status if there is no such node. */
  NodeStatus node(int id) {
    return status.getNodesList().stream()
        .filter(node -> node.getBroker().getId() == id)
        .findFirst()
        .orElse(NodeStatus.getDefaultInstance());
  }

  /** The brokers that can be given replicas. */
  List<Broker> brokers() {
    return status.getNodesList().stream()
        .filter(node -> node.getIsBroker() && !node.getDecommissioning())
        .map(NodeStatus::getBroker)
        .toList();
  }

  boolean isLive(int id) {
    return node(id).getBroker().getLive();
  }

  boolean isVoter(int id) {
    return node(id).getHasControllerSeat();
  }

  String rack(int id) {
    return node(id).getBroker().getRack();
  }

  int liveVoters() {
    return (int)
        status.getNodesList().stream()
            .filter(node -> node.getHasControllerSeat() && node.getBroker().getLive())
            .count();
  }

  int controllerMajority() {
    return status.getControllerSeats() / 2 + 1;
  }

  /** Those that vote until a move is done. */
  static List<Integer> voters(PartitionInfo partition) {
    return without(partition.getReplicasList(), partition.getAddingReplicasList());
  }

  static int minimum(TopicInfo topic, List<Integer> replicas) {
    return Math.min(topic.getMinInsyncReplicas(), replicas.size());
  }

  /** Whether going on without a replica takes the controller's consent. */
  static boolean needsController(TopicInfo topic, List<Integer> replicas) {
    return minimum(topic, replicas) <= replicas.size() / 2;
  }

  static List<Integer> without(List<Integer> brokers, List<Integer> others) {
    return brokers.stream().filter(broker -> !others.contains(broker)).toList();
  }
}
