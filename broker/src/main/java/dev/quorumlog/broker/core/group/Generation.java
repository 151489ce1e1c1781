package dev.quorumlog.broker.core.group;

import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.internal.StoredGroup;
import dev.quorumlog.internal.StoredMember;
import dev.quorumlog.records.ConsumerProtocol;
import dev.quorumlog.records.ConsumerProtocol.Assignment;
import dev.quorumlog.v1.DescribeGroupResponse;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.GroupMember;
import dev.quorumlog.v1.JoinGroupResponse;
import dev.quorumlog.v1.MemberIdentity;
import dev.quorumlog.v1.SyncGroupResponse;
import java.util.Optional;
import java.util.Set;
import java.util.SortedSet;
import java.util.TreeSet;

/** What a group's row holds: its members, and what they last agreed on. */
final class Generation {
  final Members members;
  int number;

  /** No member has been told a higher number, so a new coordinator goes on above it. */
  int reservedNumber;

  String protocolType;
  String protocolName;
  String leaderId;
  long emptySinceMillis;

  Generation(StoredGroup stored, Members members) {
    this.members = members;
    number = stored.getGeneration();
    reservedNumber = stored.getReservedGeneration();
    protocolType = stored.getProtocolType();
    protocolName = stored.getProtocolName();
    leaderId = stored.getLeaderId();
    emptySinceMillis = stored.getEmptySinceMs();
  }

  /** The member that a caller claims to be, at a generation up to that one, or a refusal. */
  Member require(MemberIdentity identity, int highest) {
    Member member =
        members.require(
            identity.getMemberId(), identity.hasInstanceId() ? identity.getInstanceId() : null);
    if (identity.getGeneration() < number || identity.getGeneration() > highest) {
      throw new RefusedException(
          ErrorCode.ILLEGAL_GENERATION,
          "The group is at generation %d, not %d. Join again."
              .formatted(number, identity.getGeneration()));
    }
    return member;
  }

  boolean isLeader(Member member) {
    return member.id().equals(leaderId);
  }

  /** Starts the reserved generation. Its leader stays the same, if that has joined. */
  void start(Set<String> joined) {
    number = reservedNumber;
    protocolName = members.electProtocol();
    leaderId = joined.contains(leaderId) ? leaderId : joined.iterator().next();
  }

  void startEmpty(long stampMillis) {
    number = reservedNumber;
    protocolName = "";
    leaderId = "";
    emptySinceMillis = stampMillis;
  }

  StoredGroup stored(boolean rebalancing, boolean hasFormat2) {
    StoredGroup.Builder stored =
        StoredGroup.newBuilder()
            .setVersion(GroupRows.VERSION)
            .setGeneration(number)
            .setReservedGeneration(reservedNumber)
            .setRebalancing(rebalancing)
            .setProtocolType(protocolType)
            .setProtocolName(protocolName)
            .setLeaderId(leaderId)
            .setEmptySinceMs(emptySinceMillis)
            .addAllMembers(members.all().stream().map(Member::stored).toList());
    if (!hasFormat2) {
      stored.getMembersBuilderList().forEach(StoredMember.Builder::clearLastCutMs);
    }
    return stored.build();
  }

  JoinGroupResponse.Builder joinAnswer(Member member) {
    JoinGroupResponse.Builder answer =
        JoinGroupResponse.newBuilder()
            .setMemberId(member.id())
            .setGeneration(number)
            .setProtocolType(protocolType)
            .setProtocolName(protocolName)
            .setLeaderId(leaderId);
    if (isLeader(member)) {
      members.all().forEach(each -> answer.addMembers(each.describe(protocolName)));
    }
    return answer;
  }

  /** As in Kafka, a group in mid-rebalance shows no protocol and no assignments. */
  void describe(DescribeGroupResponse.Builder answer, boolean stable) {
    answer.setProtocolName(stable ? protocolName : "").setGeneration(number);
    for (Member member : members.all()) {
      GroupMember.Builder described = member.describe(answer.getProtocolName());
      if (stable) {
        described.setAssignment(member.stored().getAssignment());
        Assignment assignment =
            protocolType.equals(ConsumerProtocol.TYPE) ? Conversions.assignmentOf(member) : null;
        if (assignment != null) {
          assignment
              .partitions()
              .forEach(
                  (topic, all) ->
                      all.forEach(
                          index ->
                              described
                                  .addPartitionsBuilder()
                                  .setTopic(topic)
                                  .setPartition(index)));
        }
      }
      answer.addMembers(described);
    }
  }

  Optional<SortedSet<String>> subscribedTopics() {
    SortedSet<String> topics = new TreeSet<>();
    for (Member member : members.all()) {
      Optional<SortedSet<String>> own = member.topics();
      if (own.isEmpty() || !protocolType.equals(ConsumerProtocol.TYPE)) {
        return Optional.empty();
      }
      topics.addAll(own.get());
    }
    return Optional.of(topics);
  }

  SyncGroupResponse syncAnswer(Member member) {
    return SyncGroupResponse.newBuilder()
        .setProtocolType(protocolType)
        .setProtocolName(protocolName)
        .setAssignment(member.stored().getAssignment())
        .build();
  }
}
