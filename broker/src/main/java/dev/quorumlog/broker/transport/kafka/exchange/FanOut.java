package dev.quorumlog.broker.transport.kafka.exchange;

import dev.quorumlog.broker.transport.kafka.wire.BadRequestException;
import dev.quorumlog.broker.transport.kafka.wire.Limits;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;

/** Makes a call for each item of a request, a few at a time, on one event loop. */
public final class FanOut<T, R> {
  private final List<T> items;
  private final Function<T, CompletableFuture<R>> call;
  private final List<CompletableFuture<R>> started = new ArrayList<>();
  private final CompletableFuture<List<R>> results = new CompletableFuture<>();
  private int finished;
  private boolean starting;

  private FanOut(List<T> items, Function<T, CompletableFuture<R>> call) {
    this.items = items;
    this.call = call;
  }

  /** The results, in order, for items that a client named. */
  public static <T, R> CompletableFuture<List<R>> each(
      Collection<T> items, Function<T, CompletableFuture<R>> call) {
    if (items.size() > Limits.CALLS) {
      throw new BadRequestException(
          "its request names %d items, and the limit is %d".formatted(items.size(), Limits.CALLS));
    }
    return eachKnown(items, call);
  }

  /** The results, in order, for items that the node listed. */
  public static <T, R> CompletableFuture<List<R>> eachKnown(
      Collection<T> items, Function<T, CompletableFuture<R>> call) {
    FanOut<T, R> fanOut = new FanOut<>(new ArrayList<>(items), call);
    fanOut.advance();
    return fanOut.results;
  }

  private void advance() {
    // A call that completes at once must not deepen the stack.
    if (starting) {
      return;
    }
    starting = true;
    try {
      while (started.size() < items.size() && started.size() - finished < Limits.CALLS_AT_ONCE) {
        CompletableFuture<R> next = call.apply(items.get(started.size()));
        started.add(next);
        next.whenComplete(
            (result, thrown) -> {
              finished++;
              advance();
            });
      }
      if (finished == items.size()) {
        results.complete(started.stream().map(CompletableFuture::join).toList());
      }
      starting = false;
    } catch (RuntimeException e) {
      results.completeExceptionally(e);
    }
  }
}
