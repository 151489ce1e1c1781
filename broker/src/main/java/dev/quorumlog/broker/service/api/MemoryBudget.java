package dev.quorumlog.broker.service.api;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;

/**
 * Bounds the bytes that clients can make a node hold. A listener that must wait stops reading from
 * that client, so there is at most one waiter for each connection or stream. The oldest waiter and
 * the newest are served in turn: nobody starves, and a newcomer need not outwait a whole queue of
 * clients that each turn out to have stalled. Thread-safe.
 */
public final class MemoryBudget {
  /** A transfer is stalled while it neither ends nor moves this much. */
  public static final int PROGRESS_BYTES = 64 << 10;

  /** After a stall this long, a transfer's bytes stop counting against others if there is room. */
  public static final int SET_ASIDE_MILLIS = 200;

  /** After one this long, a transfer that keeps others from memory is dropped. */
  public static final int STALL_MILLIS = 500;

  private record Waiter(long bytes, Runnable granted) {}

  private final long limitBytes;
  private final Deque<Waiter> waiters = new ArrayDeque<>();
  private long usedBytes;
  private long setAsideBytes;
  private boolean newestIsNext;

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
      while (!waiters.isEmpty()
          && fits((newestIsNext ? waiters.getLast() : waiters.getFirst()).bytes())) {
        Waiter waiter = newestIsNext ? waiters.removeLast() : waiters.removeFirst();
        newestIsNext = !newestIsNext && !waiters.isEmpty();
        usedBytes += waiter.bytes();
        granted.add(waiter.granted());
      }
    }
    granted.forEach(Runnable::run);
  }

  /** Moves a stalled client's bytes out of the budget, unless half as much again is set aside. */
  public boolean trySetAside(long bytes) {
    synchronized (this) {
      if (setAsideBytes + bytes > limitBytes / 2) {
        return false;
      }
      setAsideBytes += bytes;
    }
    release(bytes);
    return true;
  }

  /** Gives back bytes that were set aside. */
  public synchronized void releaseSetAside(long bytes) {
    setAsideBytes -= bytes;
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
