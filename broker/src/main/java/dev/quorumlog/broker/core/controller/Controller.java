package dev.quorumlog.broker.core.controller;

import com.google.protobuf.Message;
import dev.quorumlog.broker.contract.call.AdminOperations;
import dev.quorumlog.broker.contract.call.Handlers;
import dev.quorumlog.broker.contract.call.Operation;
import dev.quorumlog.broker.contract.call.PeerOperations;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.core.cluster.Calls;
import dev.quorumlog.broker.core.host.Services;
import dev.quorumlog.broker.core.replica.Replica;
import dev.quorumlog.broker.core.table.Row;
import dev.quorumlog.broker.core.table.TableLeader;
import dev.quorumlog.internal.Done;
import java.util.List;
import java.util.function.BiFunction;
import org.jspecify.annotations.Nullable;

/** Answers the calls for the controller while this node leads its group. */
public final class Controller {
  /** What lasts for one term of leading. */
  private record Term(Replica replica, Decisions decisions, Recoveries recoveries) {}

  private final Services services;
  private final Calls calls;
  private final Registrar registrar;
  private final Topics topics;
  private final Moves moves;
  private final LogSizes sizes;
  private @Nullable Term term;
  private boolean tidying;

  public Controller(Services services, Calls calls, long diskReserveBytes) {
    this.services = services;
    this.calls = calls;
    Placement placement = new Placement(services);
    moves = new Moves(services, placement);
    sizes = new LogSizes(services, calls, diskReserveBytes);
    topics = new Topics(services, placement, moves);
    registrar = new Registrar(services, moves);
  }

  public void register(Handlers handlers) {
    SettingChanges settings = new SettingChanges(services.metadata());
    Losses losses = new Losses(services.metadata());
    plan(handlers, AdminOperations.CREATE_TOPICS, topics::create);
    handlers.on(
        AdminOperations.ALTER_TOPIC,
        (request, reply) -> {
          if (request.hasReplicationFactor()) {
            submitMoves(rows -> Plan.done(topics.alter(request, rows)), reply);
          } else {
            term().decisions().submit(rows -> topics.alter(request, rows), reply);
          }
        });
    decide(handlers, AdminOperations.DELETE_TOPIC, topics::delete);
    decide(handlers, PeerOperations.CREATE_OFFSET_GROUPS, topics::createOffsetGroups);
    decide(handlers, AdminOperations.ALTER_CLUSTER_SETTINGS, settings::alterCluster);
    decide(handlers, PeerOperations.DECIDE_USER, new Users(services.metadata())::change);
    decide(handlers, PeerOperations.OFFER_USER, new UserHistories(services.metadata())::merge);
    planMoves(
        handlers,
        AdminOperations.REASSIGN,
        (request, rows) -> Plan.done(moves.reassign(request, rows)));
    planMoves(handlers, AdminOperations.DECOMMISSION, moves::decommission);
    planMoves(
        handlers,
        AdminOperations.REBALANCE,
        (request, rows) -> new Rebalance(services, moves).decide(request, rows));
    decide(handlers, PeerOperations.REWOUND_GROUPS, losses::rewound);
    decide(
        handlers,
        PeerOperations.REPLICA_REQUESTS,
        (requests, rows) ->
            new ReplicaDecisions(services, losses, term().recoveries(), registrar)
                .answer(requests, rows));
    handlers
        .on(
            AdminOperations.ELECT_UNCLEAN,
            (request, reply) -> term().recoveries().electUnclean(request, reply))
        .on(
            PeerOperations.RECOVER_GROUPS,
            (request, reply) -> term().recoveries().recoverAll(request, reply))
        .on(PeerOperations.SYNC_METADATA, (request, reply) -> confirm(reply));
  }

  public void lead(Replica replica, TableLeader table) {
    Decisions decisions = new Decisions(table, services.timers(), services.slicer());
    term = new Term(replica, decisions, new Recoveries(services, calls, decisions));
    tidying = false;
    tidy();
  }

  public void resign() {
    Term ended = term;
    term = null;
    if (ended != null) {
      ended.decisions().end();
    }
  }

  /**
   * Queues whatever the controller must do unasked, such as registering a node that has appeared.
   */
  public void tidy() {
    Term current = term;
    if (current == null || tidying) {
      return;
    }
    tidying = true;
    current
        .decisions()
        .submit(
            rows -> {
              tidying = false;
              return registrar.tidy(current.replica(), rows);
            },
            Reply.of(done -> {}, refusal -> tidying = false));
  }

  private void confirm(Reply<Done> reply) {
    term()
        .decisions()
        .table()
        .confirm(
            Reply.of(
                index -> reply.done(Done.getDefaultInstance()),
                refusal -> reply.refuse(Decisions.NOT_CONTROLLER)));
  }

  private <Q extends Message, R extends Message> void decide(
      Handlers handlers, Operation<Q, R> operation, BiFunction<Q, List<Row>, R> decision) {
    handlers.on(
        operation,
        (request, reply) ->
            term().decisions().submit(rows -> decision.apply(request, rows), reply));
  }

  private <Q extends Message, R extends Message> void plan(
      Handlers handlers, Operation<Q, R> operation, BiFunction<Q, List<Row>, Plan<R>> decision) {
    handlers.on(
        operation,
        (request, reply) ->
            term().decisions().submitPlan(rows -> decision.apply(request, rows), reply));
  }

  private <Q extends Message, R extends Message> void planMoves(
      Handlers handlers, Operation<Q, R> operation, BiFunction<Q, List<Row>, Plan<R>> decision) {
    handlers.on(
        operation, (request, reply) -> submitMoves(rows -> decision.apply(request, rows), reply));
  }

  private <R> void submitMoves(Decisions.Decision<Plan<R>> decision, Reply<R> reply) {
    Decisions decisions = term().decisions();
    sizes.measure(
        room -> decisions.submitPlan(rows -> room.after(decision.decide(rows), rows), reply));
  }

  private Term term() {
    if (term == null) {
      throw new RefusedException(Decisions.NOT_CONTROLLER);
    }
    return term;
  }
}
