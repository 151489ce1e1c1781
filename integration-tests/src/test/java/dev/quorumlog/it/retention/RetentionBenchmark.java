package dev.quorumlog.it.retention;

import static org.assertj.core.api.Assertions.assertThat;

import dev.quorumlog.it.kit.Cluster;
import dev.quorumlog.it.kit.TestClusters;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Writes 2 GB to a topic that keeps 200 MB, and watches the brokers' disks. */
class RetentionBenchmark {
  @RegisterExtension static final TestClusters CLUSTERS = new TestClusters();

  private static final long MB = 1_000_000;
  private static final long LIMIT_BYTES = 200 * MB;
  private static final long OVERHEAD_BYTES = 200 * MB;
  private static final int RECORD_BYTES = 100_000;
  private static final int RECORDS = 20_000;

  @Test
  void diskStaysWithinTwiceTheLimitPlusTheOverhead() throws InterruptedException {
    Cluster cluster =
        CLUSTERS.start(Cluster.brokers(3).unset("store.memory.bytes").heapMegabytes(512));
    cluster.createTopic("bench", 1, 3, "retention.bytes=" + LIMIT_BYTES);
    AtomicLong peak = new AtomicLong();
    ScheduledExecutorService sampler = Executors.newSingleThreadScheduledExecutor();
    Future<?> sampling =
        sampler.scheduleAtFixedRate(
            () -> peak.accumulateAndGet(Disks.largestBytes(cluster), Math::max),
            0,
            200,
            TimeUnit.MILLISECONDS);
    long started = System.nanoTime();
    try {
      cluster
          .cli()
          .run(
              "bench",
              "produce",
              "--warmup",
              "0",
              "--records",
              "" + RECORDS,
              "--record-size",
              "" + RECORD_BYTES)
          .succeeded();
      System.out.printf(
          "Wrote 2000 MB in %.1f s. Largest data directory:%n",
          (System.nanoTime() - started) / 1e9);
      System.out.printf("  when the writing ended  %d MB%n", Disks.largestBytes(cluster) / MB);
      // Part of the measurement: time for a retention check and for the store to free its files.
      TimeUnit.SECONDS.sleep(40);
    } finally {
      sampling.cancel(false);
      sampler.shutdown();
    }
    long settled = Disks.largestBytes(cluster);
    System.out.printf("  40 s later              %d MB%n", settled / MB);
    System.out.printf("  peak                    %d MB%n", peak.get() / MB);
    assertThat(settled).isGreaterThan(LIMIT_BYTES);
    assertThat(peak.get()).isLessThan(2 * LIMIT_BYTES + OVERHEAD_BYTES);
  }
}
