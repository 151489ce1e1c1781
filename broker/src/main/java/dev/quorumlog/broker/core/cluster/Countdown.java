package dev.quorumlog.broker.core.cluster;

/** Runs a task once a number of others have ended; at once if the number is zero. */
public final class Countdown {
  private final Runnable then;
  private int left;

  public Countdown(int count, Runnable then) {
    this.then = then;
    left = count;
    if (count == 0) {
      then.run();
    }
  }

  public void arrive() {
    if (--left == 0) {
      then.run();
    }
  }
}
