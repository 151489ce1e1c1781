package dev.quorumlog.broker.service.api;

import java.util.concurrent.TimeUnit;

/** The process's clock that never steps, so that listeners and the node can compare their times. */
public final class SteadyTime {
  /** It starts a day in, so that a time of 0 is long past for every timeout. */
  private static final long ORIGIN_NANOS = System.nanoTime() - TimeUnit.DAYS.toNanos(1);

  private SteadyTime() {}

  public static long nanos() {
    return System.nanoTime() - ORIGIN_NANOS;
  }
}
