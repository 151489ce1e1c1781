package dev.quorumlog.it.benchmark;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.ImmutableMap;
import com.google.common.collect.Lists;
import com.google.common.util.concurrent.Uninterruptibles;
import dev.quorumlog.client.Producer;
import dev.quorumlog.client.TopicPartition;
import dev.quorumlog.it.benchmark.Driver.Tuning;
import dev.quorumlog.it.console.Browser;
import dev.quorumlog.it.kit.Io;
import dev.quorumlog.v1.CommitOffsetsRequest;
import dev.quorumlog.v1.ErrorCode;
import java.nio.file.Files;
import java.time.Duration;
import java.util.List;
import java.util.stream.IntStream;

/** The console in Chromium, on 10,000 partitions and 1,000 groups: its speed, and its cost. */
record OpenConsole(ScaleCluster cluster, Figures figures) {
  private static final String TOPIC = "wide";
  private static final int PARTITIONS = 10_000;
  private static final int GROUPS = 1000;
  private static final int ROUNDS = 3;
  private static final int WARMING_RUNS = 3;
  private static final double RUN_SECONDS = 3;

  /** As long as from one survey of this many groups' lag to the next. */
  private static final Duration IDLE = Duration.ofSeconds(20);

  private static final int HTTP = 200;
  private static final int CHROMEDRIVER = 400;
  private static final String ROW = "tbody tr";

  private static final ImmutableMap<String, String> PAGES =
      ImmutableMap.of(
          "Topics", "topics",
          "a topic's newest records", "topics/wide",
          "a topic's partitions", "topics/wide?tab=partitions",
          "Groups", "groups",
          "a group of 10 partitions", "groups/g1",
          "a group of 10,000 partitions", "groups/g0",
          "Brokers", "brokers",
          "Durability", "durability",
          "one partition's copies", "durability/wide?partition=9999");

  void run() {
    fill();
    Brokers brokers = cluster.brokers();
    try (Browser browser =
        Io.get(
            () ->
                new Browser(
                    brokers.address(CHROMEDRIVER, 1),
                    Files.createDirectory(brokers.directory.resolve("browser"))))) {
      browser.start().timeToShow(url("access"), ".empty");
      for (int round = 0; round < ROUNDS; round++) {
        PAGES.forEach((name, path) -> time(browser, name, path, ROW));
      }
      compareProduce(browser);
      // Overview comes last, since the broker goes on sampling for its charts once it is closed.
      browser.open("about:blank");
      cluster.awaitIdle();
      figures.add("Idle brokers' CPU, console closed (% of a core)", cpuPercent(IDLE.dividedBy(4)));
      for (int round = 0; round < ROUNDS; round++) {
        time(browser, "Overview", "", ".facts");
      }
      figures.add("Idle brokers' CPU, Overview open (% of a core)", cpuPercent(IDLE));
    }
  }

  /** Every partition has a record that is unread. One group reads them all, and the others ten. */
  private void fill() {
    List<Integer> all = IntStream.range(0, PARTITIONS).boxed().toList();
    cluster.create(List.of(TOPIC), PARTITIONS);
    try (Producer producer = Producer.builder(cluster.connection()).build()) {
      new Roll(all.stream().map(index -> new TopicPartition(TOPIC, index)).toList())
          .write(producer);
    }
    List<List<Integer>> tens = Lists.partition(all, PARTITIONS / GROUPS);
    Lists.partition(all, 1000).forEach(some -> commit("g0", some));
    IntStream.range(1, GROUPS).parallel().forEach(group -> commit("g" + group, tens.get(group)));
    cluster.awaitSettled();
    cluster.awaitIdle();
  }

  private void commit(String group, List<Integer> partitions) {
    var request = CommitOffsetsRequest.newBuilder().setGroup(group);
    partitions.forEach(index -> request.addOffsetsBuilder().setTopic(TOPIC).setPartition(index));
    assertThat(cluster.admin().commitOffsets(request.build()).getResultsList())
        .allMatch(result -> result.getCode() == ErrorCode.NONE);
  }

  private void time(Browser browser, String name, String path, String shown) {
    figures.add("Until it shows: " + name + " (ms)", browser.timeToShow(url(path), shown));
  }

  /** Pairs take turns in their order, so that a drift favours neither side. */
  private void compareProduce(Browser browser) {
    Brokers brokers = cluster.brokers();
    var contender =
        new Contender(
            "quorumlog", brokers, new GrpcDriver(brokers.bootstrap(QuorumlogBrokers.GRPC)), false);
    for (int run = 0; run < WARMING_RUNS; run++) {
      produce(contender, browser, false);
    }
    for (int round = 0; round < ROUNDS; round++) {
      boolean openFirst = round % 2 == 0;
      double first = produce(contender, browser, openFirst);
      double second = produce(contender, browser, !openFirst);
      double open = openFirst ? first : second;
      double closed = openFirst ? second : first;
      figures.add("Produce, console closed (thousand records/s)", closed / 1000);
      figures.add("Produce, Groups open (thousand records/s)", open / 1000);
      figures.add("Produce with Groups open (% of closed)", 100 * open / closed);
    }
  }

  private double produce(Contender contender, Browser browser, boolean open) {
    browser.timeToShow(open ? url("groups") : "about:blank", open ? ROW : "body");
    return contender.flood(12, Tuning.DEFAULT, RUN_SECONDS).recordsPerSecond();
  }

  /** Of the three brokers together. */
  private double cpuPercent(Duration period) {
    long before = cluster.brokers().cpuMillis();
    Uninterruptibles.sleepUninterruptibly(period);
    return 100.0 * (cluster.brokers().cpuMillis() - before) / period.toMillis();
  }

  private String url(String path) {
    return "http://" + cluster.brokers().address(HTTP, 1) + "/console/" + path;
  }
}
