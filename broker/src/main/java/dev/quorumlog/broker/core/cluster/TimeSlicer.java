package dev.quorumlog.broker.core.cluster;

import dev.quorumlog.broker.contract.call.Refusals;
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
 * the node's heartbeats, and the others would take the node for dead. A slice is a small part of a
 * full turn, so that clients who keep asking for new leaders do not starve the elections.
 */
public final class TimeSlicer {
  private static final int SLICE_MILLIS = 4;
  private static final int SHORT_STEPS = 256;

  /** A few seconds of work. */
  private static final int MAX_WAITING_STEPS = 1_000_000;

  private static final class Job {
    final Runnable step;
    final Runnable then;
    long stepsLeft;

    Job(long steps, Runnable step, Runnable then) {
      this.step = step;
      this.then = then;
      stepsLeft = steps;
    }
  }

  private final Timers timers;
  private final int sliceSteps;
  private final Deque<Job> waiting = new ArrayDeque<>();
  private long waitingSteps;

  /** No turn takes more than {@code sliceSteps} steps, nor goes on for long. */
  public TimeSlicer(Timers timers, int sliceSteps) {
    this.timers = timers;
    this.sliceSteps = sliceSteps;
  }

  /**
   * Takes a step that many times, and then runs a task. A short job is done at once. Others run in
   * order, so that only one answer at a time is half made, and the node's state may change between
   * two steps.
   */
  public void repeat(long steps, Runnable step, Runnable then) {
    if (isShort(steps)) {
      for (long taken = 0; taken < steps; taken++) {
        step.run();
      }
      then.run();
      return;
    }
    waiting.add(new Job(steps, step, then));
    waitingSteps += steps;
    if (waiting.size() == 1) {
      timers.after(1, this::runSlice);
    }
  }

  /** Like {@link #repeat}, with a step for each item. */
  public <T> void forEach(List<T> items, Consumer<T> each, Runnable then) {
    Iterator<T> left = items.iterator();
    repeat(items.size(), () -> each.accept(left.next()), then);
  }

  /** Why a client's call that would take that many steps must be refused, if it must. */
  public @Nullable Refusal refusal(long steps) {
    return isShort(steps) || waitingSteps < MAX_WAITING_STEPS
        ? null
        : Refusals.of(
            ErrorCode.REQUEST_TIMED_OUT,
            "This node already has " + MAX_WAITING_STEPS + " partitions to describe. Try again.");
  }

  private boolean isShort(long steps) {
    return steps <= Math.min(SHORT_STEPS, sliceSteps / 4);
  }

  private void runSlice() {
    long endMillis = timers.nowMillis() + SLICE_MILLIS;
    Job job = waiting.getFirst();
    int taken = 0;
    do {
      job.stepsLeft--;
      waitingSteps--;
      job.step.run();
    } while (job.stepsLeft > 0 && ++taken < sliceSteps && timers.nowMillis() < endMillis);
    if (job.stepsLeft == 0) {
      waiting.removeFirst();
    }
    if (!waiting.isEmpty()) {
      timers.after(1, this::runSlice);
    }
    if (job.stepsLeft == 0) {
      job.then.run();
    }
  }
}
