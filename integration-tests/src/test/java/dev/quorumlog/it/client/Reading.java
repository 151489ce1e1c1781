package dev.quorumlog.it.client;

import dev.quorumlog.client.ConnectionSettings;
import dev.quorumlog.client.Consumer;
import dev.quorumlog.client.ConsumerRecord;
import dev.quorumlog.client.OffsetReset;
import dev.quorumlog.it.kit.Cluster;
import dev.quorumlog.it.kit.Patience;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;

/** Clients that are as patient as the tests, and ways to wait for what they read. */
final class Reading {
  private Reading() {}

  static ConnectionSettings connection(Cluster cluster) {
    return ConnectionSettings.of(cluster.grpcBootstrap()).withTimeout(Patience.LIMIT);
  }

  static Consumer.Builder fromTheStart(Cluster cluster) {
    return Consumer.builder(connection(cluster)).autoOffsetReset(OffsetReset.EARLIEST);
  }

  /** Polls until at least {@code count} records have come. */
  static List<ConsumerRecord> read(Consumer consumer, int count) {
    List<ConsumerRecord> records = new ArrayList<>();
    until(
        count + " records",
        () -> {
          List<ConsumerRecord> polled;
          do {
            polled = consumer.poll(Duration.ofMillis(100));
            records.addAll(polled);
          } while (!polled.isEmpty() && records.size() < count);
          return records.size() >= count;
        });
    return records;
  }

  /** The condition runs on the calling thread, so it may use a consumer. */
  static void until(String what, Callable<Boolean> condition) {
    Patience.await(what).pollInSameThread().until(condition);
  }

  static List<String> values(List<ConsumerRecord> records) {
    return records.stream().map(record -> record.value().toStringUtf8()).toList();
  }
}
