package dev.quorumlog.broker.service.metrics;

import java.math.BigDecimal;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.concurrent.atomic.LongAdder;

/** Durations, in buckets that are fixed so that brokers can be added up. Thread-safe. */
public final class Histogram {
  private static final long[] BOUNDS_MICROS = {
    100,
    250,
    500,
    1_000,
    2_500,
    5_000,
    10_000,
    25_000,
    50_000,
    100_000,
    250_000,
    500_000,
    1_000_000,
    2_500_000,
    10_000_000
  };

  private final AtomicLongArray counts = new AtomicLongArray(BOUNDS_MICROS.length + 1);
  private final LongAdder sumNanos = new LongAdder();

  Histogram() {}

  public void record(long nanos) {
    int bucket = 0;
    while (bucket < BOUNDS_MICROS.length && nanos > BOUNDS_MICROS[bucket] * 1000) {
      bucket++;
    }
    counts.incrementAndGet(bucket);
    sumNanos.add(nanos);
  }

  void writeTo(StringBuilder text, String name) {
    long count = 0;
    for (int bucket = 0; bucket < counts.length(); bucket++) {
      count += counts.get(bucket);
      String bound = bucket < BOUNDS_MICROS.length ? decimal(BOUNDS_MICROS[bucket], 6) : "+Inf";
      text.append("%s_bucket{le=\"%s\"} %s\n".formatted(name, bound, count));
    }
    text.append(name).append("_sum ").append(decimal(sumNanos.sum(), 9)).append('\n');
    text.append(name).append("_count ").append(count).append('\n');
  }

  private static String decimal(long value, int scale) {
    return BigDecimal.valueOf(value, scale).stripTrailingZeros().toPlainString();
  }
}
