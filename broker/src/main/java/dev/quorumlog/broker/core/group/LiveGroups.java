package dev.quorumlog.broker.core.group;

import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.internal.StoredGroup;
import dev.quorumlog.v1.ErrorCode;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/** The groups that a coordinator runs in one term. A tick costs nothing for those not due. */
final class LiveGroups implements Group.Host {
  private record Alarm(long millis, String group) {}

  private final CoordinatorContext context;
  private final Ledger ledger;
  private final SortedMap<String, Group> groups = new TreeMap<>();
  private final SortedMap<String, Alarm> alarmOf = new TreeMap<>();
  private final NavigableSet<Alarm> alarms =
      new TreeSet<>(Comparator.comparingLong(Alarm::millis).thenComparing(Alarm::group));
  private long membershipBytes;

  LiveGroups(CoordinatorContext context, Ledger ledger) {
    this.context = context;
    this.ledger = ledger;
  }

  /** Takes over the stored groups. Every member gets a whole session to find this coordinator. */
  void load(Map<String, StoredGroup> stored) {
    stored.forEach((name, row) -> groups.put(name, new Group(name, row, this)));
    groups.values().forEach(Group::wake);
  }

  @Nullable Group find(String name) {
    return groups.get(name);
  }

  Group require(String name, String memberId) {
    Group group = groups.get(name);
    if (group == null) {
      throw Roster.unknown(memberId);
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
    group = new Group(name, blank, this);
    groups.put(name, group);
    return group;
  }

  List<Group> all() {
    return List.copyOf(groups.values());
  }

  /** Removes a group that has no members, with these offsets. */
  void delete(String name, Collection<Slot> offsets, Reply<Long> reply) {
    Group group = groups.get(name);
    long revision = group == null ? 0 : group.revision();
    ledger.remove(
        offsets,
        name,
        reply.after(
            index -> {
              // One that was joined in the meantime lives on, and writes its row again.
              if (group != null && group.revision() == revision && groups.remove(name, group)) {
                group.roster().expireInvitations(Long.MAX_VALUE);
              }
              reply.done(index);
            }));
  }

  void checkRoomFor(long bytes) {
    if (bytes > 0 && membershipBytes + bytes > Limits.MEMBERSHIP_BYTES) {
      throw new RefusedException(
          ErrorCode.GROUP_MAX_SIZE_REACHED,
          "The members of this offsets partition's groups would take more than %d bytes."
              .formatted(Limits.MEMBERSHIP_BYTES));
    }
  }

  void tick() {
    long now = context.nowMillis();
    List<Group> due = new ArrayList<>(0);
    while (!alarms.isEmpty() && alarms.first().millis() <= now) {
      Alarm alarm = alarms.first();
      alarms.remove(alarm);
      alarmOf.remove(alarm.group());
      Group group = groups.get(alarm.group());
      if (group != null) {
        due.add(group);
      }
    }
    due.forEach(Group::wake);
  }

  @Override
  public CoordinatorContext context() {
    return context;
  }

  @Override
  public Ledger ledger() {
    return ledger;
  }

  @Override
  public void wakeBy(Group group, long millis) {
    Alarm old = alarmOf.get(group.name());
    if (millis >= (old == null ? Long.MAX_VALUE : old.millis())) {
      return;
    }
    if (old != null) {
      alarms.remove(old);
    }
    Alarm alarm = new Alarm(millis, group.name());
    alarms.add(alarm);
    alarmOf.put(group.name(), alarm);
  }

  @Override
  public void grewBy(long bytes) {
    membershipBytes += bytes;
  }
}
