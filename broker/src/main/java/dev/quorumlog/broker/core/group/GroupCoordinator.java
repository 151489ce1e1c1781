package dev.quorumlog.broker.core.group;

import dev.quorumlog.broker.contract.call.GroupOperations;
import dev.quorumlog.broker.contract.call.Handlers;
import dev.quorumlog.broker.contract.call.Handlers.Handler;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.core.table.Row;
import dev.quorumlog.broker.core.table.TableLeader;
import dev.quorumlog.broker.core.table.TableMachine;
import dev.quorumlog.internal.StoredOffset;
import dev.quorumlog.v1.GroupSummary;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** One replica of one offsets partition. While it leads, it coordinates that partition's groups. */
public final class GroupCoordinator implements TableMachine {
  private final CoordinatorContext context;
  private final GroupRows rows = new GroupRows();
  private final Handlers handlers = new Handlers();
  private @Nullable Term term;

  public GroupCoordinator(CoordinatorContext context) {
    this.context = context;
    handlers
        .on(GroupOperations.JOIN_GROUP, confirmed(led -> led.joins::join))
        .on(GroupOperations.SYNC_GROUP, confirmed(led -> led.members::sync))
        .on(GroupOperations.HEARTBEAT, confirmed(led -> led.members::heartbeat))
        .on(GroupOperations.LEAVE_GROUP, confirmed(led -> led.members::leave))
        .on(GroupOperations.DESCRIBE_GROUP, confirmed(led -> led.operators::describe))
        .on(GroupOperations.DELETE_GROUP, confirmed(led -> led.operators::deleteGroup))
        .on(GroupOperations.DELETE_OFFSETS, confirmed(led -> led.operators::deleteOffsets))
        // These two prove their own answers, by a write and by a confirmed read.
        .on(
            GroupOperations.COMMIT_OFFSETS,
            (commit, reply) -> leading().commits.commit(commit, reply))
        .on(GroupOperations.FETCH_OFFSETS, (fetch, reply) -> leading().fetches.fetch(fetch, reply));
  }

  /** Answers every operation that is routed to a coordinator. */
  public Handlers handlers() {
    return handlers;
  }

  /** Lists this partition's groups, by name. */
  public void listGroups(Reply<List<GroupSummary>> reply) {
    if (term == null) {
      reply.refuse(Ledger.NOT_COORDINATOR);
    } else {
      term.operators.list(reply);
    }
  }

  @Override
  public void apply(List<Row> changes) {
    for (Row change : changes) {
      Slot slot = rows.apply(change);
      if (term != null && slot != null) {
        StoredOffset offset = rows.offset(slot);
        if (offset != null) {
          term.sweep.inspect(slot, offset);
        }
      }
    }
  }

  @Override
  public long lastStampMillis() {
    return rows.lastStampMillis();
  }

  @Override
  public void lead(TableLeader leader) {
    resign();
    term = new Term(context, rows, leader);
  }

  @Override
  public void resign() {
    Term ended = term;
    term = null;
    if (ended != null) {
      ended.end();
    }
  }

  @Override
  public void tick() {
    if (term != null) {
      term.tick();
    }
  }

  private Term leading() {
    if (term == null) {
      throw new RefusedException(Ledger.NOT_COORDINATOR);
    }
    return term;
  }

  /** A handler whose every answer waits for proof that this replica still leads. */
  private <Q, R> Handler<Q, R> confirmed(Function<Term, Handler<Q, R>> handlerOf) {
    return (request, reply) -> {
      Term led = leading();
      Reply<R> confirming = led.ledger.confirming(reply);
      try {
        handlerOf.apply(led).handle(request, confirming);
      } catch (RefusedException e) {
        confirming.refuse(e.refusal());
      }
    };
  }
}
