package dev.quorumlog.broker.core.group;

import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.core.coordinator.Result;
import dev.quorumlog.broker.core.coordinator.Term;
import dev.quorumlog.broker.core.table.Row;
import dev.quorumlog.internal.StoredGroup;
import dev.quorumlog.internal.StoredMember;
import dev.quorumlog.v1.DeleteGroupResponse;
import dev.quorumlog.v1.ErrorCode;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

/** The groups that a coordinator runs in one term. */
final class LiveGroups {
  private final GroupContext context;
  private final Term term;
  private final SortedMap<String, Group> groups = new TreeMap<>();
  private long membershipBytes;

  LiveGroups(GroupContext context, Term term) {
    this.context = context;
    this.term = term;
  }

  /** Takes over the stored groups. Every member gets a whole session to find this coordinator. */
  void load(Map<String, StoredGroup> stored) {
    stored.forEach((name, row) -> groups.put(name, create(name, row)));
    groups.values().forEach(Group::wake);
  }

  @Nullable Group find(String name) {
    return groups.get(name);
  }

  Group require(String name, String memberId) {
    Group group = groups.get(name);
    if (group == null) {
      throw Members.unknown(memberId);
    }
    return group;
  }

  Group findOrCreate(String name) {
    Group group = groups.get(name);
    if (group != null) {
      return group;
    }
    if (groups.size() >= Limits.GROUPS) {
      throw new RefusedException(
          ErrorCode.GROUP_MAX_SIZE_REACHED,
          "This offsets partition has %d groups, which is its limit. Delete unused groups."
              .formatted(Limits.GROUPS));
    }
    StoredGroup blank = StoredGroup.newBuilder().setEmptySinceMs(context.stampMillis()).build();
    group = create(name, blank);
    groups.put(name, group);
    return group;
  }

  List<Group> all() {
    return List.copyOf(groups.values());
  }

  /** Removes a group that has no members, with these offsets. */
  Result<DeleteGroupResponse> delete(String name, Collection<OffsetKey> offsets) {
    Group group = groups.get(name);
    long revision = group == null ? 0 : group.revision();
    List<Row> rows = new ArrayList<>(offsets.stream().map(OffsetKey::remove).toList());
    rows.add(GroupRows.groupRow(name, null));
    return new Result<>(
        rows,
        DeleteGroupResponse.getDefaultInstance(),
        () -> {
          // One that was joined in the meantime lives on, and writes its row again.
          if (group != null && group.revision() == revision && groups.remove(name, group)) {
            group.members().expirePending(Long.MAX_VALUE);
          }
        });
  }

  void checkRoomFor(long bytes) {
    if (bytes > 0 && membershipBytes + bytes > Limits.MEMBERSHIP_BYTES) {
      throw new RefusedException(
          ErrorCode.GROUP_MAX_SIZE_REACHED,
          "The members of this offsets partition's groups would take more than %d bytes."
              .formatted(Limits.MEMBERSHIP_BYTES));
    }
  }

  private Group create(String name, StoredGroup stored) {
    Members members = new Members(bytes -> membershipBytes += bytes);
    for (StoredMember each : stored.getMembersList()) {
      long lastCutMillis = each.hasLastCutMs() ? each.getLastCutMs() : context.lastCutMillis();
      members.put(
          new Member(each.toBuilder().setLastCutMs(lastCutMillis).build(), context.nowMillis()));
    }
    // By name, since a timer may outlive its group and stand in for that of a namesake.
    Runnable wake = () -> Optional.ofNullable(groups.get(name)).ifPresent(Group::wake);
    LongConsumer wakeBy = millis -> term.schedule(name, millis, wake);
    return new Group(
        name, new Generation(stored, members), stored.getRebalancing(), context, term, wakeBy);
  }
}
