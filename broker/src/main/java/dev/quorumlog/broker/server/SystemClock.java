package dev.quorumlog.broker.server;

import dev.quorumlog.broker.contract.env.Clock;

/** The machine's clocks. */
final class SystemClock implements Clock {
  /** The steady clock starts a day in, so that a time of 0 is long past for every timeout. */
  private static final long START_MILLIS = 86_400_000;

  private final long originNanos = System.nanoTime();

  @Override
  public long nowMillis() {
    return START_MILLIS + (System.nanoTime() - originNanos) / 1_000_000;
  }

  @Override
  public long wallMillis() {
    return System.currentTimeMillis();
  }
}
