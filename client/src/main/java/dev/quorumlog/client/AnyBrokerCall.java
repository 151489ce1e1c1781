package dev.quorumlog.client;

import dev.quorumlog.v1.ErrorCode;
import io.grpc.MethodDescriptor;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * A unary call that any broker can answer, carried through failures. A slow answer is waited for,
 * unless its broker has fallen silent both to this client and to the cluster.
 */
final class AnyBrokerCall<Q, R> {
  private static final long WRITE_RETRIES_FOR = 5 * Time.SECOND;

  private final Brokers brokers;
  private final MethodDescriptor<Q, R> method;
  private final Q request;
  private final Retry retry;
  private final long deadline;
  private final long retryUntil;
  private final CompletableFuture<R> result = new CompletableFuture<>();

  // Each step starts from the completion of the one before, so these need no lock.
  private int failures;
  private boolean uncertain;
  private @Nullable QuorumlogException lastFailure;

  AnyBrokerCall(
      Brokers brokers, MethodDescriptor<Q, R> method, Q request, Retry retry, long timeout) {
    this.brokers = brokers;
    this.method = method;
    this.request = request;
    this.retry = retry;
    long now = Time.now();
    this.deadline = now + timeout;
    this.retryUntil = retry == Retry.WRITE ? Math.min(deadline, now + WRITE_RETRIES_FOR) : deadline;
  }

  /** Cancelling the future ends the call. */
  CompletableFuture<R> start() {
    chooseBroker();
    return result;
  }

  private void chooseBroker() {
    if (result.isDone()) {
      return;
    }
    String favourite = brokers.favourite();
    // A write that is lost with a dead broker cannot be repeated, so look before sending one.
    if (favourite != null && retry != Retry.WRITE) {
      send(favourite);
      return;
    }
    Futures.when(
        brokers.probe(favourite, deadline - Time.now()),
        won -> {
          brokers.favour(won.address());
          send(won.address());
        },
        this::failed);
  }

  private void send(String address) {
    if (result.isDone()) {
      return;
    }
    CompletableFuture<R> attempt =
        brokers.channels().call(address, method, request, deadline - Time.now());
    Futures.whenDone(result, () -> attempt.cancel(false));
    Futures.when(
        attempt,
        result::complete,
        failure -> {
          QuorumlogException cause = attempt.isCancelled() ? fellSilent(address) : failure;
          uncertain |= retry != Retry.READ && cause.mayHaveBeenWritten();
          if (cause.isRetriable()) {
            brokers.shun(address);
          }
          failed(cause);
        });
    watch(address, attempt, Time.SUSPICION);
  }

  private void watch(String address, CompletableFuture<R> attempt, long interval) {
    Time.after(
        interval,
        () -> {
          if (attempt.isDone()) {
            return;
          }
          long next = Math.min(Time.SECOND, interval + interval / 8);
          Futures.when(
              brokers.probe(address, deadline - Time.now()),
              won -> {
                if (won.address().equals(address)
                    || Brokers.isLive(won.answer(), brokers.idOf(address))) {
                  watch(address, attempt, next);
                } else {
                  attempt.cancel(false);
                }
              },
              failure -> watch(address, attempt, next));
        });
  }

  private void failed(QuorumlogException failure) {
    long pause = Time.backoff(++failures);
    boolean outOfTime = Time.now() + pause >= retryUntil;
    // The deadline cut the last attempt short: an earlier one says more about the cause.
    QuorumlogException cause =
        lastFailure != null && failure.isRetriable() && Time.now() >= deadline
            ? lastFailure
            : failure;
    lastFailure = cause;
    boolean again =
        failure.isRetriable()
            && brokers.channels().hasReachedABroker()
            && retry != Retry.NEVER
            && !(retry == Retry.WRITE && uncertain);
    if (again && !outOfTime) {
      Time.after(pause, this::chooseBroker);
    } else {
      result.completeExceptionally(cause.withOutcome(uncertain));
    }
  }

  private static QuorumlogException fellSilent(String address) {
    return new QuorumlogException(
        ErrorCode.NETWORK_EXCEPTION, "the broker at " + address + " stopped answering", true);
  }
}
