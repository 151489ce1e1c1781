package dev.quorumlog.broker.contract.call;

import static dev.quorumlog.v1.AclRule.Operation.ALTER_CONFIGS;
import static dev.quorumlog.v1.AclRule.Operation.DELETE;
import static dev.quorumlog.v1.AclRule.Operation.READ;
import static dev.quorumlog.v1.AclRule.Operation.WRITE;
import static dev.quorumlog.v1.AclRule.Resource.GROUP;
import static dev.quorumlog.v1.AclRule.Resource.TOPIC;

import com.google.common.collect.Lists;
import com.google.protobuf.Message;
import dev.quorumlog.broker.contract.call.Operation.Next;
import dev.quorumlog.broker.contract.settings.GroupSettings;
import dev.quorumlog.internal.AcquireRequest;
import dev.quorumlog.internal.AcquireResponse;
import dev.quorumlog.internal.Acquired;
import dev.quorumlog.v1.AcknowledgeRequest;
import dev.quorumlog.v1.AlterClusterSettingsRequest;
import dev.quorumlog.v1.AlterGroupSettingsRequest;
import dev.quorumlog.v1.AlterShareOffsetsRequest;
import dev.quorumlog.v1.AlterShareOffsetsResponse;
import dev.quorumlog.v1.DeleteShareOffsetsRequest;
import dev.quorumlog.v1.DeleteShareOffsetsResponse;
import dev.quorumlog.v1.DescribeShareOffsetsRequest;
import dev.quorumlog.v1.DescribeShareOffsetsResponse;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.ListGivenUpRequest;
import dev.quorumlog.v1.ListGivenUpResponse;
import dev.quorumlog.v1.ReceiveRequest;
import dev.quorumlog.v1.Refusal;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** The rights that share groups' calls need. They are Kafka's, and more for dead letters. */
public final class ShareRules {
  private ShareRules() {}

  public static boolean waitsForRecords(Message request) {
    return request instanceof ReceiveRequest || request instanceof AcquireRequest;
  }

  /** A call may wait, and must not bring what was written after its caller lost a right. */
  public static <R> R stillReadable(Permit permit, Message request, R answer) {
    if (request instanceof ReceiveRequest receive) {
      Permit.throwIfAny(checkWork(permit, receive.getGroup(), receive.getTopicsList()));
    } else if (request instanceof AcquireRequest acquire) {
      permit.require(READ, GROUP, acquire.getGroup());
      for (Acquired acquired : ((AcquireResponse) answer).getAcquiredList()) {
        if (acquired.getBatchesCount() > 0) {
          Permit.throwIfAny(permit.checkTopic(READ, "", acquired.getTopicId()));
        }
      }
    }
    return answer;
  }

  static @Nullable Refusal checkWork(Permit permit, String group, List<String> topics) {
    permit.require(READ, GROUP, group);
    topics.stream().distinct().forEach(topic -> permit.require(READ, TOPIC, topic));
    return null;
  }

  static @Nullable Refusal checkAcknowledge(Permit permit, AcknowledgeRequest request) {
    return checkWork(
        permit,
        request.getGroup(),
        Lists.transform(request.getAcknowledgementsList(), each -> each.getReceipt().getTopic()));
  }

  /** The node reads and writes dead letters with its own rights, at this caller's word. */
  static @Nullable Refusal checkGroupSettings(Permit permit, AlterGroupSettingsRequest request) {
    permit.require(ALTER_CONFIGS, GROUP, request.getGroup());
    GroupSettings.deadLetterTopicsIn(request.getSetMap())
        .forEach(topic -> permit.require(WRITE, TOPIC, topic));
    return GroupSettings.mayStartCopying(request.getSetMap(), request.getUnsetList())
        ? checkCopying(
            permit, "Set " + GroupSettings.DEAD_LETTER_COPY + "=false in the same change.")
        : null;
  }

  /** The cluster's dead-letter topic also serves groups that have switched the copy on. */
  static @Nullable Refusal checkClusterSettings(
      Permit permit, AlterClusterSettingsRequest request) {
    Permit.throwIfAny(permit.checkCluster(ALTER_CONFIGS));
    List<String> topics = GroupSettings.deadLetterTopicsIn(request.getSetMap());
    topics.forEach(topic -> permit.require(WRITE, TOPIC, topic));
    return topics.isEmpty() ? null : checkCopying(permit, "Set the topic for one group instead.");
  }

  /** The topics that a group reads today prove nothing, since a worker can add any tomorrow. */
  private static @Nullable Refusal checkCopying(Permit permit, String advice) {
    return permit.rights().allowReadingEveryTopic()
        ? null
        : permit
            .refusals()
            .apply(
                ErrorCode.TOPIC_AUTHORIZATION_FAILED,
                "User %s lacks the read right on every topic, which it takes to have records copied into dead letters. %s"
                    .formatted(Refusals.quote(permit.user()), advice));
  }

  static CompletableFuture<ListGivenUpResponse> listGivenUp(
      Permit permit,
      ListGivenUpRequest request,
      Next<ListGivenUpRequest, ListGivenUpResponse> next) {
    Permit.throwIfAny(permit.checkSight(GROUP, request.getGroup()));
    Permit.throwIfAny(permit.checkSight(TOPIC, request.getTopic()));
    return next.apply(request)
        .thenApply(
            answer -> {
              var shown = answer.toBuilder();
              for (var run : shown.getRunsBuilderList()) {
                if (!permit.rights().show(TOPIC, run.getDeadLetterTopic())) {
                  run.clearDeadLetterTopic();
                }
              }
              return shown.build();
            });
  }

  /** The reason for a failure may name the topic too. */
  private static DescribeShareOffsetsResponse withoutHiddenDeadLetterTopic(
      Permit permit, DescribeShareOffsetsResponse answer) {
    if (permit.rights().show(TOPIC, answer.getDeadLetterTopic())) {
      return answer;
    }
    var shown = answer.toBuilder().clearDeadLetterTopic();
    for (var partition : shown.getPartitionsBuilderList()) {
      if (!partition.getDeadLetterProblem().isEmpty()) {
        partition.setDeadLetterProblem("The reason needs the describe right on their topic.");
      }
    }
    return shown.build();
  }

  static CompletableFuture<AcquireResponse> fetch(
      Permit permit, AcquireRequest request, Next<AcquireRequest, AcquireResponse> next) {
    permit.require(READ, GROUP, request.getGroup());
    var settlements =
        new ItemFilter<>(
            request.getSettlementsList(), each -> permit.checkTopic(READ, "", each.getTopicId()));
    var rest =
        request.toBuilder()
            .clearSettlements()
            .addAllSettlements(settlements.allowed())
            .clearWanted();
    List<Acquired> refused = new ArrayList<>();
    for (AcquireRequest.Wanted wanted : request.getWantedList()) {
      Refusal refusal = permit.checkTopic(READ, "", wanted.getTopicId());
      if (refusal == null) {
        rest.addWanted(wanted);
      } else {
        refused.add(
            Acquired.newBuilder()
                .setTopicId(wanted.getTopicId())
                .setPartition(wanted.getPartition())
                .setRefusal(refusal)
                .build());
      }
    }
    return next.apply(rest.build())
        .thenApply(
            answer ->
                answer.toBuilder()
                    .clearSettled()
                    .addAllSettled(settlements.merge(answer.getSettledList(), (each, why) -> why))
                    .addAllAcquired(refused)
                    .build());
  }

  static CompletableFuture<DescribeShareOffsetsResponse> describeOffsets(
      Permit permit,
      DescribeShareOffsetsRequest request,
      Next<DescribeShareOffsetsRequest, DescribeShareOffsetsResponse> next) {
    Permit.throwIfAny(permit.checkSight(GROUP, request.getGroup()));
    return next.apply(request)
        .thenApply(answer -> withoutHiddenDeadLetterTopic(permit, answer))
        .thenApply(
            answer ->
                answer.toBuilder()
                    .clearPartitions()
                    .addAllPartitions(
                        permit.visible(
                            TOPIC,
                            answer.getPartitionsList(),
                            each -> each.getPosition().getTopic()))
                    .build());
  }

  static CompletableFuture<AlterShareOffsetsResponse> alterOffsets(
      Permit permit,
      AlterShareOffsetsRequest request,
      Next<AlterShareOffsetsRequest, AlterShareOffsetsResponse> next) {
    permit.require(READ, GROUP, request.getGroup());
    var positions =
        new ItemFilter<>(
            request.getPositionsList(), each -> permit.check(READ, TOPIC, each.getTopic()));
    return next.apply(
            request.toBuilder().clearPositions().addAllPositions(positions.allowed()).build())
        .thenApply(answer -> positions.merge(answer.getResultsList(), (each, why) -> why))
        .thenApply(
            results -> AlterShareOffsetsResponse.newBuilder().addAllResults(results).build());
  }

  static CompletableFuture<DeleteShareOffsetsResponse> deleteOffsets(
      Permit permit,
      DeleteShareOffsetsRequest request,
      Next<DeleteShareOffsetsRequest, DeleteShareOffsetsResponse> next) {
    permit.require(DELETE, GROUP, request.getGroup());
    var topics =
        new ItemFilter<>(request.getTopicsList(), topic -> permit.check(READ, TOPIC, topic));
    return next.apply(request.toBuilder().clearTopics().addAllTopics(topics.allowed()).build())
        .thenApply(answer -> topics.merge(answer.getResultsList(), (each, why) -> why))
        .thenApply(
            results -> DeleteShareOffsetsResponse.newBuilder().addAllResults(results).build());
  }
}
