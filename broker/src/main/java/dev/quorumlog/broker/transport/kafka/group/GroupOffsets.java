package dev.quorumlog.broker.transport.kafka.group;

import static java.util.concurrent.CompletableFuture.completedFuture;

import com.google.common.base.Strings;
import dev.quorumlog.broker.contract.call.GroupOperations;
import dev.quorumlog.broker.contract.call.Rights;
import dev.quorumlog.broker.service.api.Partitions;
import dev.quorumlog.broker.transport.kafka.exchange.Exchange;
import dev.quorumlog.broker.transport.kafka.exchange.FanOut;
import dev.quorumlog.broker.transport.kafka.wire.Codes;
import dev.quorumlog.v1.AclRule;
import dev.quorumlog.v1.CommitOffsetsRequest;
import dev.quorumlog.v1.CommittedOffset;
import dev.quorumlog.v1.DeleteOffsetsRequest;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.FetchOffsetsRequest;
import dev.quorumlog.v1.FetchOffsetsResponse;
import dev.quorumlog.v1.MemberIdentity;
import dev.quorumlog.v1.Refusal;
import dev.quorumlog.v1.TopicPartition;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.common.message.OffsetCommitRequestData;
import org.apache.kafka.common.message.OffsetCommitRequestData.OffsetCommitRequestPartition;
import org.apache.kafka.common.message.OffsetCommitRequestData.OffsetCommitRequestTopic;
import org.apache.kafka.common.message.OffsetCommitResponseData;
import org.apache.kafka.common.message.OffsetCommitResponseData.OffsetCommitResponsePartition;
import org.apache.kafka.common.message.OffsetCommitResponseData.OffsetCommitResponseTopic;
import org.apache.kafka.common.message.OffsetDeleteRequestData;
import org.apache.kafka.common.message.OffsetDeleteRequestData.OffsetDeleteRequestPartition;
import org.apache.kafka.common.message.OffsetDeleteRequestData.OffsetDeleteRequestTopic;
import org.apache.kafka.common.message.OffsetDeleteResponseData;
import org.apache.kafka.common.message.OffsetDeleteResponseData.OffsetDeleteResponsePartition;
import org.apache.kafka.common.message.OffsetDeleteResponseData.OffsetDeleteResponseTopic;
import org.apache.kafka.common.message.OffsetFetchRequestData;
import org.apache.kafka.common.message.OffsetFetchRequestData.OffsetFetchRequestGroup;
import org.apache.kafka.common.message.OffsetFetchRequestData.OffsetFetchRequestTopic;
import org.apache.kafka.common.message.OffsetFetchRequestData.OffsetFetchRequestTopics;
import org.apache.kafka.common.message.OffsetFetchResponseData;
import org.apache.kafka.common.message.OffsetFetchResponseData.OffsetFetchResponseGroup;
import org.apache.kafka.common.message.OffsetFetchResponseData.OffsetFetchResponsePartition;
import org.apache.kafka.common.message.OffsetFetchResponseData.OffsetFetchResponsePartitions;
import org.apache.kafka.common.message.OffsetFetchResponseData.OffsetFetchResponseTopic;
import org.apache.kafka.common.message.OffsetFetchResponseData.OffsetFetchResponseTopics;
import org.jspecify.annotations.Nullable;

/** OffsetCommit, OffsetFetch and OffsetDelete. */
public final class GroupOffsets {
  private static final int FIRST_FETCH_WITH_GROUP_ERROR = 2;
  private static final int FIRST_FETCH_WITH_MANY_GROUPS = 8;

  private GroupOffsets() {}

  public static CompletableFuture<OffsetCommitResponseData> commit(
      Exchange exchange, OffsetCommitRequestData request) {
    // Kafka's commits have no sequence, so a forwarded one could land after a later one.
    CommitOffsetsRequest.Builder commit =
        CommitOffsetsRequest.newBuilder().setGroup(request.groupId()).setCoordinatorOnly(true);
    committer(request.memberId(), request.groupInstanceId(), request.generationIdOrMemberEpoch())
        .ifPresent(commit::setMember);
    var answer = new OffsetCommitResponseData();
    List<OffsetCommitResponsePartition> results = new ArrayList<>();
    for (OffsetCommitRequestTopic topic : request.topics()) {
      var topicAnswer = new OffsetCommitResponseTopic().setName(topic.name());
      answer.topics().add(topicAnswer);
      for (OffsetCommitRequestPartition asked : topic.partitions()) {
        commit.addOffsets(
            offset(
                Partitions.of(topic.name(), asked.partitionIndex()),
                asked.committedOffset(),
                asked.committedLeaderEpoch(),
                asked.committedMetadata()));
        var result = new OffsetCommitResponsePartition().setPartitionIndex(asked.partitionIndex());
        topicAnswer.partitions().add(result);
        results.add(result);
      }
    }
    return exchange
        .call(GroupOperations.COMMIT_OFFSETS, commit.build())
        .thenApply(
            outcome -> {
              Iterator<Refusal> ends = outcome.value().getResultsList().iterator();
              for (OffsetCommitResponsePartition result : results) {
                result.setErrorCode(Codes.ofGroup(outcome.refusalOr(all -> ends.next())));
              }
              return answer;
            });
  }

  /** Empty for a commit from outside the group. */
  public static Optional<MemberIdentity> committer(
      String memberId, @Nullable String instanceId, int generation) {
    return generation >= 0 || !memberId.isEmpty() || instanceId != null
        ? Optional.of(Membership.member(memberId, instanceId, generation))
        : Optional.empty();
  }

  public static CommittedOffset.Builder offset(
      TopicPartition partition, long next, int leaderEpoch, @Nullable String metadata) {
    CommittedOffset.Builder offset =
        Partitions.position(partition, next).setMetadata(Strings.nullToEmpty(metadata));
    return leaderEpoch >= 0 ? offset.setLeaderEpoch(leaderEpoch) : offset;
  }

  public static CompletableFuture<OffsetFetchResponseData> fetch(
      Exchange exchange, OffsetFetchRequestData request) {
    if (exchange.version() >= FIRST_FETCH_WITH_MANY_GROUPS) {
      return FanOut.each(
              new LinkedHashSet<>(request.groups()),
              group -> fetchGroup(exchange, group, request.requireStable()))
          .thenApply(new OffsetFetchResponseData()::setGroups);
    }
    OffsetFetchRequestGroup group =
        new OffsetFetchRequestGroup().setGroupId(request.groupId()).setTopics(null);
    if (request.topics() != null) {
      group.setTopics(
          request.topics().stream()
              .map(
                  topic ->
                      new OffsetFetchRequestTopics()
                          .setName(topic.name())
                          .setPartitionIndexes(topic.partitionIndexes()))
              .toList());
    }
    return fetchGroup(exchange, group, request.requireStable())
        .thenApply(found -> inOlderForm(request, found, exchange.version()));
  }

  static CompletableFuture<OffsetFetchResponseGroup> fetchGroup(
      Exchange exchange, OffsetFetchRequestGroup group, boolean requireStable) {
    OffsetFetchResponseGroup answer = new OffsetFetchResponseGroup().setGroupId(group.groupId());
    FetchOffsetsRequest.Builder query =
        FetchOffsetsRequest.newBuilder().setGroup(group.groupId()).setRequireStable(requireStable);
    Map<TopicPartition, OffsetFetchResponsePartitions> results = new LinkedHashMap<>();
    if (group.topics() != null) {
      Rights rights = exchange.rights();
      for (OffsetFetchRequestTopics topic : group.topics()) {
        boolean visible = rights.show(AclRule.Resource.TOPIC, topic.name());
        for (int index : new LinkedHashSet<>(topic.partitionIndexes())) {
          if (visible) {
            query.addPartitions(Partitions.of(topic.name(), index));
          } else {
            results.put(
                Partitions.of(topic.name(), index), failed(ErrorCode.TOPIC_AUTHORIZATION_FAILED));
          }
        }
      }
      if (query.getPartitionsCount() + results.size() == 0) {
        return completedFuture(answer);
      }
    }
    // To the node, no partitions means all of them. It is then asked only about the group's right.
    boolean wantsAny = group.topics() == null || query.getPartitionsCount() > 0;
    return exchange
        .call(GroupOperations.FETCH_OFFSETS, query.build())
        .thenApply(
            outcome -> {
              if (outcome.isRefused()) {
                return answer.setErrorCode(Codes.ofGroup(outcome.refusal()));
              }
              if (wantsAny) {
                results.putAll(found(outcome.value()));
              }
              Map<String, OffsetFetchResponseTopics> topics = new LinkedHashMap<>();
              results.forEach(
                  (partition, found) ->
                      topics
                          .computeIfAbsent(
                              partition.getTopic(), new OffsetFetchResponseTopics()::setName)
                          .partitions()
                          .add(found.setPartitionIndex(partition.getPartition())));
              return answer.setTopics(List.copyOf(topics.values()));
            });
  }

  private static Map<TopicPartition, OffsetFetchResponsePartitions> found(
      FetchOffsetsResponse all) {
    Map<TopicPartition, OffsetFetchResponsePartitions> found = new LinkedHashMap<>();
    for (CommittedOffset offset : all.getOffsetsList()) {
      found.put(
          Partitions.of(offset.getTopic(), offset.getPartition()),
          new OffsetFetchResponsePartitions()
              .setCommittedOffset(offset.getOffset())
              .setCommittedLeaderEpoch(offset.hasLeaderEpoch() ? offset.getLeaderEpoch() : -1)
              .setMetadata(offset.getMetadata()));
    }
    for (TopicPartition partition : all.getUnstableList()) {
      found.put(partition, failed(ErrorCode.UNSTABLE_OFFSET_COMMIT));
    }
    return found;
  }

  private static OffsetFetchResponsePartitions failed(ErrorCode code) {
    return new OffsetFetchResponsePartitions().setCommittedOffset(-1).setErrorCode(Codes.of(code));
  }

  private static OffsetFetchResponseData inOlderForm(
      OffsetFetchRequestData request, OffsetFetchResponseGroup found, short version) {
    OffsetFetchResponseData answer = new OffsetFetchResponseData().setErrorCode(found.errorCode());
    if (found.errorCode() != Codes.NONE
        && version < FIRST_FETCH_WITH_GROUP_ERROR
        && request.topics() != null) {
      for (OffsetFetchRequestTopic topic : request.topics()) {
        OffsetFetchResponseTopic topicAnswer = new OffsetFetchResponseTopic().setName(topic.name());
        answer.topics().add(topicAnswer);
        for (int index : topic.partitionIndexes()) {
          topicAnswer
              .partitions()
              .add(
                  new OffsetFetchResponsePartition()
                      .setPartitionIndex(index)
                      .setCommittedOffset(-1)
                      .setErrorCode(found.errorCode()));
        }
      }
    }
    for (OffsetFetchResponseTopics topic : found.topics()) {
      OffsetFetchResponseTopic topicAnswer = new OffsetFetchResponseTopic().setName(topic.name());
      answer.topics().add(topicAnswer);
      for (OffsetFetchResponsePartitions partition : topic.partitions()) {
        topicAnswer
            .partitions()
            .add(
                new OffsetFetchResponsePartition()
                    .setPartitionIndex(partition.partitionIndex())
                    .setCommittedOffset(partition.committedOffset())
                    .setCommittedLeaderEpoch(partition.committedLeaderEpoch())
                    .setMetadata(partition.metadata())
                    .setErrorCode(partition.errorCode()));
      }
    }
    return answer;
  }

  public static CompletableFuture<OffsetDeleteResponseData> delete(
      Exchange exchange, OffsetDeleteRequestData request) {
    DeleteOffsetsRequest.Builder delete =
        DeleteOffsetsRequest.newBuilder().setGroup(request.groupId());
    var answer = new OffsetDeleteResponseData();
    List<OffsetDeleteResponsePartition> results = new ArrayList<>();
    for (OffsetDeleteRequestTopic topic : request.topics()) {
      var topicAnswer = new OffsetDeleteResponseTopic().setName(topic.name());
      answer.topics().add(topicAnswer);
      for (OffsetDeleteRequestPartition asked : topic.partitions()) {
        delete.addPartitions(Partitions.of(topic.name(), asked.partitionIndex()));
        var result = new OffsetDeleteResponsePartition().setPartitionIndex(asked.partitionIndex());
        topicAnswer.partitions().add(result);
        results.add(result);
      }
    }
    return exchange
        .call(GroupOperations.DELETE_OFFSETS, delete.build())
        .thenApply(
            outcome -> {
              if (outcome.isRefused()) {
                return new OffsetDeleteResponseData()
                    .setErrorCode(Codes.ofGroup(outcome.refusal()));
              }
              Iterator<Refusal> ends = outcome.value().getResultsList().iterator();
              results.forEach(result -> result.setErrorCode(Codes.ofGroup(ends.next())));
              return answer;
            });
  }
}
