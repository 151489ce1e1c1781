package dev.quorumlog.broker.core.group;

import static dev.quorumlog.broker.contract.call.Refusals.quote;

import dev.quorumlog.broker.contract.call.GroupTypes;
import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.core.coordinator.Result;
import dev.quorumlog.broker.core.coordinator.Term;
import dev.quorumlog.broker.core.table.Row;
import dev.quorumlog.internal.StoredAssignedMember;
import dev.quorumlog.internal.StoredGroup;
import dev.quorumlog.internal.StoredMember;
import dev.quorumlog.v1.DeleteGroupResponse;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.GroupType;
import dev.quorumlog.v1.MemberIdentity;
import dev.quorumlog.v1.Refusal;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

/** The groups that a coordinator runs in one term, and which type each id has. */
final class LiveGroups {
  private static final Refusal CHANGING =
      Refusals.of(
          ErrorCode.COORDINATOR_NOT_AVAILABLE, "The group is being changed or deleted. Try again.");

  private final GroupContext context;
  private final Term term;
  private final SortedMap<String, LiveGroup> groups = new TreeMap<>();
  private long membershipBytes;

  LiveGroups(GroupContext context, Term term) {
    this.context = context;
    this.term = term;
  }

  /** Takes over the stored groups. Every member gets a whole session to find this coordinator. */
  void load(GroupRows rows) {
    rows.groups()
        .forEach(
            (name, row) ->
                groups.put(
                    name,
                    row.getType() == GroupType.GROUP_TYPE_CLASSIC
                        ? classic(name, row)
                        : assigned(name, row, rows.membersOf(name))));
    all().forEach(LiveGroup::wake);
  }

  @Nullable LiveGroup find(String name) {
    return groups.get(name);
  }

  /** The classic group that a member claims to be in. */
  Group require(String name, String memberId) {
    if (groups.get(name) instanceof Group group) {
      return group;
    }
    throw Members.unknown(memberId);
  }

  /** The group, if it has members and its coordinator assigns each partition to one of them. */
  @Nullable AssignedGroup findMixed(String name) {
    return groups.get(name) instanceof AssignedGroup group
            && group.type() == GroupType.GROUP_TYPE_CONSUMER
            && group.size() > 0
        ? group
        : null;
  }

  /** The group that a member claims to be in. If it is gone, the member can join again. */
  AssignedGroup requireAssigned(String name, GroupType type, MemberIdentity member) {
    if (groups.get(name) instanceof AssignedGroup group && group.type() == type) {
      return group;
    }
    throw Members.unknown(member.getMemberId());
  }

  /** A classic group, which takes the place of a consumer group that has no members. */
  Group findOrCreate(String name) {
    LiveGroup old = groups.get(name);
    if (old instanceof Group group) {
      return group;
    }
    if (old instanceof AssignedGroup group) {
      if (group.type() != GroupType.GROUP_TYPE_CONSUMER) {
        throw otherType(ErrorCode.INCONSISTENT_GROUP_PROTOCOL, name, group.type());
      }
      if (!group.isStored()) {
        throw new RefusedException(CHANGING);
      }
      return makeClassic(group);
    }
    return put(classic(name, blank().build()));
  }

  /** A group of that type. A consumer group takes the place, and the members, of a classic one. */
  AssignedGroup findOrCreateAssigned(String name, GroupType type) {
    LiveGroup old = groups.get(name);
    if (old == null) {
      return put(assigned(name, blank().setType(type).build(), List.of()));
    }
    if (old instanceof AssignedGroup group && group.type() == type) {
      return group;
    }
    if (!(old instanceof Group classic) || type != GroupType.GROUP_TYPE_CONSUMER) {
      throw otherType(ErrorCode.GROUP_ID_NOT_FOUND, name, old.type());
    }
    List<StoredAssignedMember> members = Conversions.toAssigned(classic, context);
    StoredGroup row =
        StoredGroup.newBuilder()
            .setType(type)
            .setGeneration(classic.generation().reservedNumber)
            .setEmptySinceMs(context.stampMillis())
            .build();
    AssignedGroup group = put(assigned(name, row, members));
    group.supersede(classic.removal());
    classic.retire(Group.REBALANCING);
    return group;
  }

  List<LiveGroup> all() {
    return List.copyOf(groups.values());
  }

  /** Removes a group that has no members, with these offsets. */
  Result<DeleteGroupResponse> delete(String name, Collection<OffsetKey> offsets) {
    LiveGroup group = groups.get(name);
    long revision = group == null ? 0 : group.revision();
    List<Row> rows = new ArrayList<>(offsets.stream().map(OffsetKey::remove).toList());
    rows.addAll(group == null ? List.of(GroupRows.groupRow(name, null)) : group.removal());
    return new Result<>(
        rows,
        DeleteGroupResponse.getDefaultInstance(),
        () -> {
          // One that was joined in the meantime lives on, and writes its row again.
          if (group != null && group.revision() == revision && groups.remove(name, group)) {
            group.retire(CHANGING);
          }
        });
  }

  /** Refuses a member of that profile, unless there is room for it in place of {@code old}. */
  void checkRoomIn(
      AssignedGroup group, @Nullable AssignedMember old, StoredAssignedMember profile) {
    if (old == null) {
      Limits.checkHeadcount(group.name(), group.size(), group.timing().maxSize());
    }
    checkRoomIn(
        group.name(),
        group.roster().subscriptionBytes(),
        AssignedMember.sizeOf(profile) - (old == null ? 0 : AssignedMember.sizeOf(old.profile())));
  }

  void checkRoomIn(String group, long subscriptionBytes, int growth) {
    if (growth > 0 && subscriptionBytes + growth > Limits.GROUP_BYTES) {
      throw new RefusedException(
          ErrorCode.GROUP_MAX_SIZE_REACHED,
          "The subscriptions of group %s would take more than %d bytes."
              .formatted(quote(group), Limits.GROUP_BYTES));
    }
    checkRoomFor(growth);
  }

  void checkRoomFor(long bytes) {
    if (bytes > 0 && membershipBytes + bytes > Limits.MEMBERSHIP_BYTES) {
      throw new RefusedException(
          ErrorCode.GROUP_MAX_SIZE_REACHED,
          "The members of this offsets partition's groups would take more than %d bytes."
              .formatted(Limits.MEMBERSHIP_BYTES));
    }
  }

  static RefusedException otherType(ErrorCode code, String name, GroupType type) {
    return new RefusedException(
        code,
        "The id %s belongs to a %s group. Pick another, or delete that group."
            .formatted(quote(name), GroupTypes.label(type)));
  }

  private Group makeClassic(AssignedGroup old) {
    Group group = put(classic(old.name(), Conversions.toClassic(old, context.stampMillis())));
    List<Row> leftovers = old.removal();
    old.retire(CHANGING);
    group.supersede(leftovers);
    group.wake();
    return group;
  }

  private StoredGroup.Builder blank() {
    if (groups.size() >= Limits.GROUPS) {
      throw new RefusedException(
          ErrorCode.GROUP_MAX_SIZE_REACHED,
          "This offsets partition has %d groups, which is its limit. Delete unused groups."
              .formatted(Limits.GROUPS));
    }
    return StoredGroup.newBuilder().setEmptySinceMs(context.stampMillis());
  }

  private <G extends LiveGroup> G put(G group) {
    groups.put(group.name(), group);
    return group;
  }

  private Group classic(String name, StoredGroup stored) {
    Members members = new Members(this::grow);
    for (StoredMember each : stored.getMembersList()) {
      long lastCutMillis = each.hasLastCutMs() ? each.getLastCutMs() : context.lastCutMillis();
      members.put(
          new Member(each.toBuilder().setLastCutMs(lastCutMillis).build(), context.nowMillis()));
    }
    return new Group(
        name,
        new Generation(stored, members),
        stored.getRebalancing(),
        context,
        term,
        wakeBy(name));
  }

  private AssignedGroup assigned(
      String name, StoredGroup stored, List<StoredAssignedMember> members) {
    return new AssignedGroup(
        name,
        stored,
        members,
        new AssignedGroup.Host(context, term, wakeBy(name), this::grow, this::makeClassic));
  }

  /** By name, since a timer may outlive its group and stand in for that of a namesake. */
  private LongConsumer wakeBy(String name) {
    Runnable wake = () -> Optional.ofNullable(groups.get(name)).ifPresent(LiveGroup::wake);
    return millis -> term.schedule(name, millis, wake);
  }

  private void grow(long bytes) {
    membershipBytes += bytes;
  }
}
