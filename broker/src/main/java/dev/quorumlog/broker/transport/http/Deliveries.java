package dev.quorumlog.broker.transport.http;

import dev.quorumlog.broker.service.consumer.Positions.Delivery;
import dev.quorumlog.broker.transport.http.route.Response;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;

/** Follows one instance's answers to its polls, so that a lost one is read again. Worker only. */
final class Deliveries {
  /** Some proxies reset every connection that they are done with, and must still get on. */
  private static final int MAX_RESETS_IN_A_ROW = 3;

  /** How long a client's next call waits to hear what became of the answer before it. */
  private static final int SENDING_MILLIS = 1_000;

  private final Executor worker;
  private CompletableFuture<Boolean> sending = CompletableFuture.completedFuture(true);
  private boolean lastWasReset;
  private int resets;

  Deliveries(Executor worker) {
    this.worker = worker;
  }

  Response follow(Response answer, Delivery delivery) {
    resets = lastWasReset ? resets + 1 : 0;
    lastWasReset = false;
    CompletableFuture<Boolean> ended = new CompletableFuture<>();
    sending = ended;
    return answer.watchedBy(
        fate -> {
          lastWasReset |= fate == Response.Fate.RESET;
          if (fate == Response.Fate.SENT) {
            delivery.sent();
          } else if (fate == Response.Fate.NOT_SENT || resets < MAX_RESETS_IN_A_ROW) {
            delivery.lost();
          }
          ended.complete(true);
        });
  }

  /**
   * A client can have its answer, and call again on another connection, before the worker hears.
   */
  CompletableFuture<Response> afterSending(Supplier<CompletableFuture<Response>> call) {
    return sending.isDone()
        ? call.get()
        : sending
            .copy()
            .completeOnTimeout(false, SENDING_MILLIS, TimeUnit.MILLISECONDS)
            .thenComposeAsync(ended -> call.get(), worker);
  }
}
