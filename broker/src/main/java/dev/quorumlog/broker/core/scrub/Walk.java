package dev.quorumlog.broker.core.scrub;

import java.util.function.Consumer;

/** One pass over a part of the store, a step at a time. */
interface Walk {
  /**
   * What one step did.
   *
   * @param costBytes what counts against the rate
   * @param failed a read failed, and may work after a pause
   */
  record Step(long costBytes, boolean failed) {}

  /**
   * How far it has come.
   *
   * @param remainingBytes an estimate
   * @param unreadable how many logs or files it has given up on
   */
  record Progress(long checkedBytes, long remainingBytes, int unreadable) {}

  boolean isDone();

  /** Reads about that much. There is one step at a time. */
  void step(int maxBytes, Consumer<Step> then);

  Progress progress();
}
