package dev.quorumlog.broker.core.controller;

import com.google.protobuf.Message;
import dev.quorumlog.broker.contract.call.AdminOperations;
import dev.quorumlog.broker.contract.call.CopyOperations;
import dev.quorumlog.broker.contract.call.GroupSettingOperations;
import dev.quorumlog.broker.contract.call.Handlers;
import dev.quorumlog.broker.contract.call.Operation;
import dev.quorumlog.broker.contract.call.PeerOperations;
import dev.quorumlog.broker.contract.call.QuotaOperations;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.contract.call.TransactionOperations;
import dev.quorumlog.broker.core.cluster.Calls;
import dev.quorumlog.broker.core.coordinator.CoordinatorRuntime;
import dev.quorumlog.broker.core.coordinator.Term;
import dev.quorumlog.broker.core.host.Services;
import dev.quorumlog.broker.core.metadata.ClusterMetadata;
import dev.quorumlog.broker.core.metadata.InternalTopic;
import dev.quorumlog.broker.core.replica.Replica;
import dev.quorumlog.broker.core.table.Row;
import dev.quorumlog.broker.core.table.TableState;
import dev.quorumlog.internal.Done;
import java.util.List;
import java.util.function.BiFunction;
import org.jspecify.annotations.Nullable;

/** Answers the calls for the controller while this node leads its group. */
public final class Controller {
  /** What lasts for one term of leading. */
  private record Active(
      Term term, Replica replica, Decisions decisions, Recoveries recoveries, StuckGroups stuck) {}

  private final Services services;
  private final Calls calls;
  private final Registrar registrar;
  private final Topics topics;
  private final Moves moves;
  private final LogSizes sizes;
  private @Nullable Active active;
  private boolean reconciling;

  public Controller(Services services, Calls calls, long diskReserveBytes) {
    this.services = services;
    this.calls = calls;
    ClusterMetadata metadata = services.metadata();
    Placement placement = new Placement(metadata, services.peers());
    moves = new Moves(metadata, placement);
    sizes = new LogSizes(services, calls, diskReserveBytes);
    topics = new Topics(services.env(), metadata, placement, moves);
    registrar = new Registrar(services, moves);
  }

  public void register(Handlers handlers) {
    ClusterMetadata metadata = services.metadata();
    handlers.on(
        AdminOperations.CREATE_TOPICS,
        (request, reply) ->
            active().decisions().submitPlan(rows -> topics.create(request, rows), reply));
    handlers.on(
        AdminOperations.ALTER_TOPIC,
        (request, reply) -> {
          if (request.hasReplicationFactor()) {
            submitMoves(rows -> Plan.done(topics.alter(request, rows)), reply);
          } else {
            active().decisions().submit(rows -> topics.alter(request, rows), reply);
          }
        });
    decide(handlers, AdminOperations.DELETE_TOPIC, topics::delete);
    registerCopies(handlers);
    decideForAll(
        handlers, QuotaOperations.ALTER_QUOTAS, new QuotaChanges(metadata.quotas())::alter);
    handlers.on(
        AdminOperations.DESCRIBE_CONTROLLER,
        (request, reply) -> {
          Active current = active();
          current
              .term()
              .confirm(
                  reply.from(index -> QuorumDescription.of(services, current.replica().raft())));
        });
    decide(
        handlers,
        PeerOperations.CREATE_OFFSET_GROUPS,
        (request, rows) -> topics.createInternal(InternalTopic.OFFSETS, rows));
    decide(
        handlers,
        TransactionOperations.CREATE_TRANSACTION_GROUPS,
        (request, rows) -> topics.createInternal(InternalTopic.TRANSACTIONS, rows));
    decide(
        handlers,
        AdminOperations.ALTER_CLUSTER_SETTINGS,
        new SettingChanges(metadata)::alterCluster);
    decide(handlers, GroupSettingOperations.ALTER, new SettingChanges(metadata)::alterGroup);
    decide(handlers, PeerOperations.DECIDE_USER, new Users(metadata)::change);
    decide(handlers, PeerOperations.DECIDE_USERS, new Users(metadata)::changeMany);
    decide(handlers, PeerOperations.OFFER_USER, new UserHistories(metadata)::merge);
    planMoves(
        handlers,
        AdminOperations.REASSIGN,
        (request, rows) -> Plan.done(moves.reassign(request, rows)));
    planMoves(handlers, AdminOperations.DECOMMISSION, moves::decommission);
    planMoves(
        handlers,
        AdminOperations.REBALANCE,
        (request, rows) -> new Rebalance(moves).decide(request, rows));
    decide(
        handlers,
        PeerOperations.REWOUND_GROUPS,
        (request, rows) -> new Losses(metadata).rewound(request, rows));
    decide(
        handlers,
        PeerOperations.REPLICA_REQUESTS,
        (requests, rows) ->
            new ReplicaDecisions(services, active().stuck(), registrar).answer(requests, rows));
    handlers
        .on(
            AdminOperations.ELECT_UNCLEAN,
            (request, reply) -> active().recoveries().electUnclean(request, reply))
        .on(
            PeerOperations.RECOVER_GROUPS,
            (request, reply) -> active().recoveries().recoverAll(request, reply))
        .on(
            PeerOperations.SYNC_METADATA,
            (request, reply) ->
                active().term().confirm(reply.from(index -> Done.getDefaultInstance())));
  }

  private void registerCopies(Handlers handlers) {
    Copies copies = new Copies(services.metadata(), services::nowMillis);
    handlers
        .on(
            CopyOperations.DESCRIBE_COPIES,
            (request, reply) ->
                active().term().confirm(reply.from(index -> copies.describe(request))))
        .on(CopyOperations.REPORT_COPIES, (request, reply) -> reply.done(copies.report(request)));
    decideForAll(handlers, CopyOperations.ALTER_COPIES, copies::alter);
  }

  /** Puts the controller on a replica of the metadata's table. */
  public CoordinatorRuntime runOn(Replica replica, TableState metadata) {
    return new CoordinatorRuntime(
        metadata, Decisions.ERRORS, services::nowMillis, term -> lead(replica, term));
  }

  /**
   * Queues whatever the controller must do unasked, such as registering a node that has appeared.
   */
  public void reconcile() {
    Active current = active;
    if (current == null || reconciling) {
      return;
    }
    reconciling = true;
    current
        .decisions()
        .submit(
            rows -> {
              reconciling = false;
              return registrar.reconcile(current.replica(), rows);
            },
            Reply.of(done -> {}, refusal -> reconciling = false));
  }

  private void lead(Replica replica, Term term) {
    Decisions decisions = new Decisions(term, services.timers(), services.slicer());
    Recoveries recoveries =
        new Recoveries(services, new Surveyor(services, calls), term, decisions);
    active =
        new Active(term, replica, decisions, recoveries, new StuckGroups(services, recoveries));
    term.onEnd(() -> active = null);
    term.onTick(this::reconcile);
    reconciling = false;
    reconcile();
  }

  private <Q extends Message, R extends Message> void decide(
      Handlers handlers, Operation<Q, R> operation, BiFunction<Q, List<Row>, R> decision) {
    handlers.on(
        operation,
        (request, reply) ->
            active().decisions().submit(rows -> decision.apply(request, rows), reply));
  }

  /** As {@link #decide}, but answers only once the live brokers enforce the decision. */
  private <Q extends Message, R extends Message> void decideForAll(
      Handlers handlers, Operation<Q, R> operation, BiFunction<Q, List<Row>, R> decision) {
    handlers.on(
        operation,
        (request, reply) ->
            active()
                .decisions()
                .submit(
                    rows -> decision.apply(request, rows),
                    reply.after(
                        done ->
                            Spreading.toBrokers(
                                services.metadata(), calls, () -> reply.done(done)))));
  }

  private <Q extends Message, R extends Message> void planMoves(
      Handlers handlers, Operation<Q, R> operation, BiFunction<Q, List<Row>, Plan<R>> decision) {
    handlers.on(
        operation, (request, reply) -> submitMoves(rows -> decision.apply(request, rows), reply));
  }

  private <R> void submitMoves(Decisions.Decision<Plan<R>> decision, Reply<R> reply) {
    Decisions decisions = active().decisions();
    sizes.measure(
        room -> decisions.submitPlan(rows -> room.after(decision.decide(rows), rows), reply));
  }

  private Active active() {
    if (active == null) {
      throw new RefusedException(Decisions.NOT_CONTROLLER);
    }
    return active;
  }
}
