package dev.quorumlog.broker.api;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;

/**
 * Bounds the bytes that clients can make a node hold. A door that must wait stops reading from that
 * client, so there is at most one waiter for each connection or stream. Thread-safe.
 */
public final class MemoryBudget {
  private record Waiter(long bytes, Runnable granted) {}

  private final long limitBytes;
  private final Deque<Waiter> waiters = new ArrayDeque<>();
  private long usedBytes;

  public MemoryBudget(long limitBytes) {
    this.limitBytes = limitBytes;
  }

  /**
   * Takes bytes now and returns true, or returns false and runs {@code granted}, on some other
   * caller's thread, once they have been taken. A request above the limit is granted when it is
   * alone.
   */
  public synchronized boolean acquire(long bytes, Runnable granted) {
    if (tryAcquire(bytes)) {
      return true;
    }
    waiters.add(new Waiter(bytes, granted));
    return false;
  }

  /** Takes bytes if that needs no waiting. */
  public synchronized boolean tryAcquire(long bytes) {
    if (waiters.isEmpty() && fits(bytes)) {
      usedBytes += bytes;
      return true;
    }
    return false;
  }

  public long limitBytes() {
    return limitBytes;
  }

  /** Gives bytes back. */
  public void release(long bytes) {
    List<Runnable> granted = new ArrayList<>(0);
    synchronized (this) {
      usedBytes -= bytes;
      while (!waiters.isEmpty() && fits(waiters.getFirst().bytes())) {
        Waiter waiter = waiters.removeFirst();
        usedBytes += waiter.bytes();
        granted.add(waiter.granted());
      }
    }
    granted.forEach(Runnable::run);
  }

  public synchronized long usedBytes() {
    return usedBytes;
  }

  /** Takes bytes that are already in use, even past the limit, which holds later callers back. */
  public synchronized void take(long bytes) {
    usedBytes += bytes;
  }

  public synchronized boolean hasWaiters() {
    return !waiters.isEmpty();
  }

  private boolean fits(long bytes) {
    return usedBytes == 0 || usedBytes + bytes <= limitBytes;
  }
}
