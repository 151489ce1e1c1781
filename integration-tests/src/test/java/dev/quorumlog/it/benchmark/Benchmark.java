package dev.quorumlog.it.benchmark;

import ch.qos.logback.classic.Level;
import ch.qos.logback.classic.Logger;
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
import java.util.concurrent.Callable;
import java.util.function.Consumer;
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
public final class Benchmark implements Callable<Integer> {
  private enum Part {
    THROUGHPUT,
    LARGE,
    SCRUB,
    RULES,
    WIDE,
    READ,
    SPARSE,
    TLS,
    START,
    LATENCY,
    FAILOVER,
    PARTITIONS,
    TOPICS,
    STORED,
    CONSOLE,
    GROUPS,
    QUEUES,
    MIRROR,
    TRANSACTIONS
  }

  private static final String BURSTS = "12 partitions, bursts";

  @Option(names = "--parts", split = ",", description = "Any of ${COMPLETION-CANDIDATES}.")
  private Set<Part> parts = EnumSet.complementOf(EnumSet.of(Part.CONSOLE));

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
  private double transactionMinutes = 25;

  @Option(names = "--members", description = "Of the large group. The small one has at most 20.")
  private int members = 1000;

  @Option(names = "--mirror-megabytes", description = "What the part on mirroring copies.")
  private int mirrorMegabytes = 1000;

  @Option(names = "--mirror-partitions", description = "For its last look at the mirror's memory.")
  private int mirrorPartitions = 2000;

  @Option(names = "--jobs", description = "The most jobs in one run of a queue.")
  private long jobs = 300_000;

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

  /** A part that fails costs only its own figures. */
  @Override
  public Integer call() {
    Scale scale = new Scale(out, port);
    Map<Part, Runnable> apart = new LinkedHashMap<>();
    apart.put(Part.TRANSACTIONS, this::transactions);
    apart.put(Part.QUEUES, this::queues);
    apart.put(Part.RULES, this::rules);
    apart.put(Part.PARTITIONS, scale::partitions);
    apart.put(Part.GROUPS, this::groups);
    apart.put(Part.MIRROR, this::mirror);
    apart.put(Part.TOPICS, scale::topics);
    apart.put(Part.STORED, () -> scale.stored(heap));
    apart.put(Part.CONSOLE, scale::console);
    apart.keySet().retainAll(parts);
    parts.removeAll(apart.keySet());
    List<Runnable> runs = new ArrayList<>(parts.isEmpty() ? List.of() : List.of(this::compare));
    runs.addAll(apart.values());
    int exitCode = 0;
    for (Runnable run : runs) {
      try {
        run.run();
      } catch (RuntimeException | AssertionError e) {
        LoggerFactory.getLogger(Benchmark.class).error("A part failed", e);
        exitCode = 1;
      }
    }
    return exitCode;
  }

  private void rules() {
    Path data = newDataDirectory();
    Brokers locked = new QuorumlogBrokers(data.resolve("rules"), port, heap, ManyRules.SETTINGS);
    try {
      report("rules.md", ManyRules.measure(locked, rounds, seconds).toMarkdown());
    } finally {
      cleanUp(List.of(locked), data);
    }
  }

  private void groups() {
    sideBySide(
        "groups.md",
        3,
        data -> {
          for (Contender contender : List.of(contenders.get(0), contenders.get(2))) {
            try (Brokers brokers = contender.brokers()) {
              Starts.start(contender);
              brokers.awaitIdle();
              new Rebalances(contender, Math.min(20, members), results).measure(rounds);
            }
          }
        });
    Figures large = new Figures();
    try (ScaleCluster cluster = new ScaleCluster(out, "groups", port, "1g")) {
      cluster.start();
      new LargeGroup(cluster, large, members).run(rounds);
    }
    report("large-group.md", large.toMarkdown());
  }

  private void mirror() {
    Path data = prepare();
    startBoth();
    var measures =
        new MirrorMeasures(
            contenders.get(0).brokers(),
            (QuorumlogBrokers) contenders.get(2).brokers(),
            kafkaJars.resolveSibling("mirror-maker"));
    try {
      measures.measure(mirrorMegabytes, mirrorPartitions);
    } finally {
      report("mirror.md", measures.table());
      cleanUp(systems(), data);
    }
  }

  private void queues() {
    // One failover of Kafka takes most of a minute.
    Instant lastFailover = Instant.now().plusSeconds(190);
    sideBySide(
        "queues.md",
        4,
        data -> {
          startBoth();
          new Queues(contenders, rounds, seconds / 2, jobs, lastFailover, results).compare();
        });
  }

  private void transactions() {
    // The last restart and the clean-up take the rest.
    Instant end = Instant.now().plusSeconds((long) (transactionMinutes * 60) - 25);
    sideBySide(
        "transactions.md",
        3,
        data -> {
          startBoth();
          var measures = new Transactions(contenders, rounds, seconds, results);
          measures.compare();
          measures.grow(transactions, Duration.between(Instant.now(), end));
        });
  }

  /** Fills a table for the first few contenders, and reports as much of it as was reached. */
  private void sideBySide(String file, int columns, Consumer<Path> measure) {
    Path data = prepare();
    contenders = contenders.subList(0, columns);
    results = new Results(contenders.stream().map(Contender::name).toList());
    try {
      measure.accept(data);
    } finally {
      report(file, results.toMarkdown());
      cleanUp(systems(), data);
    }
  }

  private void startBoth() {
    Starts.start(contenders.get(0));
    Starts.start(contenders.get(2));
  }

  private List<Brokers> systems() {
    return contenders.stream().map(Contender::brokers).distinct().toList();
  }

  private void report(String file, String table) {
    Io.run(() -> Files.writeString(out.resolve(file), table));
    System.out.println(table);
  }

  private Path newDataDirectory() {
    return Io.get(() -> Files.createTempDirectory(Files.createDirectories(out), "data"));
  }

  /** Makes the contenders, and gives the directory of their data. */
  private Path prepare() {
    Path data = newDataDirectory();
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
    sideBySide(
        "results.md",
        4,
        data -> {
          results.add(
              "Three synced copies with no broker (thousand records/s)",
              contenders.get(2).name(),
              DiskLimit.recordsPerSecond(data) / 1000);
          if (!parts.equals(Set.of(Part.TLS))) {
            measure();
          }
          if (parts.contains(Part.TLS)) {
            overTls(Keys.make(data));
          }
        });
  }

  /** Kafka syncs nothing until its other runs are over, since that would slow them. */
  private void measure() {
    Contender kafka = contenders.get(0);
    Contender synced = contenders.get(1);
    Contender ours = contenders.get(2);
    List<Contender> unsynced = List.of(kafka, ours, contenders.get(3));
    if (parts.contains(Part.START)) {
      Starts.measure(kafka, ours, rounds, results);
    } else {
      startBoth();
    }
    var throughput = new Throughput(rounds, seconds, results);
    unsynced.forEach(contender -> measure(contender, throughput));
    if (parts.contains(Part.LATENCY)) {
      throughput.bursts(synced, 12, Tuning.DEFAULT, BURSTS);
      double peak =
          1000 * results.median("Produce, " + BURSTS + " (thousand records/s)", synced.name());
      String chart =
          new Latency(rounds, seconds, results)
              .measure(List.of(kafka, ours, contenders.get(3), synced), peak);
      Io.run(() -> Files.writeString(out.resolve("latency.svg"), chart));
    }
    if (parts.contains(Part.SPARSE)) {
      for (Contender contender : List.of(kafka, ours)) {
        results.add(
            "Brokers' CPU with a consumer of 2,000 partitions, 10 of them busy (% of a core)",
            contender.name(), contender.sparseCpuPercent(4 * seconds));
      }
    }
    if (parts.contains(Part.SCRUB)) {
      Scrubbing.measure(ours, rounds, seconds, results);
    }
    if (parts.contains(Part.FAILOVER)) {
      failover("Gap after SIGSTOP of the leader (ms)", 1, "STOP");
      failover("Gap through a clean restart (ms)", 1, "TERM");
      failover("Gap after SIGKILL of the leader (ms)", 1, "KILL");
      failover("Gap after SIGKILL, 1,000 partitions (ms)", 1000, "KILL");
    }
  }

  private void measure(Contender contender, Throughput throughput) {
    throughput.bursts(contender, 12, Tuning.DEFAULT, BURSTS);
    if (parts.contains(Part.THROUGHPUT)) {
      if (contender.driver() instanceof KafkaDriver) {
        throughput.sustained(contender);
      }
      throughput.tail(contender);
    }
    if (parts.contains(Part.WIDE)) {
      throughput.bursts(contender, 200, Tuning.DEFAULT, "200 partitions");
    }
    if (parts.contains(Part.LARGE)) {
      throughput.bursts(contender, 12, Tuning.LARGE_BATCHES, "256 KiB batches");
    }
    if (parts.contains(Part.READ)) {
      throughput.read(contender, "in the page cache", contender.driver() instanceof KafkaDriver);
    }
  }

  /** New clusters, with TLS from the client and between the brokers. */
  private void overTls(Keys keys) {
    var throughput = new Throughput(rounds, seconds, results);
    contenders.forEach(contender -> contender.brokers().close());
    for (Contender inTheClear : List.of(contenders.get(0), contenders.get(2))) {
      try (Brokers brokers = inTheClear.brokers()) {
        brokers.keys = keys;
        var driver = new KafkaDriver(brokers.bootstrap(0), keys.clientSettings());
        var contender = new Contender(inTheClear.name(), brokers, driver, false);
        Starts.start(contender);
        throughput.bursts(contender, 12, Tuning.DEFAULT, "over TLS");
        throughput.read(contender, "over TLS", false);
      }
    }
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
    if (Files.notExists(data)) {
      return;
    }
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
