package dev.quorumlog.broker.core.group;

import com.google.protobuf.ByteString;
import dev.quorumlog.internal.StoredMember;
import dev.quorumlog.records.ConsumerProtocol;
import dev.quorumlog.v1.GroupMember;
import dev.quorumlog.v1.GroupProtocol;
import dev.quorumlog.v1.JoinGroupRequest;
import java.util.List;
import java.util.Optional;
import java.util.SortedSet;
import java.util.TreeSet;

/** One member of a group: what is stored of it, and when its session ends. */
final class Member {
  private final StoredMember stored;
  private long sessionEndsMillis;

  Member(StoredMember stored, long nowMillis) {
    this.stored = stored;
    heardAt(nowMillis);
  }

  static Member joining(
      String id, JoinGroupRequest join, ByteString assignment, long lastCutMillis, long nowMillis) {
    int rebalanceMillis = join.getRebalanceTimeoutMs();
    StoredMember.Builder stored =
        StoredMember.newBuilder()
            .setMemberId(id)
            .setClientId(join.getClientId())
            .setClientHost(join.getClientHost())
            .setSessionTimeoutMs(join.getSessionTimeoutMs())
            .setRebalanceTimeoutMs(
                rebalanceMillis > 0 ? rebalanceMillis : join.getSessionTimeoutMs())
            .addAllProtocols(join.getProtocolsList())
            .setLastCutMs(lastCutMillis)
            .setAssignment(assignment);
    if (join.hasInstanceId()) {
      stored.setInstanceId(join.getInstanceId());
    }
    return new Member(stored.build(), nowMillis);
  }

  Member assigned(ByteString assignment) {
    Member member = new Member(stored.toBuilder().setAssignment(assignment).build(), 0);
    member.sessionEndsMillis = sessionEndsMillis;
    return member;
  }

  StoredMember stored() {
    return stored;
  }

  String id() {
    return stored.getMemberId();
  }

  boolean isStatic() {
    return stored.hasInstanceId();
  }

  void heardAt(long nowMillis) {
    sessionEndsMillis = nowMillis + stored.getSessionTimeoutMs();
  }

  long sessionEndsMillis() {
    return sessionEndsMillis;
  }

  int sizeBytes() {
    return Limits.OVERHEAD_BYTES + stored.getSerializedSize();
  }

  /** Most preferred first. */
  List<String> protocolNames() {
    return stored.getProtocolsList().stream().map(GroupProtocol::getName).distinct().toList();
  }

  /** The topics it subscribes to, unless its metadata is not a consumer's. */
  Optional<SortedSet<String>> topics() {
    SortedSet<String> topics = new TreeSet<>();
    try {
      for (GroupProtocol protocol : stored.getProtocolsList()) {
        topics.addAll(ConsumerProtocol.decodeSubscription(protocol.getMetadata()).topics());
      }
      return Optional.of(topics);
    } catch (IllegalArgumentException notASubscription) {
      return Optional.empty();
    }
  }

  static GroupMember.Builder describe(StoredMember stored) {
    GroupMember.Builder member =
        GroupMember.newBuilder()
            .setMemberId(stored.getMemberId())
            .setClientId(stored.getClientId())
            .setClientHost(stored.getClientHost());
    return stored.hasInstanceId() ? member.setInstanceId(stored.getInstanceId()) : member;
  }

  GroupMember.Builder describe(String protocolName) {
    GroupMember.Builder member = describe(stored);
    stored.getProtocolsList().stream()
        .filter(protocol -> protocol.getName().equals(protocolName))
        .findFirst()
        .ifPresent(protocol -> member.setMetadata(protocol.getMetadata()));
    return member;
  }
}
