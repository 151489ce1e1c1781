package dev.quorumlog.client;

import dev.quorumlog.records.ConsumerProtocol;
import dev.quorumlog.records.RangeAssignor;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.GroupMember;
import dev.quorumlog.v1.GroupProtocol;
import dev.quorumlog.v1.GroupsGrpc;
import dev.quorumlog.v1.HeartbeatRequest;
import dev.quorumlog.v1.JoinGroupRequest;
import dev.quorumlog.v1.JoinGroupResponse;
import dev.quorumlog.v1.LeaveGroupRequest;
import dev.quorumlog.v1.LogGrpc;
import dev.quorumlog.v1.MemberIdentity;
import dev.quorumlog.v1.MetadataRequest;
import dev.quorumlog.v1.SyncGroupRequest;
import dev.quorumlog.v1.SyncGroupResponse;
import dev.quorumlog.v1.TopicInfo;
import io.grpc.MethodDescriptor;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/**
 * One member's side of Kafka's classic group protocol. Every method blocks. One thread at a time.
 */
final class GroupCalls {
  static final long LEAVE_LIMIT = 5 * Time.SECOND;

  /** How the member takes part. */
  record Settings(
      String group,
      @Nullable String instanceId,
      Duration sessionTimeout,
      Duration maxPollInterval) {
    /** A heartbeat that hangs must leave time for others within the session. */
    long heartbeatLimit() {
      return Time.nanos(sessionTimeout) / 3;
    }
  }

  /**
   * What the member was given in one generation or epoch.
   *
   * @param serial numbers the coordinator's assignments from 1; 0 in the classic protocol
   */
  record Grant(MemberIdentity member, Set<TopicPartition> partitions, int serial) {
    boolean isClassic() {
      return serial == 0;
    }
  }

  private final Brokers brokers;
  private final Settings settings;
  private String memberId = "";

  /** The partition counts that this member assigned from; empty unless it leads the group. */
  private Map<String, Integer> assignedFrom = Map.of();

  GroupCalls(Brokers brokers, Settings settings) {
    this.brokers = brokers;
    this.settings = settings;
  }

  /** Takes part in one rebalance. */
  Grant join(List<String> topics) {
    JoinGroupResponse joined = sendJoin(topics);
    while (joined.getMemberIdRequired()) {
      joined = sendJoin(topics);
    }
    MemberIdentity member = identity(joined.getGeneration());
    SyncGroupRequest.Builder sync =
        SyncGroupRequest.newBuilder()
            .setGroup(settings.group())
            .setMember(member)
            .setProtocolType(ConsumerProtocol.TYPE)
            .setProtocolName(joined.getProtocolName());
    assignedFrom = Map.of();
    if (joined.getLeaderId().equals(memberId)) {
      assign(joined, sync);
    }
    SyncGroupResponse synced =
        call(GroupsGrpc.getSyncGroupMethod(), sync.build(), Retry.NEVER, rebalanceLimit());
    Set<TopicPartition> partitions = new TreeSet<>();
    ConsumerProtocol.decodeAssignment(synced.getAssignment())
        .partitions()
        .forEach(
            (topic, all) -> all.forEach(each -> partitions.add(new TopicPartition(topic, each))));
    return new Grant(member, partitions, 0);
  }

  void heartbeat(MemberIdentity member) {
    HeartbeatRequest request =
        HeartbeatRequest.newBuilder().setGroup(settings.group()).setMember(member).build();
    call(GroupsGrpc.getHeartbeatMethod(), request, Retry.READ, settings.heartbeatLimit());
  }

  /** Whether this member leads, and a topic has come, gone or grown since it assigned. */
  boolean assignmentIsOutdated() {
    return !assignedFrom.isEmpty()
        && !partitionCounts(assignedFrom.keySet(), settings.heartbeatLimit()).equals(assignedFrom);
  }

  /** Makes the next join that of a new member. */
  void forgetMemberId() {
    memberId = "";
  }

  /** A static member keeps its partitions until its session ends, in case it comes back. */
  void leave() {
    if (!memberId.isEmpty() && settings.instanceId() == null) {
      LeaveGroupRequest request =
          LeaveGroupRequest.newBuilder()
              .setGroup(settings.group())
              .addMembers(identity(-1))
              .build();
      forgetMemberId();
      long limit = Math.min(LEAVE_LIMIT, brokers.timeout());
      call(GroupsGrpc.getLeaveGroupMethod(), request, Retry.REPEATABLE_WRITE, limit);
    }
  }

  private JoinGroupResponse sendJoin(List<String> topics) {
    // Asking for an id first means that a join whose answer is lost leaves no ghost in the group.
    JoinGroupRequest.Builder request =
        JoinGroupRequest.newBuilder()
            .setGroup(settings.group())
            .setMemberId(memberId)
            .setRequireMemberId(true)
            .setClientId(brokers.settings().clientId())
            .setSessionTimeoutMs(Time.millis(settings.sessionTimeout()))
            .setRebalanceTimeoutMs(Time.millis(settings.maxPollInterval()))
            .setProtocolType(ConsumerProtocol.TYPE)
            .addProtocols(
                GroupProtocol.newBuilder()
                    .setName(RangeAssignor.NAME)
                    .setMetadata(
                        ConsumerProtocol.encode(ConsumerProtocol.Subscription.of(topics))));
    if (settings.instanceId() != null) {
      request.setInstanceId(settings.instanceId());
    }
    JoinGroupResponse joined =
        call(GroupsGrpc.getJoinGroupMethod(), request.build(), Retry.NEVER, rebalanceLimit());
    memberId = joined.getMemberId();
    return joined;
  }

  private void assign(JoinGroupResponse joined, SyncGroupRequest.Builder sync) {
    List<RangeAssignor.Member> members = new ArrayList<>();
    Set<String> topics = new TreeSet<>();
    for (GroupMember member : joined.getMembersList()) {
      List<String> wanted = ConsumerProtocol.decodeSubscription(member.getMetadata()).topics();
      String instanceId = member.hasInstanceId() ? member.getInstanceId() : null;
      members.add(new RangeAssignor.Member(member.getMemberId(), instanceId, wanted));
      topics.addAll(wanted);
    }
    assignedFrom = partitionCounts(topics, brokers.timeout());
    if (!joined.getSkipAssignment()) {
      RangeAssignor.assign(members, assignedFrom)
          .forEach((id, share) -> sync.putAssignments(id, ConsumerProtocol.encode(share)));
    }
  }

  /** A topic that does not exist has no partitions. */
  private Map<String, Integer> partitionCounts(Set<String> topics, long timeout) {
    MetadataRequest request = MetadataRequest.newBuilder().addAllTopics(topics).build();
    Map<String, Integer> counts = new TreeMap<>();
    for (TopicInfo topic :
        call(LogGrpc.getMetadataMethod(), request, Retry.READ, timeout).getTopicsList()) {
      boolean exists = topic.getRefusal().getCode() == ErrorCode.NONE;
      counts.put(topic.getName(), exists ? topic.getPartitionsCount() : 0);
    }
    return counts;
  }

  private <Q, R> R call(MethodDescriptor<Q, R> method, Q request, Retry retry, long timeout) {
    return Futures.await(brokers.call(method, request, retry, timeout));
  }

  private MemberIdentity identity(int generation) {
    MemberIdentity.Builder identity =
        MemberIdentity.newBuilder().setMemberId(memberId).setGeneration(generation);
    if (settings.instanceId() != null) {
      identity.setInstanceId(settings.instanceId());
    }
    return identity.build();
  }

  private long rebalanceLimit() {
    return Time.nanos(settings.maxPollInterval()) + brokers.timeout();
  }
}
