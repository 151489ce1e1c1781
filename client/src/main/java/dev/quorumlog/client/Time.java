package dev.quorumlog.client;

import static com.google.common.base.Preconditions.checkArgument;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/** The client's clock, which never steps and is never negative, and its one timer. */
final class Time {
  static final long MILLISECOND = 1_000_000;
  static final long SECOND = 1000 * MILLISECOND;

  /** Earlier than any reading by more than any interval. */
  static final long LONG_AGO = Long.MIN_VALUE / 4;

  static final long NEVER = Long.MAX_VALUE;

  /** A broker that is this late with an answer may be frozen, so the others are asked about it. */
  static final long SUSPICION = 300 * MILLISECOND;

  private static final long ORIGIN = System.nanoTime();
  private static final Duration LONGEST = Duration.ofDays(10_000);

  private Time() {}

  /** In nanoseconds, as is every bare instant and interval in this package. */
  static long now() {
    return System.nanoTime() - ORIGIN;
  }

  /** Caps "for ever", so that adding to the result cannot overflow. */
  static long nanos(Duration duration) {
    return (duration.compareTo(LONGEST) > 0 ? LONGEST : duration).toNanos();
  }

  static int millis(Duration duration) {
    return (int) Math.min(Integer.MAX_VALUE, nanos(duration) / MILLISECOND);
  }

  /** The pause after some failures in a row: short enough not to miss a quick election. */
  static long backoff(int failures) {
    return Math.min(200, 10L * failures) * MILLISECOND;
  }

  /** Runs a task that must not block on the JVM's shared timer thread. */
  static void after(long delay, Runnable task) {
    CompletableFuture.delayedExecutor(delay, TimeUnit.NANOSECONDS, Runnable::run).execute(task);
  }

  static String describe(long interval) {
    long millis = interval / MILLISECOND;
    return millis % 1000 == 0 ? millis / 1000 + " s" : millis + " ms";
  }

  static Duration positive(String name, Duration duration) {
    checkArgument(
        duration.compareTo(Duration.ZERO) > 0, "%s must be above zero, not %s", name, duration);
    return duration;
  }
}
