package dev.quorumlog.broker.transport.kafka.admin;

import static java.util.concurrent.CompletableFuture.completedFuture;

import com.google.common.collect.HashMultiset;
import com.google.common.collect.Multiset;
import dev.quorumlog.broker.contract.call.AdminOperations;
import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.transport.kafka.exchange.Exchange;
import dev.quorumlog.broker.transport.kafka.exchange.FanOut;
import dev.quorumlog.broker.transport.kafka.exchange.Outcome;
import dev.quorumlog.broker.transport.kafka.wire.Codes;
import dev.quorumlog.broker.transport.kafka.wire.TopicIds;
import dev.quorumlog.v1.AlterTopicRequest;
import dev.quorumlog.v1.CreateTopicsRequest;
import dev.quorumlog.v1.CreatedTopic;
import dev.quorumlog.v1.DeleteRecordsRequest;
import dev.quorumlog.v1.DeleteTopicRequest;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.NewTopic;
import dev.quorumlog.v1.Refusal;
import dev.quorumlog.v1.Setting;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.message.CreatePartitionsRequestData;
import org.apache.kafka.common.message.CreatePartitionsRequestData.CreatePartitionsTopic;
import org.apache.kafka.common.message.CreatePartitionsResponseData;
import org.apache.kafka.common.message.CreatePartitionsResponseData.CreatePartitionsTopicResult;
import org.apache.kafka.common.message.CreateTopicsRequestData;
import org.apache.kafka.common.message.CreateTopicsRequestData.CreatableTopic;
import org.apache.kafka.common.message.CreateTopicsRequestData.CreatableTopicConfig;
import org.apache.kafka.common.message.CreateTopicsResponseData;
import org.apache.kafka.common.message.CreateTopicsResponseData.CreatableTopicConfigs;
import org.apache.kafka.common.message.CreateTopicsResponseData.CreatableTopicResult;
import org.apache.kafka.common.message.DeleteRecordsRequestData;
import org.apache.kafka.common.message.DeleteRecordsRequestData.DeleteRecordsPartition;
import org.apache.kafka.common.message.DeleteRecordsRequestData.DeleteRecordsTopic;
import org.apache.kafka.common.message.DeleteRecordsResponseData;
import org.apache.kafka.common.message.DeleteRecordsResponseData.DeleteRecordsPartitionResult;
import org.apache.kafka.common.message.DeleteRecordsResponseData.DeleteRecordsTopicResult;
import org.apache.kafka.common.message.DeleteTopicsRequestData;
import org.apache.kafka.common.message.DeleteTopicsRequestData.DeleteTopicState;
import org.apache.kafka.common.message.DeleteTopicsResponseData;
import org.apache.kafka.common.message.DeleteTopicsResponseData.DeletableTopicResult;
import org.apache.kafka.common.message.DeleteTopicsResponseData.DeletableTopicResultCollection;

/** CreateTopics, DeleteTopics, CreatePartitions and DeleteRecords. */
public final class TopicAdministration {
  private static final int FIRST_CREATE_WITH_CONFIGS = 5;
  private static final int UNSET = -1;
  private static final Refusal REPEATED =
      Refusals.of(ErrorCode.INVALID_REQUEST, "The request names this topic more than once.");

  private TopicAdministration() {}

  public static CompletableFuture<CreateTopicsResponseData> create(
      Exchange exchange, CreateTopicsRequestData request) {
    CreateTopicsResponseData answer = new CreateTopicsResponseData();
    CreateTopicsRequest.Builder create =
        CreateTopicsRequest.newBuilder().setValidateOnly(request.validateOnly());
    Multiset<String> names =
        HashMultiset.create(request.topics().stream().map(CreatableTopic::name).toList());
    for (CreatableTopic topic : request.topics()) {
      Refusal refusal = names.count(topic.name()) > 1 ? REPEATED : checkForm(topic);
      if (!Codes.isRefusal(refusal)) {
        create.addTopics(newTopic(topic));
      } else if (answer.topics().find(topic.name()) == null) {
        answer.topics().add(createResult(topic.name(), refusal));
      }
    }
    if (create.getTopicsCount() == 0) {
      return completedFuture(answer);
    }
    List<Integer> indexes = IntStream.range(0, create.getTopicsCount()).boxed().toList();
    return exchange
        .call(AdminOperations.CREATE_TOPICS, create.build())
        .thenCompose(
            outcome ->
                FanOut.each(
                    indexes,
                    index ->
                        created(
                            exchange,
                            create.getTopics(index),
                            outcome.isRefused()
                                ? CreatedTopic.newBuilder().setRefusal(outcome.refusal()).build()
                                : outcome.value().getTopics(index))))
        .thenApply(
            results -> {
              answer.topics().addAll(results);
              return answer;
            });
  }

  /** Refuses what Kafka's form can say and the node's cannot. */
  private static Refusal checkForm(CreatableTopic topic) {
    if (!topic.assignments().isEmpty()
        && (topic.numPartitions() != UNSET || topic.replicationFactor() != UNSET)) {
      return Refusals.of(
          ErrorCode.INVALID_REQUEST,
          "Give either an assignment, or a partition count and replication factor.");
    }
    for (int index = 0; index < topic.assignments().size(); index++) {
      if (topic.assignments().find(index) == null) {
        return Refusals.of(
            ErrorCode.INVALID_REPLICA_ASSIGNMENT,
            "The assignment must number its partitions from 0, with no gaps.");
      }
    }
    for (CreatableTopicConfig config : topic.configs()) {
      if (config.value() == null) {
        return Refusals.of(
            ErrorCode.INVALID_CONFIG, Refusals.quote(config.name()) + " has no value.");
      }
    }
    return Refusal.getDefaultInstance();
  }

  private static NewTopic.Builder newTopic(CreatableTopic topic) {
    NewTopic.Builder created = NewTopic.newBuilder().setName(topic.name());
    if (topic.numPartitions() != UNSET) {
      created.setPartitions(topic.numPartitions());
    }
    if (topic.replicationFactor() != UNSET) {
      created.setReplicationFactor(topic.replicationFactor());
    }
    for (int index = 0; index < topic.assignments().size(); index++) {
      created.addAssignmentBuilder().addAllBrokers(topic.assignments().find(index).brokerIds());
    }
    topic.configs().forEach(config -> created.putConfigs(config.name(), config.value()));
    return created;
  }

  private static CreatableTopicResult createResult(String name, Refusal refusal) {
    return new CreatableTopicResult()
        .setName(name)
        .setErrorCode(Codes.of(refusal))
        .setErrorMessage(Codes.message(refusal));
  }

  private static CompletableFuture<CreatableTopicResult> created(
      Exchange exchange, NewTopic asked, CreatedTopic topic) {
    CreatableTopicResult result = createResult(asked.getName(), topic.getRefusal());
    if (Codes.isRefusal(topic.getRefusal()) || exchange.version() < FIRST_CREATE_WITH_CONFIGS) {
      return completedFuture(result);
    }
    result
        .setTopicId(TopicIds.toUuid(topic.getId()))
        .setNumPartitions(topic.getPartitions())
        .setReplicationFactor((short) topic.getReplicationFactor());
    return ConfigDescriptions.ofTopic(exchange, asked.getName())
        .thenApply(
            outcome -> {
              // A topic that was only validated has no settings but those that were asked for.
              if (outcome.isRefused()) {
                asked
                    .getConfigsMap()
                    .forEach((name, value) -> addConfig(result, name, value, Setting.Source.TOPIC));
              }
              outcome
                  .value()
                  .forEach(it -> addConfig(result, it.getName(), it.getValue(), it.getSource()));
              return result;
            });
  }

  private static void addConfig(
      CreatableTopicResult topic, String name, String value, Setting.Source source) {
    var config = new CreatableTopicConfigs().setName(name).setValue(value);
    topic.configs().add(config.setConfigSource(ConfigDescriptions.source(source)));
  }

  public static CompletableFuture<DeleteTopicsResponseData> delete(
      Exchange exchange, DeleteTopicsRequestData request) {
    List<DeleteTopicState> topics = new ArrayList<>(request.topics());
    request.topicNames().forEach(name -> topics.add(new DeleteTopicState().setName(name)));
    Multiset<DeleteTopicState> counts = HashMultiset.create(topics);
    return FanOut.each(
            new LinkedHashSet<>(topics), topic -> deleteOne(exchange, topic, counts.count(topic)))
        .thenApply(
            results ->
                new DeleteTopicsResponseData()
                    .setResponses(new DeletableTopicResultCollection(results)));
  }

  private static CompletableFuture<DeletableTopicResult> deleteOne(
      Exchange exchange, DeleteTopicState topic, int times) {
    DeletableTopicResult result =
        new DeletableTopicResult().setName(topic.name()).setTopicId(topic.topicId());
    boolean byId = !topic.topicId().equals(Uuid.ZERO_UUID);
    if (times > 1 || byId == (topic.name() != null)) {
      Refusal refusal =
          times > 1
              ? REPEATED
              : Refusals.of(ErrorCode.INVALID_REQUEST, "Give either a topic's name or its id.");
      return completedFuture(
          result.setErrorCode(Codes.of(refusal)).setErrorMessage(Codes.message(refusal)));
    }
    DeleteTopicRequest.Builder delete = DeleteTopicRequest.newBuilder();
    return exchange
        .call(
            AdminOperations.DELETE_TOPIC,
            (byId ? delete.setId(TopicIds.fromUuid(topic.topicId())) : delete.setName(topic.name()))
                .build())
        .thenApply(
            outcome -> {
              if (!outcome.isRefused()) {
                result
                    .setName(outcome.value().getName())
                    .setTopicId(TopicIds.toUuid(outcome.value().getId()));
              }
              return result
                  .setErrorCode(Codes.of(outcome.refusal()))
                  .setErrorMessage(Codes.message(outcome.refusal()));
            });
  }

  public static CompletableFuture<CreatePartitionsResponseData> createPartitions(
      Exchange exchange, CreatePartitionsRequestData request) {
    Multiset<String> names =
        HashMultiset.create(request.topics().stream().map(CreatePartitionsTopic::name).toList());
    return FanOut.each(
            request.topics(),
            topic ->
                (names.count(topic.name()) > 1
                        ? completedFuture(REPEATED)
                        : grow(exchange, topic, request.validateOnly()))
                    .thenApply(
                        refusal ->
                            new CreatePartitionsTopicResult()
                                .setName(topic.name())
                                .setErrorCode(Codes.of(refusal))
                                .setErrorMessage(Codes.message(refusal))))
        .thenApply(
            results ->
                new CreatePartitionsResponseData()
                    .setResults(results.stream().distinct().toList()));
  }

  private static CompletableFuture<Refusal> grow(
      Exchange exchange, CreatePartitionsTopic topic, boolean validateOnly) {
    AlterTopicRequest.Builder alter =
        AlterTopicRequest.newBuilder()
            .setName(topic.name())
            .setPartitions(topic.count())
            .setValidateOnly(validateOnly);
    if (topic.assignments() != null) {
      for (var replicas : topic.assignments()) {
        alter.addAssignmentBuilder().addAllBrokers(replicas.brokerIds());
      }
    }
    return exchange.call(AdminOperations.ALTER_TOPIC, alter.build()).thenApply(Outcome::refusal);
  }

  public static CompletableFuture<DeleteRecordsResponseData> deleteRecords(
      Exchange exchange, DeleteRecordsRequestData request) {
    var answer = new DeleteRecordsResponseData();
    List<Supplier<CompletableFuture<DeleteRecordsPartitionResult>>> deletions = new ArrayList<>();
    for (DeleteRecordsTopic topic : request.topics()) {
      var topicAnswer = new DeleteRecordsTopicResult().setName(topic.name());
      answer.topics().add(topicAnswer);
      for (DeleteRecordsPartition asked : topic.partitions()) {
        var result = new DeleteRecordsPartitionResult().setPartitionIndex(asked.partitionIndex());
        topicAnswer.partitions().add(result);
        deletions.add(() -> deleteBefore(exchange, topic.name(), asked.offset(), result));
      }
    }
    return FanOut.each(deletions, Supplier::get).thenApply(filled -> answer);
  }

  private static CompletableFuture<DeleteRecordsPartitionResult> deleteBefore(
      Exchange exchange, String topic, long offset, DeleteRecordsPartitionResult result) {
    var deletion =
        DeleteRecordsRequest.newBuilder().setTopic(topic).setPartition(result.partitionIndex());
    return exchange
        .call(AdminOperations.DELETE_RECORDS, deletion.setBeforeOffset(offset).build())
        .thenApply(
            outcome ->
                result
                    .setErrorCode(Codes.ofWrite(outcome.refusal()))
                    .setLowWatermark(outcome.isRefused() ? -1 : outcome.value().getStartOffset()));
  }
}
