package dev.quorumlog.broker.core.transaction;

import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.core.coordinator.Term;
import dev.quorumlog.internal.CountHostedCommitsRequest;
import dev.quorumlog.v1.CommitCount;
import dev.quorumlog.v1.EndTransactionRequest;
import dev.quorumlog.v1.EndTransactionResponse;
import java.util.ArrayList;
import java.util.List;

/**
 * Counts one term's commits, and holds them back while a backup looks for its cut. A hold is only
 * an effort: whatever gets past it shows in the count. Commits wait rather than being refused,
 * since not every client sends one again.
 */
public final class CommitGate {
  public static final int MAX_HOLD_MILLIS = 5_000;

  /** A few ticks, so that no transaction times out because it was held. */
  private static final int MARGIN_MILLIS = 500;

  private record Held(
      EndTransactionRequest request, Reply<EndTransactionResponse> reply, long until) {}

  private final TransactionContext context;
  private final Term term;
  private final Ledger ledger;
  private final ProducerCalls producers;
  private final List<Held> held = new ArrayList<>();
  private long closedUntil;
  private long commits;

  CommitGate(TransactionContext context, Term term, Ledger ledger, ProducerCalls producers) {
    this.context = context;
    this.term = term;
    this.ledger = ledger;
    this.producers = producers;
    term.onTick(this::release);
    term.onEnd(this::release);
  }

  void end(EndTransactionRequest request, Reply<EndTransactionResponse> reply) {
    long millis = request.getCommit() && isClosed() ? patienceOf(request) : 0;
    if (millis > 0 && held.size() < Term.MAX_WAITING_CALLS) {
      held.add(new Held(request, reply, context.nowMillis() + millis));
    } else {
      pass(request, reply);
    }
  }

  CommitCount count(CountHostedCommitsRequest request) {
    if (request.hasHoldMs()) {
      closedUntil = context.nowMillis() + request.getHoldMs();
      release();
    }
    return CommitCount.newBuilder()
        .setTerms(context.term())
        .setCommits(commits)
        .setUnfinished(
            ledger.all().stream()
                .flatMap(id -> id.row.getEndingsList().stream())
                .filter(ending -> ending.getMarker().getCommit())
                .count())
        .build();
  }

  private boolean isClosed() {
    return context.nowMillis() < closedUntil && !term.hasEnded();
  }

  private long patienceOf(EndTransactionRequest request) {
    TransactionalId id = ledger.find(request.getProducer().getTransactionalId());
    if (id == null || !id.row.hasOpen()) {
      return 0;
    }
    long left = id.row.getOpen().getDeadlineMs() - context.logTimeMillis();
    return Math.min(MAX_HOLD_MILLIS, left - MARGIN_MILLIS);
  }

  private void release() {
    long dueBy = isClosed() ? context.nowMillis() : Long.MAX_VALUE;
    List<Held> due = held.stream().filter(call -> call.until() <= dueBy).toList();
    held.removeIf(call -> call.until() <= dueBy);
    due.forEach(call -> pass(call.request(), call.reply()));
  }

  private void pass(EndTransactionRequest request, Reply<EndTransactionResponse> reply) {
    commits += request.getCommit() ? 1 : 0;
    producers.end(request, reply);
  }
}
