package dev.quorumlog.broker.service.metrics;

import java.math.BigDecimal;
import java.util.Arrays;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.concurrent.atomic.LongAdder;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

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

  /** How many each bucket holds. */
  public long[] counts() {
    return IntStream.range(0, counts.length()).mapToLong(counts::get).toArray();
  }

  /** The bound of the bucket with the p99 between two {@link #counts}; null if none was added. */
  public static @Nullable Double p99Millis(long[] earlier, long[] later) {
    long added = Arrays.stream(later).sum() - Arrays.stream(earlier).sum();
    int bucket = 0;
    for (long below = later[0] - earlier[0];
        below < 0.99 * added && bucket < BOUNDS_MICROS.length - 1; ) {
      bucket++;
      below += later[bucket] - earlier[bucket];
    }
    return added == 0 ? null : BOUNDS_MICROS[bucket] / 1000.0;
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
