package dev.quorumlog.broker.core.group;

import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.core.coordinator.MetadataCatchUp;
import dev.quorumlog.broker.core.group.GroupContext.Topic;
import dev.quorumlog.internal.StoredOffset;
import dev.quorumlog.v1.CommittedOffset;
import dev.quorumlog.v1.FetchOffsetsRequest;
import dev.quorumlog.v1.FetchOffsetsResponse;
import dev.quorumlog.v1.TopicPartition;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Reads a group's offsets. Old metadata would give the offsets of a deleted topic to its namesake,
 * or miss a cut, so a fetch catches up on metadata as well as on the table.
 */
record FetchCalls(GroupContext context, GroupRows rows, Rewinds rewinds) {
  private static final long NO_OFFSET = -1;

  FetchOffsetsResponse fetch(FetchOffsetsRequest fetch, boolean current) {
    Limits.checkGroupId(fetch.getGroup());
    Limits.checkCount(
        "partitions in the call", fetch.getPartitionsCount(), Limits.PARTITIONS_IN_CALL);
    String group = fetch.getGroup();
    boolean everything = fetch.getPartitionsCount() == 0;
    List<CommittedOffset> offsets =
        everything
            ? all(group)
            : fetch.getPartitionsList().stream().map(each -> one(group, each)).toList();
    boolean reportsAbsence =
        everything || offsets.stream().anyMatch(offset -> offset.getOffset() == NO_OFFSET);
    if (!current && reportsAbsence && hasUnknownTopic(group)) {
      throw new RefusedException(MetadataCatchUp.LAGGING);
    }
    return FetchOffsetsResponse.newBuilder()
        .addAllOffsets(offsets)
        .addAllUnstable(fetch.getRequireStable() ? unstable(fetch, current) : List.of())
        .build();
  }

  private List<TopicPartition> unstable(FetchOffsetsRequest fetch, boolean current) {
    Set<TopicPartition> staged = new LinkedHashSet<>();
    for (OffsetKey key : rows.staged().keysOf(fetch.getGroup())) {
      Topic topic = context.topic(key.topicId());
      if (topic != null) {
        staged.add(
            TopicPartition.newBuilder()
                .setTopic(topic.name())
                .setPartition(key.partition())
                .build());
      } else if (!current) {
        throw new RefusedException(MetadataCatchUp.LAGGING);
      }
    }
    return fetch.getPartitionsCount() == 0
        ? List.copyOf(staged)
        : fetch.getPartitionsList().stream().filter(staged::contains).toList();
  }

  private boolean hasUnknownTopic(String group) {
    return rows.offsetsOf(group).keySet().stream()
        .anyMatch(key -> context.topic(key.topicId()) == null);
  }

  private List<CommittedOffset> all(String group) {
    List<CommittedOffset> offsets = new ArrayList<>();
    for (OffsetKey key : rows.offsetsOf(group).keySet()) {
      Topic topic = context.topic(key.topicId());
      if (topic != null) {
        offsets.add(committed(topic.name(), key.partition(), key));
      }
    }
    offsets.sort(
        Comparator.comparing(CommittedOffset::getTopic)
            .thenComparingInt(CommittedOffset::getPartition));
    return offsets;
  }

  private CommittedOffset one(String group, TopicPartition asked) {
    Topic topic = context.topic(asked.getTopic());
    OffsetKey key = topic == null ? null : new OffsetKey(group, topic.id(), asked.getPartition());
    return committed(asked.getTopic(), asked.getPartition(), key);
  }

  private CommittedOffset committed(String topic, int partition, @Nullable OffsetKey key) {
    CommittedOffset.Builder committed =
        CommittedOffset.newBuilder().setTopic(topic).setPartition(partition).setOffset(NO_OFFSET);
    StoredOffset stored = key == null ? null : rows.offset(key);
    if (key != null && stored != null) {
      StoredOffset offset = rewinds.current(key, stored);
      committed.setOffset(offset.getOffset()).setMetadata(offset.getMetadata());
      if (offset.hasLeaderEpoch()) {
        committed.setLeaderEpoch(offset.getLeaderEpoch());
      }
    }
    return committed.build();
  }
}
