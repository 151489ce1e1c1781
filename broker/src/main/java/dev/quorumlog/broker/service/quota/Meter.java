package dev.quorumlog.broker.service.quota;

import java.util.concurrent.atomic.LongAdder;
import java.util.function.LongSupplier;

/** One client's place under a quota of bytes, for the length of one request. */
public final class Meter {
  static final Meter UNLIMITED = new Meter(new Bucket(), 0, () -> 0, new LongAdder());

  private final Bucket bucket;
  private final double perSecond;
  private final LongSupplier nanoClock;
  private final LongAdder throttled;

  Meter(Bucket bucket, double perSecond, LongSupplier nanoClock, LongAdder throttled) {
    this.bucket = bucket;
    this.perSecond = perSecond;
    this.nanoClock = nanoClock;
    this.throttled = throttled;
  }

  public boolean isLimited() {
    return perSecond > 0;
  }

  /** Counts bytes, and gives the milliseconds for which the client must now rest. */
  public int charge(long bytes) {
    int millis = take(bytes);
    if (millis > 0 && bytes > 0) {
      throttled.increment();
    }
    return millis;
  }

  /** What is left of the last rest. */
  public int debtMillis() {
    return take(0);
  }

  /** Cuts a read down to what the quota has room for, but not so far that reads become tiny. */
  public int fit(int maxBytes) {
    if (!isLimited()) {
      return maxBytes;
    }
    double room = Math.max(bucket.room(perSecond, nanoClock.getAsLong()), perSecond / 4);
    return (int) Math.max(1, Math.min(maxBytes, room));
  }

  private int take(long bytes) {
    return isLimited() ? bucket.take(bytes, perSecond, nanoClock.getAsLong()) : 0;
  }
}
