package dev.quorumlog.it.site;

import static org.assertj.core.api.Assertions.assertThat;

import dev.quorumlog.it.kit.Patience;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Supplier;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.StringSerializer;

/** Writes to a topic's three partitions until it is closed, with a new producer now and then. */
final class Writers implements AutoCloseable {
  private static final int WRITES_OF_A_PRODUCER = 60;

  private final List<Duration> latencies = new CopyOnWriteArrayList<>();
  private final CompletableFuture<Void> run;
  private volatile boolean closing;

  Writers(String topic, Supplier<Map<String, Object>> settings) {
    run =
        CompletableFuture.runAsync(
            () -> {
              while (!closing) {
                write(topic, settings.get());
              }
            },
            task -> new Thread(task, "writers").start());
  }

  static KafkaProducer<String, String> producer(Map<String, Object> settings) {
    return new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer());
  }

  /** Returns once a producer that started after this call has written. */
  void awaitNewConnections() {
    int target = latencies.size() + 2 * WRITES_OF_A_PRODUCER;
    Patience.await("more writes").until(() -> run.isDone() || latencies.size() >= target);
    assertThat(run).isNotDone();
  }

  /** Of the writes since the last call, on connections that were open. */
  Duration takeP99() {
    List<Duration> sorted = new ArrayList<>(latencies);
    latencies.clear();
    sorted.sort(null);
    return sorted.get(sorted.size() * 99 / 100);
  }

  /** Throws if any write has failed. */
  @Override
  public void close() {
    closing = true;
    run.join();
  }

  private void write(String topic, Map<String, Object> settings) {
    try (var producer = producer(settings)) {
      for (int count = -3; count < WRITES_OF_A_PRODUCER; count++) {
        long start = System.nanoTime();
        producer.send(new ProducerRecord<>(topic, Math.floorMod(count, 3), null, "x")).get();
        if (count >= 0) {
          latencies.add(Duration.ofNanos(System.nanoTime() - start));
        }
      }
    } catch (Exception e) {
      throw new AssertionError("A write failed", e);
    }
  }
}
