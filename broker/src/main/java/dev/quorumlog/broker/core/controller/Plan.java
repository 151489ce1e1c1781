package dev.quorumlog.broker.core.controller;

import java.util.Collection;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Supplier;

/**
 * The rest of a decision that may be about thousands of topics, and so take many turns of the loop.
 * The metadata stays as it is meanwhile, since nothing else is decided. A step may throw a refusal.
 *
 * @param answer runs after the last step, and may add rows too
 */
record Plan<R>(List<Runnable> steps, Supplier<R> answer) {
  static <R> Plan<R> done(R answer) {
    return new Plan<>(List.of(), () -> answer);
  }

  static <T> List<Runnable> stepsFor(Collection<T> items, Consumer<T> each) {
    return items.stream().<Runnable>map(item -> () -> each.accept(item)).toList();
  }
}
