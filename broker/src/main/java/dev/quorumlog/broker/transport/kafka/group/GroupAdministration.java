package dev.quorumlog.broker.transport.kafka.group;

import static dev.quorumlog.broker.contract.call.Refusals.quote;
import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.quorumlog.broker.contract.call.GroupOperations;
import dev.quorumlog.broker.contract.call.GroupTypes;
import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.transport.kafka.exchange.AllowedOperations;
import dev.quorumlog.broker.transport.kafka.exchange.Exchange;
import dev.quorumlog.broker.transport.kafka.exchange.FanOut;
import dev.quorumlog.broker.transport.kafka.exchange.Outcome;
import dev.quorumlog.broker.transport.kafka.wire.Codes;
import dev.quorumlog.records.ConsumerProtocol;
import dev.quorumlog.v1.Broker;
import dev.quorumlog.v1.DeleteGroupRequest;
import dev.quorumlog.v1.DescribeGroupRequest;
import dev.quorumlog.v1.DescribeGroupResponse;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.GroupMember;
import dev.quorumlog.v1.GroupSummary;
import dev.quorumlog.v1.GroupType;
import dev.quorumlog.v1.ListGroupsRequest;
import dev.quorumlog.v1.Refusal;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.common.message.DeleteGroupsRequestData;
import org.apache.kafka.common.message.DeleteGroupsResponseData;
import org.apache.kafka.common.message.DeleteGroupsResponseData.DeletableGroupResult;
import org.apache.kafka.common.message.DeleteGroupsResponseData.DeletableGroupResultCollection;
import org.apache.kafka.common.message.DescribeGroupsRequestData;
import org.apache.kafka.common.message.DescribeGroupsResponseData;
import org.apache.kafka.common.message.DescribeGroupsResponseData.DescribedGroup;
import org.apache.kafka.common.message.DescribeGroupsResponseData.DescribedGroupMember;
import org.apache.kafka.common.message.ListGroupsRequestData;
import org.apache.kafka.common.message.ListGroupsResponseData;
import org.apache.kafka.common.message.ListGroupsResponseData.ListedGroup;

/** DescribeGroups, ListGroups and DeleteGroups. */
public final class GroupAdministration {
  private static final int FIRST_DESCRIBE_WITH_UNKNOWN_GROUP = 6;

  private GroupAdministration() {}

  public static CompletableFuture<DescribeGroupsResponseData> describe(
      Exchange exchange, DescribeGroupsRequestData request) {
    return FanOut.each(
            new LinkedHashSet<>(request.groups()),
            group ->
                exchange
                    .call(
                        GroupOperations.DESCRIBE_GROUP,
                        DescribeGroupRequest.newBuilder().setGroup(group).build())
                    .thenApply(
                        outcome ->
                            described(
                                exchange, group, asClassic(outcome, exchange.version()), request)))
        .thenApply(new DescribeGroupsResponseData()::setGroups);
  }

  /**
   * A client too old to ask with ConsumerGroupDescribe, as many monitors are, sees a consumer group
   * as a classic one. Kafka would tell it that the group is dead.
   */
  private static Outcome<DescribeGroupResponse> asClassic(
      Outcome<DescribeGroupResponse> outcome, short version) {
    DescribeGroupResponse group = outcome.value();
    if (group.getType() == GroupType.GROUP_TYPE_CLASSIC) {
      return outcome;
    }
    if (group.getType() != GroupType.GROUP_TYPE_CONSUMER
        || version >= FIRST_DESCRIBE_WITH_UNKNOWN_GROUP) {
      return new Outcome<>(
          DescribeGroupResponse.getDefaultInstance(),
          Refusals.of(
              ErrorCode.GROUP_ID_NOT_FOUND,
              "Group %s is not a classic group.".formatted(quote(group.getGroup()))));
    }
    DescribeGroupResponse.Builder classic =
        group.toBuilder().setState(group.getMembersCount() == 0 ? "Empty" : "Stable");
    for (GroupMember.Builder member : classic.getMembersBuilderList()) {
      Map<String, List<Integer>> partitions = new TreeMap<>();
      member
          .getAssigned()
          .getTopicsList()
          .forEach(topic -> partitions.put(topic.getTopic(), topic.getPartitionsList()));
      member
          .setMetadata(
              ConsumerProtocol.encode(ConsumerProtocol.Subscription.of(member.getTopicsList())))
          .setAssignment(ConsumerProtocol.encode(ConsumerProtocol.Assignment.of(partitions)));
    }
    return new Outcome<>(classic.build(), outcome.refusal());
  }

  private static DescribedGroup described(
      Exchange exchange,
      String name,
      Outcome<DescribeGroupResponse> outcome,
      DescribeGroupsRequestData request) {
    DescribeGroupResponse group = outcome.value();
    boolean unknown = outcome.refusal().getCode() == ErrorCode.GROUP_ID_NOT_FOUND;
    DescribedGroup answer =
        new DescribedGroup()
            .setGroupId(name)
            .setGroupState(unknown ? "Dead" : group.getState())
            .setProtocolType(group.getProtocolType())
            .setProtocolData(group.getProtocolName());
    if (exchange.version() >= FIRST_DESCRIBE_WITH_UNKNOWN_GROUP) {
      answer
          .setErrorCode(Codes.ofGroup(outcome.refusal()))
          .setErrorMessage(Codes.message(outcome.refusal()));
    } else if (!unknown) {
      answer.setErrorCode(Codes.ofGroup(outcome.refusal()));
    }
    if (request.includeAuthorizedOperations() && answer.errorCode() == Codes.NONE) {
      answer.setAuthorizedOperations(AllowedOperations.onGroup(exchange.rights(), name));
    }
    for (GroupMember member : group.getMembersList()) {
      answer
          .members()
          .add(
              new DescribedGroupMember()
                  .setMemberId(member.getMemberId())
                  .setGroupInstanceId(member.hasInstanceId() ? member.getInstanceId() : null)
                  .setClientId(member.getClientId())
                  .setClientHost("/" + member.getClientHost())
                  .setMemberMetadata(member.getMetadata().toByteArray())
                  .setMemberAssignment(member.getAssignment().toByteArray()));
    }
    return answer;
  }

  /**
   * Clients ask every broker, and librdkafka and KafkaJS join the lists without dropping repeats.
   * So each broker names only the groups that it coordinates.
   */
  public static CompletableFuture<ListGroupsResponseData> list(
      Exchange exchange, ListGroupsRequestData request) {
    return exchange
        .call(GroupOperations.LIST_GROUPS, ListGroupsRequest.getDefaultInstance())
        .thenCompose(
            outcome -> {
              if (outcome.isRefused() || outcome.value().getIncomplete()) {
                Refusal incomplete = Refusals.of(ErrorCode.COORDINATOR_NOT_AVAILABLE, "");
                return completedFuture(listRefused(outcome.refusalOr(partial -> incomplete)));
              }
              List<GroupSummary> groups =
                  outcome.value().getGroupsList().stream()
                      .filter(
                          group ->
                              passes(request.statesFilter(), group.getState())
                                  && passes(
                                      request.typesFilter(), GroupTypes.label(group.getType())))
                      .toList();
              return FanOut.eachKnown(
                      groups, group -> exchange.findCoordinatorOfListed(group.getGroup()))
                  .thenApply(
                      coordinators -> coordinatedBy(exchange.nodeId(), groups, coordinators));
            });
  }

  private static boolean passes(List<String> filter, String value) {
    return filter.isEmpty()
        || filter.stream().anyMatch(wanted -> wanted.strip().equalsIgnoreCase(value));
  }

  private static ListGroupsResponseData coordinatedBy(
      int nodeId, List<GroupSummary> groups, List<Outcome<Broker>> coordinators) {
    ListGroupsResponseData answer = new ListGroupsResponseData();
    for (int index = 0; index < groups.size(); index++) {
      Outcome<Broker> coordinator = coordinators.get(index);
      if (coordinator.isRefused()) {
        return listRefused(coordinator.refusal());
      }
      if (coordinator.value().getId() == nodeId) {
        GroupSummary group = groups.get(index);
        answer
            .groups()
            .add(
                new ListedGroup()
                    .setGroupId(group.getGroup())
                    .setProtocolType(group.getProtocolType())
                    .setGroupState(group.getState())
                    .setGroupType(GroupTypes.label(group.getType())));
      }
    }
    return answer;
  }

  private static ListGroupsResponseData listRefused(Refusal refusal) {
    return new ListGroupsResponseData().setErrorCode(Codes.ofGroup(refusal));
  }

  public static CompletableFuture<DeleteGroupsResponseData> delete(
      Exchange exchange, DeleteGroupsRequestData request) {
    return FanOut.each(
            new LinkedHashSet<>(request.groupsNames()),
            group ->
                exchange
                    .call(
                        GroupOperations.DELETE_GROUP,
                        DeleteGroupRequest.newBuilder().setGroup(group).build())
                    .thenApply(
                        outcome ->
                            new DeletableGroupResult()
                                .setGroupId(group)
                                .setErrorCode(Codes.ofGroup(outcome.refusal()))
                                .setErrorMessage(Codes.message(outcome.refusal()))))
        .thenApply(
            results ->
                new DeleteGroupsResponseData()
                    .setResults(new DeletableGroupResultCollection(results)));
  }
}
