package dev.quorumlog.broker.core.group;

import static dev.quorumlog.broker.contract.call.Refusals.quote;

import com.google.protobuf.ByteString;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.HeartbeatRequest;
import dev.quorumlog.v1.HeartbeatResponse;
import dev.quorumlog.v1.LeaveGroupRequest;
import dev.quorumlog.v1.LeaveGroupResponse;
import dev.quorumlog.v1.MemberIdentity;
import dev.quorumlog.v1.Refusal;
import dev.quorumlog.v1.SyncGroupRequest;
import dev.quorumlog.v1.SyncGroupResponse;
import java.util.List;
import java.util.SortedMap;
import java.util.TreeMap;

/** What a member does once it has joined: sync, heartbeat and leave. */
record MemberCalls(GroupContext context, LiveGroups groups) {
  void sync(SyncGroupRequest sync, Reply<SyncGroupResponse> reply) {
    Limits.checkGroupId(sync.getGroup());
    AssignedGroup mixed = groups.findMixed(sync.getGroup());
    if (mixed != null) {
      new MixedCalls(groups).sync(mixed, sync, reply);
      return;
    }
    Group group = groups.require(sync.getGroup(), sync.getMember().getMemberId());
    Member member = group.require(sync.getMember());
    if (group.state() == GroupState.PREPARING) {
      throw new RefusedException(Group.REBALANCING);
    }
    if ((sync.hasProtocolType() && !sync.getProtocolType().equals(group.generation().protocolType))
        || (sync.hasProtocolName()
            && !sync.getProtocolName().equals(group.generation().protocolName))) {
      throw new RefusedException(
          ErrorCode.INCONSISTENT_GROUP_PROTOCOL,
          "The group is of type %s and uses %s."
              .formatted(
                  quote(group.generation().protocolType), quote(group.generation().protocolName)));
    }
    if (group.state() == GroupState.COMPLETING && group.generation().isLeader(member)) {
      checkAssignments(group, sync);
    }
    group.sync(member, sync.getAssignmentsMap(), reply);
  }

  void heartbeat(HeartbeatRequest heartbeat, Reply<HeartbeatResponse> reply) {
    Limits.checkGroupId(heartbeat.getGroup());
    AssignedGroup mixed = groups.findMixed(heartbeat.getGroup());
    if (mixed != null) {
      new MixedCalls(groups).heartbeat(mixed, heartbeat.getMember(), reply);
      return;
    }
    Group group = groups.require(heartbeat.getGroup(), heartbeat.getMember().getMemberId());
    group.require(heartbeat.getMember()).heardAt(context.nowMillis());
    if (group.state() == GroupState.PREPARING) {
      throw new RefusedException(Group.REBALANCING);
    }
    reply.done(HeartbeatResponse.getDefaultInstance());
  }

  void leave(LeaveGroupRequest leave, Reply<LeaveGroupResponse> reply) {
    Limits.checkGroupId(leave.getGroup());
    Limits.checkCount("members in the call", leave.getMembersCount(), Limits.PARTITIONS_IN_CALL);
    if (groups.find(leave.getGroup()) instanceof AssignedGroup assigned) {
      new MixedCalls(groups).leave(assigned, leave, reply);
      return;
    }
    LeaveGroupResponse.Builder answer = LeaveGroupResponse.newBuilder();
    SortedMap<String, Member> leaving = new TreeMap<>();
    for (MemberIdentity identity : leave.getMembersList()) {
      try {
        Members members = groups.require(leave.getGroup(), identity.getMemberId()).members();
        if (!members.removePending(identity.getMemberId())) {
          Member member = leaver(members, identity);
          leaving.put(member.id(), member);
        }
        answer.addResults(Refusal.getDefaultInstance());
      } catch (RefusedException e) {
        answer.addResults(e.refusal());
      }
    }
    if (groups.find(leave.getGroup()) instanceof Group group) {
      group.remove(List.copyOf(leaving.values()));
    }
    reply.done(answer.build());
  }

  /** An operator removes a static member by its instance id alone. */
  private static Member leaver(Members members, MemberIdentity identity) {
    if (!identity.hasInstanceId()) {
      return members.require(identity.getMemberId(), null);
    }
    Member member = members.findInstance(identity.getInstanceId());
    return member != null && identity.getMemberId().isEmpty()
        ? member
        : members.require(identity.getMemberId(), identity.getInstanceId());
  }

  private void checkAssignments(Group group, SyncGroupRequest sync) {
    long bytes = 0;
    long bytesBefore = 0;
    for (Member member : group.members().all()) {
      bytes += sync.getAssignmentsOrDefault(member.id(), ByteString.EMPTY).size();
      bytesBefore += member.stored().getAssignment().size();
    }
    if (bytes > Limits.GROUP_BYTES) {
      throw new RefusedException(
          ErrorCode.MESSAGE_TOO_LARGE,
          "The assignments take %d bytes; the limit is %d.".formatted(bytes, Limits.GROUP_BYTES));
    }
    groups.checkRoomFor(bytes - bytesBefore);
  }
}
