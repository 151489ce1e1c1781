package dev.quorumlog.broker.service.quota;

/**
 * A token bucket that may run into debt, since what a request has cost is often known only
 * afterwards. Its rate is given with each call, so that a changed quota holds at once.
 */
public final class Bucket {
  /** What an idle client may take at once. Kafka's eleven windows of a second come to the same. */
  public static final int BURST_SECONDS = 10;

  private double used;
  private long lastNanos;

  /** Takes {@code amount}, and gives the milliseconds until any debt is paid. */
  public synchronized int take(double amount, double perSecond, long nowNanos) {
    // An empty bucket has no last time that matters.
    if (used == 0 || nowNanos - lastNanos > 0) {
      used = used == 0 ? 0 : Math.max(0, used - perSecond * (nowNanos - lastNanos) / 1e9);
      lastNanos = nowNanos;
    }
    used = Math.max(0, used + amount);
    return (int) Math.ceil(Math.max(0, used / perSecond - BURST_SECONDS) * 1000);
  }
}
