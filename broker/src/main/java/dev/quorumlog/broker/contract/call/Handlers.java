package dev.quorumlog.broker.contract.call;

import static com.google.common.base.Preconditions.checkState;

import com.google.protobuf.Message;
import dev.quorumlog.v1.ErrorCode;
import java.util.Map;
import java.util.TreeMap;

/** The code that answers each of a set of operations. */
public final class Handlers {
  /** Answers one call. It may throw {@link RefusedException} instead, before it has replied. */
  @FunctionalInterface
  public interface Handler<Q, R> {
    void handle(Q request, Reply<R> reply);
  }

  private final Map<String, Handler<?, ?>> byName = new TreeMap<>();

  /** Sets the handler of one operation. */
  public <Q extends Message, R extends Message> Handlers on(
      Operation<Q, R> operation, Handler<Q, R> handler) {
    byName.put(operation.name(), handler);
    return this;
  }

  /**
   * Throws unless these answer every call that can reach a node, so that none fails on first use.
   */
  public void requireComplete() {
    for (Operation<?, ?> operation : Operations.BY_NAME.values()) {
      checkState(
          byName.containsKey(operation.name())
              || operation.route() == Operation.Route.BESIDE_THE_NODE,
          "%s has no handler",
          operation);
    }
  }

  /** Passes a call to its handler. */
  @SuppressWarnings("unchecked") // `on` stores a handler only under its own operation.
  public <Q extends Message, R extends Message> void handle(
      Operation<Q, R> operation, Q request, Reply<R> reply) {
    Handler<Q, R> handler = (Handler<Q, R>) byName.get(operation.name());
    if (handler == null) {
      reply.refuse(Refusals.of(ErrorCode.INVALID_REQUEST, operation + " is not answered here."));
    } else {
      reply.runOrRefuse(() -> handler.handle(request, reply));
    }
  }
}
