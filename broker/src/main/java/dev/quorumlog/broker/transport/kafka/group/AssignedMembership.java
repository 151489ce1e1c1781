package dev.quorumlog.broker.transport.kafka.group;

import static dev.quorumlog.broker.contract.call.Refusals.quote;
import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.quorumlog.broker.contract.call.GroupOperations;
import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.contract.call.Rights;
import dev.quorumlog.broker.transport.kafka.exchange.AllowedOperations;
import dev.quorumlog.broker.transport.kafka.exchange.Exchange;
import dev.quorumlog.broker.transport.kafka.exchange.FanOut;
import dev.quorumlog.broker.transport.kafka.exchange.Outcome;
import dev.quorumlog.broker.transport.kafka.wire.Codes;
import dev.quorumlog.broker.transport.kafka.wire.TopicIds;
import dev.quorumlog.records.MemberEpochs;
import dev.quorumlog.v1.DescribeGroupRequest;
import dev.quorumlog.v1.DescribeGroupResponse;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.GroupMember;
import dev.quorumlog.v1.GroupType;
import dev.quorumlog.v1.MemberHeartbeatRequest;
import dev.quorumlog.v1.MemberHeartbeatResponse;
import dev.quorumlog.v1.PartitionSet;
import dev.quorumlog.v1.Refusal;
import dev.quorumlog.v1.TopicPartitions;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiFunction;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.message.ConsumerGroupDescribeRequestData;
import org.apache.kafka.common.message.ConsumerGroupDescribeResponseData;
import org.apache.kafka.common.message.ConsumerGroupDescribeResponseData.DescribedGroup;
import org.apache.kafka.common.message.ConsumerGroupHeartbeatRequestData;
import org.apache.kafka.common.message.ConsumerGroupHeartbeatResponseData;
import org.apache.kafka.common.message.StreamsGroupHeartbeatRequestData;
import org.apache.kafka.common.message.StreamsGroupHeartbeatResponseData;

/** ConsumerGroupHeartbeat and ConsumerGroupDescribe, and the refusal of Streams groups. */
public final class AssignedMembership {
  private static final byte CLASSIC_MEMBER = 0;
  private static final byte CONSUMER_MEMBER = 1;
  private static final String NO_STREAMS =
      "quorumlog has no Streams groups. Set group.protocol=classic in the Streams application.";

  private AssignedMembership() {}

  public static CompletableFuture<ConsumerGroupHeartbeatResponseData> heartbeat(
      Exchange exchange, ConsumerGroupHeartbeatRequestData request) {
    boolean joins = request.memberEpoch() == MemberEpochs.JOIN;
    // In the first version, it is the broker that picks the id.
    String memberId =
        joins && exchange.version() == 0 && request.memberId().isEmpty()
            ? Uuid.randomUuid().toString()
            : request.memberId();
    // Commits are not forwarded, and clients look for the coordinator only when this fails.
    MemberHeartbeatRequest.Builder heartbeat =
        MemberHeartbeatRequest.newBuilder()
            .setCoordinatorOnly(true)
            .setGroup(request.groupId())
            .setType(GroupType.GROUP_TYPE_CONSUMER)
            .setMember(Membership.member(memberId, request.instanceId(), request.memberEpoch()))
            .setRebalanceTimeoutMs(request.rebalanceTimeoutMs())
            .setClientId(exchange.clientId());
    Optional.ofNullable(request.subscribedTopicNames())
        .ifPresent(names -> heartbeat.getTopicsBuilder().addAllNames(names));
    Optional.ofNullable(request.subscribedTopicRegex()).ifPresent(heartbeat::setPattern);
    Optional.ofNullable(request.serverAssignor()).ifPresent(heartbeat::setAssignor);
    Optional.ofNullable(request.rackId()).ifPresent(heartbeat::setRack);
    if (request.topicPartitions() != null) {
      PartitionSet.Builder owned = heartbeat.getOwnedBuilder();
      for (var topic : request.topicPartitions()) {
        owned
            .addTopicsBuilder()
            .setTopicId(TopicIds.fromUuid(topic.topicId()))
            .addAllPartitions(topic.partitions());
      }
    }
    return exchange
        .call(GroupOperations.MEMBER_HEARTBEAT, heartbeat.build())
        .thenApply(AssignedMembership::heard);
  }

  private static ConsumerGroupHeartbeatResponseData heard(
      Outcome<MemberHeartbeatResponse> outcome) {
    var answer = new ConsumerGroupHeartbeatResponseData();
    if (outcome.isRefused()) {
      return answer
          .setErrorCode(Codes.ofGroup(outcome.refusal()))
          .setErrorMessage(Codes.message(outcome.refusal()));
    }
    MemberHeartbeatResponse heard = outcome.value();
    if (heard.hasAssignment()) {
      answer.setAssignment(new ConsumerGroupHeartbeatResponseData.Assignment());
      for (TopicPartitions topic : heard.getAssignment().getTopicsList()) {
        answer
            .assignment()
            .topicPartitions()
            .add(
                new ConsumerGroupHeartbeatResponseData.TopicPartitions()
                    .setTopicId(TopicIds.toUuid(topic.getTopicId()))
                    .setPartitions(topic.getPartitionsList()));
      }
    }
    return answer
        .setMemberId(heard.getMemberId())
        .setMemberEpoch(heard.getMemberEpoch())
        .setHeartbeatIntervalMs(heard.getHeartbeatIntervalMs());
  }

  public static CompletableFuture<ConsumerGroupDescribeResponseData> describe(
      Exchange exchange, ConsumerGroupDescribeRequestData request) {
    boolean withOperations = request.includeAuthorizedOperations();
    return describeEach(
            exchange,
            request.groupIds(),
            (group, outcome) -> described(exchange.rights(), group, outcome, withOperations))
        .thenApply(new ConsumerGroupDescribeResponseData()::setGroups);
  }

  /** Describes each group once, and translates how that went. */
  public static <T> CompletableFuture<List<T>> describeEach(
      Exchange exchange,
      List<String> groups,
      BiFunction<String, Outcome<DescribeGroupResponse>, T> translate) {
    return FanOut.each(
        new LinkedHashSet<>(groups),
        group ->
            exchange
                .call(
                    GroupOperations.DESCRIBE_GROUP,
                    DescribeGroupRequest.newBuilder().setGroup(group).build())
                .thenApply(outcome -> translate.apply(group, outcome)));
  }

  private static DescribedGroup described(
      Rights rights, String name, Outcome<DescribeGroupResponse> outcome, boolean withOperations) {
    DescribedGroup answer = new DescribedGroup().setGroupId(name);
    Refusal refusal = outcome.refusalOr(group -> whyHidden(group, GroupType.GROUP_TYPE_CONSUMER));
    if (Codes.isRefusal(refusal)) {
      return answer.setErrorCode(Codes.ofGroup(refusal)).setErrorMessage(Codes.message(refusal));
    }
    DescribeGroupResponse group = outcome.value();
    if (withOperations) {
      answer.setAuthorizedOperations(AllowedOperations.onGroup(rights, name));
    }
    for (GroupMember member : group.getMembersList()) {
      answer
          .members()
          .add(
              new ConsumerGroupDescribeResponseData.Member()
                  .setMemberId(member.getMemberId())
                  .setInstanceId(member.hasInstanceId() ? member.getInstanceId() : null)
                  .setRackId(member.hasRack() ? member.getRack() : null)
                  .setMemberEpoch(member.getEpoch())
                  .setClientId(member.getClientId())
                  .setClientHost("/" + member.getClientHost())
                  .setSubscribedTopicNames(member.getTopicsList())
                  .setSubscribedTopicRegex(member.getPattern())
                  .setAssignment(assignment(member.getAssigned()))
                  .setTargetAssignment(assignment(member.getTarget()))
                  .setMemberType(member.getClassic() ? CLASSIC_MEMBER : CONSUMER_MEMBER));
    }
    return answer
        .setGroupState(group.getState())
        .setGroupEpoch(group.getGeneration())
        .setAssignmentEpoch(group.getGeneration())
        .setAssignorName(group.getProtocolName());
  }

  /** After GROUP_ID_NOT_FOUND, clients ask with DescribeGroups. */
  public static Refusal whyHidden(DescribeGroupResponse group, GroupType asked) {
    if (group.getType() != asked) {
      return Refusals.of(
          ErrorCode.GROUP_ID_NOT_FOUND,
          "Group %s does not use the %s protocol."
              .formatted(
                  quote(group.getGroup()),
                  asked == GroupType.GROUP_TYPE_SHARE ? "share" : "consumer"));
    }
    return group.getTopicsHidden()
        ? Refusals.of(
            ErrorCode.TOPIC_AUTHORIZATION_FAILED,
            "The group reads topics that this user may not describe.")
        : Refusal.getDefaultInstance();
  }

  private static ConsumerGroupDescribeResponseData.Assignment assignment(PartitionSet set) {
    return new ConsumerGroupDescribeResponseData.Assignment()
        .setTopicPartitions(
            set.getTopicsList().stream()
                .map(
                    topic ->
                        new ConsumerGroupDescribeResponseData.TopicPartitions()
                            .setTopicId(TopicIds.toUuid(topic.getTopicId()))
                            .setTopicName(topic.getTopic())
                            .setPartitions(topic.getPartitionsList()))
                .toList());
  }

  /** For this code, unlike UNSUPPORTED_VERSION, a client shows the broker's own words. */
  public static CompletableFuture<StreamsGroupHeartbeatResponseData> refuseStreams(
      Exchange exchange, StreamsGroupHeartbeatRequestData request) {
    return completedFuture(
        new StreamsGroupHeartbeatResponseData()
            .setErrorCode(Codes.of(ErrorCode.INVALID_REQUEST))
            .setErrorMessage(NO_STREAMS));
  }
}
