package dev.quorumlog.broker.contract.call;

import com.google.protobuf.Message;
import dev.quorumlog.broker.contract.call.Operation.Route;
import dev.quorumlog.broker.contract.call.Operation.Rule;
import dev.quorumlog.v1.AclRule;
import dev.quorumlog.v1.AclRule.Resource;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.Refusal;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Asks four things of a call in turn: its route, the right that it needs, whether it is audited,
 * and whether a late copy does harm. Only the last step gives an {@link Operation}, so a call that
 * leaves one out does not compile.
 */
final class Definition<Q extends Message, R extends Message> {
  private final String name;
  private final Q request;
  private final R response;
  private final List<Operation<?, ?>> defined;
  private int format = 1;
  private Route route = Route.HERE;
  private Function<Q, String> key = any -> "";
  private Predicate<Q> staysHere = any -> false;
  private Rule<Q, R> rule = (permit, asked, next) -> refuse();

  /** The finished call is added to {@code defined}. */
  Definition(String name, Q request, R response, List<Operation<?, ?>> defined) {
    this.name = name;
    this.request = request;
    this.response = response;
    this.defined = defined;
  }

  /** An older node does not know the call, so it is refused until all have agreed on the format. */
  Definition<Q, R> sinceFormat(int first) {
    format = first;
    return this;
  }

  RightStep here() {
    return routed(Route.HERE);
  }

  RightStep hereWithoutMetadata() {
    return routed(Route.HERE_WITHOUT_METADATA);
  }

  RightStep besideTheNode() {
    return routed(Route.BESIDE_THE_NODE);
  }

  RightStep onController() {
    return routed(Route.CONTROLLER);
  }

  RightStep onCoordinator(Function<Q, String> group) {
    key = group;
    return routed(Route.COORDINATOR);
  }

  RightStep onCoordinator(Function<Q, String> group, Predicate<Q> staysHere) {
    this.staysHere = staysHere;
    return onCoordinator(group);
  }

  RightStep onTransactionCoordinator(Function<Q, String> transactionalId, Predicate<Q> staysHere) {
    key = transactionalId;
    this.staysHere = staysHere;
    return routed(Route.TRANSACTION_COORDINATOR);
  }

  private CompletableFuture<R> refuse() {
    throw new RefusedException(
        ErrorCode.CLUSTER_AUTHORIZATION_FAILED, "No right allows " + name + ".");
  }

  private RightStep routed(Route chosen) {
    route = chosen;
    return new RightStep();
  }

  /** Super users pass whatever is chosen here. */
  final class RightStep {
    AuditStep needs(AclRule.Operation right, Resource resource, Function<Q, String> named) {
      return checkedBy((permit, asked) -> permit.check(right, resource, named.apply(asked)));
    }

    AuditStep needsOnCluster(AclRule.Operation right) {
      return needs(right, Resource.CLUSTER, any -> AclRules.CLUSTER_NAME);
    }

    /** The whole call is refused, or none of it. */
    AuditStep checkedBy(BiFunction<Permit, Q, @Nullable Refusal> check) {
      return filteredBy(
          (permit, asked, next) -> {
            Permit.throwIfAny(check.apply(permit, asked));
            return next.apply(asked);
          });
    }

    AuditStep filteredBy(Rule<Q, R> chosen) {
      rule = chosen;
      return new AuditStep();
    }

    /** No listener offers it. Should one ever, no right allows it and it is audited. */
    LateStep<Q, R> forNodesOnly() {
      return new AuditStep().audited();
    }
  }

  final class AuditStep {
    LateStep<Q, R> audited() {
      return auditedIf(any -> true);
    }

    LateStep<Q, R> auditedIf(Predicate<Q> isChange) {
      return auditedByItemIf(isChange, any -> List.of());
    }

    LateStep<Q, R> auditedByItemIf(Predicate<Q> isChange, Function<R, List<Refusal>> results) {
      return harmful -> finish(isChange, results, false, harmful);
    }

    /** For the traffic of producers and consumers, and reads that are answered at any cost. */
    LateStep<Q, R> unaudited() {
      return auditedIf(any -> false);
    }

    /** Unaudited and harmless if late, and its answer may be dropped for lack of memory. */
    Operation<Q, R> onlyReads() {
      return finish(any -> false, any -> List.of(), true, false);
    }

    private Operation<Q, R> finish(
        Predicate<Q> isChange,
        Function<R, List<Refusal>> results,
        boolean onlyReads,
        boolean harmful) {
      var operation =
          new Operation<>(
              name, request, response, format, route, key, staysHere, rule, isChange, results,
              onlyReads, harmful);
      defined.add(operation);
      return operation;
    }
  }

  /** It is about the copy that one node sends to another, which a link may hold up. */
  interface LateStep<Q extends Message, R extends Message> {
    Operation<Q, R> finish(boolean harmful);

    default Operation<Q, R> harmfulIfLate() {
      return finish(true);
    }

    /**
     * It only reads, is never forwarded, is fenced by a term or generation, or at worst causes an
     * election.
     */
    default Operation<Q, R> harmlessIfLate() {
      return finish(false);
    }
  }
}
