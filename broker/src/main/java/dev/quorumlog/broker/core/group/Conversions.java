package dev.quorumlog.broker.core.group;

import static dev.quorumlog.broker.contract.call.Refusals.quote;

import com.google.protobuf.ByteString;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.core.assignment.Part;
import dev.quorumlog.internal.StoredAssignedMember;
import dev.quorumlog.internal.StoredGroup;
import dev.quorumlog.internal.StoredMember;
import dev.quorumlog.records.ConsumerProtocol;
import dev.quorumlog.records.ConsumerProtocol.Assignment;
import dev.quorumlog.records.ConsumerProtocol.Subscription;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.GroupProtocol;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedMap;
import java.util.SortedSet;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Turns a live classic group into one whose coordinator assigns, and back. Every member keeps its
 * id, its generation and its partitions, so none is fenced.
 */
final class Conversions {
  private Conversions() {}

  /** The members of a classic group as the coordinator will assign to them, or a refusal. */
  static List<StoredAssignedMember> toAssigned(Group group, GroupContext context) {
    SortedSet<Part> taken = new TreeSet<>();
    List<StoredAssignedMember.Builder> members = new ArrayList<>();
    List<SortedSet<Part>> assigned = new ArrayList<>();
    List<Subscription> subscriptions = new ArrayList<>();
    for (Member member : group.members().all()) {
      Subscription subscription = subscriptionOf(member.stored().getProtocolsList());
      Assignment assignment = assignmentOf(member);
      if (!group.protocolType().equals(ConsumerProtocol.TYPE)
          || subscription == null
          || assignment == null
          || hasOwnData(assignment, group.generation().protocolName)) {
        throw new RefusedException(
            ErrorCode.GROUP_ID_NOT_FOUND,
            ("Group %s is a classic group whose members are not plain consumers, so it cannot change"
                    + " protocol while it has any.")
                .formatted(quote(group.name())));
      }
      SortedSet<Part> given = known(assignment.partitions(), context);
      SortedSet<Part> parts = AssignedMember.without(given, taken);
      taken.addAll(parts);
      assigned.add(parts);
      subscriptions.add(subscription);
      members.add(
          profileOf(member.stored(), subscription)
              .setEpoch(group.highestGeneration())
              .setPreviousEpoch(group.generation().number)
              .setMustRejoin(group.state() != GroupState.STABLE || parts.size() < given.size()));
    }
    // A cooperative member reads what its last assignment left out until it has joined again.
    for (int index = 0; index < members.size(); index++) {
      SortedSet<Part> revoking =
          AssignedMember.without(known(subscriptions.get(index).owned(), context), taken);
      taken.addAll(revoking);
      assigned.get(index).addAll(revoking);
      members
          .get(index)
          .setRevoking(Part.encode(revoking))
          .addHeldBuilder()
          .setEpoch(group.generation().number)
          .setPartitions(Part.encode(assigned.get(index)));
    }
    return members.stream().map(StoredAssignedMember.Builder::build).toList();
  }

  /** The row of a classic group that is rebalancing, in which each member's epoch is still good. */
  static StoredGroup toClassic(AssignedGroup group, long stampMillis) {
    StoredGroup.Builder stored =
        StoredGroup.newBuilder()
            .setGeneration(group.epoch())
            .setReservedGeneration(group.epoch())
            .setProtocolType(ConsumerProtocol.TYPE)
            .setEmptySinceMs(stampMillis)
            .setRebalancing(true);
    for (AssignedMember member : group.roster().all()) {
      StoredAssignedMember profile = member.profile();
      int oldest = profile.getMustRejoin() ? profile.getPreviousEpoch() : profile.getEpoch();
      stored
          .setGeneration(Math.min(stored.getGeneration(), oldest))
          .addMembers(member.details().toBuilder().setAssignment(classicAssignment(member.held())));
    }
    return stored.build();
  }

  static boolean holdsUnknownPartition(Group group, GroupContext context) {
    return group.members().all().stream()
        .flatMap(member -> Stream.ofNullable(assignmentOf(member)))
        .map(Assignment::partitions)
        .anyMatch(
            named ->
                known(named, context).size() < named.values().stream().mapToInt(List::size).sum());
  }

  static StoredAssignedMember.Builder profileOf(StoredMember member, Subscription subscription) {
    StoredAssignedMember.Builder profile =
        StoredAssignedMember.newBuilder()
            .setMember(member.toBuilder().clearAssignment())
            .addAllTopics(new TreeSet<>(subscription.topics()));
    return subscription.rack() == null ? profile : profile.setRack(subscription.rack());
  }

  /** Null if it is not a consumer's. */
  static @Nullable Subscription subscriptionOf(List<GroupProtocol> protocols) {
    try {
      return ConsumerProtocol.decodeSubscription(protocols.get(0).getMetadata());
    } catch (IllegalArgumentException notASubscription) {
      return null;
    }
  }

  static ByteString classicAssignment(Collection<Part> parts) {
    SortedMap<String, List<Integer>> named = new TreeMap<>();
    parts.forEach(
        part -> named.computeIfAbsent(part.topic(), topic -> new ArrayList<>()).add(part.index()));
    return ConsumerProtocol.encode(Assignment.of(named));
  }

  /** Those of the partitions that a classic member names. */
  static SortedSet<Part> among(Set<Part> parts, Map<String, List<Integer>> named) {
    Map<String, Set<Integer>> indexes = new TreeMap<>();
    named.forEach((topic, all) -> indexes.put(topic, new TreeSet<>(all)));
    return parts.stream()
        .filter(part -> indexes.getOrDefault(part.topic(), Set.of()).contains(part.index()))
        .collect(Collectors.toCollection(TreeSet::new));
  }

  /** An assignor that tells its members more than partitions cannot be stood in for. */
  private static boolean hasOwnData(Assignment assignment, String protocol) {
    // What a client sends along with one of the stock assignors is nothing that it needs.
    boolean plain =
        List.of("range", "roundrobin", "sticky", "cooperative-sticky").contains(protocol);
    return !plain && assignment.userData() != null && !assignment.userData().isEmpty();
  }

  static @Nullable Assignment assignmentOf(Member member) {
    try {
      return ConsumerProtocol.decodeAssignment(member.stored().getAssignment());
    } catch (IllegalArgumentException notAnAssignment) {
      return null;
    }
  }

  private static SortedSet<Part> known(Map<String, List<Integer>> named, GroupContext context) {
    SortedSet<Part> parts = new TreeSet<>();
    named.forEach(
        (name, indexes) -> {
          GroupContext.Topic topic = context.topic(name);
          for (int index : indexes) {
            if (topic != null && index >= 0 && index < topic.partitions()) {
              parts.add(new Part(topic.id(), name, index));
            }
          }
        });
    return parts;
  }
}
