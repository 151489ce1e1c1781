package dev.quorumlog.broker.service.guard;

import static dev.quorumlog.v1.AclRule.Operation.READ;
import static dev.quorumlog.v1.AclRule.Operation.WRITE;
import static dev.quorumlog.v1.AclRule.Resource.GROUP;
import static dev.quorumlog.v1.AclRule.Resource.TOPIC;
import static dev.quorumlog.v1.AclRule.Resource.TRANSACTIONAL_ID;
import static java.util.concurrent.CompletableFuture.failedFuture;

import com.google.protobuf.Message;
import dev.quorumlog.broker.contract.call.BatchWrite;
import dev.quorumlog.broker.contract.call.ItemRules;
import dev.quorumlog.broker.contract.call.LogOperations;
import dev.quorumlog.broker.contract.call.Operation;
import dev.quorumlog.broker.contract.call.Operation.Next;
import dev.quorumlog.broker.contract.call.Permit;
import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.contract.call.Rights;
import dev.quorumlog.broker.contract.call.ShareRules;
import dev.quorumlog.broker.service.api.Api;
import dev.quorumlog.broker.service.api.Caller;
import dev.quorumlog.broker.service.api.MemoryBudget;
import dev.quorumlog.broker.service.quota.Quotas;
import dev.quorumlog.broker.service.security.Accounts;
import dev.quorumlog.broker.service.security.Passwords;
import dev.quorumlog.v1.Acks;
import dev.quorumlog.v1.Broker;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.FetchRequest;
import dev.quorumlog.v1.FetchResponse;
import dev.quorumlog.v1.ListOffsetsRequest;
import dev.quorumlog.v1.ListOffsetsResponse;
import dev.quorumlog.v1.MemberHeartbeatRequest;
import dev.quorumlog.v1.ProduceRequest;
import dev.quorumlog.v1.ProduceResponse;
import dev.quorumlog.v1.ReadRequest;
import dev.quorumlog.v1.ReadResponse;
import dev.quorumlog.v1.Refusal;
import dev.quorumlog.v1.WriteResult;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.function.UnaryOperator;

/**
 * The one place where rights are checked and calls audited: listeners get the node only through
 * this. It checks on the broker that a client talks to, before anything is forwarded, and anew for
 * each call.
 */
public final class Guard implements Api {
  /** The node behind a guard. */
  public interface Unguarded extends Api {
    /** As {@link #produce}, but never creates the topic. */
    CompletableFuture<ProduceResponse> produceToExisting(ProduceRequest request);

    /** For work that is too long for the node's loop or a listener's. */
    Executor workers();
  }

  private final Unguarded node;
  private final Accounts accounts;
  private final UserAdministration users;
  private final RuleAdministration rules;
  private final Auditor auditor;
  private final PatternSubscriptions patterns;

  public Guard(Unguarded node, Accounts accounts, Passwords passwords) {
    this.node = node;
    this.accounts = accounts;
    users = new UserAdministration(new UserStore(node), accounts, passwords);
    rules = new RuleAdministration(new UserStore(node), accounts);
    patterns = new PatternSubscriptions(node);
    auditor = new Auditor(node, accounts);
  }

  @Override
  public <Q extends Message, R extends Message> CompletableFuture<R> call(
      Caller caller, Operation<Q, R> operation, Q request) {
    return guarded(
        caller,
        operation.name(),
        permit -> {
          Next<Q, R> audited =
              allowed ->
                  auditor.call(caller, operation, allowed, () -> pass(caller, operation, allowed));
          CompletableFuture<R> answer = apply(permit, operation, request, audited);
          if (accounts.checksRights() && ShareRules.waitsForRecords(request)) {
            return answer.thenApply(
                late -> ShareRules.stillReadable(permit(caller, operation.name()), request, late));
          }
          return accounts.checksRights() && request instanceof ReadRequest read
              ? answer.thenApply(late -> recheck(caller, read, late))
              : answer;
        });
  }

  @Override
  public CompletableFuture<List<WriteResult>> append(
      Caller caller, List<BatchWrite> writes, Acks acks, int timeoutMillis) {
    if (!accounts.checksRights()) {
      return node.append(caller, writes, acks, timeoutMillis);
    }
    return guarded(
        caller,
        "Produce",
        permit ->
            ItemRules.append(
                permit, writes, allowed -> node.append(caller, allowed, acks, timeoutMillis)));
  }

  @Override
  public CompletableFuture<Broker> findCoordinator(Caller caller, String group) {
    return guarded(
        caller,
        "FindCoordinator",
        permit -> {
          Permit.throwIfAny(permit.checkSight(GROUP, group));
          return node.findCoordinator(caller, group);
        });
  }

  @Override
  public CompletableFuture<ProduceResponse> produce(Caller caller, ProduceRequest request) {
    return guarded(
        caller,
        "Produce",
        permit -> {
          if (request.hasTransaction()) {
            permit.require(WRITE, TRANSACTIONAL_ID, request.getTransaction().getTransactionalId());
          }
          permit.require(WRITE, TOPIC, request.getTopic());
          return permit.rights().allowCreating(request.getTopic())
              ? auditor.mayCreate(
                  caller, List.of(request.getTopic()), () -> node.produce(caller, request))
              : node.produceToExisting(request);
        });
  }

  @Override
  public CompletableFuture<FetchResponse> fetch(Caller caller, FetchRequest request) {
    return guarded(
        caller,
        "Fetch",
        permit -> {
          permit.require(READ, TOPIC, request.getTopic());
          return node.fetch(caller, request)
              .thenApply(
                  late -> {
                    permit(caller, "Fetch").require(READ, TOPIC, request.getTopic());
                    return late;
                  });
        });
  }

  @Override
  public CompletableFuture<ListOffsetsResponse> listOffsets(
      Caller caller, ListOffsetsRequest request) {
    var operation = LogOperations.LIST_OFFSETS;
    return guarded(
        caller,
        operation.name(),
        permit -> apply(permit, operation, request, allowed -> node.listOffsets(caller, allowed)));
  }

  @Override
  public Permit permit(Caller caller) {
    return permit(caller, "Access");
  }

  @Override
  public void auditRefusal(Caller caller, String action, String reason) {
    accounts.audit().refusal(caller.principal().name(), caller.host(), action, "REFUSED", reason);
  }

  @Override
  public Quotas quotas() {
    return node.quotas();
  }

  @Override
  public MemoryBudget memory() {
    return node.memory();
  }

  @Override
  public MemoryBudget answerMemory() {
    return node.answerMemory();
  }

  private static <Q extends Message, R extends Message> CompletableFuture<R> apply(
      Permit permit, Operation<Q, R> operation, Q request, Next<Q, R> next) {
    return permit.rights().isEverything()
        ? next.apply(request)
        : operation.rule().apply(permit, request, next);
  }

  @SuppressWarnings("unchecked") // A request's class decides its operation's types.
  private <Q extends Message, R extends Message> CompletableFuture<R> pass(
      Caller caller, Operation<Q, R> operation, Q request) {
    if (request instanceof MemberHeartbeatRequest heartbeat) {
      return (CompletableFuture<R>)
          patterns.heartbeat(caller, () -> permit(caller).rights(), heartbeat);
    }
    CompletableFuture<? extends Message> aboutAccess = null;
    if (operation.route() == Operation.Route.BESIDE_THE_NODE) {
      aboutAccess = users.answer(request);
      aboutAccess = aboutAccess == null ? rules.answer(operation, request) : aboutAccess;
    }
    return aboutAccess == null
        ? node.call(caller, operation, request)
        : (CompletableFuture<R>) aboutAccess;
  }

  /** A fetch may wait for half a minute, and must not bring what was written after a revoke. */
  @SuppressWarnings("unchecked") // A request's class decides its operation's types.
  private <R> R recheck(Caller caller, ReadRequest request, R answer) {
    Permit now = permit(caller, "FetchBatches");
    return now.rights().isEverything()
        ? answer
        : (R) ItemRules.stillReadable(now, request, (ReadResponse) answer);
  }

  private <R> CompletableFuture<R> guarded(
      Caller caller, String action, Function<Permit, CompletableFuture<R>> call) {
    try {
      return call.apply(permit(caller, action));
    } catch (RefusedException e) {
      return failedFuture(e);
    }
  }

  /**
   * Throws {@link RefusedException} if the caller's sign-in no longer holds. Each refusal goes to
   * the audit log as one of {@code action}.
   */
  private Permit permit(Caller caller, String action) {
    BiFunction<ErrorCode, String, Refusal> refusals = accounts.refusals();
    Rights rights = accounts.rightsOf(caller.principal(), caller.host());
    if (rights != null && rights.isEverything()) {
      return Permit.EVERYTHING;
    }
    String user = caller.principal().name();
    UnaryOperator<Refusal> audited =
        refusal -> {
          accounts
              .audit()
              .refusal(user, caller.host(), action, refusal.getCode().name(), refusal.getMessage());
          return refusal;
        };
    if (rights == null) {
      throw new RefusedException(
          audited.apply(
              Refusals.of(
                  ErrorCode.SASL_AUTHENTICATION_FAILED,
                  "User %s has been deleted or given a new password since it signed in."
                      .formatted(Refusals.quote(user)))));
    }
    return new Permit(
        user, rights, accounts::autoCreatesTopics, accounts::topicName, refusals.andThen(audited));
  }
}
