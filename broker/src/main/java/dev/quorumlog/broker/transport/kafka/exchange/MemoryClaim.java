package dev.quorumlog.broker.transport.kafka.exchange;

import dev.quorumlog.broker.service.api.MemoryBudget;
import dev.quorumlog.broker.transport.kafka.wire.Limits;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;
import org.jspecify.annotations.Nullable;

/** The part of a budget that one request holds. Used on its connection's event loop. */
public final class MemoryClaim {
  private final MemoryBudget budget;
  private final Executor loop;
  private long heldBytes;
  private boolean isSetAside;
  private @Nullable MemoryClaim companion;

  public MemoryClaim(MemoryBudget budget, Executor loop) {
    this.budget = budget;
    this.loop = loop;
  }

  /** Takes bytes now and returns true, or runs {@code granted} on the loop once they are taken. */
  public boolean acquire(long bytes, Runnable granted) {
    Runnable later =
        () -> {
          heldBytes += bytes;
          granted.run();
        };
    if (!budget.acquire(bytes, () -> runOnLoop(later, bytes))) {
      return false;
    }
    heldBytes += bytes;
    return true;
  }

  /** Takes bytes if that needs no waiting. */
  public boolean tryAcquire(long bytes) {
    boolean taken = budget.tryAcquire(bytes);
    if (taken) {
      heldBytes += bytes;
    }
    return taken;
  }

  private void runOnLoop(Runnable task, long grantedBytes) {
    try {
      loop.execute(task);
    } catch (RejectedExecutionException stopping) {
      budget.release(grantedBytes);
    }
  }

  /** Accounts for bytes that already exist, so there is nothing to wait for. */
  public void resize(long bytes) {
    long growth = bytes - heldBytes;
    heldBytes = bytes;
    if (growth > 0) {
      budget.take(growth);
    } else if (growth < 0) {
      budget.release(-growth);
    }
  }

  /** Makes another claim last as long as this one. */
  public void releaseWith(MemoryClaim other) {
    companion = other;
  }

  public void release() {
    if (isSetAside) {
      budget.releaseSetAside(heldBytes);
      heldBytes = 0;
      isSetAside = false;
    }
    resize(0);
    if (companion != null) {
      companion.release();
    }
  }

  public boolean isHeld() {
    return heldBytes > 0;
  }

  /** Lets those who wait past a client that has stalled. False if that takes closing it. */
  public boolean makeWay(int stalledMillis) {
    if (!isHeld() || stalledMillis < MemoryBudget.SET_ASIDE_MILLIS || !budget.hasWaiters()) {
      return true;
    }
    isSetAside = isSetAside || budget.trySetAside(heldBytes);
    return stalledMillis
        < (isSetAside ? Limits.STALL_SECONDS_WHILE_OTHERS_WAIT * 1000 : MemoryBudget.STALL_MILLIS);
  }
}
