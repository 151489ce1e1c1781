package dev.quorumlog.broker.transport.grpc;

import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.service.api.MemoryBudget;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.Refusal;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Charges messages to one of the listeners' memory budgets. gRPC tells a message's size only once
 * it is in memory, so those that wait for the budget have a limit of their own.
 */
final class Admission {
  static final Refusal NO_MEMORY =
      Refusals.of(
          ErrorCode.THROTTLING_QUOTA_EXCEEDED,
          "The broker's memory for requests and answers is in use. Try again, with fewer at once.");

  /**
   * How long a client has for each MiB of an answer while others wait. gRPC does not say how much
   * of one has been read, so a slow link cannot be told from a stall any sooner.
   */
  private static final int MILLIS_A_MIB = 1000;

  private final MemoryBudget budget;
  private final Allowance waiting;

  Admission(MemoryBudget budget) {
    this.budget = budget;
    waiting = new Allowance(budget.limitBytes());
  }

  /** Runs {@code admitted} now, or later on {@code loop}; false if it can do neither. */
  boolean admit(long bytes, ScheduledExecutorService loop, Consumer<Charge> admitted) {
    if (admitAtOnce(bytes, loop, admitted)) {
      return true;
    }
    if (!waiting.tryTake(bytes)) {
      return false;
    }
    Runnable granted =
        () -> {
          waiting.giveBack(bytes);
          loop.execute(() -> admitted.accept(new Charge(bytes, loop)));
        };
    if (budget.acquire(bytes, granted)) {
      granted.run();
    }
    return true;
  }

  /** Runs {@code admitted} now, or returns false. */
  boolean admitAtOnce(long bytes, ScheduledExecutorService loop, Consumer<Charge> admitted) {
    boolean taken = budget.tryAcquire(bytes);
    if (taken) {
      admitted.accept(new Charge(bytes, loop));
    }
    return taken;
  }

  /** Bytes that have been taken. Used on one event loop. */
  final class Charge {
    private final long bytes;
    private final ScheduledExecutorService loop;
    private @Nullable Future<?> stallTimer;
    private boolean isSetAside;
    private long unreadMillis;

    private Charge(long bytes, ScheduledExecutorService loop) {
      this.bytes = bytes;
      this.loop = loop;
    }

    /**
     * The bytes now wait for a client that may never read them.
     *
     * @param giveWay runs if the client has stalled while others wait for these bytes
     */
    void awaitClient(Runnable giveWay) {
      unreadMillis += MemoryBudget.SET_ASIDE_MILLIS;
      stallTimer =
          loop.schedule(() -> stall(giveWay), MemoryBudget.SET_ASIDE_MILLIS, TimeUnit.MILLISECONDS);
    }

    /** Once only. */
    void release() {
      if (stallTimer != null) {
        stallTimer.cancel(false);
      }
      if (isSetAside) {
        budget.releaseSetAside(bytes);
      } else {
        budget.release(bytes);
      }
    }

    private void stall(Runnable giveWay) {
      isSetAside = isSetAside || budget.trySetAside(bytes);
      long allowedMillis = MILLIS_A_MIB * ((bytes >> 20) + (isSetAside ? 2 : 1));
      if (unreadMillis >= allowedMillis && budget.hasWaiters()) {
        giveWay.run();
      } else {
        awaitClient(giveWay);
      }
    }
  }
}
