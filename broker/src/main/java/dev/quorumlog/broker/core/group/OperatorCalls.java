package dev.quorumlog.broker.core.group;

import static dev.quorumlog.broker.contract.call.Refusals.quote;

import com.google.common.collect.ImmutableList;
import com.google.common.collect.Iterables;
import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.core.coordinator.MetadataCatchUp;
import dev.quorumlog.broker.core.coordinator.Result;
import dev.quorumlog.broker.core.coordinator.Term;
import dev.quorumlog.broker.core.group.GroupContext.Topic;
import dev.quorumlog.broker.core.table.Row;
import dev.quorumlog.v1.DeleteGroupResponse;
import dev.quorumlog.v1.DeleteOffsetsRequest;
import dev.quorumlog.v1.DeleteOffsetsResponse;
import dev.quorumlog.v1.DescribeGroupRequest;
import dev.quorumlog.v1.DescribeGroupResponse;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.GroupSummary;
import dev.quorumlog.v1.ListGroupsResponse;
import dev.quorumlog.v1.Refusal;
import dev.quorumlog.v1.TopicPartition;
import java.util.List;
import java.util.SortedSet;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/** Lists, describes and deletes. A group exists while it has a membership or an offset. */
record OperatorCalls(
    GroupContext context,
    GroupRows rows,
    Term term,
    LiveGroups groups,
    DeliveryState.Leading deliveries) {
  ListGroupsResponse list() {
    SortedSet<String> names = rows.groupsWithOffsets();
    groups.all().forEach(group -> names.add(group.name()));
    return ListGroupsResponse.newBuilder()
        .addAllGroups(names.stream().map(this::summary).toList())
        .build();
  }

  void describe(DescribeGroupRequest describe, Reply<DescribeGroupResponse> reply) {
    LiveGroup group = existing(describe.getGroup());
    DescribeGroupResponse.Builder answer =
        DescribeGroupResponse.newBuilder()
            .setGroup(describe.getGroup())
            .setState(GroupState.EMPTY.label())
            .setCoordinator(context.nodeId());
    if (group != null) {
      answer
          .setState(group.state().label())
          .setProtocolType(group.protocolType())
          .setType(group.type());
      group.describe(answer);
    }
    reply.done(answer.build());
  }

  Result<DeleteGroupResponse> deleteGroup(String name) {
    LiveGroup group = existing(name);
    if (group != null && group.state() != GroupState.EMPTY) {
      throw notEmpty(group);
    }
    SortedSet<OffsetKey> keys = new TreeSet<>(rows.offsetsOf(name).keySet());
    term.pendingKeys(OffsetKey.PREFIX + name + '/').stream()
        .map(OffsetKey::parse)
        .filter(key -> key.group().equals(name))
        .forEach(keys::add);
    Result<DeleteGroupResponse> deleted = groups.delete(name, keys);
    List<Row> all = ImmutableList.copyOf(Iterables.concat(deleted.rows(), deliveries.forget(name)));
    return new Result<>(all, deleted.answer(), deleted.onStored());
  }

  Result<DeleteOffsetsResponse> deleteOffsets(DeleteOffsetsRequest delete, boolean current) {
    Limits.checkCount(
        "partitions in the call", delete.getPartitionsCount(), Limits.PARTITIONS_IN_CALL);
    SortedSet<String> subscribed = subscribedTopics(existing(delete.getGroup()));
    DeleteOffsetsResponse.Builder answer = DeleteOffsetsResponse.newBuilder();
    SortedSet<OffsetKey> keys = new TreeSet<>();
    for (TopicPartition partition : delete.getPartitionsList()) {
      Topic topic = context.topic(partition.getTopic());
      if (topic == null && !current) {
        throw new RefusedException(MetadataCatchUp.LAGGING);
      } else if (topic == null) {
        answer.addResults(Refusals.unknownTopic(partition.getTopic()));
      } else if (subscribed.contains(topic.name())) {
        answer.addResults(
            Refusals.of(
                ErrorCode.GROUP_SUBSCRIBED_TO_TOPIC,
                "The group still reads %s. Stop those members first."
                    .formatted(quote(topic.name()))));
      } else {
        keys.add(new OffsetKey(delete.getGroup(), topic.id(), partition.getPartition()));
        answer.addResults(Refusal.getDefaultInstance());
      }
    }
    keys.removeIf(key -> rows.offset(key) == null && term.pending(key.encode()) == null);
    return new Result<>(keys.stream().map(OffsetKey::remove).toList(), answer.build());
  }

  private static SortedSet<String> subscribedTopics(@Nullable LiveGroup group) {
    return group == null
        ? new TreeSet<>()
        : group.subscribedTopics().orElseThrow(() -> notEmpty(group));
  }

  /** The group's membership, or null if it only has offsets. */
  private @Nullable LiveGroup existing(String name) {
    Limits.checkGroupId(name);
    LiveGroup group = groups.find(name);
    if (group == null && rows.offsetsOf(name).isEmpty()) {
      throw new RefusedException(
          ErrorCode.GROUP_ID_NOT_FOUND,
          "There is no group %s. `quorumlog group list` shows those that exist."
              .formatted(quote(name)));
    }
    return group;
  }

  private GroupSummary summary(String name) {
    LiveGroup group = groups.find(name);
    GroupSummary.Builder summary = GroupSummary.newBuilder().setGroup(name);
    if (group == null) {
      return summary.setState(GroupState.EMPTY.label()).build();
    }
    group.summarize(summary);
    return summary
        .setState(group.state().label())
        .setProtocolType(group.protocolType())
        .setType(group.type())
        .setMembers(group.size())
        .build();
  }

  private static RefusedException notEmpty(LiveGroup group) {
    return new RefusedException(
        ErrorCode.NON_EMPTY_GROUP,
        "Group %s has %d member(s). Stop them first.".formatted(quote(group.name()), group.size()));
  }
}
