package dev.quorumlog.broker.core.group;

import static dev.quorumlog.broker.contract.call.Refusals.quote;

import com.google.protobuf.ByteString;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.records.ConsumerProtocol;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.JoinGroupRequest;
import dev.quorumlog.v1.JoinGroupResponse;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/** Decides who may join a group, and whether the join needs a rebalance. */
record JoinCalls(GroupContext context, LiveGroups groups) {
  private static final int ID_PREFIX_CODE_POINTS = 200;

  void join(JoinGroupRequest join, Reply<JoinGroupResponse> reply) {
    checkRequest(join);
    String memberId = join.getMemberId();
    AssignedGroup mixed = groups.findMixed(join.getGroup());
    if (mixed != null) {
      String id = memberId.isEmpty() ? newMemberId(join) : memberId;
      Limits.checkName("the member id", id);
      Member member =
          Member.joining(id, join, ByteString.EMPTY, context.lastCutMillis(), context.nowMillis());
      new MixedCalls(groups).join(mixed, join, member.stored(), reply);
      return;
    }
    if (memberId.isEmpty()) {
      joinWithoutId(groups.findOrCreate(join.getGroup()), join, reply);
      return;
    }
    Group group = groups.require(join.getGroup(), memberId);
    checkProtocols(group, join);
    if (!join.hasInstanceId() && group.members().isPending(memberId)) {
      group.rebalanceWith(admit(group, memberId, join, null), join.getProtocolType(), reply);
      return;
    }
    Member known =
        group.members().require(memberId, join.hasInstanceId() ? join.getInstanceId() : null);
    // A member that missed its answer gets it again. The leader of a stable group joins in order
    // to assign anew, such as when a topic has gained partitions.
    boolean unchanged = known.stored().getProtocolsList().equals(join.getProtocolsList());
    boolean current =
        group.state() == GroupState.COMPLETING
            || (group.state() == GroupState.STABLE && !group.generation().isLeader(known));
    if (unchanged && current) {
      known.heardAt(context.nowMillis());
      reply.done(group.generation().joinAnswer(known).build());
    } else {
      group.rebalanceWith(admit(group, memberId, join, known), join.getProtocolType(), reply);
    }
  }

  private void joinWithoutId(Group group, JoinGroupRequest join, Reply<JoinGroupResponse> reply) {
    checkProtocols(group, join);
    Member old = join.hasInstanceId() ? group.members().findInstance(join.getInstanceId()) : null;
    if (old == null) {
      Limits.checkHeadcount(
          group.name(),
          group.size() + group.members().pendingCount(),
          context.settings().groupMaxSize());
    }
    Member member = admit(group, newMemberId(join), join, old);
    if (old != null) {
      takeOver(group, old, member, reply);
    } else if (join.getRequireMemberId() && !join.hasInstanceId()) {
      // So that a client which times out and retries does not leave a ghost member each time.
      group.addPending(member.id(), join.getSessionTimeoutMs());
      reply.done(
          JoinGroupResponse.newBuilder()
              .setMemberId(member.id())
              .setMemberIdRequired(true)
              .setGeneration(-1)
              .build());
    } else {
      group.rebalanceWith(member, join.getProtocolType(), reply);
    }
  }

  /** A static member that restarts keeps its partitions, unless it now asks for something else. */
  private void takeOver(Group group, Member old, Member member, Reply<JoinGroupResponse> reply) {
    group.replace(old, member);
    boolean sameTopics =
        !group.generation().protocolType.equals(ConsumerProtocol.TYPE)
            || old.topics().equals(member.topics());
    if (group.state() == GroupState.STABLE
        && sameTopics
        && group.members().electProtocol().equals(group.generation().protocolName)) {
      JoinGroupResponse answer =
          group
              .generation()
              .joinAnswer(member)
              .setSkipAssignment(group.generation().isLeader(member))
              .build();
      group.save(reply.from(index -> answer));
    } else {
      group.rebalanceWith(member, group.generation().protocolType, reply);
    }
  }

  /** The member that this join makes, if there is room for it in place of {@code old}. */
  private Member admit(Group group, String id, JoinGroupRequest join, @Nullable Member old) {
    JoinGroupRequest asked =
        old != null && old.isStatic()
            ? join.toBuilder().setInstanceId(old.stored().getInstanceId()).build()
            : join;
    ByteString assignment = old == null ? ByteString.EMPTY : old.stored().getAssignment();
    // A member may keep its positions through a rebalance. A process with a new id has none.
    long lastCutMillis =
        old != null && old.id().equals(id) ? old.stored().getLastCutMs() : context.lastCutMillis();
    Member member = Member.joining(id, asked, assignment, lastCutMillis, context.nowMillis());
    int growth = member.sizeBytes() - (old == null ? 0 : old.sizeBytes());
    groups.checkRoomIn(group.name(), group.members().subscriptionBytes(), growth);
    return member;
  }

  private static void checkProtocols(Group group, JoinGroupRequest join) {
    if (!group.members().isEmpty()
        && !(group.generation().protocolType.equals(join.getProtocolType())
            && group.members().sharesOneOf(join.getProtocolsList()))) {
      throw new RefusedException(
          ErrorCode.INCONSISTENT_GROUP_PROTOCOL,
          "Group %s is of type %s and uses %s. A member must offer a protocol that all others do."
              .formatted(
                  quote(group.name()),
                  quote(group.generation().protocolType),
                  quote(group.members().electProtocol())));
    }
  }

  private void checkRequest(JoinGroupRequest join) {
    Limits.checkGroupId(join.getGroup());
    Limits.checkName("the instance id", join.getInstanceId());
    Limits.checkName("the protocol type", join.getProtocolType());
    Limits.checkCount("protocols", join.getProtocolsCount(), Limits.PROTOCOLS_OF_MEMBER);
    Limits.checkSession(join.getSessionTimeoutMs(), context.settings());
    if (join.getProtocolType().isEmpty() || join.getProtocolsCount() == 0) {
      throw new RefusedException(
          ErrorCode.INCONSISTENT_GROUP_PROTOCOL,
          "A member needs a protocol type and at least one protocol.");
    }
  }

  private String newMemberId(JoinGroupRequest join) {
    StringBuilder id = new StringBuilder();
    (join.hasInstanceId() ? join.getInstanceId() : join.getClientId())
        .codePoints()
        .limit(ID_PREFIX_CODE_POINTS)
        .forEach(id::appendCodePoint);
    return id + "-" + new UUID(context.random().nextLong(), context.random().nextLong());
  }
}
