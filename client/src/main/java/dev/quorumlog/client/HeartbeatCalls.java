package dev.quorumlog.client;

import com.google.common.base.Ascii;
import dev.quorumlog.client.GroupCalls.Grant;
import dev.quorumlog.records.MemberEpochs;
import dev.quorumlog.records.RangeAssignor;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.GroupType;
import dev.quorumlog.v1.GroupsGrpc;
import dev.quorumlog.v1.MemberHeartbeatRequest;
import dev.quorumlog.v1.MemberHeartbeatResponse;
import dev.quorumlog.v1.MemberIdentity;
import dev.quorumlog.v1.TopicNames;
import dev.quorumlog.v1.TopicPartitions;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.UUID;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * One member's side of Kafka's consumer protocol, in which the coordinator assigns. Every method
 * blocks. One thread at a time.
 */
final class HeartbeatCalls {
  private final Brokers brokers;
  private final GroupCalls.Settings settings;
  private final MemberIdentity.Builder identity = MemberIdentity.newBuilder();
  private MemberHeartbeatResponse last = MemberHeartbeatResponse.getDefaultInstance();

  /** Counts assignments, so that one which comes back is not taken for its earlier self. */
  private int serial;

  private boolean hasJoined;
  private boolean mayBeMember;

  HeartbeatCalls(Brokers brokers, GroupCalls.Settings settings) {
    this.brokers = brokers;
    this.settings = settings;
    if (settings.instanceId() != null) {
      identity.setInstanceId(settings.instanceId());
    }
    pickId();
  }

  /** Returns null if the cluster is being upgraded, or the group cannot change protocol. */
  @Nullable Grant join(List<String> topics) {
    mayBeMember = true;
    identity.setGeneration(MemberEpochs.JOIN);
    MemberHeartbeatRequest.Builder join =
        request(topics)
            .setAssignor(RangeAssignor.NAME)
            .setClientId(brokers.settings().clientId())
            .setSessionTimeoutMs(Time.millis(settings.sessionTimeout()))
            .setRebalanceTimeoutMs(Time.millis(settings.maxPollInterval()))
            .setTakeOver(!hasJoined);
    try {
      serial++;
      Grant grant = heard(call(join, Retry.NEVER, brokers.timeout()));
      hasJoined = true;
      return grant;
    } catch (QuorumlogException e) {
      if (e.code() != ErrorCode.UNSUPPORTED_VERSION && e.code() != ErrorCode.GROUP_ID_NOT_FOUND) {
        throw e;
      }
      mayBeMember = false;
      return null;
    }
  }

  /** What it holds is reported only once the application has taken the latest assignment. */
  Grant heartbeat(List<String> topics, int takenSerial) {
    MemberHeartbeatRequest.Builder request = request(topics);
    if (takenSerial == serial) {
      request.setOwned(last.getAssignment());
    }
    return heard(call(request, Retry.REPEATABLE_WRITE, settings.heartbeatLimit()));
  }

  /** Whether all that it will get is still with other members. */
  boolean awaitsEverything() {
    return last.getAwaitsPartitions() && last.getAssignment().getTopicsCount() == 0;
  }

  long interval() {
    return TimeUnit.MILLISECONDS.toNanos(last.getHeartbeatIntervalMs());
  }

  /** A static member keeps its partitions until its session ends, in case it comes back. */
  void leave() {
    if (mayBeMember) {
      mayBeMember = false;
      identity.setGeneration(identity.hasInstanceId() ? MemberEpochs.AWAY : MemberEpochs.LEAVE);
      MemberHeartbeatRequest.Builder leave = request(List.of()).clearTopics();
      // So that a late copy of this call cannot end its next membership.
      if (!identity.hasInstanceId()) {
        pickId();
      }
      call(leave, Retry.REPEATABLE_WRITE, Math.min(GroupCalls.LEAVE_LIMIT, brokers.timeout()));
    }
  }

  private void pickId() {
    String clientId = brokers.settings().clientId();
    identity.setMemberId(Ascii.truncate(clientId, 200, "") + "-" + UUID.randomUUID());
  }

  /** A request that names its topics is always answered with the assignment. */
  private Grant heard(MemberHeartbeatResponse answer) {
    serial += answer.getAssignment().equals(last.getAssignment()) ? 0 : 1;
    last = answer;
    Set<TopicPartition> partitions = new TreeSet<>();
    for (TopicPartitions topic : answer.getAssignment().getTopicsList()) {
      topic
          .getPartitionsList()
          .forEach(index -> partitions.add(new TopicPartition(topic.getTopic(), index)));
    }
    return new Grant(identity.setGeneration(answer.getMemberEpoch()).build(), partitions, serial);
  }

  private MemberHeartbeatRequest.Builder request(List<String> topics) {
    return MemberHeartbeatRequest.newBuilder()
        .setGroup(settings.group())
        .setType(GroupType.GROUP_TYPE_CONSUMER)
        .setMember(identity)
        .setTopics(TopicNames.newBuilder().addAllNames(topics));
  }

  private MemberHeartbeatResponse call(
      MemberHeartbeatRequest.Builder request, Retry retry, long timeout) {
    return Futures.await(
        brokers.call(GroupsGrpc.getMemberHeartbeatMethod(), request.build(), retry, timeout));
  }
}
