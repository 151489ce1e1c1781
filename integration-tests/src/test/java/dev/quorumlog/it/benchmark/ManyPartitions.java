package dev.quorumlog.it.benchmark;

import static dev.quorumlog.it.benchmark.ScaleCluster.seconds;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.quorumlog.client.Producer;
import dev.quorumlog.client.TopicPartition;
import java.time.Duration;
import java.util.List;
import java.util.stream.IntStream;

/** One topic of 10,000 partitions: making it, leaving it alone, and losing a broker. */
record ManyPartitions(ScaleCluster cluster, Figures figures) {
  private static final String TOPIC = "wide";
  private static final int PARTITIONS = 10_000;
  private static final int ROUNDS = 10;

  /** As long as from one check of retention to the next. */
  private static final Duration IDLE = Duration.ofSeconds(30);

  /** For the JVM to finish compiling what made the topic. */
  private static final Duration SETTLE = Duration.ofSeconds(10);

  void run() {
    Roll roll =
        new Roll(
            IntStream.range(0, PARTITIONS).mapToObj(n -> new TopicPartition(TOPIC, n)).toList());
    double emptyHeap = cluster.liveHeapMebibytes(1);
    try (Producer producer = Producer.builder(cluster.connection()).build()) {
      figures.add(
          "10,000 partitions: created, and a record acknowledged in each (s)",
          seconds(
              () -> {
                cluster.create(List.of(TOPIC), PARTITIONS);
                roll.write(producer);
              }));
      cluster.awaitSettled();
      cluster.awaitIdle();
      figures.add("10,000 partitions: the busiest idle broker (% of a core)", idlePercent());
      figures.add(
          "10,000 partitions: live heap for each replica (KiB)",
          (cluster.liveHeapMebibytes(1) - emptyHeap) * 1024 / PARTITIONS);
      figures.add(
          "10,000 partitions: brokers' CPU for a batch of one record (µs)",
          batchMicros(() -> roll.write(producer)));
      for (int victim : Brokers.IDS) {
        kill(victim, () -> roll.write(producer));
      }
    }
    roll.readBack(cluster);
  }

  private double idlePercent() {
    Uninterruptibles.sleepUninterruptibly(SETTLE);
    List<Long> before = Brokers.IDS.stream().map(cluster::cpuMillis).toList();
    Uninterruptibles.sleepUninterruptibly(IDLE);
    long most =
        Brokers.IDS.stream()
            .mapToLong(id -> cluster.cpuMillis(id) - before.get(Brokers.IDS.indexOf(id)))
            .max()
            .orElseThrow();
    return 100.0 * most / IDLE.toMillis();
  }

  /** Summed over the brokers, after as many rounds to warm them. */
  private double batchMicros(Runnable writeToAll) {
    IntStream.range(0, ROUNDS).forEach(round -> writeToAll.run());
    long before = cluster.brokers().cpuMillis();
    IntStream.range(0, ROUNDS).forEach(round -> writeToAll.run());
    cluster.awaitIdle();
    return 1000.0 * (cluster.brokers().cpuMillis() - before) / ROUNDS / PARTITIONS;
  }

  private void kill(int victim, Runnable writeToAll) {
    Brokers brokers = cluster.brokers();
    figures.add(
        "10,000 partitions: from SIGKILL until a new record is acknowledged in each (s)",
        seconds(
            () -> {
              brokers.signal(victim, "KILL");
              brokers.awaitExit(victim);
              writeToAll.run();
            }));
    figures.add(
        "10,000 partitions: from the broker's start until it leads its share again (s)",
        seconds(
            () -> {
              brokers.start(victim);
              cluster.awaitSettled();
            }));
    cluster.awaitIdle();
  }
}
