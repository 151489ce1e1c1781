package dev.quorumlog.broker.core.group;

import static dev.quorumlog.broker.contract.call.Refusals.quote;

import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.core.assignment.Part;
import dev.quorumlog.internal.StoredAssignedMember;
import dev.quorumlog.internal.StoredMember;
import dev.quorumlog.records.ConsumerProtocol;
import dev.quorumlog.records.ConsumerProtocol.Subscription;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.GroupProtocol;
import dev.quorumlog.v1.HeartbeatResponse;
import dev.quorumlog.v1.JoinGroupRequest;
import dev.quorumlog.v1.JoinGroupResponse;
import dev.quorumlog.v1.LeaveGroupRequest;
import dev.quorumlog.v1.LeaveGroupResponse;
import dev.quorumlog.v1.MemberIdentity;
import dev.quorumlog.v1.Refusal;
import dev.quorumlog.v1.SyncGroupRequest;
import dev.quorumlog.v1.SyncGroupResponse;
import java.util.ArrayList;
import java.util.List;
import java.util.SortedSet;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/**
 * The calls of a classic member in a group whose coordinator assigns. Its generation is its own
 * epoch, it is never the leader, and it is told to join again only when its own partitions change.
 */
record MixedCalls(LiveGroups groups) {
  /** Takes a join whose member is {@code joining}: under a new id, if the request has none. */
  void join(
      AssignedGroup group,
      JoinGroupRequest join,
      StoredMember joining,
      Reply<JoinGroupResponse> reply) {
    Subscription subscription = subscriptionOf(group, join);
    JoinGroupResponse.Builder answer =
        JoinGroupResponse.newBuilder().setMemberId(joining.getMemberId());
    boolean isNew = join.getMemberId().isEmpty();
    if (isNew && join.getRequireMemberId() && !join.hasInstanceId()) {
      reply.done(answer.setMemberIdRequired(true).setGeneration(-1).build());
      return;
    }
    AssignedMember member = predecessor(group, join, subscription);
    StoredAssignedMember.Builder profile = Conversions.profileOf(joining, subscription);
    if (member != null) {
      profile.setEpoch(member.epoch());
      if (!isNew) {
        profile.getMemberBuilder().setLastCutMs(member.details().getLastCutMs());
      }
      if (member.details().hasInstanceId()) {
        profile.getMemberBuilder().setInstanceId(member.details().getInstanceId());
      }
    }
    groups.checkRoomIn(group, member, profile.build());
    if (member == null) {
      member = group.add(profile.build());
    } else {
      group.update(member, profile.build());
    }
    group.assign();
    // An eager member has given up everything, and a cooperative one says what it has kept.
    SortedSet<Part> released = new TreeSet<>(member.held());
    if (!isNew) {
      released.removeAll(Conversions.among(member.held(), subscription.owned()));
    }
    // What it would get straight back it keeps, so that it need not wait for a target.
    released.removeIf(member.target()::contains);
    group.release(member, released);
    member.releaseByMillis = Long.MAX_VALUE;
    group.step(member);
    group.heard(member);
    answer
        .setGeneration(member.epoch())
        .setProtocolType(ConsumerProtocol.TYPE)
        .setProtocolName(protocolOf(member));
    group.answer(member, answer.build(), reply);
  }

  void sync(AssignedGroup group, SyncGroupRequest sync, Reply<SyncGroupResponse> reply) {
    AssignedMember member = require(group, sync.getMember());
    if (sync.getMember().getGeneration() != member.epoch() || member.profile().getMustRejoin()) {
      throw new RefusedException(Group.REBALANCING);
    }
    group.answer(
        member,
        SyncGroupResponse.newBuilder()
            .setProtocolType(ConsumerProtocol.TYPE)
            .setProtocolName(protocolOf(member))
            .setAssignment(Conversions.classicAssignment(member.assigned()))
            .build(),
        reply);
  }

  void heartbeat(AssignedGroup group, MemberIdentity identity, Reply<HeartbeatResponse> reply) {
    AssignedMember member = require(group, identity);
    group.assign();
    if (identity.getGeneration() != member.epoch()
        || member.profile().getMustRejoin()
        || (!member.isSettled() && canSettle(group, member))) {
      group.expectRelease(member);
      throw new RefusedException(Group.REBALANCING);
    }
    member.releaseByMillis = Long.MAX_VALUE;
    group.answer(member, HeartbeatResponse.getDefaultInstance(), reply);
  }

  /**
   * Operators remove members of either protocol with this call, a static one by its instance id.
   */
  void leave(AssignedGroup group, LeaveGroupRequest leave, Reply<LeaveGroupResponse> reply) {
    LeaveGroupResponse.Builder answer = LeaveGroupResponse.newBuilder();
    Roster roster = group.roster();
    for (MemberIdentity identity : leave.getMembersList()) {
      try {
        AssignedMember named =
            identity.getMemberId().isEmpty() ? roster.findInstance(identity.getInstanceId()) : null;
        group.remove(named == null ? roster.require(identity) : named);
        answer.addResults(Refusal.getDefaultInstance());
      } catch (RefusedException e) {
        answer.addResults(e.refusal());
      }
    }
    group.assign();
    group.whenStored(reply.from(index -> answer.build()));
  }

  /** A join stops an eager member, so it is not asked for one until all it waits for is free. */
  private static boolean canSettle(AssignedGroup group, AssignedMember member) {
    return !member.revoking().isEmpty()
        || !member.target().containsAll(member.held())
        || group.freeFor(member).size() == member.target().size() - member.held().size();
  }

  private static AssignedMember require(AssignedGroup group, MemberIdentity identity) {
    AssignedMember member = group.roster().require(identity);
    if (!member.isClassic()) {
      throw Members.unknown(member.id());
    }
    if (identity.getGeneration() > member.epoch()) {
      throw new RefusedException(
          ErrorCode.ILLEGAL_GENERATION,
          "The member is at generation %d, not %d. Join again."
              .formatted(member.epoch(), identity.getGeneration()));
    }
    group.heard(member);
    return member;
  }

  private static @Nullable AssignedMember predecessor(
      AssignedGroup group, JoinGroupRequest join, Subscription subscription) {
    MemberIdentity.Builder identity = MemberIdentity.newBuilder().setMemberId(join.getMemberId());
    if (join.getMemberId().isEmpty()) {
      return join.hasInstanceId() ? group.roster().findInstance(join.getInstanceId()) : null;
    }
    if (join.hasInstanceId()) {
      return require(group, identity.setInstanceId(join.getInstanceId()).build());
    }
    // Ids that were handed out are not remembered. But one that was removed, and has not noticed,
    // must hear that its partitions are lost.
    boolean holdsNothing = subscription.owned().values().stream().allMatch(List::isEmpty);
    return group.roster().find(join.getMemberId()) == null && holdsNothing
        ? null
        : require(group, identity.build());
  }

  /** The classic members must share an assignor, for when the group is theirs again. */
  private static Subscription subscriptionOf(AssignedGroup group, JoinGroupRequest join) {
    List<String> shared =
        new ArrayList<>(join.getProtocolsList().stream().map(GroupProtocol::getName).toList());
    for (AssignedMember other : group.roster().all()) {
      if (other.isClassic()) {
        shared.retainAll(
            other.details().getProtocolsList().stream().map(GroupProtocol::getName).toList());
      }
    }
    Subscription subscription = Conversions.subscriptionOf(join.getProtocolsList());
    if (subscription == null
        || shared.isEmpty()
        || !join.getProtocolType().equals(ConsumerProtocol.TYPE)) {
      throw new RefusedException(
          ErrorCode.INCONSISTENT_GROUP_PROTOCOL,
          ("Group %s uses the consumer protocol. A classic member must be a consumer, and offer an"
                  + " assignor that all the classic members do.")
              .formatted(quote(group.name())));
    }
    return subscription;
  }

  private static String protocolOf(AssignedMember member) {
    return member.details().getProtocols(0).getName();
  }
}
