package dev.quorumlog.broker.core.group;

import static dev.quorumlog.broker.contract.call.Refusals.quote;

import com.google.protobuf.ByteString;
import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.core.coordinator.MetadataCatchUp;
import dev.quorumlog.broker.core.coordinator.Result;
import dev.quorumlog.broker.core.coordinator.Term;
import dev.quorumlog.broker.core.group.GroupContext.Topic;
import dev.quorumlog.records.ConsumerProtocol;
import dev.quorumlog.v1.DeleteGroupResponse;
import dev.quorumlog.v1.DeleteOffsetsRequest;
import dev.quorumlog.v1.DeleteOffsetsResponse;
import dev.quorumlog.v1.DescribeGroupRequest;
import dev.quorumlog.v1.DescribeGroupResponse;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.GroupMember;
import dev.quorumlog.v1.GroupSummary;
import dev.quorumlog.v1.ListGroupsResponse;
import dev.quorumlog.v1.Refusal;
import dev.quorumlog.v1.TopicPartition;
import java.util.ArrayList;
import java.util.List;
import java.util.SortedSet;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/** Lists, describes and deletes. A group exists while it has a membership or an offset. */
record OperatorCalls(GroupContext context, GroupRows rows, Term term, LiveGroups groups) {
  ListGroupsResponse list() {
    SortedSet<String> names = rows.groupsWithOffsets();
    groups.all().forEach(group -> names.add(group.name()));
    return ListGroupsResponse.newBuilder()
        .addAllGroups(names.stream().map(this::summary).toList())
        .build();
  }

  void describe(DescribeGroupRequest describe, Reply<DescribeGroupResponse> reply) {
    Group group = existing(describe.getGroup());
    DescribeGroupResponse.Builder answer =
        DescribeGroupResponse.newBuilder()
            .setGroup(describe.getGroup())
            .setState(GroupState.EMPTY.label())
            .setCoordinator(context.nodeId());
    if (group != null) {
      // As in Kafka, a group in mid-rebalance shows no protocol and no assignments.
      boolean stable = group.state() == GroupState.STABLE;
      answer
          .setState(group.state().label())
          .setProtocolType(group.generation().protocolType)
          .setProtocolName(stable ? group.generation().protocolName : "")
          .setGeneration(group.generation().number);
      for (Member member : group.members().all()) {
        GroupMember.Builder described = member.describe(answer.getProtocolName());
        if (stable) {
          ByteString assignment = member.stored().getAssignment();
          described.setAssignment(assignment).addAllPartitions(partitions(group, assignment));
        }
        answer.addMembers(described);
      }
    }
    reply.done(answer.build());
  }

  Result<DeleteGroupResponse> deleteGroup(String name) {
    Group group = existing(name);
    if (group != null && group.state() != GroupState.EMPTY) {
      throw notEmpty(group);
    }
    SortedSet<OffsetKey> keys = new TreeSet<>(rows.offsetsOf(name).keySet());
    term.pendingKeys(OffsetKey.PREFIX + name + '/').stream()
        .map(OffsetKey::parse)
        .filter(key -> key.group().equals(name))
        .forEach(keys::add);
    return groups.delete(name, keys);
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

  private static SortedSet<String> subscribedTopics(@Nullable Group group) {
    SortedSet<String> topics = new TreeSet<>();
    if (group != null) {
      for (Member member : group.members().all()) {
        if (!group.generation().protocolType.equals(ConsumerProtocol.TYPE)) {
          throw notEmpty(group);
        }
        topics.addAll(member.topics().orElseThrow(() -> notEmpty(group)));
      }
    }
    return topics;
  }

  /** The group's membership, or null if it only has offsets. */
  private @Nullable Group existing(String name) {
    Limits.checkGroupId(name);
    Group group = groups.find(name);
    if (group == null && rows.offsetsOf(name).isEmpty()) {
      throw new RefusedException(
          ErrorCode.GROUP_ID_NOT_FOUND,
          "There is no group %s. `quorumlog group list` shows those that exist."
              .formatted(quote(name)));
    }
    return group;
  }

  private GroupSummary summary(String name) {
    Group group = groups.find(name);
    return GroupSummary.newBuilder()
        .setGroup(name)
        .setState((group == null ? GroupState.EMPTY : group.state()).label())
        .setProtocolType(group == null ? "" : group.generation().protocolType)
        .build();
  }

  private static List<TopicPartition> partitions(Group group, ByteString assignment) {
    if (!group.generation().protocolType.equals(ConsumerProtocol.TYPE)) {
      return List.of();
    }
    try {
      List<TopicPartition> partitions = new ArrayList<>();
      for (var topic : ConsumerProtocol.decodeAssignment(assignment).partitions().entrySet()) {
        for (int index : topic.getValue()) {
          partitions.add(
              TopicPartition.newBuilder().setTopic(topic.getKey()).setPartition(index).build());
        }
      }
      return partitions;
    } catch (IllegalArgumentException notAnAssignment) {
      return List.of();
    }
  }

  private static RefusedException notEmpty(Group group) {
    return new RefusedException(
        ErrorCode.NON_EMPTY_GROUP,
        "Group %s has %d member(s). Stop them first."
            .formatted(quote(group.name()), group.members().size()));
  }
}
