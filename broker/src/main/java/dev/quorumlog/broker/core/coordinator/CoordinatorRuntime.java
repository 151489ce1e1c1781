package dev.quorumlog.broker.core.coordinator;

import com.google.protobuf.Message;
import dev.quorumlog.broker.contract.call.Operation;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.core.table.Row;
import dev.quorumlog.broker.core.table.TableLeader;
import dev.quorumlog.broker.core.table.TableState;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Runs one replica of a coordinator. Its state follows the table on every replica, through loading,
 * writes and snapshots alike. Its rules are set up anew for each term in which this replica leads.
 */
public final class CoordinatorRuntime implements TableState {
  private final TableState state;
  private final CoordinatorErrors errors;
  private final LongSupplier nowMillis;
  private final Consumer<Term> rules;
  private @Nullable Term term;

  public CoordinatorRuntime(
      TableState state, CoordinatorErrors errors, LongSupplier nowMillis, Consumer<Term> rules) {
    this.state = state;
    this.errors = errors;
    this.nowMillis = nowMillis;
    this.rules = rules;
  }

  /** Answers a call by the rules that {@link CoordinatorCalls} has been given in this term. */
  public <Q extends Message, R extends Message> void handle(
      Operation<Q, R> operation, Q request, Reply<R> reply) {
    if (term == null) {
      reply.refuse(errors.notLeader());
    } else {
      term.handlers.handle(operation, request, reply);
    }
  }

  @Override
  public void apply(List<Row> rows) {
    state.apply(rows);
    if (term != null) {
      term.applied(rows);
    }
  }

  @Override
  public void applyRolledBack(List<Row> rows) {
    state.applyRolledBack(rows);
  }

  @Override
  public long lastStampMillis() {
    return state.lastStampMillis();
  }

  /** This replica leads, and has applied every write that was committed before. */
  public void lead(TableLeader leader) {
    resign();
    term = new Term(leader, errors, nowMillis);
    rules.accept(term);
  }

  /** It no longer leads. The leader's open replies have been refused. */
  public void resign() {
    Term ended = term;
    term = null;
    if (ended != null) {
      ended.end();
    }
  }

  /** Called about ten times a second while it leads. */
  public void tick() {
    if (term != null) {
      term.tick();
    }
  }
}
