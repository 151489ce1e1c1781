package dev.quorumlog.broker.contract.call;

import dev.quorumlog.v1.Refusal;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiFunction;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Parts a request's items into those that may go on and those that are refused, in order. */
public final class ItemFilter<T> {
  private final List<T> items;
  private final List<T> allowed = new ArrayList<>();
  private final List<@Nullable Refusal> refusals = new ArrayList<>();

  public ItemFilter(List<T> items, Function<T, @Nullable Refusal> check) {
    this.items = items;
    for (T item : items) {
      Refusal refusal = check.apply(item);
      refusals.add(refusal);
      if (refusal == null) {
        allowed.add(item);
      }
    }
  }

  public List<T> allowed() {
    return allowed;
  }

  boolean refusesAny() {
    return allowed.size() < items.size();
  }

  /** Makes a call for the allowed items, unless there is none, and gives a result for each item. */
  <R> CompletableFuture<List<R>> pass(
      Function<List<T>, CompletableFuture<List<R>>> call, BiFunction<T, Refusal, R> refused) {
    return (allowed.isEmpty()
            ? CompletableFuture.completedFuture(List.<R>of())
            : call.apply(allowed))
        .thenApply(results -> merge(results, refused));
  }

  /** A result for each item, given those of the allowed ones. */
  public <R> List<R> merge(List<R> results, BiFunction<T, Refusal, R> refused) {
    if (!refusesAny()) {
      return results;
    }
    Iterator<R> next = results.iterator();
    List<R> merged = new ArrayList<>(items.size());
    for (int index = 0; index < items.size(); index++) {
      Refusal refusal = refusals.get(index);
      merged.add(refusal == null ? next.next() : refused.apply(items.get(index), refusal));
    }
    return merged;
  }
}
