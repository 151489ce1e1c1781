package dev.quorumlog.broker.core.node;

import dev.quorumlog.broker.contract.call.Handlers;
import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.contract.call.TransactionOperations;
import dev.quorumlog.broker.core.partition.transaction.Coordinators;
import dev.quorumlog.broker.core.transaction.CommitGate;
import dev.quorumlog.internal.AdmitRequest;
import dev.quorumlog.internal.AdmitResponse;
import dev.quorumlog.internal.CountHostedCommitsRequest;
import dev.quorumlog.internal.ListHostedTransactionsRequest;
import dev.quorumlog.internal.ResolveRequest;
import dev.quorumlog.internal.ResolveResponse;
import dev.quorumlog.v1.CommitCount;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.HoldCommitsRequest;
import dev.quorumlog.v1.ListTransactionsRequest;
import dev.quorumlog.v1.ListTransactionsResponse;
import dev.quorumlog.v1.TransactionDescription;
import java.util.Comparator;
import java.util.List;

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
            TransactionOperations.COUNT_COMMITS,
            (request, reply) -> count(CountHostedCommitsRequest.newBuilder(), reply))
        .on(TransactionOperations.HOLD_COMMITS, this::hold)
        .on(
            TransactionOperations.COUNT_HOSTED_COMMITS,
            (request, reply) ->
                coordinators
                    .local(request.getPartition())
                    .handle(TransactionOperations.COUNT_HOSTED_COMMITS, request, reply))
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

  private void hold(HoldCommitsRequest request, Reply<CommitCount> reply) {
    if (request.getHoldMs() < 0 || request.getHoldMs() > CommitGate.MAX_HOLD_MILLIS) {
      throw RefusedException.invalid("hold_ms must be 0 to " + CommitGate.MAX_HOLD_MILLIS + ".");
    }
    count(CountHostedCommitsRequest.newBuilder().setHoldMs(request.getHoldMs()), reply);
  }

  private void count(CountHostedCommitsRequest.Builder request, Reply<CommitCount> reply) {
    new CoordinatorSurvey(coordinators)
        .ask(
            TransactionOperations.COUNT_HOSTED_COMMITS,
            partition -> request.setPartition(partition).build(),
            (counts, complete) -> {
              if (complete) {
                reply.done(sum(counts));
              } else {
                reply.refuse(
                    Refusals.of(
                        ErrorCode.COORDINATOR_NOT_AVAILABLE,
                        "Not every coordinator of transactions answers. `quorumlog cluster doctor` says why."));
              }
            });
  }

  private static CommitCount sum(List<CommitCount> counts) {
    return CommitCount.newBuilder()
        .setTerms(counts.stream().mapToLong(CommitCount::getTerms).sum())
        .setCommits(counts.stream().mapToLong(CommitCount::getCommits).sum())
        .setUnfinished(counts.stream().mapToLong(CommitCount::getUnfinished).sum())
        .build();
  }
}
