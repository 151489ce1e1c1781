package dev.quorumlog.client;

import dev.quorumlog.v1.ErrorCode;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;

/**
 * Asks brokers a harmless question in turn, without waiting long for any, and takes the first
 * answer. A frozen broker costs it {@link #HEAD_START}.
 */
final class Race<R> {
  private static final long HEAD_START = 200 * Time.MILLISECOND;

  /** An answer and who gave it. */
  record Won<R>(String address, R answer) {}

  private final List<String> addresses;
  private final long headStart;
  private final Function<String, CompletableFuture<R>> ask;
  private final CompletableFuture<Won<R>> result = new CompletableFuture<>();
  private final AtomicInteger asked = new AtomicInteger();
  private final Queue<String> failures = new ConcurrentLinkedQueue<>();

  private Race(List<String> addresses, long headStart, Function<String, CompletableFuture<R>> ask) {
    this.addresses = addresses;
    this.headStart = headStart;
    this.ask = ask;
  }

  /** Starts a race, for a question that takes a healthy broker about {@code effort} to answer. */
  static <R> CompletableFuture<Won<R>> among(
      List<String> addresses, long effort, Function<String, CompletableFuture<R>> ask) {
    Race<R> race = new Race<>(addresses, HEAD_START + effort, ask);
    race.start(0);
    return race.result;
  }

  private void start(int index) {
    if (result.isDone() || index == addresses.size() || !asked.compareAndSet(index, index + 1)) {
      return;
    }
    String address = addresses.get(index);
    CompletableFuture<R> attempt = ask.apply(address);
    Futures.whenDone(result, () -> attempt.cancel(false));
    Futures.when(
        attempt,
        answer -> result.complete(new Won<>(address, answer)),
        failure -> failed(index, failure));
    Time.after(headStart, () -> start(index + 1));
  }

  private void failed(int index, QuorumlogException failure) {
    // A node without the service, such as a dedicated controller, says nothing about the others.
    if (!failure.isRetriable() && failure.code() != ErrorCode.UNSUPPORTED_VERSION) {
      result.completeExceptionally(failure);
      return;
    }
    failures.add(failure.detail());
    if (failures.size() < addresses.size()) {
      start(index + 1);
      return;
    }
    result.completeExceptionally(
        new QuorumlogException(
            ErrorCode.BROKER_NOT_AVAILABLE,
            "no broker is reachable ("
                + String.join("; ", failures)
                + "). Check that the cluster is running, that these are its gRPC ports, and whether they need TLS",
            false));
  }
}
