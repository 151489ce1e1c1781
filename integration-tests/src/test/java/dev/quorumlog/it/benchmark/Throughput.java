package dev.quorumlog.it.benchmark;

import dev.quorumlog.it.benchmark.Contender.Flood;
import dev.quorumlog.it.benchmark.Driver.Tuning;
import java.util.ArrayList;
import java.util.List;
import java.util.function.ToDoubleFunction;

/** Producing and consuming at full speed. One contender's runs follow each other. */
record Throughput(int rounds, double seconds, Results results) {
  private static final int MAX_WARM_RUNS = 30;
  private static final int WARM_WINDOW = 3;

  /** A read has few and large fetches, so their code takes many reads to be compiled. */
  private static final int WARM_READS = 12;

  /** Linux writes back what has been dirty for 30 s, and sooner when there is much. */
  private static final int SUSTAINED_RUNS = 9;

  /** About 700 MB. */
  private static final int STORED_RECORDS = 2_000_000;

  /** Each shape takes paths of its own, so each is warmed. */
  void bursts(Contender contender, int partitions, Tuning tuning, String shape) {
    warm(contender, partitions, tuning).forEach(run -> add(contender, shape, run));
  }

  /** Runs until three runs are, together, neither faster nor cheaper than the three before. */
  List<Flood> warm(Contender contender, int partitions, Tuning tuning) {
    List<Flood> runs = new ArrayList<>();
    while (runs.size() < MAX_WARM_RUNS && !isFlat(runs)) {
      Flood run = contender.flood(partitions, tuning, seconds);
      System.err.printf(
          "Warming %s: %s records/s, %s ms/MB%n",
          contender.name(),
          Results.number(run.recordsPerSecond()),
          Results.number(run.brokerCpu()));
      runs.add(run);
    }
    return runs.subList(runs.size() - WARM_WINDOW, runs.size());
  }

  /** One run that outlasts the page cache's patience. */
  void sustained(Contender contender) {
    Flood run = contender.flood(12, Tuning.DEFAULT, SUSTAINED_RUNS * seconds, Long.MAX_VALUE);
    add(contender, "12 partitions, sustained", run);
    results.add("Resident memory of a broker (MiB)", contender.name(), run.residentMegabytes());
    if (run.loopCpu() > 0) {
      results.add(
          "The loops' share of that CPU (%)",
          contender.name(), 100 * run.loopCpu() / run.brokerCpu());
      // Each of the three loops handles every byte, as a leader or as a follower.
      results.add("Rate at which one loop is full (MB/s)", contender.name(), 3000 / run.loopCpu());
    }
  }

  private void add(Contender contender, String shape, Flood run) {
    results.add(
        "Produce, " + shape + " (thousand records/s)",
        contender.name(),
        run.recordsPerSecond() / 1000);
    results.add("Brokers' CPU, " + shape + " (ms/MB)", contender.name(), run.brokerCpu());
  }

  /** Reads a topic of default batches from the page cache and, if asked, from the disk. */
  void read(Contender contender, String shape, boolean alsoCold) {
    String topic = contender.store(STORED_RECORDS, Tuning.DEFAULT);
    for (int round = -WARM_READS; round < rounds; round++) {
      double rate = contender.readRate(topic, STORED_RECORDS);
      if (round >= 0) {
        results.add(
            "Consume from the start, " + shape + " (thousand records/s)",
            contender.name(),
            rate / 1000);
      }
    }
    for (int round = 0; alsoCold && round < rounds; round++) {
      contender.brokers().evictFromPageCache();
      results.add(
          "Consume from the start, cold (thousand records/s)",
          contender.name(),
          contender.readRate(topic, STORED_RECORDS) / 1000);
    }
    if (alsoCold) {
      produceBesideColdReader(contender, topic);
    }
    contender.brokers().deleteTopic(topic);
  }

  private void produceBesideColdReader(Contender contender, String topic) {
    for (int round = 0; round < rounds; round++) {
      contender.brokers().evictFromPageCache();
      double rate =
          contender.produceRateWhile(
              () -> Contender.inThread(() -> contender.readRate(topic, STORED_RECORDS)));
      results.add(
          "Produce while a cold reader runs (thousand records/s)", contender.name(), rate / 1000);
    }
  }

  void tail(Contender contender) {
    for (int round = 0; round < rounds; round++) {
      results.add(
          "Consume, tailing a producer at full speed (thousand records/s)",
          contender.name(),
          contender.tailingRate(seconds) / 1000);
    }
  }

  private static boolean isFlat(List<Flood> runs) {
    int count = runs.size();
    if (count < 2 * WARM_WINDOW) {
      return false;
    }
    List<Flood> earlier = runs.subList(count - 2 * WARM_WINDOW, count - WARM_WINDOW);
    List<Flood> later = runs.subList(count - WARM_WINDOW, count);
    return sum(later, Flood::recordsPerSecond) < 1.03 * sum(earlier, Flood::recordsPerSecond)
        && sum(later, Flood::brokerCpu) > 0.97 * sum(earlier, Flood::brokerCpu);
  }

  private static double sum(List<Flood> runs, ToDoubleFunction<Flood> figure) {
    return runs.stream().mapToDouble(figure).sum();
  }
}
