package dev.quorumlog.broker.service.quota;

/**
 * A token bucket that may run into debt, since what a request has cost is often known only
 * afterwards. Its rate is given with each call, so that a changed quota holds at once.
 */
public final class Bucket {
  /** What an idle client may take at once. Kafka's eleven windows of a second come to the same. */
  private static final int BURST_SECONDS = 10;

  private double used;
  private double lastPerSecond;
  private long lastNanos;

  /** Takes {@code amount}, and gives the milliseconds until any debt is paid. */
  public synchronized int take(double amount, double perSecond, long nowNanos) {
    double debt = amount - room(perSecond, nowNanos);
    used += amount;
    return (int) Math.ceil(Math.max(0, debt) / perSecond * 1000);
  }

  /** Takes {@code amount} only if that makes no debt. */
  synchronized boolean tryTake(double amount, double perSecond, long nowNanos) {
    return room(perSecond, nowNanos) >= amount && take(amount, perSecond, nowNanos) == 0;
  }

  /** What may be taken now; below 0 in debt. */
  synchronized double room(double perSecond, long nowNanos) {
    // A full bucket has no last time that matters.
    if (used == 0 || nowNanos - lastNanos > 0) {
      used = used == 0 ? 0 : Math.max(0, used - perSecond * (nowNanos - lastNanos) / 1e9);
      lastNanos = nowNanos;
    }
    // What was taken under a higher quota must not become hours of debt under a lower one.
    if (perSecond < lastPerSecond) {
      used *= perSecond / lastPerSecond;
    }
    lastPerSecond = perSecond;
    return perSecond * BURST_SECONDS - used;
  }
}
