package dev.quorumlog.broker.core.group;

import static dev.quorumlog.broker.contract.call.Refusals.quote;

import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.core.assignment.Assignor;
import dev.quorumlog.broker.core.assignment.Part;
import dev.quorumlog.broker.core.coordinator.MetadataCatchUp;
import dev.quorumlog.internal.StoredAssignedMember;
import dev.quorumlog.internal.StoredMember;
import dev.quorumlog.records.MemberEpochs;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.GroupType;
import dev.quorumlog.v1.MemberHeartbeatRequest;
import dev.quorumlog.v1.MemberHeartbeatResponse;
import dev.quorumlog.v1.MemberIdentity;
import dev.quorumlog.v1.PatternTopics;
import dev.quorumlog.v1.TopicPartitions;
import java.util.Set;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/** The one call with which a member joins, follows and leaves a group whose coordinator assigns. */
record HeartbeatCalls(GroupContext context, GroupRows rows, LiveGroups groups) {
  private static final int DEFAULT_REBALANCE_MILLIS = 300_000;

  /** The shortest interval for a member that waits for partitions. */
  private static final int WAITING_MILLIS = 100;

  /** How long a member has to report new partitions, before it is asked for any regardless. */
  private static final int TAKING_MILLIS = 5_000;

  /** A member's rights may change, and with them what its pattern picks. */
  private static final int MATCH_AGAIN_MILLIS = 10_000;

  void heartbeat(MemberHeartbeatRequest request, Reply<MemberHeartbeatResponse> reply) {
    check(request);
    MemberIdentity identity = request.getMember();
    if (identity.getGeneration() == MemberEpochs.JOIN && !request.hasMatched()) {
      joinOnceTopicsAreKnown(request, reply);
      return;
    }
    AssignedGroup group = groups.requireAssigned(request.getGroup(), request.getType(), identity);
    AssignedMember member = group.roster().require(identity);
    if (member.isClassic()) {
      throw Members.unknown(member.id());
    }
    if (request.hasMatched()) {
      takeMatches(group, member, request.getMatched());
      group.answer(member, MemberHeartbeatResponse.getDefaultInstance(), reply);
    } else if (identity.getGeneration() < 0) {
      leave(group, member, identity, reply);
    } else {
      checkEpoch(member, identity.getGeneration());
      change(group, member, asked(member.profile(), request));
      // A heartbeat of the epoch before may be old, so what it says of partitions does not count.
      if (identity.getGeneration() == member.epoch()) {
        reconcile(group, member, request);
      }
      answer(group, member, request, reply);
    }
  }

  /** Classic members name what they hold, and a name means nothing without its topic. */
  private void joinOnceTopicsAreKnown(
      MemberHeartbeatRequest request, Reply<MemberHeartbeatResponse> reply) {
    if (groups.find(request.getGroup()) instanceof Group classic
        && Conversions.holdsUnknownPartition(classic, context)) {
      context.refreshMetadata(
          Reply.of(
              version -> reply.runOrRefuse(() -> join(request, reply)),
              refusal -> reply.refuse(MetadataCatchUp.LAGGING)));
    } else {
      join(request, reply);
    }
  }

  private void join(MemberHeartbeatRequest request, Reply<MemberHeartbeatResponse> reply) {
    MemberIdentity identity = request.getMember();
    StoredAssignedMember.Builder profile = asked(newcomer(request), request).toBuilder();
    LiveGroup old = groups.find(request.getGroup());
    if (old == null
        && request.getType() == GroupType.GROUP_TYPE_SHARE
        && !rows.offsetsOf(request.getGroup()).isEmpty()) {
      throw LiveGroups.otherType(
          ErrorCode.GROUP_ID_NOT_FOUND, request.getGroup(), GroupType.GROUP_TYPE_CLASSIC);
    }
    // Checked first as well, so that a join which is refused leaves a classic group as it was.
    if (old instanceof Group classic) {
      if (classic.members().findInstance(identity.getInstanceId()) == null) {
        int maxSize = Timing.of(context, classic.name(), request.getType()).maxSize();
        Limits.checkHeadcount(classic.name(), classic.size(), maxSize);
      }
      groups.checkRoomIn(
          classic.name(),
          classic.members().subscriptionBytes(),
          AssignedMember.sizeOf(profile.build()));
    }
    AssignedGroup group = groups.findOrCreateAssigned(request.getGroup(), request.getType());
    AssignedMember member = predecessor(group, request);
    if (member == null) {
      groups.checkRoomIn(group, null, profile.build());
      member = group.add(profile.build());
      group.assign();
      group.step(member);
    } else if (member.id().equals(identity.getMemberId()) && !member.profile().getAway()) {
      // Its first answer was lost, or this is a late copy. So it may hold what it was given.
      change(group, member, asked(member.profile(), request));
    } else {
      if (profile.getPattern().equals(member.profile().getPattern())) {
        profile.addAllMatchedTopics(member.profile().getMatchedTopicsList());
      }
      change(group, member, profile.setEpoch(member.epoch()).build());
      member.releaseByMillis = Long.MAX_VALUE;
      member.matchAgainMillis = Long.MIN_VALUE;
      group.trim(member);
    }
    startTaking(group, member);
    answer(group, member, request, reply);
  }

  /** The member whose place a joining one takes, which may be itself. */
  private static @Nullable AssignedMember predecessor(
      AssignedGroup group, MemberHeartbeatRequest request) {
    MemberIdentity identity = request.getMember();
    AssignedMember same = group.roster().find(identity.getMemberId());
    if (same != null) {
      if (same.isClassic() || !same.details().getInstanceId().equals(identity.getInstanceId())) {
        throw RefusedException.invalid(
            "Another member has the id %s. Pick a random one.".formatted(quote(same.id())));
      }
      return same;
    }
    AssignedMember old =
        identity.hasInstanceId() ? group.roster().findInstance(identity.getInstanceId()) : null;
    if (old != null && !old.profile().getAway() && !old.isClassic() && !request.getTakeOver()) {
      throw new RefusedException(
          ErrorCode.UNRELEASED_INSTANCE_ID,
          "Member %s has the instance id %s until it stops or its session ends."
              .formatted(quote(old.id()), quote(identity.getInstanceId())));
    }
    return old;
  }

  private void reconcile(
      AssignedGroup group, AssignedMember member, MemberHeartbeatRequest request) {
    Set<Part> owned = request.hasOwned() ? new TreeSet<>(Part.decode(request.getOwned())) : null;
    if (owned != null && owned.containsAll(member.assigned())) {
      member.takingUntilMillis = Long.MIN_VALUE;
    }
    if (member.isSettled()) {
      return;
    }
    boolean released = !member.revoking().isEmpty();
    if (released) {
      if (owned == null || member.revoking().stream().anyMatch(owned::contains)) {
        return;
      }
      group.release(member, member.revoking());
    }
    // A client that is still taking a partition on would report that it does not hold it.
    boolean mustGive = !member.target().containsAll(member.held());
    boolean gains = !mustGive && !group.freeFor(member).isEmpty();
    if (released || gains || (mustGive && context.nowMillis() >= member.takingUntilMillis)) {
      group.step(member);
    }
    if (gains) {
      startTaking(group, member);
    }
  }

  private void startTaking(AssignedGroup group, AssignedMember member) {
    if (!member.assigned().isEmpty() && group.type() == GroupType.GROUP_TYPE_CONSUMER) {
      member.takingUntilMillis = context.nowMillis() + TAKING_MILLIS;
    }
  }

  private void answer(
      AssignedGroup group,
      AssignedMember member,
      MemberHeartbeatRequest request,
      Reply<MemberHeartbeatResponse> reply) {
    group.heard(member);
    MemberHeartbeatResponse.Builder answer =
        MemberHeartbeatResponse.newBuilder()
            .setMemberId(member.id())
            .setMemberEpoch(member.epoch());
    if (request.getMember().getGeneration() != member.epoch()
        || request.hasOwned()
        || request.hasTopics()) {
      answer.setAssignment(Part.encode(member.assigned()));
    }
    String pattern = member.profile().getPattern();
    boolean unmatched =
        !pattern.isEmpty()
            && (member.matchedVersion != context.topicsVersion()
                || member.matchAgainMillis == Long.MIN_VALUE);
    if (unmatched || (!pattern.isEmpty() && context.nowMillis() >= member.matchAgainMillis)) {
      answer
          .getToMatchBuilder()
          .setPattern(pattern)
          .setTopicsVersion(context.topicsVersion())
          .addAllNames(group.targets().topicNames());
    }
    int own = member.details().getSessionTimeoutMs();
    int interval =
        Math.min(group.timing().heartbeatMillis(), own > 0 ? own / 3 : Integer.MAX_VALUE);
    boolean awaits =
        unmatched
            || !group.targets().areCurrent()
            || (!member.isSettled() && !member.held().containsAll(member.target()));
    answer.setAwaitsPartitions(awaits);
    // One that has partitions to give up reports that by itself. One that waits can only ask, but
    // all of a group together ask no more than a thousand times a second.
    if (member.revoking().isEmpty() && (awaits || !member.isSettled())) {
      interval = Math.min(interval, Math.max(WAITING_MILLIS, group.size()));
    }
    group.answer(member, answer.setHeartbeatIntervalMs(interval).build(), reply);
  }

  private void leave(
      AssignedGroup group,
      AssignedMember member,
      MemberIdentity identity,
      Reply<MemberHeartbeatResponse> reply) {
    if (identity.getGeneration() == MemberEpochs.AWAY) {
      group.update(member, member.profile().toBuilder().setAway(true).build());
      group.trim(member);
      group.heard(member);
    } else {
      group.remove(member);
      group.assign();
    }
    group.answer(
        member,
        MemberHeartbeatResponse.newBuilder()
            .setMemberId(member.id())
            .setMemberEpoch(identity.getGeneration())
            .build(),
        reply);
  }

  private void takeMatches(AssignedGroup group, AssignedMember member, PatternTopics matched) {
    if (matched.getPattern().equals(member.profile().getPattern())) {
      change(
          group,
          member,
          member.profile().toBuilder()
              .clearMatchedTopics()
              .addAllMatchedTopics(new TreeSet<>(matched.getNamesList()))
              .build());
      member.matchedVersion = matched.getTopicsVersion();
      member.matchAgainMillis = context.nowMillis() + MATCH_AGAIN_MILLIS;
    }
  }

  private void change(AssignedGroup group, AssignedMember member, StoredAssignedMember profile) {
    groups.checkRoomIn(group, member, profile);
    if (!profile.getPattern().equals(member.profile().getPattern())) {
      member.matchAgainMillis = Long.MIN_VALUE;
    }
    group.update(member, profile);
    group.assign();
  }

  private StoredAssignedMember newcomer(MemberHeartbeatRequest request) {
    StoredMember.Builder details =
        StoredMember.newBuilder()
            .setMemberId(request.getMember().getMemberId())
            .setClientId(request.getClientId())
            .setClientHost(request.getClientHost())
            .setSessionTimeoutMs(request.getSessionTimeoutMs())
            .setRebalanceTimeoutMs(DEFAULT_REBALANCE_MILLIS)
            .setLastCutMs(context.lastCutMillis());
    if (request.getMember().hasInstanceId()) {
      details.setInstanceId(request.getMember().getInstanceId());
    }
    return StoredAssignedMember.newBuilder().setMember(details).build();
  }

  private static StoredAssignedMember asked(
      StoredAssignedMember before, MemberHeartbeatRequest request) {
    StoredAssignedMember.Builder profile = before.toBuilder();
    if (request.hasTopics()) {
      profile.clearTopics().addAllTopics(new TreeSet<>(request.getTopics().getNamesList()));
    }
    if (request.hasPattern()) {
      profile.setPattern(request.getPattern());
    }
    if (profile.getPattern().isEmpty()) {
      profile.clearMatchedTopics();
    }
    if (request.hasAssignor()) {
      profile.setAssignor(request.getAssignor());
    }
    if (request.hasRack()) {
      profile.setRack(request.getRack());
    }
    if (request.getRebalanceTimeoutMs() > 0) {
      profile.getMemberBuilder().setRebalanceTimeoutMs(request.getRebalanceTimeoutMs());
    }
    return profile.build();
  }

  private static void checkEpoch(AssignedMember member, int epoch) {
    if (member.profile().getAway()
        || (epoch != member.epoch() && epoch != member.profile().getPreviousEpoch())) {
      throw new RefusedException(
          ErrorCode.FENCED_MEMBER_EPOCH,
          "The member is no longer at epoch %d. Give up all partitions, and join again."
              .formatted(epoch));
    }
  }

  private void check(MemberHeartbeatRequest request) {
    MemberIdentity identity = request.getMember();
    int epoch = identity.getGeneration();
    Limits.checkName("the group id", request.getGroup());
    Limits.checkName("the member id", identity.getMemberId());
    Limits.checkName("the instance id", identity.getInstanceId());
    Limits.checkName("the rack", request.getRack());
    Limits.checkCount("topics", request.getTopics().getNamesCount(), Limits.PARTITIONS_IN_CALL);
    Limits.checkCount(
        "partitions in the call",
        request.getOwned().getTopicsList().stream()
            .mapToInt(TopicPartitions::getPartitionsCount)
            .sum(),
        Limits.PARTITIONS_IN_CALL);
    require(
        request.getType() == GroupType.GROUP_TYPE_CONSUMER
            || request.getType() == GroupType.GROUP_TYPE_SHARE,
        "The type must be GROUP_TYPE_CONSUMER or GROUP_TYPE_SHARE.");
    require(!request.getGroup().isEmpty(), "The group id is empty.");
    require(!identity.getMemberId().isEmpty(), "The member id is empty. Pick a random one.");
    require(
        !identity.hasInstanceId() || !identity.getInstanceId().isEmpty(),
        "The instance id is empty.");
    require(epoch >= MemberEpochs.AWAY, "There is no epoch below -2.");
    require(
        epoch != MemberEpochs.AWAY || identity.hasInstanceId(),
        "Only a static member may leave with the epoch -2.");
    if (epoch == MemberEpochs.JOIN && !request.hasMatched()) {
      require(request.hasTopics() || request.hasPattern(), "A join needs topics or a pattern.");
      require(request.getOwned().getTopicsCount() == 0, "A member that joins holds no partitions.");
    }
    if (request.getSessionTimeoutMs() != 0) {
      Limits.checkSession(request.getSessionTimeoutMs(), context.settings());
    }
    if (request.hasAssignor() && Assignor.named(request.getAssignor()) == null) {
      throw new RefusedException(
          ErrorCode.UNSUPPORTED_ASSIGNOR,
          "There is no assignor %s. Use uniform or range.".formatted(quote(request.getAssignor())));
    }
  }

  private static void require(boolean condition, String otherwise) {
    if (!condition) {
      throw RefusedException.invalid(otherwise);
    }
  }
}
