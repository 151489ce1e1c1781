package dev.quorumlog.broker.transport.http.console;

import dev.quorumlog.v1.PartitionInfo;
import dev.quorumlog.v1.TopicInfo;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One page of topics or of partitions. */
record TopicLists(Paging paging, boolean possiblyStale) {
  /** Worst first. */
  enum State {
    OFFLINE,
    UNDER_MINIMUM,
    UNDER_REPLICATED,
    MOVING,
    HEALTHY
  }

  record Listed<T>(Paging.Page<T> page, boolean possiblyStale) {}

  record TopicRow(String name, int partitions, int copies, int minimum, State state) {}

  record PartitionRow(
      String topic,
      int partition,
      @Nullable Integer leader,
      List<Integer> replicas,
      List<Integer> isr,
      List<Integer> joining,
      List<Integer> leaving,
      int minimum,
      State state) {}

  Listed<TopicRow> topics(Stream<TopicInfo> visible) {
    return cut(
        visible
            .filter(topic -> !topic.getInternal() && paging.matches(topic.getName()))
            .map(TopicLists::row));
  }

  Listed<PartitionRow> partitions(Stream<TopicInfo> visible) {
    return cut(rows(visible).sorted(Comparator.comparing(PartitionRow::state)));
  }

  Listed<PartitionRow> moves(Stream<TopicInfo> visible) {
    return cut(rows(visible).filter(row -> !row.joining().isEmpty() || !row.leaving().isEmpty()));
  }

  private Stream<PartitionRow> rows(Stream<TopicInfo> visible) {
    return visible
        .filter(topic -> paging.matches(topic.getName()))
        .sorted(Comparator.comparing(TopicInfo::getInternal))
        .flatMap(topic -> topic.getPartitionsList().stream().map(each -> row(topic, each)));
  }

  private <T> Listed<T> cut(Stream<T> matching) {
    return new Listed<>(paging.cut(matching.toList()), possiblyStale);
  }

  private static TopicRow row(TopicInfo topic) {
    return new TopicRow(
        topic.getName(),
        topic.getPartitionsCount(),
        topic.getReplicationFactor(),
        topic.getMinInsyncReplicas(),
        topic.getPartitionsList().stream()
            .map(partition -> stateOf(topic, partition))
            .min(Comparator.naturalOrder())
            .orElse(State.OFFLINE));
  }

  private static PartitionRow row(TopicInfo topic, PartitionInfo partition) {
    return new PartitionRow(
        topic.getName(),
        partition.getPartition(),
        partition.hasLeader() ? partition.getLeader() : null,
        partition.getReplicasList(),
        partition.getIsrList(),
        partition.getAddingReplicasList(),
        partition.getRemovingReplicasList(),
        topic.getMinInsyncReplicas(),
        stateOf(topic, partition));
  }

  private static State stateOf(TopicInfo topic, PartitionInfo partition) {
    int changing =
        Math.max(partition.getAddingReplicasCount(), partition.getRemovingReplicasCount());
    int settled = partition.getReplicasCount() - changing;
    if (!partition.hasLeader()) {
      return State.OFFLINE;
    }
    if (partition.getIsrCount() < Math.min(settled, topic.getMinInsyncReplicas())) {
      return State.UNDER_MINIMUM;
    }
    if (partition.getIsrCount() < settled) {
      return State.UNDER_REPLICATED;
    }
    return changing > 0 ? State.MOVING : State.HEALTHY;
  }
}
