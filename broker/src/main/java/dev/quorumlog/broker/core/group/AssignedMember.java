package dev.quorumlog.broker.core.group;

import com.google.common.collect.ImmutableList;
import com.google.common.collect.Iterables;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.core.assignment.Part;
import dev.quorumlog.internal.StoredAssignedMember;
import dev.quorumlog.internal.StoredMember;
import dev.quorumlog.records.MemberEpochs;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.GroupMember;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Set;
import java.util.SortedMap;
import java.util.SortedSet;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** One member of a group whose coordinator assigns: what it asks for, holds and should hold. */
final class AssignedMember {
  private static final String PREFIX = "m/";

  /** Its row, without the partitions. */
  private StoredAssignedMember profile;

  /** All that it may be reading, each with the epoch in which it got it. */
  private final SortedMap<Part, Integer> heldSince = new TreeMap<>();

  private SortedSet<Part> assigned;
  private SortedSet<Part> revoking;
  private SortedSet<Part> target;
  private boolean settled;

  // The rest is known only to this coordinator, and the next starts afresh.

  long sessionEndsMillis;

  /** When it is removed for not having given up its partitions. */
  long releaseByMillis = Long.MAX_VALUE;

  /** Until then, it may be taking on partitions that it has not yet reported. */
  long takingUntilMillis = Long.MIN_VALUE;

  /** The version of the cluster's topics that its pattern was last tried on. */
  long matchedVersion;

  long matchAgainMillis = Long.MIN_VALUE;

  AssignedMember(StoredAssignedMember stored) {
    profile = stored.toBuilder().clearHeld().clearRevoking().build();
    for (StoredAssignedMember.Grant grant : stored.getHeldList()) {
      Part.decode(grant.getPartitions()).forEach(part -> heldSince.put(part, grant.getEpoch()));
    }
    revoking = new TreeSet<>(Part.decode(stored.getRevoking()));
    assigned = without(heldSince.keySet(), revoking);
    target = assigned;
    settled = revoking.isEmpty();
  }

  /** A group's id and a member's may both hold slashes, so the key says where the first ends. */
  static String keyPrefix(String group) {
    return PREFIX + group.length() + '/' + group + '/';
  }

  static boolean isKey(String key) {
    return key.startsWith(PREFIX);
  }

  static SortedSet<Part> without(Collection<Part> parts, Set<Part> others) {
    return parts.stream()
        .filter(part -> !others.contains(part))
        .collect(Collectors.toCollection(TreeSet::new));
  }

  StoredAssignedMember profile() {
    return profile;
  }

  void setProfile(StoredAssignedMember changed) {
    profile = changed;
  }

  StoredMember details() {
    return profile.getMember();
  }

  String id() {
    return details().getMemberId();
  }

  int epoch() {
    return profile.getEpoch();
  }

  boolean isClassic() {
    return details().getProtocolsCount() > 0;
  }

  /** By name and by pattern, so a name may come twice. */
  List<String> topics() {
    return profile.getMatchedTopicsCount() == 0
        ? profile.getTopicsList()
        : ImmutableList.copyOf(
            Iterables.concat(profile.getTopicsList(), profile.getMatchedTopicsList()));
  }

  Set<Part> held() {
    return heldSince.keySet();
  }

  /** What it has been told that it may hold. */
  SortedSet<Part> assigned() {
    return assigned;
  }

  /** What it has been told to give up, and may still be reading. */
  SortedSet<Part> revoking() {
    return revoking;
  }

  SortedSet<Part> target() {
    return target;
  }

  /** Whether it holds its target and nothing else. */
  boolean isSettled() {
    return settled;
  }

  /** An earlier epoch will do for a partition that nobody else can have had since. */
  void checkCommit(int given, Stream<Part> parts, boolean transactional) {
    if (profile.getAway()
        || given > epoch()
        || (given < epoch()
            && parts.anyMatch(part -> heldSince.getOrDefault(part, Integer.MAX_VALUE) > given))) {
      throw new RefusedException(
          transactional || isClassic()
              ? ErrorCode.ILLEGAL_GENERATION
              : ErrorCode.STALE_MEMBER_EPOCH,
          "The member is at epoch %d, and has not held all these partitions since epoch %d."
              .formatted(epoch(), given));
    }
  }

  void aimAt(SortedSet<Part> parts) {
    target = parts;
    settled =
        revoking.isEmpty() && assigned.size() == target.size() && assigned.containsAll(target);
  }

  void grant(Collection<Part> parts, int epoch) {
    parts.forEach(part -> heldSince.put(part, epoch));
    revoke(revoking);
  }

  void revoke(SortedSet<Part> parts) {
    revoking = parts;
    // A new set, since an assignor may be reading the old one.
    assigned = without(heldSince.keySet(), revoking);
    aimAt(target);
  }

  void release(Set<Part> parts) {
    parts.forEach(heldSince::remove);
    revoke(without(revoking, parts));
  }

  /** What it counts toward {@link Limits#MEMBERSHIP_BYTES}. */
  long sizeBytes() {
    return sizeOf(profile)
        + (long) Limits.PARTITION_BYTES * Math.max(heldSince.size(), target.size());
  }

  static int sizeOf(StoredAssignedMember profile) {
    return Limits.OVERHEAD_BYTES + profile.getSerializedSize();
  }

  StoredAssignedMember stored() {
    SortedMap<Integer, List<Part>> grants = new TreeMap<>();
    heldSince.forEach(
        (part, epoch) -> grants.computeIfAbsent(epoch, unused -> new ArrayList<>()).add(part));
    StoredAssignedMember.Builder stored = profile.toBuilder().setRevoking(Part.encode(revoking));
    grants.forEach(
        (epoch, parts) ->
            stored.addHeldBuilder().setEpoch(epoch).setPartitions(Part.encode(parts)));
    return stored.build();
  }

  GroupMember describe() {
    GroupMember.Builder member =
        Member.describe(details())
            .setEpoch(profile.getAway() ? MemberEpochs.AWAY : epoch())
            .addAllTopics(profile.getTopicsList())
            .setPattern(profile.getPattern())
            .setAssigned(Part.encode(assigned))
            .setTarget(Part.encode(target))
            .setClassic(isClassic());
    if (profile.hasRack()) {
      member.setRack(profile.getRack());
    }
    assigned.forEach(
        part -> member.addPartitionsBuilder().setTopic(part.topic()).setPartition(part.index()));
    return member.build();
  }
}
