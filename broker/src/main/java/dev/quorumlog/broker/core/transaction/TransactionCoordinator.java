package dev.quorumlog.broker.core.transaction;

import dev.quorumlog.broker.contract.call.TransactionOperations;
import dev.quorumlog.broker.core.coordinator.CoordinatorCalls;
import dev.quorumlog.broker.core.coordinator.CoordinatorErrors;
import dev.quorumlog.broker.core.coordinator.CoordinatorRuntime;
import dev.quorumlog.broker.core.coordinator.Term;
import java.util.List;

/** The coordinator of one transactions partition's ids: its state, and the rule for each call. */
public final class TransactionCoordinator {
  public static final CoordinatorErrors ERRORS =
      CoordinatorErrors.forClients("transactional id", "transactions partition");

  private TransactionCoordinator() {}

  public static CoordinatorRuntime create(TransactionContext context) {
    TransactionRows rows = new TransactionRows();
    return new CoordinatorRuntime(
        rows, ERRORS, context::nowMillis, term -> lead(context, rows, term));
  }

  private static void lead(TransactionContext context, TransactionRows rows, Term term) {
    Ledger ledger = new Ledger(context, term, rows.decoded());
    Transitions transitions = new Transitions(context, term, ledger);
    Markers markers = new Markers(context, term, transitions);
    Expiry expiry = new Expiry(context, ledger);
    CoordinatorCalls calls = new CoordinatorCalls(term, context::refreshMetadata);
    ProducerCalls producers =
        new ProducerCalls(
            context, calls, ledger, transitions, markers, expiry, context.nowMillis());
    ParticipantCalls participants = new ParticipantCalls(ledger, transitions);
    OperatorCalls operators = new OperatorCalls(context, ledger, transitions);
    CommitGate gate = new CommitGate(context, term, ledger, producers);
    calls
        .onProving(TransactionOperations.INIT_TRANSACTIONS, producers::init)
        .onProving(TransactionOperations.ADD_TO_TRANSACTION, producers::add)
        .onProving(TransactionOperations.END_TRANSACTION, gate::end)
        .onProving(TransactionOperations.DESCRIBE_TRANSACTION, operators::describe)
        .onProving(TransactionOperations.ABORT_TRANSACTION, operators::abort)
        .onProving(TransactionOperations.ADMIT, participants::admit)
        .onProving(TransactionOperations.RESOLVE, participants::resolve)
        .on(
            TransactionOperations.COUNT_HOSTED_COMMITS,
            (request, reply) -> reply.done(gate.count(request)))
        .on(
            TransactionOperations.LIST_HOSTED_TRANSACTIONS,
            (request, reply) -> reply.done(operators.list(request.getFilter())));
    ledger.onStored(markers::send);
    term.onTick(expiry::tick);
    for (TransactionalId id : List.copyOf(ledger.all())) {
      markers.send(id, id.row);
      transitions.inherit(id);
    }
  }
}
