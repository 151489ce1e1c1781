package dev.quorumlog.it.benchmark;

import dev.quorumlog.client.ConnectionSettings;
import dev.quorumlog.client.ShareConsumer;
import dev.quorumlog.client.SharedRecord;
import dev.quorumlog.it.kit.Patience;
import dev.quorumlog.v1.Acknowledgement;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.stream.IntStream;
import org.apache.kafka.clients.consumer.KafkaShareConsumer;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;

/** Eight workers of one share group. A job counts once a broker has confirmed its acceptance. */
final class Workers implements AutoCloseable {
  private static final int COUNT = 8;
  private static final Duration POLL = Duration.ofMillis(50);

  final AtomicLong accepted = new AtomicLong();
  final AtomicLong longestGapNanos = new AtomicLong();

  private final AtomicLong lastNanos = new AtomicLong(System.nanoTime());
  private final Set<Integer> served = ConcurrentHashMap.newKeySet();
  private final List<CompletableFuture<Void>> threads;
  private volatile boolean resting;
  private volatile boolean stopping;
  private volatile Duration pause = Duration.ofMillis(50);

  /**
   * The group has the topic's name. With no {@code exactly}, a poll takes Kafka's default of 500.
   */
  Workers(Contender contender, String topic, OptionalInt exactly) {
    threads =
        IntStream.range(0, COUNT)
            .mapToObj(
                number ->
                    CompletableFuture.runAsync(
                        contender.driver() instanceof GrpcDriver
                            ? () -> workWithOurs(number, contender.brokers(), topic, exactly)
                            : () -> workWithKafkas(number, contender.brokers(), topic, exactly),
                        task -> new Thread(task).start()))
            .toList();
  }

  /** They work slowly until each has had a job, and from then on pause that long after a poll. */
  void awaitAll(Duration betweenPolls) {
    Patience.await("every worker to have had a job")
        .failFast(() -> threads.stream().anyMatch(CompletableFuture::isDone))
        .until(() -> served.size() == COUNT);
    pause = betweenPolls;
  }

  void rest(boolean chosen) {
    resting = chosen;
  }

  @Override
  public void close() {
    stopping = true;
    threads.forEach(CompletableFuture::join);
  }

  private void workWithKafkas(int number, Brokers brokers, String topic, OptionalInt exactly) {
    Map<String, Object> settings = new HashMap<>();
    settings.put("bootstrap.servers", brokers.bootstrap(0));
    settings.put("group.id", topic);
    settings.put("retry.backoff.ms", 20);
    settings.put("retry.backoff.max.ms", 100);
    exactly.ifPresent(
        count ->
            settings.putAll(
                Map.of("max.poll.records", count, "share.acquire.mode", "record_limit")));
    try (var consumer =
        new KafkaShareConsumer<>(
            settings, new ByteArrayDeserializer(), new ByteArrayDeserializer())) {
      consumer.setAcknowledgementCommitCallback(
          (offsets, failure) ->
              count(failure == null ? offsets.values().stream().mapToInt(Set::size).sum() : 0));
      consumer.subscribe(List.of(topic));
      repeat(number, () -> !consumer.poll(POLL).isEmpty());
    }
  }

  private void workWithOurs(int number, Brokers brokers, String topic, OptionalInt exactly) {
    var connection = ConnectionSettings.of(brokers.bootstrap(QuorumlogBrokers.GRPC));
    try (var consumer =
        ShareConsumer.builder(connection, topic, List.of(topic))
            .maxPollRecords(exactly.orElse(500))
            .build()) {
      repeat(
          number,
          () -> {
            List<SharedRecord> held = consumer.poll(POLL);
            count(held.size() - consumer.acknowledge(held, Acknowledgement.Type.ACCEPT).size());
            return !held.isEmpty();
          });
    }
  }

  private void repeat(int number, BooleanSupplier poll) {
    while (!stopping) {
      if (resting) {
        LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(5));
      } else if (poll.getAsBoolean()) {
        served.add(number);
        LockSupport.parkNanos(pause.toNanos());
      }
    }
  }

  private void count(int jobs) {
    if (jobs > 0) {
      long now = System.nanoTime();
      longestGapNanos.accumulateAndGet(now - lastNanos.getAndSet(now), Math::max);
      accepted.addAndGet(jobs);
    }
  }
}
