package dev.quorumlog.broker.transport.kafka.admin;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.quorumlog.broker.contract.call.Rights;
import dev.quorumlog.broker.transport.kafka.exchange.AllowedOperations;
import dev.quorumlog.broker.transport.kafka.exchange.ClusterView;
import dev.quorumlog.broker.transport.kafka.exchange.Exchange;
import dev.quorumlog.broker.transport.kafka.wire.Codes;
import dev.quorumlog.broker.transport.kafka.wire.TopicIds;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.PartitionInfo;
import dev.quorumlog.v1.TopicInfo;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.common.message.DescribeTopicPartitionsRequestData;
import org.apache.kafka.common.message.DescribeTopicPartitionsRequestData.TopicRequest;
import org.apache.kafka.common.message.DescribeTopicPartitionsResponseData;
import org.apache.kafka.common.message.DescribeTopicPartitionsResponseData.DescribeTopicPartitionsResponsePartition;
import org.apache.kafka.common.message.DescribeTopicPartitionsResponseData.DescribeTopicPartitionsResponseTopic;

/** DescribeTopicPartitions: topics by name, a page of partitions at a time. */
public final class TopicPages {
  /** The default of Kafka's {@code max.request.partition.size.limit}. */
  private static final int PAGE_PARTITIONS = 2000;

  private TopicPages() {}

  public static CompletableFuture<DescribeTopicPartitionsResponseData> describe(
      Exchange exchange, DescribeTopicPartitionsRequestData request) {
    List<String> names = request.topics().stream().map(TopicRequest::name).toList();
    DescribeTopicPartitionsRequestData.Cursor cursor = request.cursor();
    if (cursor != null
        && (cursor.partitionIndex() < 0
            || !(names.isEmpty() || names.contains(cursor.topicName())))) {
      DescribeTopicPartitionsResponseData answer = new DescribeTopicPartitionsResponseData();
      for (String name : names) {
        answer
            .topics()
            .add(
                new DescribeTopicPartitionsResponseTopic()
                    .setName(name)
                    .setErrorCode(Codes.of(ErrorCode.INVALID_REQUEST)));
      }
      return completedFuture(answer);
    }
    return exchange
        .view(
            names.isEmpty() ? ClusterView.allTopics() : ClusterView.named(names.stream().sorted()))
        .thenApply(view -> page(view, request, exchange.rights()));
  }

  private static DescribeTopicPartitionsResponseData page(
      ClusterView view, DescribeTopicPartitionsRequestData request, Rights rights) {
    String firstTopic = request.cursor() == null ? "" : request.cursor().topicName();
    int firstPartition = request.cursor() == null ? 0 : request.cursor().partitionIndex();
    int room = Math.max(1, Math.min(PAGE_PARTITIONS, request.responsePartitionLimit()));
    DescribeTopicPartitionsResponseData answer = new DescribeTopicPartitionsResponseData();
    for (TopicInfo info : view.topics()) {
      if (info.getName().compareTo(firstTopic) < 0) {
        continue;
      }
      if (room == 0) {
        return goOnFrom(answer, info, 0);
      }
      DescribeTopicPartitionsResponseTopic topic =
          new DescribeTopicPartitionsResponseTopic()
              .setErrorCode(Codes.ofTopic(info.getRefusal()))
              .setName(info.getName())
              .setTopicId(TopicIds.toUuid(info.getId()))
              .setIsInternal(info.getInternal())
              .setTopicAuthorizedOperations(AllowedOperations.onTopic(rights, info.getName()));
      answer.topics().add(topic);
      int first = info.getName().equals(firstTopic) ? firstPartition : 0;
      for (int index = first; index < info.getPartitionsCount(); index++) {
        if (room == 0) {
          return goOnFrom(answer, info, index);
        }
        topic.partitions().add(partition(view, info.getPartitions(index)));
        room--;
      }
    }
    return answer;
  }

  private static DescribeTopicPartitionsResponseData goOnFrom(
      DescribeTopicPartitionsResponseData answer, TopicInfo topic, int partition) {
    return answer.setNextCursor(
        new DescribeTopicPartitionsResponseData.Cursor()
            .setTopicName(topic.getName())
            .setPartitionIndex(partition));
  }

  /** Operators read this and no client routes by it, so a stand-in is not shown as the leader. */
  private static DescribeTopicPartitionsResponsePartition partition(
      ClusterView view, PartitionInfo info) {
    return new DescribeTopicPartitionsResponsePartition()
        .setPartitionIndex(info.getPartition())
        .setLeaderId(info.hasLeader() && view.isLive(info.getLeader()) ? info.getLeader() : -1)
        .setLeaderEpoch(info.getLeaderEpoch())
        .setReplicaNodes(info.getReplicasList())
        .setIsrNodes(info.getIsrList())
        .setEligibleLeaderReplicas(List.of())
        .setLastKnownElr(List.of())
        .setOfflineReplicas(view.offlineReplicas(info));
  }
}
