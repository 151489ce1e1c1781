package dev.quorumlog.admin.topic;

import com.google.common.base.Joiner;
import dev.quorumlog.admin.command.Session;
import dev.quorumlog.admin.command.Table;
import dev.quorumlog.admin.command.Terminal;
import dev.quorumlog.v1.MetadataResponse;
import dev.quorumlog.v1.PartitionInfo;
import dev.quorumlog.v1.TopicInfo;
import java.util.List;
import java.util.TreeMap;
import picocli.CommandLine.Option;

/** Prints topics in the fields of {@code kafka-topics --describe}, and with its filters. */
final class TopicDescription {
  @Option(
      names = {"--under-replicated", "--under-replicated-partitions"},
      description = "Only partitions with a replica that is not in sync.")
  private boolean underReplicated;

  @Option(
      names = {"--under-min-isr", "--under-min-isr-partitions"},
      description = "Only partitions with too few in sync for acks=all.")
  private boolean underMinIsr;

  @Option(
      names = {"--unavailable", "--unavailable-partitions"},
      description = "Only partitions with no leader.")
  private boolean unavailable;

  void print(Session session, MetadataResponse metadata) {
    List<TopicInfo> topics =
        metadata.getTopicsList().stream()
            .map(this::filter)
            .filter(topic -> topic.getPartitionsCount() > 0)
            .toList();
    session.print(
        metadata.toBuilder().clearTopics().addAllTopics(topics).build(),
        () -> topics.forEach(topic -> print(session.terminal(), topic)));
  }

  private boolean isFiltered() {
    return underReplicated || underMinIsr || unavailable;
  }

  private TopicInfo filter(TopicInfo topic) {
    if (!isFiltered()) {
      return topic;
    }
    var kept = topic.toBuilder().clearPartitions();
    for (PartitionInfo partition : topic.getPartitionsList()) {
      int inSync = partition.getIsrCount();
      if ((underReplicated
              && inSync < partition.getReplicasCount() - partition.getAddingReplicasCount())
          || (underMinIsr && inSync < topic.getMinInsyncReplicas())
          || (unavailable && !partition.hasLeader())) {
        kept.addPartitions(partition);
      }
    }
    return kept.build();
  }

  private void print(Terminal terminal, TopicInfo topic) {
    if (!isFiltered()) {
      String configs =
          Joiner.on(',').withKeyValueSeparator('=').join(new TreeMap<>(topic.getConfigsMap()));
      terminal.print(
          "Topic: %s\tPartitionCount: %s\tReplicationFactor: %s\tConfigs: %s",
          topic.getName(), topic.getPartitionsCount(), topic.getReplicationFactor(), configs);
      if (topic.getRequestedMinInsyncReplicas() > topic.getMinInsyncReplicas()) {
        terminal.say(
            "Note: min.insync.replicas is %s, which is above the replication factor of %s, so that topic uses %s.",
            topic.getRequestedMinInsyncReplicas(), topic.getName(), topic.getMinInsyncReplicas());
      }
    }
    for (PartitionInfo partition : topic.getPartitionsList()) {
      terminal.print(
          "\tTopic: %s\tPartition: %s\tLeader: %s\tReplicas: %s\tIsr: %s"
                  .formatted(
                      topic.getName(),
                      partition.getPartition(),
                      partition.hasLeader() ? partition.getLeader() : "none",
                      Table.commas(partition.getReplicasList()),
                      Table.commas(partition.getIsrList()))
              + ifAny("Adding Replicas", partition.getAddingReplicasList())
              + ifAny("Removing Replicas", partition.getRemovingReplicasList()));
    }
  }

  private static String ifAny(String label, List<Integer> brokers) {
    return brokers.isEmpty() ? "" : "\t" + label + ": " + Table.commas(brokers);
  }
}
