package dev.quorumlog.broker.door.grpc;

import dev.quorumlog.broker.api.MemoryBudget;
import dev.quorumlog.broker.call.Refusals;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.Refusal;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Charges messages to the doors' memory budget. gRPC tells a message's size only once it is in
 * memory, so those that wait for the budget have a limit of their own.
 */
final class Admission {
  static final Refusal NO_MEMORY =
      Refusals.of(
          ErrorCode.THROTTLING_QUOTA_EXCEEDED,
          "The broker's memory for requests and answers is in use. Try again, with fewer at once.");

  /** After this long, an answer that its client has not read stops counting against producers. */
  private static final int STALL_MILLIS = 2000;

  private final MemoryBudget budget;
  private final Allowance waiting;
  private final Allowance stalled;

  Admission(MemoryBudget budget) {
    this.budget = budget;
    waiting = new Allowance(budget.limitBytes());
    stalled = new Allowance(budget.limitBytes());
  }

  /** Runs {@code admitted} now, or later on {@code loop}; false if it can do neither. */
  boolean admit(long bytes, ScheduledExecutorService loop, Consumer<Charge> admitted) {
    Charge charge = new Charge(bytes, loop);
    if (budget.tryAcquire(bytes)) {
      admitted.accept(charge);
      return true;
    }
    if (!waiting.tryTake(bytes)) {
      return false;
    }
    Runnable granted =
        () -> {
          waiting.giveBack(bytes);
          loop.execute(() -> admitted.accept(charge));
        };
    if (budget.acquire(bytes, granted)) {
      granted.run();
    }
    return true;
  }

  /** Bytes that have been taken. Used on one event loop. */
  final class Charge {
    private final long bytes;
    private final ScheduledExecutorService loop;
    private @Nullable Future<?> stallTimer;
    private boolean isStalled;

    private Charge(long bytes, ScheduledExecutorService loop) {
      this.bytes = bytes;
      this.loop = loop;
    }

    /** The bytes now wait for a client that may never read them. */
    void awaitClient() {
      stallTimer = loop.schedule(this::stall, STALL_MILLIS, TimeUnit.MILLISECONDS);
    }

    /** Once only. */
    void release() {
      if (stallTimer != null) {
        stallTimer.cancel(false);
      }
      if (isStalled) {
        stalled.giveBack(bytes);
      } else {
        budget.release(bytes);
      }
    }

    private void stall() {
      isStalled = stalled.tryTake(bytes);
      if (isStalled) {
        budget.release(bytes);
      } else {
        awaitClient();
      }
    }
  }
}
