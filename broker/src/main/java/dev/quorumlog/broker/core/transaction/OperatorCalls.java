package dev.quorumlog.broker.core.transaction;

import static dev.quorumlog.broker.contract.call.Refusals.quote;

import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.broker.core.metadata.Topic;
import dev.quorumlog.internal.StoredTransaction;
import dev.quorumlog.internal.StoredTransaction.Ending;
import dev.quorumlog.v1.AbortTransactionRequest;
import dev.quorumlog.v1.AbortTransactionResponse;
import dev.quorumlog.v1.DescribeTransactionRequest;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.ListTransactionsRequest;
import dev.quorumlog.v1.ListTransactionsResponse;
import dev.quorumlog.v1.TopicPartition;
import dev.quorumlog.v1.TransactionDescription;
import java.util.Set;
import java.util.SortedSet;
import java.util.TreeSet;

/** Lists, describes and aborts transactions. */
record OperatorCalls(TransactionContext context, Ledger ledger, Transitions transitions) {
  ListTransactionsResponse list(ListTransactionsRequest filter) {
    Set<String> states = new TreeSet<>(filter.getStatesList());
    Set<Long> producers = new TreeSet<>(filter.getProducerIdsList());
    return ListTransactionsResponse.newBuilder()
        .addAllTransactions(
            ledger.all().stream()
                .map(id -> summary(id).build())
                .filter(each -> states.isEmpty() || states.contains(each.getState()))
                .filter(each -> producers.isEmpty() || producers.contains(each.getProducerId()))
                .filter(
                    each ->
                        !filter.hasOpenLongerThanMs()
                            || (each.hasOpenMs()
                                && each.getOpenMs() > filter.getOpenLongerThanMs()))
                .toList())
        .build();
  }

  void describe(DescribeTransactionRequest request, Reply<TransactionDescription> reply) {
    String name = request.getTransactionalId();
    ledger.decide(name, reply, () -> describe(require(name)));
  }

  void abort(AbortTransactionRequest request, Reply<AbortTransactionResponse> reply) {
    ledger.decide(request.getTransactionalId(), reply, () -> abort(request));
  }

  private AbortTransactionResponse abort(AbortTransactionRequest request) {
    TransactionalId id = require(request.getTransactionalId());
    AbortTransactionResponse.Builder answer = AbortTransactionResponse.newBuilder();
    if (id.row.hasOpen()
        && (!request.hasProducerId() || request.getProducerId() == id.row.getProducerId())
        && (!request.hasProducerEpoch() || request.getProducerEpoch() == id.row.getEpoch())) {
      answer.setAborted(describe(id));
      transitions.cutShort(id);
    }
    return answer.build();
  }

  private TransactionalId require(String name) {
    TransactionalId id = ledger.find(name);
    if (id == null) {
      throw new RefusedException(
          ErrorCode.TRANSACTIONAL_ID_NOT_FOUND,
          "There is no transactional id %s. `quorumlog transaction list` shows those that exist."
              .formatted(quote(name)));
    }
    return id;
  }

  private TransactionDescription describe(TransactionalId id) {
    TransactionDescription.Builder description = summary(id);
    SortedSet<GroupId> partitions = TransactionalId.groups(id.row.getOpen().getPartitionsList());
    id.unmarked().forEach(partitions::add);
    for (GroupId partition : partitions) {
      Topic topic = context.metadata().topic(partition.topic());
      if (topic != null) {
        description.addPartitions(
            TopicPartition.newBuilder().setTopic(topic.name()).setPartition(partition.partition()));
      }
    }
    return description.build();
  }

  private TransactionDescription.Builder summary(TransactionalId id) {
    StoredTransaction row = id.row;
    TransactionDescription.Builder summary =
        TransactionDescription.newBuilder()
            .setTransactionalId(id.name)
            .setProducerId(row.getProducerId())
            .setProducerEpoch(row.getEpoch())
            .setTimeoutMs(row.getTimeoutMs())
            .setCoordinator(context.nodeId());
    if (row.hasOpen()) {
      return summary.setState("Ongoing").setOpenMs(since(row.getOpen().getStartedMs()));
    }
    if (row.getEndingsCount() > 0) {
      Ending ending = row.getEndings(row.getEndingsCount() - 1);
      return summary
          .setState(ending.getMarker().getCommit() ? "PrepareCommit" : "PrepareAbort")
          .setOpenMs(since(ending.getStartedMs()));
    }
    return summary.setState(
        switch (row.getLast()) {
          case COMMITTED -> "CompleteCommit";
          case ABORTED, CUT_SHORT -> "CompleteAbort";
          case NONE, UNRECOGNIZED -> "Empty";
        });
  }

  private long since(long millis) {
    return Math.max(0, context.logTimeMillis() - millis);
  }
}
