package dev.quorumlog.it.benchmark;

import static dev.quorumlog.it.benchmark.ScaleCluster.seconds;

import com.google.common.collect.Lists;
import dev.quorumlog.client.Producer;
import dev.quorumlog.client.TopicPartition;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;

/** Topics of one partition each: made, written to, and read back after all brokers restart. */
record ManyTopics(ScaleCluster cluster, Figures figures, int count) {
  private static final int TOPICS_PER_REQUEST = 1000;
  private static final int LOOKUP_THREADS = 50;

  private static final String CREATED = "created (s)";
  private static final String WRITTEN = "a record acknowledged in each (s)";
  private static final String RESTARTED = "all brokers stopped, started and in sync (s)";
  private static final String READ = "each record read back (s)";
  private static final String HEAP = "live heap of a broker (MiB)";
  private static final String RESIDENT = "resident memory of a broker (MiB)";

  static void compare(Figures figures, int many, int few) {
    for (String measure : List.of(CREATED, WRITTEN, RESTARTED, READ, HEAP, RESIDENT)) {
      figures.add(
          String.format(
              Locale.ROOT, "%,d ÷ %,d topics: %s", many, few, measure.replaceAll(" \\(.*", "")),
          figures.median(label(many, measure)) / figures.median(label(few, measure)));
    }
  }

  void run() {
    List<String> topics = IntStream.range(0, count).mapToObj(n -> "topic-" + n).toList();
    Roll roll = new Roll(topics.stream().map(topic -> new TopicPartition(topic, 0)).toList());
    time(
        CREATED,
        () -> Lists.partition(topics, TOPICS_PER_REQUEST).forEach(some -> cluster.create(some, 1)));
    try (Producer producer = Producer.builder(cluster.connection()).build()) {
      time(
          WRITTEN,
          () -> {
            lookUp(producer, topics);
            roll.write(producer);
          });
    }
    figures.add(label(count, RESIDENT), cluster.brokers().residentMegabytes());
    time(RESTARTED, this::restart);
    time(READ, () -> roll.readBack(cluster));
    figures.add(label(count, HEAP), cluster.liveHeapMebibytes(1));
  }

  /** A producer blocks to look a topic up on its first use, so many threads do that at once. */
  private static void lookUp(Producer producer, List<String> topics) {
    Lists.partition(topics, topics.size() / LOOKUP_THREADS).stream()
        .map(
            some ->
                CompletableFuture.runAsync(
                    () -> some.forEach(producer::partitionCount), task -> new Thread(task).start()))
        .toList()
        .forEach(CompletableFuture::join);
  }

  private void restart() {
    Brokers brokers = cluster.brokers();
    Brokers.IDS.forEach(id -> brokers.signal(id, "TERM"));
    Brokers.IDS.forEach(brokers::awaitExit);
    Brokers.IDS.forEach(brokers::start);
    cluster.awaitInSync();
  }

  private void time(String measure, Runnable work) {
    figures.add(label(count, measure), seconds(work));
  }

  private static String label(int count, String measure) {
    return String.format(Locale.ROOT, "%,d topics: %s", count, measure);
  }
}
