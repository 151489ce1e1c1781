package dev.quorumlog.broker.transport.kafka.transaction;

import static java.util.concurrent.CompletableFuture.completedFuture;

import com.google.common.collect.ImmutableSet;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.contract.call.TransactionOperations;
import dev.quorumlog.broker.service.api.TopicPattern;
import dev.quorumlog.broker.transport.kafka.exchange.Exchange;
import dev.quorumlog.broker.transport.kafka.exchange.FanOut;
import dev.quorumlog.broker.transport.kafka.wire.Codes;
import dev.quorumlog.v1.DescribeTransactionRequest;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.ListTransactionsRequest;
import dev.quorumlog.v1.TopicPartition;
import dev.quorumlog.v1.TransactionDescription;
import java.util.concurrent.CompletableFuture;
import java.util.function.Predicate;
import org.apache.kafka.common.message.DescribeTransactionsRequestData;
import org.apache.kafka.common.message.DescribeTransactionsResponseData;
import org.apache.kafka.common.message.DescribeTransactionsResponseData.TopicData;
import org.apache.kafka.common.message.DescribeTransactionsResponseData.TransactionState;
import org.apache.kafka.common.message.ListTransactionsRequestData;
import org.apache.kafka.common.message.ListTransactionsResponseData;
import org.jspecify.annotations.Nullable;

/** ListTransactions and DescribeTransactions. */
public final class TransactionAdministration {
  private static final ImmutableSet<String> STATES =
      ImmutableSet.of(
          "Empty",
          "Ongoing",
          "PrepareCommit",
          "PrepareAbort",
          "CompleteCommit",
          "CompleteAbort",
          "Dead",
          "PrepareEpochFence");

  private TransactionAdministration() {}

  /** Clients ask every broker and join the lists, so each names only what it coordinates. */
  public static CompletableFuture<ListTransactionsResponseData> list(
      Exchange exchange, ListTransactionsRequestData request) {
    var answer = new ListTransactionsResponseData();
    Predicate<String> wanted;
    try {
      wanted = matching(request.transactionalIdPattern());
    } catch (RefusedException malformed) {
      return completedFuture(answer.setErrorCode(Codes.of(malformed.refusal())));
    }
    answer.setUnknownStateFilters(
        request.stateFilters().stream().filter(state -> !STATES.contains(state)).toList());
    ListTransactionsRequest.Builder filter =
        ListTransactionsRequest.newBuilder()
            .addAllStates(request.stateFilters())
            .addAllProducerIds(request.producerIdFilters());
    if (request.durationFilter() >= 0) {
      filter.setOpenLongerThanMs(request.durationFilter());
    }
    return exchange
        .call(TransactionOperations.LIST_TRANSACTIONS, filter.build())
        .thenApply(
            outcome -> {
              if (outcome.isRefused()) {
                return answer.setErrorCode(Codes.ofGroup(outcome.refusal()));
              }
              if (outcome.value().getIncomplete()) {
                return answer.setErrorCode(Codes.of(ErrorCode.COORDINATOR_LOAD_IN_PROGRESS));
              }
              return answer.setTransactionStates(
                  outcome.value().getTransactionsList().stream()
                      .filter(each -> each.getCoordinator() == exchange.nodeId())
                      .filter(each -> wanted.test(each.getTransactionalId()))
                      .map(
                          each ->
                              new ListTransactionsResponseData.TransactionState()
                                  .setTransactionalId(each.getTransactionalId())
                                  .setProducerId(each.getProducerId())
                                  .setTransactionState(each.getState()))
                      .toList());
            });
  }

  private static Predicate<String> matching(@Nullable String pattern) {
    return pattern == null || pattern.isEmpty() ? any -> true : new TopicPattern(pattern)::matches;
  }

  public static CompletableFuture<DescribeTransactionsResponseData> describe(
      Exchange exchange, DescribeTransactionsRequestData request) {
    return FanOut.each(request.transactionalIds(), id -> describe(exchange, id))
        .thenApply(new DescribeTransactionsResponseData()::setTransactionStates);
  }

  private static CompletableFuture<TransactionState> describe(Exchange exchange, String id) {
    TransactionState state = new TransactionState().setTransactionalId(id);
    return exchange
        .call(
            TransactionOperations.DESCRIBE_TRANSACTION,
            DescribeTransactionRequest.newBuilder().setTransactionalId(id).build())
        .thenApply(
            outcome ->
                outcome.isRefused()
                    ? state.setErrorCode(Codes.ofGroup(outcome.refusal()))
                    : fill(state, outcome.value()));
  }

  private static TransactionState fill(TransactionState state, TransactionDescription found) {
    for (TopicPartition partition : found.getPartitionsList()) {
      TopicData topic = state.topics().find(partition.getTopic());
      if (topic == null) {
        topic = new TopicData().setTopic(partition.getTopic());
        state.topics().add(topic);
      }
      topic.partitions().add(partition.getPartition());
    }
    return state
        .setTransactionState(found.getState())
        .setTransactionTimeoutMs(found.getTimeoutMs())
        .setTransactionStartTimeMs(
            found.hasOpenMs() ? System.currentTimeMillis() - found.getOpenMs() : -1)
        .setProducerId(found.getProducerId())
        .setProducerEpoch((short) found.getProducerEpoch());
  }
}
