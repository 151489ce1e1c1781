package dev.quorumlog.admin.command;

import com.google.common.util.concurrent.Uninterruptibles;
import java.time.Duration;
import java.util.function.Predicate;
import java.util.function.Supplier;

/** Waits for what nothing announces. */
public final class Polling {
  private Polling() {}

  /** Asks until an answer is good or the limit has passed, and returns the last answer. */
  public static <T> T until(Supplier<T> ask, Predicate<T> isGood, Duration pause, Duration limit) {
    long deadline = System.nanoTime() + limit.toNanos();
    T answer = ask.get();
    while (!isGood.test(answer) && System.nanoTime() - deadline <= 0) {
      Uninterruptibles.sleepUninterruptibly(pause);
      answer = ask.get();
    }
    return answer;
  }
}
