package dev.quorumlog.broker.transport.kafka.group;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.ImmutableList;
import com.google.common.collect.Iterables;
import com.google.common.collect.Maps;
import dev.quorumlog.broker.transport.kafka.exchange.ClusterView;
import dev.quorumlog.broker.transport.kafka.exchange.Exchange;
import dev.quorumlog.broker.transport.kafka.exchange.FanOut;
import dev.quorumlog.broker.transport.kafka.wire.Codes;
import dev.quorumlog.broker.transport.kafka.wire.TopicIds;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.MetadataRequest;
import dev.quorumlog.v1.Refusal;
import dev.quorumlog.v1.TopicInfo;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.stream.Stream;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.message.OffsetCommitRequestData;
import org.apache.kafka.common.message.OffsetCommitRequestData.OffsetCommitRequestTopic;
import org.apache.kafka.common.message.OffsetCommitResponseData;
import org.apache.kafka.common.message.OffsetCommitResponseData.OffsetCommitResponsePartition;
import org.apache.kafka.common.message.OffsetCommitResponseData.OffsetCommitResponseTopic;
import org.apache.kafka.common.message.OffsetFetchRequestData;
import org.apache.kafka.common.message.OffsetFetchRequestData.OffsetFetchRequestGroup;
import org.apache.kafka.common.message.OffsetFetchRequestData.OffsetFetchRequestTopics;
import org.apache.kafka.common.message.OffsetFetchResponseData;
import org.apache.kafka.common.message.OffsetFetchResponseData.OffsetFetchResponseGroup;
import org.apache.kafka.common.message.OffsetFetchResponseData.OffsetFetchResponsePartitions;
import org.apache.kafka.common.message.OffsetFetchResponseData.OffsetFetchResponseTopics;

/**
 * OffsetCommit and OffsetFetch in the versions that name topics by id. They keep a consumer's
 * position in a deleted topic from becoming the group's offset in the next of its name.
 */
public final class OffsetsById {
  private static final int FIRST_VERSION = 10;

  private OffsetsById() {}

  public static CompletableFuture<OffsetCommitResponseData> commit(
      Exchange exchange, OffsetCommitRequestData request) {
    if (exchange.version() < FIRST_VERSION) {
      return GroupOffsets.commit(exchange, request);
    }
    List<OffsetCommitRequestTopic> asked = request.topics();
    return lookUp(exchange, asked.stream().map(OffsetCommitRequestTopic::topicId))
        .thenCompose(
            topics -> {
              List<OffsetCommitResponseTopic> refused = new ArrayList<>();
              List<OffsetCommitRequestTopic> known = new ArrayList<>();
              for (OffsetCommitRequestTopic topic : asked) {
                TopicInfo info = topics.apply(topic.topicId());
                if (info.hasRefusal()) {
                  refused.add(refused(topic, info.getRefusal()));
                } else {
                  known.add(topic.setName(info.getName()));
                }
              }
              return GroupOffsets.commit(exchange, request.setTopics(known))
                  .thenApply(
                      answer -> {
                        for (int index = 0; index < known.size(); index++) {
                          answer.topics().get(index).setTopicId(known.get(index).topicId());
                        }
                        answer.topics().addAll(refused);
                        return answer;
                      });
            });
  }

  public static CompletableFuture<OffsetFetchResponseData> fetch(
      Exchange exchange, OffsetFetchRequestData request) {
    if (exchange.version() < FIRST_VERSION) {
      return GroupOffsets.fetch(exchange, request);
    }
    Stream<Uuid> ids =
        request.groups().stream()
            .flatMap(group -> Stream.ofNullable(group.topics()).flatMap(List::stream))
            .map(OffsetFetchRequestTopics::topicId);
    return lookUp(exchange, ids)
        .thenCompose(
            topics ->
                FanOut.each(
                    new LinkedHashSet<>(request.groups()),
                    group ->
                        group.topics() == null
                            ? fetchAll(exchange, group, request.requireStable())
                            : fetchSome(exchange, group, request.requireStable(), topics)))
        .thenApply(new OffsetFetchResponseData()::setGroups);
  }

  private static CompletableFuture<OffsetFetchResponseGroup> fetchSome(
      Exchange exchange,
      OffsetFetchRequestGroup group,
      boolean requireStable,
      Function<Uuid, TopicInfo> topics) {
    Map<String, Uuid> ids = new HashMap<>();
    List<OffsetFetchResponseTopics> refused = new ArrayList<>();
    List<OffsetFetchRequestTopics> known = new ArrayList<>();
    for (OffsetFetchRequestTopics topic : group.topics()) {
      TopicInfo info = topics.apply(topic.topicId());
      if (info.hasRefusal()) {
        refused.add(refused(topic, info.getRefusal()));
      } else {
        known.add(topic.setName(info.getName()));
        ids.put(info.getName(), topic.topicId());
      }
    }
    return GroupOffsets.fetchGroup(exchange, group.setTopics(known), requireStable)
        .thenApply(
            found -> {
              found.topics().forEach(topic -> topic.setTopicId(ids.get(topic.name())));
              return found.errorCode() == Codes.NONE
                  ? found.setTopics(ImmutableList.copyOf(Iterables.concat(found.topics(), refused)))
                  : found;
            });
  }

  private static CompletableFuture<OffsetFetchResponseGroup> fetchAll(
      Exchange exchange, OffsetFetchRequestGroup group, boolean requireStable) {
    return GroupOffsets.fetchGroup(exchange, group, requireStable)
        .thenCompose(
            found ->
                exchange
                    .view(
                        ClusterView.named(
                                found.topics().stream().map(OffsetFetchResponseTopics::name))
                            .setWithoutPartitions(true))
                    .thenApply(view -> withIds(found, view.topics())));
  }

  /** A topic that has just been deleted is left out. */
  private static OffsetFetchResponseGroup withIds(
      OffsetFetchResponseGroup found, List<TopicInfo> topics) {
    List<OffsetFetchResponseTopics> known = new ArrayList<>();
    for (int index = 0; index < topics.size(); index++) {
      TopicInfo topic = topics.get(index);
      if (!topic.hasRefusal()) {
        known.add(found.topics().get(index).setTopicId(TopicIds.toUuid(topic.getId())));
      } else if (topic.getRefusal().getCode() != ErrorCode.UNKNOWN_TOPIC_OR_PARTITION) {
        return found.setTopics(List.of()).setErrorCode(Codes.ofGroup(topic.getRefusal()));
      }
    }
    return found.setTopics(known);
  }

  private static CompletableFuture<Function<Uuid, TopicInfo>> lookUp(
      Exchange exchange, Stream<Uuid> ids) {
    List<Long> asked = ids.map(TopicIds::fromUuid).distinct().toList();
    return exchange
        .view(MetadataRequest.newBuilder().addAllTopicIds(asked).setWithoutPartitions(true))
        .thenApply(
            view -> {
              Map<Long, TopicInfo> byId = Maps.uniqueIndex(view.topics(), TopicInfo::getId);
              return id -> requireNonNull(byId.get(TopicIds.fromUuid(id)));
            });
  }

  private static OffsetCommitResponseTopic refused(OffsetCommitRequestTopic topic, Refusal why) {
    var answer = new OffsetCommitResponseTopic().setTopicId(topic.topicId());
    for (var partition : topic.partitions()) {
      answer
          .partitions()
          .add(
              new OffsetCommitResponsePartition()
                  .setPartitionIndex(partition.partitionIndex())
                  .setErrorCode(Codes.ofGroup(why)));
    }
    return answer;
  }

  private static OffsetFetchResponseTopics refused(OffsetFetchRequestTopics topic, Refusal why) {
    boolean hidden = why.getCode() == ErrorCode.TOPIC_AUTHORIZATION_FAILED;
    var answer = new OffsetFetchResponseTopics().setTopicId(topic.topicId());
    for (int index : topic.partitionIndexes()) {
      answer
          .partitions()
          .add(
              new OffsetFetchResponsePartitions()
                  .setPartitionIndex(index)
                  .setCommittedOffset(-1)
                  .setErrorCode(Codes.of(hidden ? why.getCode() : ErrorCode.UNKNOWN_TOPIC_ID)));
    }
    return answer;
  }
}
