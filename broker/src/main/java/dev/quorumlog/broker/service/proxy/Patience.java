package dev.quorumlog.broker.service.proxy;

import dev.quorumlog.v1.Refusal;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/** Decides, for one request, whether to try again and when. Used by one step at a time. */
final class Patience {
  private static final long FIRST_PAUSE_MILLIS = 5;
  private static final long LAST_PAUSE_MILLIS = 200;

  private final Routes routes;
  private long deadlineMillis;
  private long pauseMillis;

  /** Starts the time, with {@code waitMillis} more for a request that asked to wait. */
  Patience(Routes routes, long waitMillis) {
    this.routes = routes;
    renew();
    deadlineMillis += waitMillis;
  }

  /** The request has made progress, so its time starts again. */
  void renew() {
    deadlineMillis = routes.clock().nowMillis() + routes.patienceMillis();
    pauseMillis = FIRST_PAUSE_MILLIS;
  }

  /** Whether a write is sure not to have happened, and a leader may soon take it. */
  boolean allowsWriteAfter(Refusal refusal) {
    return !refusal.getMayHaveBeenWritten() && allowsReadAfter(refusal);
  }

  boolean allowsReadAfter(Refusal refusal) {
    return switch (refusal.getCode()) {
      case LEADER_NOT_AVAILABLE,
          NOT_LEADER_OR_FOLLOWER,
          BROKER_NOT_AVAILABLE,
          NETWORK_EXCEPTION,
          OFFSET_NOT_AVAILABLE,
          REQUEST_TIMED_OUT ->
          routes.clock().nowMillis() < deadlineMillis;
      default -> false;
    };
  }

  /** Completes, on a worker, when it is time for the next try. */
  @SuppressWarnings("FutureReturnValueIgnored") // The task only completes the returned future.
  CompletableFuture<Boolean> pause() {
    var due = new CompletableFuture<Boolean>();
    routes.workers().schedule(() -> due.complete(true), pauseMillis, TimeUnit.MILLISECONDS);
    pauseMillis = Math.min(LAST_PAUSE_MILLIS, pauseMillis * 2);
    return due;
  }
}
