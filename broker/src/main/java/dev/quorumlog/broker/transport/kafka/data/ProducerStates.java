package dev.quorumlog.broker.transport.kafka.data;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.quorumlog.broker.contract.call.TransactionLogOperations;
import dev.quorumlog.broker.service.api.Partitions;
import dev.quorumlog.broker.transport.kafka.exchange.Exchange;
import dev.quorumlog.broker.transport.kafka.exchange.FanOut;
import dev.quorumlog.broker.transport.kafka.wire.Codes;
import dev.quorumlog.v1.AbortInPartitionRequest;
import dev.quorumlog.v1.DescribeProducersRequest;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.PartitionProducers;
import dev.quorumlog.v1.ProducerState;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.apache.kafka.common.message.DescribeProducersRequestData;
import org.apache.kafka.common.message.DescribeProducersRequestData.TopicRequest;
import org.apache.kafka.common.message.DescribeProducersResponseData;
import org.apache.kafka.common.message.DescribeProducersResponseData.PartitionResponse;
import org.apache.kafka.common.message.DescribeProducersResponseData.TopicResponse;
import org.apache.kafka.common.message.WriteTxnMarkersRequestData;
import org.apache.kafka.common.message.WriteTxnMarkersRequestData.WritableTxnMarker;
import org.apache.kafka.common.message.WriteTxnMarkersRequestData.WritableTxnMarkerTopic;
import org.apache.kafka.common.message.WriteTxnMarkersResponseData;
import org.apache.kafka.common.message.WriteTxnMarkersResponseData.WritableTxnMarkerPartitionResult;
import org.apache.kafka.common.message.WriteTxnMarkersResponseData.WritableTxnMarkerResult;
import org.apache.kafka.common.message.WriteTxnMarkersResponseData.WritableTxnMarkerTopicResult;

/** DescribeProducers, and WriteTxnMarkers as an operator's tool sends it. */
public final class ProducerStates {
  private ProducerStates() {}

  public static CompletableFuture<DescribeProducersResponseData> describe(
      Exchange exchange, DescribeProducersRequestData request) {
    var answer = new DescribeProducersResponseData();
    var query = DescribeProducersRequest.newBuilder();
    List<PartitionResponse> parts = new ArrayList<>();
    for (TopicRequest topic : request.topics()) {
      var topicAnswer = new TopicResponse().setName(topic.name());
      answer.topics().add(topicAnswer);
      for (int index : topic.partitionIndexes()) {
        query.addPartitions(Partitions.of(topic.name(), index));
        topicAnswer.partitions().add(new PartitionResponse().setPartitionIndex(index));
      }
      parts.addAll(topicAnswer.partitions());
    }
    if (parts.isEmpty()) {
      return completedFuture(answer);
    }
    return exchange
        .call(TransactionLogOperations.DESCRIBE_PRODUCERS, query.build())
        .thenApply(
            outcome -> {
              for (int index = 0; index < parts.size(); index++) {
                fill(
                    parts.get(index),
                    outcome.isRefused()
                        ? PartitionProducers.newBuilder().setRefusal(outcome.refusal()).build()
                        : outcome.value().getPartitions(index));
              }
              return answer;
            });
  }

  private static void fill(PartitionResponse part, PartitionProducers found) {
    part.setErrorCode(Codes.ofRead(found.getRefusal()))
        .setErrorMessage(Codes.message(found.getRefusal()));
    for (ProducerState state : found.getProducersList()) {
      part.activeProducers()
          .add(
              new DescribeProducersResponseData.ProducerState()
                  .setProducerId(state.getProducerId())
                  .setProducerEpoch(state.getProducerEpoch())
                  .setLastSequence(state.getLastSequence())
                  .setLastTimestamp(state.getLastTimestamp())
                  .setCoordinatorEpoch(-1)
                  .setCurrentTxnStartOffset(
                      state.hasTransaction() ? state.getTransaction().getFirstOffset() : -1));
    }
  }

  public static CompletableFuture<WriteTxnMarkersResponseData> abort(
      Exchange exchange, WriteTxnMarkersRequestData request) {
    var answer = new WriteTxnMarkersResponseData();
    List<Supplier<CompletableFuture<WritableTxnMarkerPartitionResult>>> aborts = new ArrayList<>();
    for (WritableTxnMarker marker : request.markers()) {
      var markerAnswer = new WritableTxnMarkerResult().setProducerId(marker.producerId());
      answer.markers().add(markerAnswer);
      for (WritableTxnMarkerTopic topic : marker.topics()) {
        var topicAnswer = new WritableTxnMarkerTopicResult().setName(topic.name());
        markerAnswer.topics().add(topicAnswer);
        for (int index : topic.partitionIndexes()) {
          var result = new WritableTxnMarkerPartitionResult().setPartitionIndex(index);
          topicAnswer.partitions().add(result);
          aborts.add(() -> abort(exchange, marker, topic.name(), result));
        }
      }
    }
    return FanOut.each(aborts, Supplier::get).thenApply(filled -> answer);
  }

  private static CompletableFuture<WritableTxnMarkerPartitionResult> abort(
      Exchange exchange,
      WritableTxnMarker marker,
      String topic,
      WritableTxnMarkerPartitionResult result) {
    if (marker.transactionResult()) {
      // Only a coordinator commits, and it does not speak Kafka's protocol to its partitions.
      return completedFuture(result.setErrorCode(Codes.of(ErrorCode.INVALID_REQUEST)));
    }
    var abort =
        AbortInPartitionRequest.newBuilder()
            .setTopic(topic)
            .setPartition(result.partitionIndex())
            .setProducerId(marker.producerId())
            .setProducerEpoch(marker.producerEpoch());
    return exchange
        .call(TransactionLogOperations.ABORT_IN_PARTITION, abort.build())
        .thenApply(outcome -> result.setErrorCode(Codes.ofRead(outcome.refusal())));
  }
}
