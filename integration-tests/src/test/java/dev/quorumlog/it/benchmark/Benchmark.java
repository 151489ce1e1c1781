package dev.quorumlog.it.benchmark;

import ch.qos.logback.classic.Level;
import ch.qos.logback.classic.Logger;
import dev.quorumlog.it.benchmark.Contender.Flood;
import dev.quorumlog.it.benchmark.Driver.Tuning;
import dev.quorumlog.it.kit.Checkout;
import dev.quorumlog.it.kit.Io;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.ToDoubleFunction;
import org.slf4j.LoggerFactory;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

/** Runs the measures in turn. Both clusters stay up and warm, and only one is ever under load. */
@Command(
    name = "scripts/benchmark",
    mixinStandardHelpOptions = true,
    showDefaultValues = true,
    description = "Measures quorumlog beside Apache Kafka.")
public final class Benchmark implements Runnable {
  private enum Part {
    THROUGHPUT,
    LARGE,
    SCRUB,
    WIDE,
    LATENCY,
    FAILOVER,
    PARTITIONS,
    TOPICS,
    STORED,
    TRANSACTIONS
  }

  private static final String DEFAULT_RATE =
      "Produce, 12 partitions, default batches (thousand records/s)";
  private static final int MAX_WARM_RUNS = 30;
  private static final int WARM_WINDOW = 3;

  @Option(
      names = "--parts",
      split = ",",
      description =
          "Any of throughput, large (its 256 KiB batches alone), scrub, wide, latency, failover, partitions, topics, stored and transactions.")
  private Set<Part> parts = EnumSet.allOf(Part.class);

  @Option(names = "--rounds", description = "Runs of each measure.")
  private int rounds = 3;

  @Option(names = "--seconds", description = "The length of a run.")
  private double seconds = 4;

  @Option(
      names = "--transactions",
      description = "How many to run before the last look at the heap.")
  private long transactions = 1_000_000;

  @Option(
      names = "--transaction-minutes",
      description = "The most that the part on transactions takes. It runs fewer to keep to this.")
  private double transactionMinutes = 8;

  @Option(names = "--heap", description = "Of each broker of both systems.")
  private String heap = "512m";

  @Option(names = "--port", description = "Ports from here to 900 above are used, on 127.0.0.1.")
  private int port = 19092;

  @Option(names = "--out", description = "Where the table, the chart and the brokers' data go.")
  private Path out = Checkout.root().resolve("target/benchmark");

  @Option(names = "--kafka-jars", hidden = true, required = true)
  private Path kafkaJars;

  private List<Contender> contenders;
  private Results results;

  public static void main(String[] arguments) {
    ((Logger) LoggerFactory.getLogger("ROOT")).setLevel(Level.ERROR);
    System.exit(
        new CommandLine(new Benchmark())
            .setCaseInsensitiveEnumValuesAllowed(true)
            .execute(arguments));
  }

  @Override
  public void run() {
    Scale scale = new Scale(out, port);
    if (parts.remove(Part.PARTITIONS)) {
      scale.partitions();
    }
    if (parts.remove(Part.TOPICS)) {
      scale.topics();
    }
    if (parts.remove(Part.STORED)) {
      scale.stored(heap);
    }
    if (parts.remove(Part.TRANSACTIONS)) {
      transactions();
    }
    if (!parts.isEmpty()) {
      compare();
    }
  }

  private void transactions() {
    // The last restart and the clean-up take the rest.
    Instant end = Instant.now().plusSeconds((long) (transactionMinutes * 60) - 25);
    prepare();
    contenders = contenders.subList(0, 3);
    results = new Results(contenders.stream().map(Contender::name).toList());
    Starts.start(contenders.get(0));
    Starts.start(contenders.get(2));
    try {
      var measures = new Transactions(contenders, rounds, seconds, results);
      measures.compare();
      measures.grow(transactions, Duration.between(Instant.now(), end));
    } finally {
      Io.run(() -> Files.writeString(out.resolve("transactions.md"), results.toMarkdown()));
      System.out.print(results.toMarkdown());
      contenders.forEach(contender -> contender.brokers().close());
    }
  }

  /** Makes the contenders, and gives the directory of their data. */
  private Path prepare() {
    Path data = Io.get(() -> Files.createTempDirectory(Files.createDirectories(out), "data"));
    Brokers kafka = new KafkaBrokers(data.resolve("kafka"), port + 500, heap, kafkaJars);
    Brokers ours = new QuorumlogBrokers(data.resolve("quorumlog"), port, heap);
    Runtime.getRuntime().addShutdownHook(new Thread(() -> cleanUp(List.of(kafka, ours), data)));
    contenders =
        List.of(
            new Contender("Kafka", kafka, new KafkaDriver(kafka.bootstrap(0)), false),
            new Contender("Kafka, fsync", kafka, new KafkaDriver(kafka.bootstrap(0)), true),
            new Contender("quorumlog", ours, new KafkaDriver(ours.bootstrap(0)), false),
            new Contender(
                "quorumlog, gRPC client",
                ours,
                new GrpcDriver(ours.bootstrap(QuorumlogBrokers.GRPC)),
                false));
    return data;
  }

  private void compare() {
    Path data = prepare();
    results = new Results(contenders.stream().map(Contender::name).toList());
    Contender withKafkasClient = contenders.get(2);
    double diskLimit = DiskLimit.recordsPerSecond(data);
    if (EnumSet.of(Part.LARGE, Part.SCRUB).containsAll(parts)) {
      // These need only Kafka as it ships and quorumlog, warm with large batches.
      contenders = List.of(contenders.get(0), contenders.get(2));
      contenders.forEach(Starts::start);
      contenders.forEach(contender -> warm(contender, Tuning.LARGE_BATCHES, "256 KiB"));
    } else {
      Starts.measure(contenders.get(0), contenders.get(2), rounds, results);
      contenders.forEach(contender -> warm(contender, Tuning.DEFAULT, "default"));
    }
    try {
      measure(withKafkasClient);
    } finally {
      String limit = Results.number(diskLimit / 1000);
      String table =
          results.toMarkdown()
              + "\nThree synced copies with no broker: "
              + limit
              + " thousand records/s.\n";
      Io.run(() -> Files.writeString(out.resolve("results.md"), table));
      System.out.print(table);
    }
  }

  private void measure(Contender ours) {
    if (parts.contains(Part.THROUGHPUT) || parts.contains(Part.LATENCY)) {
      flood(12, Tuning.DEFAULT, "12 partitions, default batches");
      flood(12, Tuning.LARGE_BATCHES, "12 partitions, 256 KiB batches");
      tail();
    } else if (parts.contains(Part.LARGE)) {
      flood(12, Tuning.LARGE_BATCHES, "12 partitions, 256 KiB batches");
    }
    if (parts.contains(Part.SCRUB)) {
      Scrubbing.measure(ours, rounds, seconds, results);
    }
    if (parts.contains(Part.WIDE)) {
      flood(200, Tuning.DEFAULT, "200 partitions, default batches");
    }
    if (parts.contains(Part.LATENCY)) {
      latency();
    }
    if (parts.contains(Part.FAILOVER)) {
      for (int round = 0; round < rounds; round++) {
        failover("Gap after SIGSTOP of the leader (ms)", 1, "STOP");
        failover("Gap through a clean restart (ms)", 1, "TERM");
        failover("Gap after SIGKILL of the leader (ms)", 1, "KILL");
      }
      failover("Gap after SIGKILL, 1,000 partitions (ms)", 1000, "KILL");
    }
  }

  /**
   * Runs until three runs in a row are, together, neither faster nor cheaper than the last three.
   */
  private void warm(Contender contender, Tuning tuning, String batches) {
    List<Flood> runs = new ArrayList<>();
    while (runs.size() < MAX_WARM_RUNS && !isFlat(runs)) {
      Flood run = contender.flood(12, tuning, seconds, true);
      System.err.printf(
          "Warming %s: %s records/s, %s ms/MB%n",
          contender.name(),
          Results.number(run.recordsPerSecond()),
          Results.number(run.brokerCpu()));
      runs.add(run);
    }
    // Runs that follow each other can be faster than those that alternate, so both are shown.
    String shape = "12 partitions, " + batches + " batches, back to back";
    for (Flood run : runs.subList(runs.size() - WARM_WINDOW, runs.size())) {
      results.add(
          "Produce, " + shape + " (thousand records/s)",
          contender.name(),
          run.recordsPerSecond() / 1000);
      results.add("Brokers' CPU, " + shape + " (ms/MB)", contender.name(), run.brokerCpu());
    }
    contender.flood(12, Tuning.LARGE_BATCHES, seconds, true);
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

  private void tail() {
    for (int round = 0; round < rounds; round++) {
      for (Contender contender : contenders) {
        results.add(
            "Consume, tailing a producer at full speed (thousand records/s)",
            contender.name(),
            contender.tailingRate(seconds) / 1000);
      }
    }
  }

  private void flood(int partitions, Tuning tuning, String shape) {
    boolean read = tuning == Tuning.LARGE_BATCHES;
    for (int round = 0; round < rounds; round++) {
      for (Contender contender : contenders) {
        if (tuning == Tuning.DEFAULT
            && partitions == 12
            && contender.driver() instanceof GrpcDriver) {
          continue;
        }
        Flood flood = contender.flood(partitions, tuning, seconds, read);
        results.add(
            "Produce, " + shape + " (thousand records/s)",
            contender.name(),
            flood.recordsPerSecond() / 1000);
        results.add("Brokers' CPU, " + shape + " (ms/MB)", contender.name(), flood.brokerCpu());
        results.add("Client's CPU, " + shape + " (ms/MB)", contender.name(), flood.clientCpu());
        if (read) {
          results.add(
              "Consume from the start (thousand records/s)",
              contender.name(),
              flood.readPerSecond() / 1000);
          results.add(
              "Resident memory of a broker (MiB)", contender.name(), flood.residentMegabytes());
        }
      }
    }
  }

  private void latency() {
    double peak = results.median(DEFAULT_RATE, contenders.get(1).name());
    Map<String, SortedMap<Double, Double>> lines = new LinkedHashMap<>();
    // Small batches take other paths than a flood does, and those need warming too.
    contenders.forEach(contender -> contender.p99Millis(peak * 250, seconds));
    for (int percent : List.of(10, 50, 100)) {
      double rate = peak * percent / 100;
      String measure =
          "p99 from produce to consume at " + percent + "% of synced Kafka's peak (ms)";
      for (int round = 0; round < (percent == 50 ? rounds : 1); round++) {
        for (Contender contender : contenders) {
          results.add(measure, contender.name(), contender.p99Millis(rate * 1000, seconds * 1.25));
          lines
              .computeIfAbsent(contender.name(), unused -> new TreeMap<>())
              .put(rate, results.median(measure, contender.name()));
        }
      }
    }
    Io.run(() -> Files.writeString(out.resolve("latency.svg"), LatencyChart.toSvg(lines)));
  }

  private void failover(String measure, int partitions, String signal) {
    for (Contender contender : contenders) {
      if (!contender.flushEachWrite()) {
        results.add(measure, contender.name(), contender.gapMillis(partitions, signal));
      }
    }
  }

  /** Ends the brokers and deletes their data, but keeps their logs. */
  private void cleanUp(List<Brokers> systems, Path data) {
    for (Brokers brokers : systems) {
      brokers.close();
      for (Path log : Io.list(brokers.directory)) {
        if (log.toString().endsWith(".log")) {
          Io.run(
              () ->
                  Files.move(
                      log,
                      out.resolve(brokers.name() + "-" + log.getFileName()),
                      StandardCopyOption.REPLACE_EXISTING));
        }
      }
    }
    Io.deleteTree(data);
  }
}
