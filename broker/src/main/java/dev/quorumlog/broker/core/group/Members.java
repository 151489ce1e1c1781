package dev.quorumlog.broker.core.group;

import static dev.quorumlog.broker.contract.call.Refusals.quote;

import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.GroupProtocol;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

/**
 * Who is in a group, who is pending with an id to join with, and which protocols the members share.
 */
final class Members {
  private static final int PENDING_BYTES = 2 * Limits.OVERHEAD_BYTES;

  private final SortedMap<String, Member> members = new TreeMap<>();
  private final SortedMap<String, String> idsByInstance = new TreeMap<>();
  private final SortedMap<String, Integer> supporters = new TreeMap<>();
  private final SortedMap<String, Long> pendingUntil = new TreeMap<>();
  private final LongConsumer onGrowth;
  private long subscriptionBytes;

  /** Tells {@code onGrowth} of every change in the bytes that it holds. */
  Members(LongConsumer onGrowth) {
    this.onGrowth = onGrowth;
  }

  static RefusedException unknown(String memberId) {
    return new RefusedException(
        ErrorCode.UNKNOWN_MEMBER_ID,
        "The group has no member %s: it left, or its session timed out. Join again."
            .formatted(quote(memberId)));
  }

  static RefusedException fenced(String instanceId) {
    return new RefusedException(
        ErrorCode.FENCED_INSTANCE_ID,
        "Another consumer has joined with the instance id %s. Give each its own."
            .formatted(quote(instanceId)));
  }

  /** A copy, by member id. */
  List<Member> all() {
    return List.copyOf(members.values());
  }

  int size() {
    return members.size();
  }

  boolean isEmpty() {
    return members.isEmpty();
  }

  long subscriptionBytes() {
    return subscriptionBytes;
  }

  @Nullable Member find(String memberId) {
    return members.get(memberId);
  }

  @Nullable Member findInstance(String instanceId) {
    String memberId = idsByInstance.get(instanceId);
    return memberId == null ? null : members.get(memberId);
  }

  /** The member that a caller claims to be, or a refusal. */
  Member require(String memberId, @Nullable String instanceId) {
    Member member = instanceId == null ? find(memberId) : findInstance(instanceId);
    if (member == null) {
      throw unknown(memberId);
    }
    if (instanceId != null && !member.id().equals(memberId)) {
      throw fenced(instanceId);
    }
    return member;
  }

  void put(Member member) {
    remove(member.id());
    members.put(member.id(), member);
    if (member.isStatic()) {
      idsByInstance.put(member.stored().getInstanceId(), member.id());
    }
    count(member, 1);
  }

  void remove(String memberId) {
    Member member = members.remove(memberId);
    if (member == null) {
      return;
    }
    if (member.isStatic()) {
      idsByInstance.remove(member.stored().getInstanceId());
    }
    count(member, -1);
  }

  void addPending(String memberId, long untilMillis) {
    pendingUntil.put(memberId, untilMillis);
    onGrowth.accept(PENDING_BYTES);
  }

  boolean isPending(String memberId) {
    return pendingUntil.containsKey(memberId);
  }

  int pendingCount() {
    return pendingUntil.size();
  }

  /** Forgets a pending member, and says whether there was one. */
  boolean removePending(String memberId) {
    boolean pending = pendingUntil.remove(memberId) != null;
    if (pending) {
      onGrowth.accept(-PENDING_BYTES);
    }
    return pending;
  }

  /** Forgets the pending members that are overdue, and returns when the next one is. */
  long expirePending(long nowMillis) {
    int before = pendingUntil.size();
    pendingUntil.values().removeIf(until -> until <= nowMillis);
    onGrowth.accept((long) (pendingUntil.size() - before) * PENDING_BYTES);
    return pendingUntil.values().stream().min(Long::compare).orElse(Long.MAX_VALUE);
  }

  boolean sharesOneOf(List<GroupProtocol> protocols) {
    return protocols.stream().anyMatch(protocol -> isShared(protocol.getName()));
  }

  /** Each member votes for its favourite among the protocols that all of them know. */
  String electProtocol() {
    Map<String, Integer> votes = new LinkedHashMap<>();
    for (Member member : members.values()) {
      member.protocolNames().stream()
          .filter(this::isShared)
          .findFirst()
          .ifPresent(name -> votes.merge(name, 1, Integer::sum));
    }
    return votes.entrySet().stream().max(Map.Entry.comparingByValue()).orElseThrow().getKey();
  }

  int rebalanceTimeoutMillis() {
    return members.values().stream()
        .mapToInt(member -> member.stored().getRebalanceTimeoutMs())
        .max()
        .orElse(0);
  }

  private boolean isShared(String protocol) {
    return supporters.getOrDefault(protocol, 0) == members.size();
  }

  private void count(Member member, int sign) {
    for (String name : member.protocolNames()) {
      supporters.merge(name, sign, (old, change) -> old + change == 0 ? null : old + change);
    }
    subscriptionBytes +=
        (long) sign * (member.sizeBytes() - member.stored().getAssignment().size());
    onGrowth.accept((long) sign * member.sizeBytes());
  }
}
