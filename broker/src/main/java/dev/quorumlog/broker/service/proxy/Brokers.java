package dev.quorumlog.broker.service.proxy;

import com.google.protobuf.Message;
import dev.quorumlog.broker.contract.call.Operation;
import java.util.concurrent.CompletableFuture;

/** This node and, through it, the others. A future fails with a {@code RefusedException}. */
public interface Brokers {
  /** Asks this node. */
  <Q extends Message, R extends Message> CompletableFuture<R> call(
      Operation<Q, R> operation, Q request);

  /** Asks the given node, which may be this one. */
  <Q extends Message, R extends Message> CompletableFuture<R> callNode(
      int node, Operation<Q, R> operation, Q request, long timeoutMillis);
}
