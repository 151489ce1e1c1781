package dev.quorumlog.broker.server;

import dev.quorumlog.broker.service.api.MemoryBudget;
import java.util.List;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;
import java.util.function.Consumer;

/**
 * Bounds the records that have been read from disk for clients, and that no listener has yet
 * charged to its budget or dropped. Until then they wait in other threads' queues, which the disk
 * can outrun. Each queue is served in order, so a task sent after the records shows when they have
 * left it.
 */
final class ClientReads {
  private final MemoryBudget budget;
  private final List<? extends Executor> path;

  /** {@code path} holds the threads that records may pass after the node's loop, in that order. */
  ClientReads(long limitBytes, List<? extends Executor> path) {
    this.path = path;
    budget = new MemoryBudget(limitBytes);
  }

  /** Starts a read once there is room. It is given a task to run when it has replied. */
  void start(int maxBytes, Consumer<Runnable> read) {
    Runnable start = () -> read.accept(() -> releaseAfter(0, maxBytes));
    if (budget.acquire(maxBytes, start)) {
      start.run();
    }
  }

  private void releaseAfter(int step, int bytes) {
    try {
      if (step == path.size()) {
        budget.release(bytes);
      } else {
        path.get(step).execute(() -> releaseAfter(step + 1, bytes));
      }
    } catch (RejectedExecutionException stopping) {
      // The reads that still wait end with the node.
    }
  }
}
