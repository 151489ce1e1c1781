package dev.quorumlog.broker.core.group;

import static dev.quorumlog.broker.contract.call.Refusals.quote;

import com.google.common.collect.ListMultimap;
import com.google.common.collect.MultimapBuilder;
import com.google.common.collect.Sets;
import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.contract.call.TransactionOperations;
import dev.quorumlog.broker.core.coordinator.CoordinatorCalls;
import dev.quorumlog.broker.core.coordinator.Result;
import dev.quorumlog.broker.core.coordinator.Term;
import dev.quorumlog.broker.core.group.StagedRows.Transaction;
import dev.quorumlog.broker.core.table.Row;
import dev.quorumlog.internal.AdmitRequest;
import dev.quorumlog.internal.AdmitResponse;
import dev.quorumlog.internal.Done;
import dev.quorumlog.internal.Marker;
import dev.quorumlog.internal.ResolveRequest;
import dev.quorumlog.internal.ResolveResponse;
import dev.quorumlog.internal.StagedOffset;
import dev.quorumlog.internal.StoredOffset;
import dev.quorumlog.v1.CommitOffsetsInTransactionRequest;
import dev.quorumlog.v1.CommitOffsetsRequest;
import dev.quorumlog.v1.CommitOffsetsResponse;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.Refusal;
import dev.quorumlog.v1.TransactionalProducer;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;

/**
 * Offsets that are committed in a transaction. They wait in rows of their own until its marker
 * comes. Of two commits of one partition the one that was made later wins, whichever takes effect
 * first, and the rows' ranks say which that is.
 */
final class StagedOffsets {
  /** How long a transaction's offsets wait before its coordinator is asked, and asked again. */
  static final int ASK_MILLIS = 2_000;

  private static final int REMEMBERED_PRODUCERS = 10_000;
  private static final Refusal FULL =
      Refusals.of(
          ErrorCode.COORDINATOR_NOT_AVAILABLE,
          "Open transactions have staged this offsets partition's limit of %d bytes. Try again."
              .formatted(Limits.OFFSET_BYTES));

  /** A commit on its way in, and the producer's transactions that have ended meanwhile. */
  private static final class Arrival {
    final Set<Long> ended = new TreeSet<>();
  }

  private final GroupContext context;
  private final GroupRows rows;
  private final Term term;
  private final CoordinatorCalls calls;
  private final CommitCalls commits;
  private final ListMultimap<Long, Arrival> arrivals =
      MultimapBuilder.treeKeys().arrayListValues().build();

  /** By producer id, when its newest connection of version 1 was opened; the idlest first. */
  private final Map<Long, Long> connections = new LinkedHashMap<>();

  /** Known to have committed, though their rows may not show it yet. */
  private final Set<Transaction> committed = new TreeSet<>();

  private final Set<Transaction> asking = new TreeSet<>();
  private Set<Transaction> seenBefore = Set.of();
  private long askAtMillis;

  StagedOffsets(
      GroupContext context,
      GroupRows rows,
      Term term,
      CoordinatorCalls calls,
      CommitCalls commits) {
    this.context = context;
    this.rows = rows;
    this.term = term;
    this.calls = calls;
    this.commits = commits;
  }

  void register() {
    calls
        .onProving(TransactionOperations.COMMIT_OFFSETS_IN_TRANSACTION, this::commit)
        .onWrite(
            TransactionOperations.END_STAGED_OFFSETS,
            never -> false,
            (request, current) ->
                new Result<>(end(request.getMarker()), Done.getDefaultInstance()));
    term.onTick(this::askAboutLingering);
  }

  /** Nothing is staged before the transaction's coordinator has promised a marker for it. */
  private void commit(
      CommitOffsetsInTransactionRequest request, Reply<CommitOffsetsResponse> outer) {
    Limits.checkGroupId(request.getGroup());
    if (arrivals.size() >= Term.MAX_WAITING_CALLS) {
      throw new RefusedException(GroupCoordinator.ERRORS.busy());
    }
    TransactionalProducer producer = request.getProducer();
    Arrival arrival = new Arrival();
    arrivals.put(producer.getProducerId(), arrival);
    Reply<CommitOffsetsResponse> reply =
        outer.andThen(() -> arrivals.remove(producer.getProducerId(), arrival));
    CommitOffsetsRequest commit = TransactionOperations.asPlain(request);
    context.admit(
        AdmitRequest.newBuilder()
            .setTransactionalId(producer.getTransactionalId())
            .setProducerId(producer.getProducerId())
            .setProducerEpoch(producer.getProducerEpoch())
            .setAdd(!request.getOrigin().getVersion1()),
        reply.after(
            admitted ->
                calls.write(
                    commit.getGroup(),
                    commit,
                    commits::namesUnknownPartition,
                    (same, current) -> {
                      checkAdmitted(request, admitted, arrival);
                      return commits.commit(same, current, staging(producer, admitted.getNumber()));
                    },
                    reply)));
  }

  private void checkAdmitted(
      CommitOffsetsInTransactionRequest request, AdmitResponse admitted, Arrival arrival) {
    if (admitted.getNotAddedCount() > 0 || arrival.ended.contains(admitted.getNumber())) {
      throw new RefusedException(
          ErrorCode.INVALID_TXN_STATE,
          "The transaction has ended, or group %s was not added to it."
              .formatted(quote(request.getGroup())));
    }
    if (rows.staged().bytes() >= Limits.OFFSET_BYTES) {
      throw new RefusedException(FULL);
    }
    if (request.getOrigin().getVersion1()) {
      checkConnection(request.getProducer().getProducerId(), request.getOrigin().getConnectedAt());
    }
  }

  /** In version 1 a delayed commit would pass for part of the producer's next transaction. */
  private void checkConnection(long producerId, long connectedAt) {
    if (connectedAt < connections.getOrDefault(producerId, Long.MIN_VALUE)) {
      throw new RefusedException(Refusals.overtakenConnection());
    }
    connections.remove(producerId);
    connections.put(producerId, connectedAt);
    if (connections.size() > REMEMBERED_PRODUCERS) {
      connections.remove(connections.keySet().iterator().next());
    }
  }

  private CommitCalls.Staging staging(TransactionalProducer producer, long number) {
    Transaction transaction = new Transaction(producer.getProducerId(), number);
    return (key, offset) ->
        transaction.row(
            key,
            StagedOffset.newBuilder()
                .setTransactionalId(producer.getTransactionalId())
                .setProducerEpoch(producer.getProducerEpoch())
                .setOffset(
                    offset.toBuilder().setRank(Math.max(offset.getRank(), latestRank(key) + 1)))
                .build());
  }

  private List<Row> end(Marker marker) {
    Transaction transaction = Transaction.of(marker);
    arrivals.get(marker.getProducerId()).forEach(each -> each.ended.add(marker.getNumber()));
    List<Row> changes = new ArrayList<>();
    rows.staged()
        .of(transaction)
        .forEach(
            (key, staged) -> {
              changes.add(transaction.row(key, null));
              if (marker.getCommit() && !isOutranked(key, staged.getOffset().getRank())) {
                changes.add(
                    key.put(
                        staged.getOffset().toBuilder()
                            .setCommittedMs(context.stampMillis())
                            .setRevision(context.appliedIndex())
                            .build()));
              }
            });
    if (marker.getCommit() && !changes.isEmpty()) {
      committed.add(transaction);
    }
    return changes;
  }

  /** A write that timed out is no longer pending, yet may be applied, so those are counted too. */
  private boolean isOutranked(OffsetKey key, long rank) {
    return latestRank(key) > rank
        || rows.staged().of(key).entrySet().stream()
            .anyMatch(
                other ->
                    committed.contains(other.getKey())
                        && other.getValue().getOffset().getRank() > rank);
  }

  private long latestRank(OffsetKey key) {
    return commits.known(key).mapToLong(StoredOffset::getRank).max().orElse(0);
  }

  /** A marker may have been lost to an override, or have come before the offsets were applied. */
  private void askAboutLingering() {
    if (context.nowMillis() < askAtMillis) {
      return;
    }
    askAtMillis = context.nowMillis() + ASK_MILLIS;
    Set<Transaction> staged = new TreeSet<>(rows.staged().transactions());
    committed.retainAll(staged);
    Sets.intersection(staged, seenBefore).forEach(this::ask);
    seenBefore = staged;
  }

  private void ask(Transaction transaction) {
    if (!asking.add(transaction)) {
      return;
    }
    StagedOffset any = rows.staged().of(transaction).values().iterator().next();
    Reply<ResolveResponse> reply =
        Reply.of(
            answer -> {
              if (answer.hasMarker()) {
                term.tryWrite(end(answer.getMarker()));
              }
            },
            refusal -> {});
    context.resolve(
        ResolveRequest.newBuilder()
            .setTransactionalId(any.getTransactionalId())
            .setProducerId(transaction.producerId())
            .setProducerEpoch(any.getProducerEpoch())
            .setNumber(transaction.number())
            .build(),
        reply.andThen(() -> asking.remove(transaction)));
  }
}
