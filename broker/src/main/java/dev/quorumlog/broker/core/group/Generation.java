package dev.quorumlog.broker.core.group;

import dev.quorumlog.internal.StoredGroup;
import dev.quorumlog.internal.StoredMember;
import dev.quorumlog.v1.JoinGroupResponse;
import dev.quorumlog.v1.SyncGroupResponse;
import java.util.Set;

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

  SyncGroupResponse syncAnswer(Member member) {
    return SyncGroupResponse.newBuilder()
        .setProtocolType(protocolType)
        .setProtocolName(protocolName)
        .setAssignment(member.stored().getAssignment())
        .build();
  }
}
