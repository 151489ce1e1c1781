package dev.quorumlog.broker.core.group;

import dev.quorumlog.v1.MemberIdentity;
import java.util.List;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

/** The members of a group whose coordinator assigns, and the bytes that they take. */
final class Roster {
  private final SortedMap<String, AssignedMember> members = new TreeMap<>();
  private final SortedMap<String, AssignedMember> byInstance = new TreeMap<>();
  private final LongConsumer onGrowth;
  private long subscriptionBytes;
  private int classicCount;

  /** Tells {@code onGrowth} of every change in the bytes that it holds. */
  Roster(LongConsumer onGrowth) {
    this.onGrowth = onGrowth;
  }

  /** A copy, by member id. */
  List<AssignedMember> all() {
    return List.copyOf(members.values());
  }

  int size() {
    return members.size();
  }

  boolean isAllClassic() {
    return classicCount > 0 && classicCount == members.size();
  }

  long subscriptionBytes() {
    return subscriptionBytes;
  }

  @Nullable AssignedMember find(String memberId) {
    return members.get(memberId);
  }

  @Nullable AssignedMember findInstance(String instanceId) {
    return byInstance.get(instanceId);
  }

  /** The member that a caller claims to be, or a refusal. */
  AssignedMember require(MemberIdentity identity) {
    AssignedMember member =
        identity.hasInstanceId()
            ? findInstance(identity.getInstanceId())
            : find(identity.getMemberId());
    if (member == null) {
      throw Members.unknown(identity.getMemberId());
    }
    if (!member.id().equals(identity.getMemberId())) {
      throw Members.fenced(identity.getInstanceId());
    }
    return member;
  }

  void add(AssignedMember member) {
    members.put(member.id(), member);
    if (member.details().hasInstanceId()) {
      byInstance.put(member.details().getInstanceId(), member);
    }
    count(member, 1);
  }

  void remove(AssignedMember member) {
    members.remove(member.id());
    byInstance.remove(member.details().getInstanceId(), member);
    count(member, -1);
  }

  /** Every change to a member goes through here, since it may change its id or its size. */
  void change(AssignedMember member, Runnable change) {
    remove(member);
    change.run();
    add(member);
  }

  private void count(AssignedMember member, int sign) {
    classicCount += member.isClassic() ? sign : 0;
    subscriptionBytes += (long) sign * AssignedMember.sizeOf(member.profile());
    onGrowth.accept(sign * member.sizeBytes());
  }
}
