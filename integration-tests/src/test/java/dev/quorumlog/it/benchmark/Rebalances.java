package dev.quorumlog.it.benchmark;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.quorumlog.it.kit.Patience;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import org.apache.kafka.clients.consumer.ConsumerRebalanceListener;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;

/**
 * One member joins and leaves a group of Kafka's consumers that have {@code
 * group.protocol=consumer} and default settings, while every partition gets a record each 20 ms.
 */
final class Rebalances {
  private static final int PARTITIONS_EACH = 3;
  private static final int WRITE_MILLIS = 20;
  private static final Duration CALM = Duration.ofSeconds(2);

  /** Kafka's heartbeat interval. Joins are spread over it, so that its phase favours nobody. */
  private static final int SPREAD_MILLIS = 5_000;

  private final Contender contender;
  private final int size;
  private final Results results;
  private final String topic;
  private final List<Member> members = new ArrayList<>();

  Rebalances(Contender contender, int size, Results results) {
    this.contender = contender;
    this.size = size;
    this.results = results;
    topic = contender.brokers().createTopic(size * PARTITIONS_EACH, false);
  }

  void measure(int rounds) {
    ScheduledExecutorService clock = Executors.newSingleThreadScheduledExecutor();
    try (Driver.Writer writer = contender.driver().writer(topic, Driver.Tuning.LOW_LATENCY)) {
      var writing =
          clock.scheduleAtFixedRate(
              () ->
                  IntStream.range(0, size * PARTITIONS_EACH)
                      .forEach(partition -> writer.send(partition, new byte[8], failure -> {})),
              0,
              WRITE_MILLIS,
              TimeUnit.MILLISECONDS);
      IntStream.range(1, size).forEach(each -> members.add(new Member()));
      awaitBalanced();
      for (int round = 0; round < rounds; round++) {
        Uninterruptibles.sleepUninterruptibly(CALM);
        watch("with no rebalance", () -> Uninterruptibles.sleepUninterruptibly(CALM));
        Uninterruptibles.sleepUninterruptibly(Duration.ofMillis(SPREAD_MILLIS * round / rounds));
        change("joins", () -> members.add(new Member()));
        change("leaves", () -> members.remove(members.size() - 1).stop());
      }
      writing.cancel(false);
    } finally {
      clock.shutdownNow();
      members.forEach(member -> member.stopping = true);
      members.forEach(Member::stop);
    }
  }

  private void change(String what, Runnable change) {
    watch(
        "when one " + what,
        () ->
            add(
                "Until the group is balanced, when one of " + size + " " + what + " (ms)",
                1000
                    * ScaleCluster.seconds(
                        () -> {
                          change.run();
                          awaitBalanced();
                        })));
  }

  /** Looks at the members that have the same partitions after as before. */
  private void watch(String when, Runnable work) {
    Map<Member, Set<TopicPartition>> before = new HashMap<>();
    for (Member member : members) {
      before.put(member, Set.copyOf(member.owned));
      member.longestGapNanos.set(0);
      member.revocations.set(0);
    }
    work.run();
    List<Member> unmoved =
        members.stream().filter(member -> member.owned.equals(before.get(member))).toList();
    add(
        "Longest gap in the records of a member whose partitions stay, " + when + " (ms)",
        unmoved.stream().mapToLong(member -> member.longestGapNanos.get()).max().orElse(0) / 1e6);
    add(
        "Partitions that those members had to give up, " + when,
        unmoved.stream().mapToLong(member -> member.revocations.get()).sum());
  }

  private void awaitBalanced() {
    Patience.await("a balanced group")
        .pollInterval(Duration.ofMillis(5))
        .until(
            () -> {
              var counts = members.stream().mapToInt(each -> each.owned.size()).summaryStatistics();
              return counts.getSum() == (long) size * PARTITIONS_EACH
                  && counts.getMax() - counts.getMin() <= 1;
            });
  }

  private void add(String measure, double sample) {
    results.add(measure, contender.name(), sample);
  }

  private final class Member implements ConsumerRebalanceListener {
    final Set<TopicPartition> owned = ConcurrentHashMap.newKeySet();
    final AtomicLong longestGapNanos = new AtomicLong();
    final AtomicLong revocations = new AtomicLong();
    volatile boolean stopping;
    private final CompletableFuture<Void> done =
        CompletableFuture.runAsync(this::read, task -> new Thread(task).start());

    private void read() {
      Map<String, Object> settings =
          Map.of(
              "bootstrap.servers",
              contender.brokers().bootstrap(0),
              "group.id",
              topic,
              "group.protocol",
              "consumer");
      try (var consumer =
          new KafkaConsumer<>(settings, new ByteArrayDeserializer(), new ByteArrayDeserializer())) {
        consumer.subscribe(List.of(topic), this);
        long last = System.nanoTime();
        while (!stopping) {
          boolean got = !consumer.poll(Duration.ofMillis(100)).isEmpty();
          long now = System.nanoTime();
          longestGapNanos.accumulateAndGet(now - last, Math::max);
          last = got ? now : last;
        }
      }
    }

    void stop() {
      stopping = true;
      done.join();
    }

    @Override
    public void onPartitionsAssigned(Collection<TopicPartition> partitions) {
      owned.addAll(partitions);
    }

    @Override
    public void onPartitionsRevoked(Collection<TopicPartition> partitions) {
      owned.removeAll(partitions);
      revocations.addAndGet(partitions.size());
    }
  }
}
