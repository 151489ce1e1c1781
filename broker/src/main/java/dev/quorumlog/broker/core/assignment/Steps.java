package dev.quorumlog.broker.core.assignment;

import com.google.common.base.Suppliers;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Iterator;
import java.util.function.Supplier;
import java.util.function.ToIntFunction;

/**
 * Work that can stop between any two of its steps. A step returns about how many items it touched.
 */
final class Steps {
  /** One step of many. */
  interface Repeated {
    int DONE = -1;

    /** Returns its cost, or {@link #DONE} if nothing was left to do. */
    int next();
  }

  private final Deque<Repeated> stages = new ArrayDeque<>();

  void repeat(Repeated stage) {
    stages.add(stage);
  }

  /** A step for each item that there is when the stage begins. */
  <T> void forEach(Supplier<? extends Iterable<T>> items, ToIntFunction<T> step) {
    Supplier<Iterator<T>> left = Suppliers.memoize(() -> items.get().iterator());
    repeat(() -> left.get().hasNext() ? step.applyAsInt(left.get().next()) : Repeated.DONE);
  }

  /** Takes steps until they have cost that much or none is left, and returns their cost. */
  int run(int budget) {
    int spent = 0;
    while (spent < budget && !stages.isEmpty()) {
      int cost = stages.getFirst().next();
      if (cost == Repeated.DONE) {
        stages.removeFirst();
      } else {
        spent += cost + 1;
      }
    }
    return spent;
  }

  boolean isDone() {
    return stages.isEmpty();
  }
}
