package dev.quorumlog.it.benchmark;

import dev.quorumlog.it.benchmark.Driver.Tuning;
import dev.quorumlog.it.kit.Patience;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BooleanSupplier;
import org.HdrHistogram.Histogram;

/** The measures of transactions, all with Kafka's Java client. */
final class Transactions {
  private static final int RECORDS = 10;
  private static final int MANY_PRODUCERS = 16;
  private static final int FILLING_PRODUCERS = 256;

  private final List<Contender> contenders;
  private final int rounds;
  private final double seconds;
  private final Results results;

  /** The contenders are Kafka as it ships, Kafka with fsync and quorumlog, already started. */
  Transactions(List<Contender> contenders, int rounds, double seconds, Results results) {
    this.contenders = contenders;
    this.rounds = rounds;
    this.seconds = seconds;
    this.results = results;
  }

  void compare() {
    List<Contender> systems = List.of(contenders.get(0), contenders.get(2));
    systems.forEach(contender -> rate(contender, MANY_PRODUCERS, 12 * seconds));
    for (int round = 0; round < rounds; round++) {
      for (Contender each : contenders) {
        results.add(
            "Transactions a second, 16 producers",
            each.name(),
            rate(each, MANY_PRODUCERS, seconds));
        alone(each);
      }
    }
    for (Contender each : systems) {
      results.add("Gap in commits after SIGKILL of the coordinator (ms)", each.name(), gap(each));
    }
  }

  private static double rate(Contender contender, int producers, double seconds) {
    try (var load = new TransactionLoad(contender, producers, Tuning.DEFAULT)) {
      var done = new AtomicLong();
      long began = System.nanoTime();
      load.repeat(
          during(seconds),
          client -> {
            client.begin(RECORDS, Contender.RECORD_BYTES, 0);
            client.commit();
            done.incrementAndGet();
          });
      return done.get() * 1e9 / (System.nanoTime() - began);
    }
  }

  /** One producer's rate, and how long a consumer waits for each whole transaction meanwhile. */
  private void alone(Contender contender) {
    var commitsAt = new ArrayList<Long>();
    var wholeAt = new HashMap<Long, Long>();
    var toRead = new AtomicLong(Long.MAX_VALUE);
    try (var load = new TransactionLoad(contender, 1, Tuning.DEFAULT);
        var reader = ((KafkaDriver) contender.driver()).reader(load.topic, "read_committed")) {
      CompletableFuture<Void> reading = load.beside(() -> read(reader, toRead, wholeAt));
      long began = System.nanoTime();
      load.repeat(
          during(seconds),
          client -> {
            client.begin(RECORDS, Contender.RECORD_BYTES, commitsAt.size());
            commitsAt.add(System.nanoTime());
            client.commit();
          });
      double rate = commitsAt.size() * 1e9 / (System.nanoTime() - began);
      results.add("Transactions a second, 1 producer", contender.name(), rate);
      toRead.set(commitsAt.size());
      Patience.await("the consumer has every transaction").until(reading::isDone);
      reading.join();
    }
    var micros = new Histogram(3);
    // The first fifth opens the connections and is not counted.
    for (int number = commitsAt.size() / 5; number < commitsAt.size(); number++) {
      micros.recordValue((wholeAt.get((long) number) - commitsAt.get(number)) / 1000);
    }
    results.add(
        "p99 from `commitTransaction` to a `read_committed` consumer (ms)",
        contender.name(),
        micros.getValueAtPercentile(99) / 1000.0);
  }

  private static void read(Driver.Reader reader, AtomicLong toRead, Map<Long, Long> wholeAt) {
    var counts = new HashMap<Long, Integer>();
    while (wholeAt.size() < toRead.get()) {
      reader.poll(
          number -> {
            if (counts.merge(number, 1, Integer::sum) == RECORDS) {
              wholeAt.put(number, System.nanoTime());
            }
          });
    }
  }

  /** The longest that a transaction took, in milliseconds. */
  private static double gap(Contender contender) {
    Brokers brokers = contender.brokers();
    var done = new AtomicLong();
    var longest = new AtomicLong();
    try (var load = new TransactionLoad(contender, 1, Tuning.FAILOVER)) {
      int victim = brokers.transactionCoordinator(load.first().id);
      CompletableFuture<Void> strike =
          load.beside(
              () -> {
                awaitMore(done);
                longest.set(0);
                brokers.signal(victim, "KILL");
                brokers.awaitExit(victim);
                awaitMore(done);
              });
      load.repeat(
          () -> !strike.isDone(),
          client -> {
            long began = System.nanoTime();
            client.begin(RECORDS, Contender.RECORD_BYTES, 0);
            client.commit();
            longest.accumulateAndGet(System.nanoTime() - began, Math::max);
            done.incrementAndGet();
          });
      strike.join();
      brokers.start(victim);
      brokers.awaitInSync(load.topic);
    }
    return longest.get() / 1e6;
  }

  private static void awaitMore(AtomicLong done) {
    long until = done.get() + 20;
    Patience.await("transactions to flow").until(() -> done.get() >= until);
  }

  /**
   * Runs a tenth of that many small transactions on a new quorumlog cluster, and then the rest, or
   * as many as there is time for. Each row names the count that was reached.
   */
  void grow(long transactions, Duration limit) {
    BooleanSupplier inTime = during(limit.toMillis() / 1000.0);
    Contender ours = contenders.get(2);
    contenders.get(0).brokers().close();
    Starts.start(ours);
    var done = new AtomicLong();
    try (var load = new TransactionLoad(ours, FILLING_PRODUCERS, Tuning.DEFAULT)) {
      for (long goal : List.of(transactions / 10, transactions)) {
        var begun = new AtomicLong(done.get());
        load.repeat(
            () -> inTime.getAsBoolean() && begun.getAndIncrement() < goal,
            client -> {
              client.begin(1, Long.BYTES, 0);
              if (done.incrementAndGet() % 10 == 0) {
                client.abort();
              } else {
                client.commit();
              }
            });
        weigh(ours, load.topic, String.format(Locale.ROOT, "After %,d transactions: ", done.get()));
      }
    }
  }

  private void weigh(Contender ours, String topic, String label) {
    Brokers brokers = ours.brokers();
    brokers.awaitIdle();
    results.add(label + "live heap of a broker (MiB)", ours.name(), brokers.liveHeapMebibytes(1));
    brokers.close();
    long began = System.nanoTime();
    Brokers.IDS.forEach(brokers::start);
    brokers.awaitInSync(topic);
    double restart = (System.nanoTime() - began) / 1e9;
    results.add(label + "from SIGKILL of all brokers to in sync (s)", ours.name(), restart);
    results.add(label + "live heap after that (MiB)", ours.name(), brokers.liveHeapMebibytes(1));
  }

  private static BooleanSupplier during(double seconds) {
    long end = System.nanoTime() + (long) (seconds * 1e9);
    return () -> System.nanoTime() - end < 0;
  }
}
