package dev.quorumlog.broker.core.transaction;

import static dev.quorumlog.broker.contract.call.Refusals.quote;

import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.broker.core.coordinator.CoordinatorCalls;
import dev.quorumlog.broker.core.coordinator.MetadataCatchUp;
import dev.quorumlog.broker.core.metadata.Topic;
import dev.quorumlog.internal.StoredTransaction.Outcome;
import dev.quorumlog.v1.AddToTransactionRequest;
import dev.quorumlog.v1.AddToTransactionResponse;
import dev.quorumlog.v1.EndTransactionRequest;
import dev.quorumlog.v1.EndTransactionResponse;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.InitTransactionsRequest;
import dev.quorumlog.v1.InitTransactionsResponse;
import dev.quorumlog.v1.KafkaOrigin;
import dev.quorumlog.v1.Refusal;
import dev.quorumlog.v1.TopicPartition;
import dev.quorumlog.v1.TransactionalProducer;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * What a producer asks of its coordinator.
 *
 * @param sinceMillis when the term began
 */
record ProducerCalls(
    TransactionContext context,
    CoordinatorCalls calls,
    Ledger ledger,
    Transitions transitions,
    Markers markers,
    Expiry expiry,
    long sinceMillis) {
  private static final long NANOS_IN_MILLI = 1_000_000;

  /** The new producer goes on from what its predecessor left, so all of that must be in place. */
  void init(InitTransactionsRequest request, Reply<InitTransactionsResponse> reply) {
    String name = request.getProducer().getTransactionalId();
    ledger.decide(
        name,
        afterMarkers(name, all -> true, reply),
        () -> InitTransactionsResponse.newBuilder().setProducer(init(request).holder()).build());
  }

  private TransactionalId init(InitTransactionsRequest request) {
    int timeout = request.getTimeoutMs();
    int longest = context.metadata().settings().transactionMaxTimeoutMillis();
    if (timeout <= 0 || timeout > longest) {
      throw new RefusedException(
          ErrorCode.INVALID_TRANSACTION_TIMEOUT,
          "The transaction timeout is %d ms; transaction.max.timeout.ms allows 1 to %d."
              .formatted(timeout, longest));
    }
    TransactionalProducer asker = request.getProducer();
    TransactionalId id = ledger.find(asker.getTransactionalId());
    if (id == null) {
      expiry.makeRoom();
      id = transitions.create(asker.getTransactionalId(), timeout);
    } else if (!request.getResume()
        || id.isHeldBy(asker.getProducerId(), asker.getProducerEpoch())) {
      transitions.renew(id, timeout, request.getResume());
    } else if (id.wasHeldBy(asker.getProducerId(), asker.getProducerEpoch())) {
      return id;
    } else {
      throw id.fenced();
    }
    // The new epoch shuts out whatever is still on its way over any other connection.
    id.connectedAt = Long.MIN_VALUE;
    return id;
  }

  void add(AddToTransactionRequest request, Reply<AddToTransactionResponse> reply) {
    Limits.checkCount("groups in one call", request.getGroupsCount(), Limits.GROUPS_IN_CALL);
    Limits.checkCount(
        "partitions in one call", request.getPartitionsCount(), Limits.PARTITIONS_IN_TRANSACTION);
    SortedSet<GroupId> partitions = new TreeSet<>();
    Runnable add =
        () -> {
          if (request.getPartitionsList().stream().allMatch(each -> find(each) != null)) {
            add(request, partitions, false, reply);
          } else {
            calls.withCurrentMetadata(current -> add(request, partitions, current, reply));
          }
        };
    locate(request.getGroupsList(), partitions, reply.after(all -> reply.runOrRefuse(add)));
  }

  private void locate(List<String> groups, Set<GroupId> found, Reply<Set<GroupId>> reply) {
    if (groups.isEmpty()) {
      reply.done(found);
      return;
    }
    context.locateGroup(
        groups.get(0),
        reply.after(
            partition -> {
              found.add(partition);
              locate(groups.subList(1, groups.size()), found, reply);
            }));
  }

  private void add(
      AddToTransactionRequest request,
      SortedSet<GroupId> partitions,
      boolean metadataIsCurrent,
      Reply<AddToTransactionResponse> reply) {
    TransactionalProducer asker = request.getProducer();
    String name = asker.getTransactionalId();
    // With the epoch unchanged, a partition would take the next batch for part of what it has open.
    Predicate<GroupId> awaited =
        partition ->
            request.getOrigin().getVersion1()
                && partition.holdsRecords()
                && partitions.contains(partition);
    ledger.decide(
        name,
        afterMarkers(name, awaited, reply),
        () -> {
          TransactionalId id = ledger.require(name);
          id.requireHolder(asker.getProducerId(), asker.getProducerEpoch());
          checkConnection(id, request.getOrigin(), false);
          List<@Nullable GroupId> named =
              request.getPartitionsList().stream().map(this::find).toList();
          if (named.contains(null)) {
            return refuseUnknown(request, metadataIsCurrent);
          }
          partitions.addAll(named);
          transitions.add(id, partitions);
          if (request.getRenew()) {
            transitions.prolong(id);
          }
          return AddToTransactionResponse.newBuilder()
              .addAllResults(Collections.nCopies(named.size(), Refusal.getDefaultInstance()))
              .build();
        });
  }

  private AddToTransactionResponse refuseUnknown(
      AddToTransactionRequest request, boolean metadataIsCurrent) {
    if (!metadataIsCurrent) {
      throw new RefusedException(MetadataCatchUp.LAGGING);
    }
    AddToTransactionResponse.Builder answer = AddToTransactionResponse.newBuilder();
    for (TopicPartition each : request.getPartitionsList()) {
      answer.addResults(
          find(each) != null
              ? Refusals.notAttempted()
              : Refusals.of(
                  ErrorCode.UNKNOWN_TOPIC_OR_PARTITION,
                  "There is no partition %d of a topic %s."
                      .formatted(each.getPartition(), quote(each.getTopic()))));
    }
    return answer.build();
  }

  private @Nullable GroupId find(TopicPartition named) {
    Topic topic = context.metadata().topic(named.getTopic());
    GroupId partition = topic == null ? null : new GroupId(topic.id(), named.getPartition());
    return partition != null && partition.holdsRecords() && context.metadata().exists(partition)
        ? partition
        : null;
  }

  void end(EndTransactionRequest request, Reply<EndTransactionResponse> reply) {
    String name = request.getProducer().getTransactionalId();
    ledger.decide(
        name,
        reply,
        () -> {
          TransactionalId id = ledger.require(name);
          end(id, request);
          return EndTransactionResponse.newBuilder().setProducer(id.holder()).build();
        });
  }

  private void end(TransactionalId id, EndTransactionRequest request) {
    long producerId = request.getProducer().getProducerId();
    int epoch = request.getProducer().getProducerEpoch();
    boolean commit = request.getCommit();
    boolean version1 = request.getOrigin().getVersion1();
    Outcome before = id.row.getPrevious().getOutcome();
    boolean untold = before == Outcome.NONE || (before == Outcome.CUT_SHORT && commit);
    if (id.wasHeldBy(producerId, epoch) && !untold) {
      checkRepeats(id, before, commit);
      return;
    }
    id.requireHolder(producerId, epoch);
    checkConnection(id, request.getOrigin(), id.row.hasOpen());
    if (commit && request.hasOrigin() && !version1 && !id.row.hasOpen()) {
      sendBackOnce(id);
    }
    if (id.row.hasOpen() || id.mayBeOpen || (!commit && !version1)) {
      transitions.end(id, commit, version1);
    } else {
      checkRepeats(id, id.row.getLastKeptEpoch() ? id.row.getLast() : Outcome.NONE, commit);
    }
  }

  /**
   * Kafka's Java producer can send a commit ahead of its transaction's first batch. Told to try
   * again, it sends the batch first. Any other answer would end it, or commit without the batch.
   */
  private static void sendBackOnce(TransactionalId id) {
    if (id.sentBackEpoch != id.row.getEpoch()) {
      id.sentBackEpoch = id.row.getEpoch();
      throw new RefusedException(
          ErrorCode.CONCURRENT_TRANSACTIONS,
          "%s has no open transaction yet. Try again.".formatted(quote(id.name)));
    }
  }

  private static void checkRepeats(TransactionalId id, Outcome outcome, boolean commit) {
    if (outcome == Outcome.NONE || (outcome == Outcome.COMMITTED) != commit) {
      throw new RefusedException(
          ErrorCode.INVALID_TXN_STATE,
          "%s has no open transaction to %s%s."
              .formatted(
                  quote(id.name),
                  commit ? "commit" : "abort",
                  outcome == Outcome.NONE
                      ? ""
                      : ": its last was " + (commit ? "aborted" : "committed")));
    }
  }

  /**
   * In version 1 a call does not say which transaction it is for. But a client retries only over a
   * new connection, so a call on an older one may have been overtaken by its own retry. An earlier
   * coordinator's clients are not known, so an end is trusted only on a connection that this term
   * has seen the id use, or that is younger than the term.
   */
  private void checkConnection(TransactionalId id, KafkaOrigin origin, boolean ends) {
    if (!origin.getVersion1()) {
      return;
    }
    long connectedAt = origin.getConnectedAt();
    if (connectedAt < id.connectedAt
        || (ends && connectedAt != id.connectedAt && connectedAt / NANOS_IN_MILLI <= sinceMillis)) {
      throw new RefusedException(Refusals.overtakenConnection());
    }
    id.connectedAt = connectedAt;
  }

  /** Holds an answer here, where Kafka has its client back off and ask again. */
  private <R> Reply<R> afterMarkers(String name, Predicate<GroupId> awaited, Reply<R> reply) {
    return reply.after(
        answer -> {
          TransactionalId id = ledger.find(name);
          if (id == null) {
            reply.done(answer);
          } else {
            markers.await(id, awaited, reply.from(done -> answer));
          }
        });
  }
}
