package dev.quorumlog.client;

import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;

/**
 * Brings work from any thread to the one thread that owns some state. It holds at most one task for
 * each request in flight.
 */
final class Mailbox {
  private final Queue<Runnable> tasks = new ConcurrentLinkedQueue<>();
  private final Semaphore bell = new Semaphore(0);

  void post(Runnable task) {
    tasks.add(task);
    ring();
  }

  /** Ends the owner's wait, or its next one. */
  void ring() {
    if (bell.availablePermits() == 0) {
      bell.release();
    }
  }

  void runPosted() {
    for (Runnable task = tasks.poll(); task != null; task = tasks.poll()) {
      task.run();
    }
  }

  void awaitUntil(long instant) throws InterruptedException {
    if (bell.tryAcquire(instant - Time.now(), TimeUnit.NANOSECONDS)) {
      bell.drainPermits();
    }
  }
}
