package dev.quorumlog.admin.bench;

import com.google.gson.JsonObject;
import dev.quorumlog.admin.command.Session;
import dev.quorumlog.client.QuorumlogException;
import dev.quorumlog.v1.ErrorCode;
import java.time.Duration;
import java.util.Formatter;
import java.util.Locale;
import org.HdrHistogram.Histogram;

/** The count, size and latency of the records in one run, timed from now. Thread-safe. */
final class Measurement {
  private final Histogram latencyMicros = new Histogram(3);
  private long records;
  private long bytes;
  private final long startNanos = System.nanoTime();
  private long lastNanos = startNanos;

  /** Notes a record that arrived just now. */
  synchronized void timed(int sizeBytes, long dueNanos) {
    counted(1, sizeBytes);
    latencyMicros.recordValue(Math.max(0, lastNanos - dueNanos) / 1000);
  }

  synchronized void counted(int count, long sizeBytes) {
    if (count > 0) {
      records += count;
      bytes += sizeBytes;
      lastNanos = System.nanoTime();
    }
  }

  synchronized long records() {
    return records;
  }

  synchronized void requireProgress(Duration limit) {
    if (System.nanoTime() - lastNanos > limit.toNanos()) {
      throw new QuorumlogException(
          ErrorCode.REQUEST_TIMED_OUT,
          "no record came for " + limit.toSeconds() + " s, after " + records + " had",
          false);
    }
  }

  synchronized void print(Session session, String latencyMeaning) {
    double seconds = Math.max(1, lastNanos - startNanos) / 1e9;
    double perSecond = records / seconds;
    double megabytesPerSecond = bytes / 1e6 / seconds;
    var json = new JsonObject();
    json.addProperty("records", records);
    json.addProperty("seconds", seconds);
    json.addProperty("records_per_second", perSecond);
    json.addProperty("mb_per_second", megabytesPerSecond);
    var text = new Formatter(Locale.ROOT);
    text.format(
        "%d records in %.2f s: %.0f records/s, %.2f MB/s",
        records, seconds, perSecond, megabytesPerSecond);
    if (latencyMicros.getTotalCount() > 0) {
      json.addProperty("p50_ms", millisAt(50));
      json.addProperty("p99_ms", millisAt(99));
      json.addProperty("p999_ms", millisAt(99.9));
      json.addProperty("max_ms", millisAt(100));
      text.format(
          "\nLatency, %s: p50 %.2f ms, p99 %.2f ms, p99.9 %.2f ms, max %.2f ms",
          latencyMeaning, millisAt(50), millisAt(99), millisAt(99.9), millisAt(100));
    }
    session.print(json, () -> session.terminal().print(text.toString()));
  }

  private double millisAt(double percentile) {
    return latencyMicros.getValueAtPercentile(percentile) / 1000.0;
  }
}
