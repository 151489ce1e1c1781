package dev.quorumlog.broker.core.group;

import com.google.common.collect.Iterables;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.core.assignment.Part;
import dev.quorumlog.broker.core.coordinator.Term;
import dev.quorumlog.broker.core.table.Row;
import dev.quorumlog.internal.StoredAssignedMember;
import dev.quorumlog.internal.StoredGroup;
import dev.quorumlog.internal.StoredMember;
import dev.quorumlog.records.ConsumerProtocol;
import dev.quorumlog.v1.CommittedOffset;
import dev.quorumlog.v1.DescribeGroupResponse;
import dev.quorumlog.v1.GroupSummary;
import dev.quorumlog.v1.GroupType;
import dev.quorumlog.v1.MemberIdentity;
import dev.quorumlog.v1.Refusal;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.function.Consumer;
import java.util.function.LongConsumer;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * A group whose coordinator assigns. Each member moves toward its own target, one heartbeat at a
 * time, and gets a partition only when nobody holds it. A member whose target stays the same is not
 * touched: not even its epoch changes.
 *
 * <p>The group runs ahead of its rows, but no member hears of an epoch before its row holds it.
 */
final class AssignedGroup implements LiveGroup {
  /** What a group needs of the coordinator that runs it. */
  record Host(
      GroupContext context,
      Term term,
      LongConsumer wakeBy,
      LongConsumer onGrowth,
      Consumer<AssignedGroup> onAllClassic) {}

  private final String name;
  private final GroupType type;
  private final Host host;
  private final GroupContext context;
  private final Roster roster;
  private final Targets targets;
  private final Saves saves;

  /** What the members hold. A share group's is empty, since they do not exclude each other. */
  private final SortedSet<Part> taken = new TreeSet<>(Part.BY_NAME);

  private int epoch;
  private long emptySinceMillis;
  private long revision;

  AssignedGroup(String name, StoredGroup stored, List<StoredAssignedMember> members, Host host) {
    this.name = name;
    this.host = host;
    context = host.context();
    type = stored.getType();
    epoch = stored.getGeneration();
    emptySinceMillis = stored.getEmptySinceMs();
    roster = new Roster(host.onGrowth());
    targets = new Targets(context, type, roster);
    saves =
        new Saves(
            host.term(), this::row, millis -> host.wakeBy().accept(now() + millis), this::onIdle);
    for (StoredAssignedMember each : members) {
      AssignedMember member = new AssignedMember(each);
      roster.add(member);
      targets.inherit(member);
      take(member.held());
      heard(member);
      if (!member.revoking().isEmpty()) {
        expectRelease(member);
      }
    }
  }

  @Override
  public String name() {
    return name;
  }

  @Override
  public GroupType type() {
    return type;
  }

  @Override
  public GroupState state() {
    if (roster.size() == 0) {
      return GroupState.EMPTY;
    }
    if (type == GroupType.GROUP_TYPE_SHARE) {
      return GroupState.STABLE;
    }
    if (!targets.areCurrent()) {
      return GroupState.ASSIGNING;
    }
    return roster.all().stream().allMatch(AssignedMember::isSettled)
        ? GroupState.STABLE
        : GroupState.RECONCILING;
  }

  @Override
  public String protocolType() {
    return type == GroupType.GROUP_TYPE_SHARE ? "share" : ConsumerProtocol.TYPE;
  }

  @Override
  public int size() {
    return roster.size();
  }

  @Override
  public boolean isEmptySince(long logMillis) {
    return roster.size() == 0 && emptySinceMillis <= logMillis;
  }

  @Override
  public long revision() {
    return revision;
  }

  int epoch() {
    return epoch;
  }

  Roster roster() {
    return roster;
  }

  Targets targets() {
    return targets;
  }

  Timing timing() {
    return Timing.of(context, name, type);
  }

  boolean isStored() {
    return saves.isIdle();
  }

  @Override
  public void wake() {
    long now = now();
    for (AssignedMember member : roster.all()) {
      long dueMillis = Math.min(member.sessionEndsMillis, member.releaseByMillis);
      if (dueMillis <= now) {
        remove(member);
      } else {
        host.wakeBy().accept(dueMillis);
      }
    }
    assign();
    saves.flush();
    if (saves.isIdle()) {
      onIdle();
    }
  }

  @Override
  public void describe(DescribeGroupResponse.Builder answer) {
    answer.setProtocolName(targets.assignor().label()).setGeneration(epoch);
    roster.all().forEach(member -> answer.addMembers(member.describe()));
  }

  @Override
  public void summarize(GroupSummary.Builder summary) {
    for (AssignedMember member : roster.all()) {
      long askedMillis = member.releaseByMillis - member.details().getRebalanceTimeoutMs();
      if (member.releaseByMillis != Long.MAX_VALUE && now() - askedMillis > summary.getHeldUpMs()) {
        summary.setHeldUpMs(now() - askedMillis).setHeldUpBy(Member.describe(member.details()));
      }
    }
  }

  @Override
  public Optional<SortedSet<String>> subscribedTopics() {
    SortedSet<String> topics = new TreeSet<>();
    roster.all().forEach(member -> topics.addAll(member.topics()));
    return Optional.of(topics);
  }

  @Override
  public StoredMember checkCommit(
      MemberIdentity identity, List<CommittedOffset> offsets, boolean transactional) {
    AssignedMember member = roster.require(identity);
    member.checkCommit(
        identity.getGeneration(), offsets.stream().flatMap(this::partOf), transactional);
    return member.details();
  }

  @Override
  public void removeIf(Predicate<StoredMember> leaves) {
    roster.all().stream().filter(member -> leaves.test(member.details())).forEach(this::remove);
    assign();
    saves.flush();
  }

  /** Replies once all that has changed so far is stored. */
  void whenStored(Reply<Long> reply) {
    saves.whenStored(GroupRows.groupKey(name), reply);
  }

  @Override
  public List<Row> removal() {
    SortedSet<String> keys = new TreeSet<>(saves.unsureKeys());
    keys.add(GroupRows.groupKey(name));
    roster.all().forEach(member -> keys.add(keyOf(member)));
    return keys.stream().map(key -> new Row(key, null)).toList();
  }

  @Override
  public void retire(Refusal refusal) {
    saves.retire(refusal);
    roster.all().forEach(roster::remove);
  }

  /** Its next write replaces all these rows, which another type of group has left. */
  void supersede(List<Row> rows) {
    Iterables.concat(rows, removal()).forEach(row -> saves.changed(row.key()));
  }

  /** Adds a member that holds nothing, and has no epoch yet. */
  AssignedMember add(StoredAssignedMember profile) {
    AssignedMember member = new AssignedMember(profile);
    roster.add(member);
    touch(member);
    subscriptionsChanged();
    return member;
  }

  /** Changes what a member asks for, or who it is. It keeps its partitions. */
  void update(AssignedMember member, StoredAssignedMember profile) {
    StoredAssignedMember old = member.profile();
    if (!old.equals(profile)) {
      List<String> topics = member.topics();
      touch(member);
      roster.change(member, () -> member.setProfile(profile));
      touch(member);
      if (!topics.equals(member.topics()) || !old.getAssignor().equals(profile.getAssignor())) {
        subscriptionsChanged();
      }
    }
  }

  void heard(AssignedMember member) {
    int own = member.details().getSessionTimeoutMs();
    member.sessionEndsMillis = now() + (own > 0 ? own : timing().sessionMillis());
    host.wakeBy().accept(member.sessionEndsMillis);
  }

  /** Works on the targets for a moment, if they are out of date. */
  void assign() {
    if (targets.advance()) {
      roster.all().stream().filter(member -> member.profile().getAway()).forEach(this::trim);
    }
    if (!targets.areCurrent()) {
      host.wakeBy().accept(now());
    }
  }

  /** Takes from a member that reads nothing whatever it should no longer have. */
  void trim(AssignedMember member) {
    release(member, AssignedMember.without(member.held(), member.target()));
    release(member, member.revoking());
  }

  /** Frees partitions that a member has stopped reading. */
  void release(AssignedMember member, SortedSet<Part> parts) {
    if (!parts.isEmpty()) {
      parts.forEach(taken::remove);
      roster.change(member, () -> member.release(parts));
      member.releaseByMillis =
          member.revoking().isEmpty() ? Long.MAX_VALUE : member.releaseByMillis;
      touch(member);
    }
  }

  /** What is missing from a member's target, and held by nobody. */
  SortedSet<Part> freeFor(AssignedMember member) {
    return AssignedMember.without(AssignedMember.without(member.target(), member.held()), taken);
  }

  /**
   * Starts a member's next epoch, in which it gives up what is beyond its target or, if there is
   * nothing to give up, gets what is free.
   */
  void step(AssignedMember member) {
    int next = epoch > member.epoch() ? epoch : ++epoch;
    SortedSet<Part> surplus = AssignedMember.without(member.held(), member.target());
    if (type == GroupType.GROUP_TYPE_SHARE) {
      release(member, surplus);
      surplus.clear();
    }
    SortedSet<Part> gained = surplus.isEmpty() ? freeFor(member) : new TreeSet<>();
    take(gained);
    roster.change(
        member,
        () -> {
          member.setProfile(
              member.profile().toBuilder().setPreviousEpoch(member.epoch()).setEpoch(next).build());
          member.revoke(surplus);
          member.grant(gained, next);
        });
    if (!surplus.isEmpty()) {
      expectRelease(member);
    }
    touch(member);
  }

  /** Removes a member if it has not acted within its rebalance timeout. */
  void expectRelease(AssignedMember member) {
    member.releaseByMillis =
        Math.min(member.releaseByMillis, now() + member.details().getRebalanceTimeoutMs());
    host.wakeBy().accept(member.releaseByMillis);
  }

  /** Replies once the group has a row, although it may never have had a member. */
  void store(Reply<Long> reply) {
    revision++;
    saves.changed(GroupRows.groupKey(name));
    saves.whenStored(GroupRows.groupKey(name), reply);
  }

  /** Answers a member once its row holds what the answer says. */
  <R> void answer(AssignedMember member, R answer, Reply<R> reply) {
    saves.whenStored(keyOf(member), reply.from(index -> answer));
  }

  void remove(AssignedMember member) {
    member.held().forEach(taken::remove);
    roster.remove(member);
    touch(member);
    subscriptionsChanged();
    if (roster.size() == 0) {
      emptySinceMillis = context.stampMillis();
    }
  }

  private void take(Set<Part> parts) {
    if (type != GroupType.GROUP_TYPE_SHARE) {
      taken.addAll(parts);
    }
  }

  private Stream<Part> partOf(CommittedOffset offset) {
    return Stream.ofNullable(context.topic(offset.getTopic()))
        .map(topic -> new Part(topic.id(), topic.name(), offset.getPartition()));
  }

  private void subscriptionsChanged() {
    epoch++;
    revision++;
    targets.invalidate();
  }

  private void touch(AssignedMember member) {
    saves.changed(keyOf(member));
    saves.changed(GroupRows.groupKey(name));
  }

  private void onIdle() {
    if (roster.isAllClassic()) {
      host.onAllClassic().accept(this);
    }
  }

  private String keyOf(AssignedMember member) {
    return AssignedMember.keyPrefix(name) + member.id();
  }

  private Row row(String key) {
    if (AssignedMember.isKey(key)) {
      AssignedMember member = roster.find(key.substring(AssignedMember.keyPrefix(name).length()));
      return new Row(key, member == null ? null : member.stored().toByteString());
    }
    return GroupRows.groupRow(
        name,
        StoredGroup.newBuilder()
            .setVersion(GroupRows.VERSION)
            .setType(type)
            .setGeneration(epoch)
            .setEmptySinceMs(emptySinceMillis)
            .build());
  }

  private long now() {
    return context.nowMillis();
  }
}
