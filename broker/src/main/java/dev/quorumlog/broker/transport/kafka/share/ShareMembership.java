package dev.quorumlog.broker.transport.kafka.share;

import com.google.common.base.Strings;
import dev.quorumlog.broker.contract.call.GroupOperations;
import dev.quorumlog.broker.contract.call.Rights;
import dev.quorumlog.broker.transport.kafka.exchange.AllowedOperations;
import dev.quorumlog.broker.transport.kafka.exchange.Exchange;
import dev.quorumlog.broker.transport.kafka.exchange.Outcome;
import dev.quorumlog.broker.transport.kafka.group.AssignedMembership;
import dev.quorumlog.broker.transport.kafka.wire.Codes;
import dev.quorumlog.broker.transport.kafka.wire.TopicIds;
import dev.quorumlog.v1.DescribeGroupResponse;
import dev.quorumlog.v1.GroupMember;
import dev.quorumlog.v1.GroupType;
import dev.quorumlog.v1.MemberHeartbeatRequest;
import dev.quorumlog.v1.MemberHeartbeatResponse;
import dev.quorumlog.v1.MemberIdentity;
import dev.quorumlog.v1.Refusal;
import dev.quorumlog.v1.TopicPartitions;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.common.message.ShareGroupDescribeRequestData;
import org.apache.kafka.common.message.ShareGroupDescribeResponseData;
import org.apache.kafka.common.message.ShareGroupDescribeResponseData.DescribedGroup;
import org.apache.kafka.common.message.ShareGroupHeartbeatRequestData;
import org.apache.kafka.common.message.ShareGroupHeartbeatResponseData;

/** ShareGroupHeartbeat and ShareGroupDescribe. */
public final class ShareMembership {
  private ShareMembership() {}

  public static CompletableFuture<ShareGroupHeartbeatResponseData> heartbeat(
      Exchange exchange, ShareGroupHeartbeatRequestData request) {
    var heartbeat =
        MemberHeartbeatRequest.newBuilder()
            .setGroup(request.groupId())
            .setType(GroupType.GROUP_TYPE_SHARE)
            .setMember(
                MemberIdentity.newBuilder()
                    .setMemberId(request.memberId())
                    .setGeneration(request.memberEpoch()))
            .setClientId(exchange.clientId());
    Optional.ofNullable(request.subscribedTopicNames())
        .ifPresent(names -> heartbeat.getTopicsBuilder().addAllNames(names));
    Optional.ofNullable(request.rackId()).ifPresent(heartbeat::setRack);
    return exchange
        .call(GroupOperations.MEMBER_HEARTBEAT, heartbeat.build())
        .thenApply(ShareMembership::heard);
  }

  public static CompletableFuture<ShareGroupDescribeResponseData> describe(
      Exchange exchange, ShareGroupDescribeRequestData request) {
    boolean withOperations = request.includeAuthorizedOperations();
    return AssignedMembership.describeEach(
            exchange,
            request.groupIds(),
            (group, outcome) -> described(exchange.rights(), group, outcome, withOperations))
        .thenApply(new ShareGroupDescribeResponseData()::setGroups);
  }

  private static ShareGroupHeartbeatResponseData heard(Outcome<MemberHeartbeatResponse> outcome) {
    MemberHeartbeatResponse heard = outcome.value();
    var answer =
        new ShareGroupHeartbeatResponseData()
            .setErrorCode(Codes.ofGroup(outcome.refusal()))
            .setErrorMessage(Codes.message(outcome.refusal()))
            .setMemberId(Strings.emptyToNull(heard.getMemberId()))
            .setMemberEpoch(heard.getMemberEpoch())
            .setHeartbeatIntervalMs(heard.getHeartbeatIntervalMs());
    if (heard.hasAssignment()) {
      answer.setAssignment(new ShareGroupHeartbeatResponseData.Assignment());
      for (TopicPartitions topic : heard.getAssignment().getTopicsList()) {
        var given = new ShareGroupHeartbeatResponseData.TopicPartitions();
        given
            .setTopicId(TopicIds.toUuid(topic.getTopicId()))
            .setPartitions(topic.getPartitionsList());
        answer.assignment().topicPartitions().add(given);
      }
    }
    return answer;
  }

  private static DescribedGroup described(
      Rights rights, String name, Outcome<DescribeGroupResponse> outcome, boolean withOperations) {
    Refusal refusal =
        outcome.refusalOr(group -> AssignedMembership.whyHidden(group, GroupType.GROUP_TYPE_SHARE));
    if (Codes.isRefusal(refusal)) {
      return new DescribedGroup()
          .setGroupId(name)
          .setErrorCode(Codes.ofGroup(refusal))
          .setErrorMessage(Codes.message(refusal));
    }
    DescribeGroupResponse group = outcome.value();
    var answer =
        new DescribedGroup()
            .setGroupId(name)
            .setGroupState(group.getState())
            .setGroupEpoch(group.getGeneration())
            .setAssignmentEpoch(group.getGeneration())
            .setAssignorName(group.getProtocolName())
            .setMembers(group.getMembersList().stream().map(ShareMembership::member).toList());
    return withOperations
        ? answer.setAuthorizedOperations(AllowedOperations.onGroup(rights, name))
        : answer;
  }

  private static ShareGroupDescribeResponseData.Member member(GroupMember member) {
    var described =
        new ShareGroupDescribeResponseData.Member()
            .setMemberId(member.getMemberId())
            .setRackId(member.hasRack() ? member.getRack() : null)
            .setMemberEpoch(member.getEpoch())
            .setClientId(member.getClientId())
            .setClientHost("/" + member.getClientHost())
            .setSubscribedTopicNames(member.getTopicsList());
    for (TopicPartitions topic : member.getAssigned().getTopicsList()) {
      var held =
          new ShareGroupDescribeResponseData.TopicPartitions().setTopicName(topic.getTopic());
      held.setTopicId(TopicIds.toUuid(topic.getTopicId())).setPartitions(topic.getPartitionsList());
      described.assignment().topicPartitions().add(held);
    }
    return described;
  }
}
