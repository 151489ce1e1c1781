package dev.quorumlog.broker.transport.kafka.transaction;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.quorumlog.broker.contract.call.LogOperations;
import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.contract.call.TransactionOperations;
import dev.quorumlog.broker.service.api.Partitions;
import dev.quorumlog.broker.transport.kafka.exchange.Exchange;
import dev.quorumlog.broker.transport.kafka.group.GroupOffsets;
import dev.quorumlog.broker.transport.kafka.wire.BadRequestException;
import dev.quorumlog.broker.transport.kafka.wire.Codes;
import dev.quorumlog.v1.AddToTransactionRequest;
import dev.quorumlog.v1.CommitOffsetsInTransactionRequest;
import dev.quorumlog.v1.EndTransactionRequest;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.InitProducerRequest;
import dev.quorumlog.v1.InitTransactionsRequest;
import dev.quorumlog.v1.KafkaOrigin;
import dev.quorumlog.v1.Refusal;
import dev.quorumlog.v1.TransactionalProducer;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.common.message.AddOffsetsToTxnRequestData;
import org.apache.kafka.common.message.AddOffsetsToTxnResponseData;
import org.apache.kafka.common.message.AddPartitionsToTxnRequestData;
import org.apache.kafka.common.message.AddPartitionsToTxnRequestData.AddPartitionsToTxnTopic;
import org.apache.kafka.common.message.AddPartitionsToTxnResponseData;
import org.apache.kafka.common.message.AddPartitionsToTxnResponseData.AddPartitionsToTxnPartitionResult;
import org.apache.kafka.common.message.AddPartitionsToTxnResponseData.AddPartitionsToTxnTopicResult;
import org.apache.kafka.common.message.EndTxnRequestData;
import org.apache.kafka.common.message.EndTxnResponseData;
import org.apache.kafka.common.message.InitProducerIdRequestData;
import org.apache.kafka.common.message.InitProducerIdResponseData;
import org.apache.kafka.common.message.TxnOffsetCommitRequestData;
import org.apache.kafka.common.message.TxnOffsetCommitRequestData.TxnOffsetCommitRequestPartition;
import org.apache.kafka.common.message.TxnOffsetCommitRequestData.TxnOffsetCommitRequestTopic;
import org.apache.kafka.common.message.TxnOffsetCommitResponseData;
import org.apache.kafka.common.message.TxnOffsetCommitResponseData.TxnOffsetCommitResponsePartition;
import org.apache.kafka.common.message.TxnOffsetCommitResponseData.TxnOffsetCommitResponseTopic;

/** InitProducerId, AddPartitionsToTxn, AddOffsetsToTxn, TxnOffsetCommit and EndTxn. */
public final class Transacting {
  private static final int FIRST_INIT_THAT_KNOWS_FENCED = 4;
  private static final int FIRST_THAT_KNOWS_FENCED = 2;
  private static final int FIRST_OF_VERSION_2 = 5;

  private Transacting() {}

  public static CompletableFuture<InitProducerIdResponseData> init(
      Exchange exchange, InitProducerIdRequestData request) {
    InitProducerIdResponseData answer =
        new InitProducerIdResponseData().setProducerEpoch((short) -1);
    if (request.transactionalId() == null) {
      return exchange
          .call(LogOperations.INIT_PRODUCER, InitProducerRequest.getDefaultInstance())
          .thenApply(
              outcome ->
                  outcome.isRefused()
                      ? answer.setErrorCode(Codes.ofGroup(outcome.refusal()))
                      : answer
                          .setProducerId(outcome.value().getProducerId())
                          .setProducerEpoch((short) outcome.value().getProducerEpoch()));
    }
    if (request.transactionalId().isEmpty()
        || (request.producerId() == -1) != (request.producerEpoch() == -1)) {
      return completedFuture(answer.setErrorCode(Codes.of(ErrorCode.INVALID_REQUEST)));
    }
    InitTransactionsRequest init =
        InitTransactionsRequest.newBuilder()
            .setProducer(
                producer(request.transactionalId(), request.producerId(), request.producerEpoch()))
            .setTimeoutMs(request.transactionTimeoutMs())
            .setResume(request.producerId() != -1)
            .setOrigin(origin(exchange, false))
            .build();
    return exchange
        .call(TransactionOperations.INIT_TRANSACTIONS, init)
        .thenApply(
            outcome ->
                outcome.isRefused()
                    ? answer.setErrorCode(
                        code(outcome.refusal(), exchange.version() >= FIRST_INIT_THAT_KNOWS_FENCED))
                    : answer
                        .setProducerId(outcome.value().getProducer().getProducerId())
                        .setProducerEpoch(
                            (short) outcome.value().getProducer().getProducerEpoch()));
  }

  public static CompletableFuture<AddPartitionsToTxnResponseData> addPartitions(
      Exchange exchange, AddPartitionsToTxnRequestData request) {
    AddToTransactionRequest.Builder add =
        AddToTransactionRequest.newBuilder()
            .setProducer(
                producer(
                    request.v3AndBelowTransactionalId(),
                    request.v3AndBelowProducerId(),
                    request.v3AndBelowProducerEpoch()))
            .setOrigin(origin(exchange, true));
    var answer = new AddPartitionsToTxnResponseData();
    List<AddPartitionsToTxnPartitionResult> results = new ArrayList<>();
    for (AddPartitionsToTxnTopic topic : request.v3AndBelowTopics()) {
      var topicAnswer = new AddPartitionsToTxnTopicResult().setName(topic.name());
      answer.resultsByTopicV3AndBelow().add(topicAnswer);
      for (int partition : new LinkedHashSet<>(topic.partitions())) {
        add.addPartitions(Partitions.of(topic.name(), partition));
        var result = new AddPartitionsToTxnPartitionResult().setPartitionIndex(partition);
        topicAnswer.resultsByPartition().add(result);
        results.add(result);
      }
    }
    return exchange
        .call(TransactionOperations.ADD_TO_TRANSACTION, add.build())
        .thenApply(
            outcome -> {
              Iterator<Refusal> ends = outcome.value().getResultsList().iterator();
              for (AddPartitionsToTxnPartitionResult result : results) {
                result.setPartitionErrorCode(code(exchange, outcome.refusalOr(all -> ends.next())));
              }
              return answer;
            });
  }

  public static CompletableFuture<AddOffsetsToTxnResponseData> addOffsets(
      Exchange exchange, AddOffsetsToTxnRequestData request) {
    AddToTransactionRequest add =
        AddToTransactionRequest.newBuilder()
            .setProducer(
                producer(request.transactionalId(), request.producerId(), request.producerEpoch()))
            .addGroups(request.groupId())
            .setOrigin(origin(exchange, true))
            .build();
    return exchange
        .call(TransactionOperations.ADD_TO_TRANSACTION, add)
        .thenApply(
            outcome ->
                new AddOffsetsToTxnResponseData().setErrorCode(code(exchange, outcome.refusal())));
  }

  public static CompletableFuture<TxnOffsetCommitResponseData> commitOffsets(
      Exchange exchange, TxnOffsetCommitRequestData request) {
    CommitOffsetsInTransactionRequest.Builder commit =
        CommitOffsetsInTransactionRequest.newBuilder()
            .setProducer(
                producer(request.transactionalId(), request.producerId(), request.producerEpoch()))
            .setGroup(request.groupId())
            .setOrigin(origin(exchange, exchange.version() < FIRST_OF_VERSION_2));
    GroupOffsets.committer(
            request.memberId(), request.groupInstanceId(), request.generationIdOrMemberEpoch())
        .ifPresent(commit::setMember);
    var answer = new TxnOffsetCommitResponseData();
    List<TxnOffsetCommitResponsePartition> results = new ArrayList<>();
    for (TxnOffsetCommitRequestTopic topic : request.topics()) {
      var topicAnswer = new TxnOffsetCommitResponseTopic().setName(topic.name());
      answer.topics().add(topicAnswer);
      for (TxnOffsetCommitRequestPartition asked : topic.partitions()) {
        commit.addOffsets(
            GroupOffsets.offset(
                Partitions.of(topic.name(), asked.partitionIndex()),
                asked.committedOffset(),
                asked.committedLeaderEpoch(),
                asked.committedMetadata()));
        var result =
            new TxnOffsetCommitResponsePartition().setPartitionIndex(asked.partitionIndex());
        topicAnswer.partitions().add(result);
        results.add(result);
      }
    }
    return exchange
        .call(TransactionOperations.COMMIT_OFFSETS_IN_TRANSACTION, commit.build())
        .thenApply(
            outcome -> {
              Iterator<Refusal> ends = outcome.value().getResultsList().iterator();
              for (TxnOffsetCommitResponsePartition result : results) {
                result.setErrorCode(code(outcome.refusalOr(all -> ends.next()), false));
              }
              return answer;
            });
  }

  public static CompletableFuture<EndTxnResponseData> end(
      Exchange exchange, EndTxnRequestData request) {
    EndTransactionRequest end =
        EndTransactionRequest.newBuilder()
            .setProducer(
                producer(request.transactionalId(), request.producerId(), request.producerEpoch()))
            .setCommit(request.committed())
            .setOrigin(origin(exchange, exchange.version() < FIRST_OF_VERSION_2))
            .build();
    return exchange
        .call(TransactionOperations.END_TRANSACTION, end)
        .thenApply(
            outcome ->
                outcome.isRefused()
                    ? new EndTxnResponseData().setErrorCode(code(exchange, outcome.refusal()))
                    : new EndTxnResponseData()
                        .setProducerId(outcome.value().getProducer().getProducerId())
                        .setProducerEpoch(
                            (short) outcome.value().getProducer().getProducerEpoch()));
  }

  private static TransactionalProducer.Builder producer(String id, long producerId, short epoch) {
    return TransactionalProducer.newBuilder()
        .setTransactionalId(id)
        .setProducerId(producerId)
        .setProducerEpoch(epoch);
  }

  private static KafkaOrigin.Builder origin(Exchange exchange, boolean version1) {
    return KafkaOrigin.newBuilder().setVersion1(version1).setConnectedAt(exchange.connectedAt());
  }

  private static short code(Exchange exchange, Refusal refusal) {
    return code(refusal, exchange.version() >= FIRST_THAT_KNOWS_FENCED);
  }

  /** Kafka has one code for a producer that was replaced and one whose transaction timed out. */
  private static short code(Refusal refusal, boolean knowsFenced) {
    if (refusal.equals(Refusals.overtakenConnection())) {
      // After any answer the client would only ask again over the same connection.
      throw new BadRequestException(
          "its transactional producer may have retried over a newer one; it will reconnect");
    }
    return switch (refusal.getCode()) {
      case PRODUCER_FENCED, INVALID_PRODUCER_EPOCH ->
          Codes.of(knowsFenced ? ErrorCode.PRODUCER_FENCED : ErrorCode.INVALID_PRODUCER_EPOCH);
      default -> Codes.ofGroup(refusal);
    };
  }
}
