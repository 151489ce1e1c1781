package dev.quorumlog.broker.cluster;

import dev.quorumlog.broker.call.Refusals;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.Refusal;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Iterator;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Spreads work on thousands of things over many turns of the loop. Done in one, it would hold up
 * the node's beats, and the others would take the node for dead.
 */
public final class Chores {
  private static final int SLICE_MILLIS = 10;

  /** A few seconds of work. */
  private static final int MAX_WAITING_ITEMS = 1_000_000;

  private record Chore<T>(Iterator<T> left, Consumer<T> each, Runnable then) {
    void step() {
      each.accept(left.next());
    }
  }

  private final Timers timers;
  private final int sliceItems;
  private final Deque<Chore<?>> waiting = new ArrayDeque<>();
  private long waitingItems;

  /** No turn takes more than {@code sliceItems} steps, nor goes on for long. */
  public Chores(Timers timers, int sliceItems) {
    this.timers = timers;
    this.sliceItems = sliceItems;
  }

  /**
   * Visits each item, and then runs a task. A short list is done at once. Others take their turns
   * in order, so the node's state may change between two items.
   */
  public <T> void forEach(List<T> items, Consumer<T> each, Runnable then) {
    if (isShort(items.size())) {
      items.forEach(each);
      then.run();
      return;
    }
    waiting.add(new Chore<>(items.iterator(), each, then));
    waitingItems += items.size();
    if (waiting.size() == 1) {
      timers.after(1, this::runSlice);
    }
  }

  /** Why a client's call that would visit that many items must be refused, if it must. */
  public @Nullable Refusal refusal(int items) {
    return isShort(items) || waitingItems < MAX_WAITING_ITEMS
        ? null
        : Refusals.of(
            ErrorCode.REQUEST_TIMED_OUT,
            "This node already has " + MAX_WAITING_ITEMS + " topics to describe. Try again.");
  }

  private boolean isShort(int items) {
    return items <= sliceItems / 4;
  }

  private void runSlice() {
    long endMillis = timers.nowMillis() + SLICE_MILLIS;
    Chore<?> chore = waiting.getFirst();
    for (int steps = 0; chore.left().hasNext(); steps++) {
      if (steps == sliceItems || timers.nowMillis() > endMillis) {
        timers.after(1, this::runSlice);
        return;
      }
      waitingItems--;
      chore.step();
    }
    waiting.removeFirst();
    if (!waiting.isEmpty()) {
      timers.after(1, this::runSlice);
    }
    chore.then().run();
  }
}
