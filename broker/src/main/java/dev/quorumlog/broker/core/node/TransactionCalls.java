package dev.quorumlog.broker.core.node;

import dev.quorumlog.broker.contract.call.Handlers;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.contract.call.TransactionOperations;
import dev.quorumlog.broker.core.partition.transaction.Coordinators;
import dev.quorumlog.internal.AdmitRequest;
import dev.quorumlog.internal.AdmitResponse;
import dev.quorumlog.internal.ListHostedTransactionsRequest;
import dev.quorumlog.internal.ResolveRequest;
import dev.quorumlog.internal.ResolveResponse;
import dev.quorumlog.v1.ListTransactionsRequest;
import dev.quorumlog.v1.ListTransactionsResponse;
import dev.quorumlog.v1.TransactionDescription;
import java.util.Comparator;

/** Brings this node's questions about transactions to the coordinators that can answer them. */
record TransactionCalls(CoordinatorRouter coordinators, CoordinatorRouter groups)
    implements Coordinators {
  void register(Handlers handlers) {
    coordinators.register(handlers);
    handlers
        .on(
            TransactionOperations.FIND_TRANSACTION_COORDINATOR,
            (request, reply) -> coordinators.find(request.getTransactionalId(), reply))
        .on(TransactionOperations.LIST_TRANSACTIONS, this::list)
        .on(
            TransactionOperations.LIST_HOSTED_TRANSACTIONS,
            (request, reply) ->
                coordinators
                    .local(request.getPartition())
                    .handle(TransactionOperations.LIST_HOSTED_TRANSACTIONS, request, reply))
        .on(
            TransactionOperations.END_STAGED_OFFSETS,
            (request, reply) ->
                groups
                    .local(request.getOffsetsPartition())
                    .handle(TransactionOperations.END_STAGED_OFFSETS, request, reply));
  }

  @Override
  public void admit(AdmitRequest request, Reply<AdmitResponse> reply) {
    coordinators.call(TransactionOperations.ADMIT, request, reply);
  }

  @Override
  public void resolve(ResolveRequest request, Reply<ResolveResponse> reply) {
    coordinators.call(TransactionOperations.RESOLVE, request, reply);
  }

  private void list(ListTransactionsRequest filter, Reply<ListTransactionsResponse> reply) {
    new CoordinatorSurvey(coordinators)
        .ask(
            TransactionOperations.LIST_HOSTED_TRANSACTIONS,
            partition ->
                ListHostedTransactionsRequest.newBuilder()
                    .setPartition(partition)
                    .setFilter(filter)
                    .build(),
            (answers, complete) ->
                reply.done(
                    ListTransactionsResponse.newBuilder()
                        .setIncomplete(!complete)
                        .addAllTransactions(
                            answers.stream()
                                .flatMap(answer -> answer.getTransactionsList().stream())
                                .sorted(
                                    Comparator.comparing(
                                        TransactionDescription::getTransactionalId))
                                .toList())
                        .build()));
  }
}
