package dev.quorumlog.broker.transport.http.console;

import com.google.common.collect.EvictingQueue;
import dev.quorumlog.broker.service.metrics.Histogram;
import dev.quorumlog.broker.transport.http.monitor.GroupLags;
import dev.quorumlog.broker.transport.http.monitor.Observer;
import dev.quorumlog.v1.ClusterStatusResponse;
import dev.quorumlog.v1.NodeStatus;
import dev.quorumlog.v1.Traffic;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;

/** The last minutes, for the charts. It samples only while somebody has looked within that time. */
public final class History {
  private static final int STEP_MILLIS = 3000;
  private static final int SAMPLES = 300;

  /** What is not known is null. Rates are for the cluster, and the latency is this broker's. */
  record Sample(
      long timeMs,
      @Nullable Double writtenBytes,
      @Nullable Double readBytes,
      @Nullable Double produceP99Ms,
      @Nullable Long lag) {}

  private final Observer observer;
  private final Histogram produceTimes;
  private final ScheduledExecutorService worker;
  private final Queue<Sample> samples = EvictingQueue.create(SAMPLES);
  private Map<Integer, Traffic> before = Map.of();
  private long[] countsBefore = {};
  private int samplesLeft;

  public History(Observer observer, Histogram produceTimes, ScheduledExecutorService worker) {
    this.observer = observer;
    this.produceTimes = produceTimes;
    this.worker = worker;
  }

  List<Sample> watch() {
    boolean wasIdle = samplesLeft == 0;
    samplesLeft = SAMPLES;
    if (wasIdle) {
      samples.clear();
      before = Map.of();
      countsBefore = produceTimes.counts();
      sample();
    }
    return List.copyOf(samples);
  }

  private void sample() {
    observer
        .status()
        .exceptionally(unknown -> ClusterStatusResponse.getDefaultInstance())
        .thenAcceptBothAsync(observer.lags(), this::add, worker);
  }

  private void add(ClusterStatusResponse status, GroupLags lags) {
    Map<Integer, Traffic> now = new HashMap<>();
    List<NodeStatus> live =
        status.getNodesList().stream().filter(node -> node.getBroker().getLive()).toList();
    live.forEach(node -> now.put(node.getBroker().getId(), node.getTraffic()));
    long[] counts = produceTimes.counts();
    samples.add(
        new Sample(
            System.currentTimeMillis(),
            rate(before, now, Traffic::getAppendedBytes),
            rate(before, now, Traffic::getFetchedBytes),
            Histogram.p99Millis(countsBefore, counts),
            lags.complete() ? lags.lags().stream().mapToLong(GroupLags.Lag::offsets).sum() : null));
    before = now;
    countsBefore = counts;
    if (--samplesLeft > 0) {
      worker.schedule(this::sample, STEP_MILLIS, TimeUnit.MILLISECONDS);
    }
  }

  /** For each second, over the live nodes; null unless each gave its totals both times. */
  static @Nullable Double rate(
      Map<Integer, Traffic> earlier, Map<Integer, Traffic> later, ToLongFunction<Traffic> total) {
    double sum = 0;
    for (Map.Entry<Integer, Traffic> node : later.entrySet()) {
      Traffic first = earlier.get(node.getKey());
      Traffic last = node.getValue();
      if (first == null || first.getUptimeMs() == 0 || last.getUptimeMs() <= first.getUptimeMs()) {
        return null;
      }
      long grown = total.applyAsLong(last) - total.applyAsLong(first);
      if (grown < 0) {
        return null;
      }
      sum += 1000.0 * grown / (last.getUptimeMs() - first.getUptimeMs());
    }
    return later.isEmpty() ? null : sum;
  }
}
