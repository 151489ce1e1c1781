package dev.quorumlog.broker.core.node;

import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.broker.core.cluster.Directory;
import dev.quorumlog.broker.core.cluster.Peer;
import dev.quorumlog.broker.core.host.Services;
import dev.quorumlog.broker.core.metadata.Names;
import dev.quorumlog.broker.core.metadata.Topic;
import dev.quorumlog.broker.core.replica.Replica;
import dev.quorumlog.broker.core.replica.Replicas;
import dev.quorumlog.internal.NodeInfo;
import dev.quorumlog.internal.PartitionRecord;
import dev.quorumlog.raft.quorum.ReplicaId;
import dev.quorumlog.v1.Broker;
import dev.quorumlog.v1.PartitionInfo;
import dev.quorumlog.v1.TopicInfo;
import java.util.Comparator;
import java.util.List;

/** Describes brokers, topics and partitions as this node sees them now. */
record Descriptions(Services services, Replicas replicas) {
  static Broker broker(Services services, NodeInfo registered) {
    // A node's own word is newer than the metadata, which cannot change without a controller.
    Peer peer = services.peers().get(registered.getId());
    NodeInfo info = peer != null && peer.isLive() ? peer.info() : registered;
    if (registered.getId() == services.nodeId()) {
      info = services.peers().self();
    }
    return Broker.newBuilder()
        .setId(info.getId())
        .setRack(info.getRack())
        .setGrpcAddress(info.getGrpcAddress())
        .setKafkaAddress(info.getKafkaAddress())
        .putAllKafkaListeners(info.getKafkaListenersMap())
        .setHttpAddress(info.getHttpAddress())
        .setPeerAddress(info.getPeerAddress())
        .setLive(services.peers().isLiveSomewhere(info.getId()))
        .build();
  }

  TopicInfo.Builder withoutPartitions(Topic topic) {
    int replicas = services.metadata().partition(new GroupId(topic.id(), 0)).getReplicasCount();
    return TopicInfo.newBuilder()
        .setName(topic.name())
        .setId(topic.id())
        .setInternal(topic.isInternal())
        .setTotalPartitions(topic.partitions())
        .setReplicationFactor(replicas)
        .setMinInsyncReplicas(topic.minCopies(replicas))
        .setRequestedMinInsyncReplicas(topic.settings().minInsyncReplicas().orElse(0))
        .putAllConfigs(topic.record().getConfigsMap())
        .setMaxMessageBytes(topic.settings().maxMessageBytes());
  }

  PartitionInfo partition(GroupId group) {
    PartitionRecord record = services.metadata().partition(group);
    List<Integer> assigned = Names.brokers(record.getReplicasList());
    List<Integer> holders = Names.holders(record);
    PartitionInfo.Builder info =
        PartitionInfo.newBuilder()
            .setPartition(group.partition())
            .addAllReplicas(holders)
            .addAllRemovingReplicas(holders.subList(assigned.size(), holders.size()));
    if (record.getMovedFromCount() > 0) {
      assigned.stream()
          .filter(broker -> !record.getMovedFromList().contains(broker))
          .forEach(info::addAddingReplicas);
    }
    Directory.Listing listing = services.directory().get(group);
    List<Integer> lastIsr = listing == null ? List.of() : listing.isr();
    int leader = services.directory().leaderOf(group);
    long term = listing == null ? 0 : listing.term();
    Replica local = replicas.get(group);
    ReplicaId followed = local == null ? null : local.raft().leader();
    // This node's own replica hears of a new leader first.
    if (local != null && local.raft().term() >= term && (followed != null || leader < 0)) {
      leader = followed == null ? -1 : followed.broker();
      term = local.raft().term();
    }
    info.setLeaderEpoch((int) term);
    if (leader >= 0) {
      info.setServedBy(leader);
      if (local == null || !local.mayHaveBeenReplaced()) {
        info.setLeader(leader);
      }
      for (Integer broker : holders) {
        if (broker == leader || (lastIsr.contains(broker) && isLive(broker))) {
          info.addIsr(broker);
        }
      }
    } else {
      describeLeaderless(group, holders, lastIsr, info);
    }
    return info.build();
  }

  private void describeLeaderless(
      GroupId group, List<Integer> holders, List<Integer> lastIsr, PartitionInfo.Builder info) {
    List<Integer> live = holders.stream().filter(this::isLive).toList();
    live.stream().filter(lastIsr::contains).forEach(info::addIsr);
    if (services.nowMillis() - services.directory().leaderlessSince(group)
        >= Replica.ELECTION_GRACE_MILLIS) {
      // One that was in sync, or that at least has the disk it was founded with, has the most to
      // serve.
      List<Integer> original =
          Names.replicas(services.metadata().partition(group).getFoundersList()).stream()
              .filter(founder -> !services.metadata().isLost(founder))
              .map(ReplicaId::broker)
              .toList();
      live.stream()
          .min(
              Comparator.comparing((Integer broker) -> !lastIsr.contains(broker))
                  .thenComparing(broker -> !original.contains(broker)))
          .ifPresent(info::setServedBy);
    }
  }

  private boolean isLive(int broker) {
    return services.peers().isLiveSomewhere(broker);
  }
}
