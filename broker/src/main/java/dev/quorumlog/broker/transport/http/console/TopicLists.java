package dev.quorumlog.broker.transport.http.console;

import dev.quorumlog.v1.PartitionInfo;
import dev.quorumlog.v1.TopicInfo;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One page of topics or partitions, so that what the browser gets does not grow with the cluster.
 *
 * @param filter a part of the topics' names, or with {@code exact} a whole one
 */
record TopicLists(String filter, boolean exact, int page) {
  private static final int PAGE_ROWS = 100;

  /** Worst first. */
  enum State {
    OFFLINE,
    UNDER_MINIMUM,
    UNDER_REPLICATED,
    MOVING,
    HEALTHY
  }

  record Page<T>(List<T> rows, int matching, int page, int pages, boolean possiblyStale) {}

  record TopicRow(String name, int partitions, int copies, int minimum, State state) {}

  record PartitionRow(
      String topic,
      int partition,
      @Nullable Integer leader,
      List<Integer> replicas,
      List<Integer> isr,
      int minimum,
      State state) {}

  Page<TopicRow> topics(Stream<TopicInfo> visible, boolean possiblyStale) {
    return cut(
        visible.filter(topic -> !topic.getInternal() && matches(topic)).map(TopicLists::row),
        possiblyStale);
  }

  Page<PartitionRow> partitions(Stream<TopicInfo> visible, boolean possiblyStale) {
    return cut(
        visible
            .filter(this::matches)
            .sorted(Comparator.comparing(TopicInfo::getInternal))
            .flatMap(topic -> topic.getPartitionsList().stream().map(each -> row(topic, each)))
            .sorted(Comparator.comparing(PartitionRow::state)),
        possiblyStale);
  }

  private <T> Page<T> cut(Stream<T> matching, boolean possiblyStale) {
    List<T> all = matching.toList();
    int pages = Math.max(1, (all.size() + PAGE_ROWS - 1) / PAGE_ROWS);
    int shown = Math.min(page, pages - 1);
    List<T> rows = all.subList(shown * PAGE_ROWS, Math.min(all.size(), (shown + 1) * PAGE_ROWS));
    return new Page<>(rows, all.size(), shown, pages, possiblyStale);
  }

  private boolean matches(TopicInfo topic) {
    return exact && !filter.isEmpty()
        ? topic.getName().equals(filter)
        : topic.getName().toLowerCase(Locale.ROOT).contains(filter.toLowerCase(Locale.ROOT));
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
