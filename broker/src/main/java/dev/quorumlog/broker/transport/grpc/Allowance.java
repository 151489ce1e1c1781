package dev.quorumlog.broker.transport.grpc;

import java.util.concurrent.atomic.AtomicLong;

/** A count with a limit, which refuses instead of waiting. Thread-safe. */
final class Allowance {
  private final long limit;
  private final AtomicLong used = new AtomicLong();

  Allowance(long limit) {
    this.limit = limit;
  }

  /** An amount above the limit is allowed when it is alone. */
  boolean tryTake(long amount) {
    long before = used.getAndAdd(amount);
    if (before > 0 && before + amount > limit) {
      used.addAndGet(-amount);
      return false;
    }
    return true;
  }

  void giveBack(long amount) {
    used.addAndGet(-amount);
  }
}
