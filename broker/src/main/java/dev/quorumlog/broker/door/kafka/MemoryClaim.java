package dev.quorumlog.broker.door.kafka;

import dev.quorumlog.broker.api.MemoryBudget;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;

/** The part of a budget that one request holds. Used on its connection's event loop. */
final class MemoryClaim {
  private final MemoryBudget budget;
  private final Executor loop;
  private long heldBytes;

  MemoryClaim(MemoryBudget budget, Executor loop) {
    this.budget = budget;
    this.loop = loop;
  }

  /** Takes bytes now and returns true, or runs {@code granted} on the loop once they are taken. */
  boolean acquire(long bytes, Runnable granted) {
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
  boolean tryAcquire(long bytes) {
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
  void resize(long bytes) {
    long growth = bytes - heldBytes;
    heldBytes = bytes;
    if (growth > 0) {
      budget.take(growth);
    } else if (growth < 0) {
      budget.release(-growth);
    }
  }

  void release() {
    resize(0);
  }

  boolean isHeld() {
    return heldBytes > 0;
  }

  /** Whether somebody waits for the budget that this claim holds a part of. */
  boolean keepsOthersWaiting() {
    return isHeld() && budget.hasWaiters();
  }
}
