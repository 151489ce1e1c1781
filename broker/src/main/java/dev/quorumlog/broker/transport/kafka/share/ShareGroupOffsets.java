package dev.quorumlog.broker.transport.kafka.share;

import com.google.common.collect.TreeBasedTable;
import dev.quorumlog.broker.contract.call.Rights;
import dev.quorumlog.broker.contract.call.ShareOperations;
import dev.quorumlog.broker.transport.kafka.exchange.ClusterView;
import dev.quorumlog.broker.transport.kafka.exchange.Exchange;
import dev.quorumlog.broker.transport.kafka.exchange.FanOut;
import dev.quorumlog.broker.transport.kafka.exchange.Outcome;
import dev.quorumlog.broker.transport.kafka.wire.Codes;
import dev.quorumlog.broker.transport.kafka.wire.TopicIds;
import dev.quorumlog.v1.AclRule;
import dev.quorumlog.v1.AlterShareOffsetsRequest;
import dev.quorumlog.v1.AlterShareOffsetsResponse;
import dev.quorumlog.v1.DeleteShareOffsetsRequest;
import dev.quorumlog.v1.DescribeShareOffsetsRequest;
import dev.quorumlog.v1.DescribeShareOffsetsResponse;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.Refusal;
import dev.quorumlog.v1.ShareProgress;
import java.util.Collection;
import java.util.HashMap;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.stream.Stream;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.message.AlterShareGroupOffsetsRequestData;
import org.apache.kafka.common.message.AlterShareGroupOffsetsResponseData;
import org.apache.kafka.common.message.AlterShareGroupOffsetsResponseData.AlterShareGroupOffsetsResponsePartition;
import org.apache.kafka.common.message.AlterShareGroupOffsetsResponseData.AlterShareGroupOffsetsResponseTopic;
import org.apache.kafka.common.message.DeleteShareGroupOffsetsRequestData;
import org.apache.kafka.common.message.DeleteShareGroupOffsetsResponseData;
import org.apache.kafka.common.message.DeleteShareGroupOffsetsResponseData.DeleteShareGroupOffsetsResponseTopic;
import org.apache.kafka.common.message.DescribeShareGroupOffsetsRequestData;
import org.apache.kafka.common.message.DescribeShareGroupOffsetsRequestData.DescribeShareGroupOffsetsRequestGroup;
import org.apache.kafka.common.message.DescribeShareGroupOffsetsResponseData;
import org.apache.kafka.common.message.DescribeShareGroupOffsetsResponseData.DescribeShareGroupOffsetsResponseGroup;
import org.apache.kafka.common.message.DescribeShareGroupOffsetsResponseData.DescribeShareGroupOffsetsResponsePartition;
import org.apache.kafka.common.message.DescribeShareGroupOffsetsResponseData.DescribeShareGroupOffsetsResponseTopic;

/** DescribeShareGroupOffsets, AlterShareGroupOffsets and DeleteShareGroupOffsets. */
public final class ShareGroupOffsets {
  private ShareGroupOffsets() {}

  public static CompletableFuture<DescribeShareGroupOffsetsResponseData> describe(
      Exchange exchange, DescribeShareGroupOffsetsRequestData request) {
    return FanOut.each(request.groups(), group -> describe(exchange, group))
        .thenApply(new DescribeShareGroupOffsetsResponseData()::setGroups);
  }

  public static CompletableFuture<AlterShareGroupOffsetsResponseData> alter(
      Exchange exchange, AlterShareGroupOffsetsRequestData request) {
    var alter = AlterShareOffsetsRequest.newBuilder().setGroup(request.groupId());
    for (var topic : request.topics()) {
      for (var partition : topic.partitions()) {
        alter
            .addPositionsBuilder()
            .setTopic(topic.topicName())
            .setPartition(partition.partitionIndex())
            .setStartOffset(partition.startOffset());
      }
    }
    return exchange
        .call(ShareOperations.ALTER_OFFSETS, alter.build())
        .thenCombine(
            topicIds(exchange, request.topics().stream().map(topic -> topic.topicName())),
            (outcome, ids) -> altered(request, outcome, ids));
  }

  public static CompletableFuture<DeleteShareGroupOffsetsResponseData> delete(
      Exchange exchange, DeleteShareGroupOffsetsRequestData request) {
    List<String> topics = request.topics().stream().map(topic -> topic.topicName()).toList();
    var delete =
        DeleteShareOffsetsRequest.newBuilder().setGroup(request.groupId()).addAllTopics(topics);
    return exchange
        .call(ShareOperations.DELETE_OFFSETS, delete.build())
        .thenCombine(
            topicIds(exchange, topics.stream()),
            (outcome, ids) -> {
              var answer =
                  new DeleteShareGroupOffsetsResponseData()
                      .setErrorCode(Codes.ofGroup(outcome.refusal()))
                      .setErrorMessage(Codes.message(outcome.refusal()));
              for (int index = 0; index < outcome.value().getResultsCount(); index++) {
                Refusal refusal = outcome.value().getResults(index);
                answer
                    .responses()
                    .add(
                        new DeleteShareGroupOffsetsResponseTopic()
                            .setTopicName(topics.get(index))
                            .setTopicId(ids.apply(topics.get(index)))
                            .setErrorCode(Codes.ofGroup(refusal))
                            .setErrorMessage(Codes.message(refusal)));
              }
              return answer;
            });
  }

  private static CompletableFuture<DescribeShareGroupOffsetsResponseGroup> describe(
      Exchange exchange, DescribeShareGroupOffsetsRequestGroup group) {
    Stream<String> named =
        group.topics() == null ? Stream.empty() : group.topics().stream().map(it -> it.topicName());
    return exchange
        .call(
            ShareOperations.DESCRIBE_OFFSETS,
            DescribeShareOffsetsRequest.newBuilder().setGroup(group.groupId()).build())
        .thenCombine(
            topicIds(exchange, named),
            (outcome, ids) -> described(exchange.rights(), group, outcome, ids));
  }

  private static DescribeShareGroupOffsetsResponseGroup described(
      Rights rights,
      DescribeShareGroupOffsetsRequestGroup group,
      Outcome<DescribeShareOffsetsResponse> outcome,
      Function<String, Uuid> ids) {
    var answer = new DescribeShareGroupOffsetsResponseGroup().setGroupId(group.groupId());
    // As in Kafka, a group that does not exist has no offsets.
    if (outcome.isRefused() && outcome.refusal().getCode() != ErrorCode.GROUP_ID_NOT_FOUND) {
      return answer
          .setErrorCode(Codes.ofGroup(outcome.refusal()))
          .setErrorMessage(Codes.message(outcome.refusal()));
    }
    TreeBasedTable<String, Integer, ShareProgress> begun = TreeBasedTable.create();
    for (ShareProgress each : outcome.value().getPartitionsList()) {
      begun.put(each.getPosition().getTopic(), each.getPosition().getPartition(), each);
    }
    Map<String, Collection<Integer>> asked = new LinkedHashMap<>();
    if (group.topics() == null) {
      begun.rowMap().forEach((topic, partitions) -> asked.put(topic, partitions.keySet()));
    } else {
      group.topics().forEach(topic -> asked.put(topic.topicName(), topic.partitions()));
    }
    asked.forEach(
        (name, partitions) -> {
          var topic =
              new DescribeShareGroupOffsetsResponseTopic()
                  .setTopicName(name)
                  .setTopicId(ids.apply(name));
          for (int index : partitions) {
            var data =
                new DescribeShareGroupOffsetsResponsePartition()
                    .setPartitionIndex(index)
                    .setStartOffset(-1)
                    .setLeaderEpoch(-1);
            ShareProgress progress = begun.get(name, index);
            if (progress != null) {
              topic.setTopicId(TopicIds.toUuid(progress.getTopicId()));
              data.setStartOffset(progress.getPosition().getStartOffset())
                  .setLag(progress.hasLag() ? progress.getLag() : -1);
            } else if (!rights.show(AclRule.Resource.TOPIC, name)) {
              data.setErrorCode(Codes.of(ErrorCode.TOPIC_AUTHORIZATION_FAILED));
            }
            topic.partitions().add(data);
          }
          answer.topics().add(topic);
        });
    return answer;
  }

  private static AlterShareGroupOffsetsResponseData altered(
      AlterShareGroupOffsetsRequestData request,
      Outcome<AlterShareOffsetsResponse> outcome,
      Function<String, Uuid> ids) {
    var answer = new AlterShareGroupOffsetsResponseData();
    if (outcome.isRefused()) {
      return answer
          .setErrorCode(Codes.ofGroup(outcome.refusal()))
          .setErrorMessage(Codes.message(outcome.refusal()));
    }
    Iterator<Refusal> results = outcome.value().getResultsList().iterator();
    for (var asked : request.topics()) {
      var topic =
          new AlterShareGroupOffsetsResponseTopic()
              .setTopicName(asked.topicName())
              .setTopicId(ids.apply(asked.topicName()));
      for (var partition : asked.partitions()) {
        Refusal refusal = results.next();
        topic
            .partitions()
            .add(
                new AlterShareGroupOffsetsResponsePartition()
                    .setPartitionIndex(partition.partitionIndex())
                    .setErrorCode(Codes.ofGroup(refusal))
                    .setErrorMessage(Codes.message(refusal)));
      }
      answer.responses().add(topic);
    }
    return answer;
  }

  /** Zero for a topic that is unknown or hidden. */
  private static CompletableFuture<Function<String, Uuid>> topicIds(
      Exchange exchange, Stream<String> names) {
    return exchange
        .view(ClusterView.named(names))
        .thenApply(
            view -> {
              Map<String, Long> ids = new HashMap<>();
              view.topics().forEach(topic -> ids.put(topic.getName(), topic.getId()));
              return name -> TopicIds.toUuid(ids.getOrDefault(name, 0L));
            });
  }
}
