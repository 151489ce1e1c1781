package dev.quorumlog.it.load;

import dev.quorumlog.it.history.Event.Partition;
import dev.quorumlog.it.kit.Cluster;
import dev.quorumlog.it.kit.Node;
import dev.quorumlog.it.kit.Patience;
import dev.quorumlog.v1.DescribeGroupRequest;
import dev.quorumlog.v1.ElectPreferredRequest;
import dev.quorumlog.v1.PartitionInfo;
import dev.quorumlog.v1.ReassignRequest;
import java.util.ArrayList;
import java.util.List;
import java.util.TreeMap;

/** Watches and moves leadership. */
public final class Leaders {
  private Leaders() {}

  /** Each partition's highest leader epoch on any broker. Any election changes the list. */
  public static List<Integer> epochs(Cluster cluster, String topic) {
    var highest = new TreeMap<Integer, Integer>();
    for (Node node : cluster.runningBrokers()) {
      for (PartitionInfo info : cluster.describe(topic, node).getPartitionsList()) {
        highest.merge(info.getPartition(), info.getLeaderEpoch(), Math::max);
      }
    }
    return List.copyOf(highest.values());
  }

  /** Waits until each partition is led by its first replica. */
  public static void awaitPreferred(Cluster cluster, String topic) {
    for (PartitionInfo info : cluster.describe(topic).getPartitionsList()) {
      Patience.await(topic + "-" + info.getPartition() + " is led by its first replica")
          .until(() -> cluster.leader(topic, info.getPartition()).id() == info.getReplicas(0));
    }
  }

  /** Makes a replica the preferred one, and hands the partition to it. */
  public static void move(Cluster cluster, Partition partition, Node to) {
    var replicas =
        new ArrayList<>(
            cluster
                .describe(partition.topic())
                .getPartitions(partition.number())
                .getReplicasList());
    replicas.remove(Integer.valueOf(to.id()));
    replicas.add(0, to.id());
    var reorder =
        ReassignRequest.newBuilder()
            .setTopic(partition.topic())
            .setPartition(partition.number())
            .addAllReplicas(replicas);
    var elect =
        ElectPreferredRequest.newBuilder()
            .setTopic(partition.topic())
            .setPartition(partition.number());
    Patience.await("the replicas are reordered")
        .untilAsserted(() -> to.admin().reassign(reorder.build()));
    Patience.await(to + " leads " + partition)
        .until(
            () ->
                cluster.leader(partition.topic(), partition.number()) == to
                    || to.admin().electPreferred(elect.build()).getLeader() == to.id());
  }

  /** Waits until every running broker names the same running coordinator, and gives its id. */
  public static int agreedCoordinator(Cluster cluster, String group) {
    var request = DescribeGroupRequest.newBuilder().setGroup(group).build();
    return Patience.await("all brokers name one live coordinator")
        .until(
            () ->
                cluster.runningBrokers().stream()
                    .map(node -> node.groups().describeGroup(request).getCoordinator())
                    .distinct()
                    .toList(),
            named -> named.size() == 1 && cluster.node(named.get(0)).isRunning())
        .get(0);
  }
}
