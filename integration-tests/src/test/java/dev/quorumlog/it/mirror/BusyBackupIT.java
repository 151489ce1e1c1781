package dev.quorumlog.it.mirror;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Iterables;
import dev.quorumlog.it.kit.Cluster;
import dev.quorumlog.it.kit.Patience;
import dev.quorumlog.it.kit.Slow;
import dev.quorumlog.it.kit.TestClusters;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BooleanSupplier;
import org.apache.kafka.clients.consumer.ConsumerGroupMetadata;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

/** Backups that are taken while one transaction follows another. */
@Slow
class BusyBackupIT {
  private static final List<String> TOPICS = List.of("debits", "credits", "balance");

  @RegisterExtension
  static final TestClusters CLUSTERS =
      TestClusters.sharing(Cluster.brokers(1).set("log.retention.check.interval.ms", 50));

  private final Site site = new Site(CLUSTERS.shared());
  private final AtomicInteger transfers = new AtomicInteger();

  @TempDir Path scratch;

  @Test
  void eachTransactionIsRestoredInAllItsTopicsWithItsOffsetOrNotAtAll() {
    site.create("debits");
    site.create("credits");
    site.create("balance", "cleanup.policy=compact", "min.cleanable.dirty.ratio=0");
    Map<String, Object> settings =
        Map.of(
            "bootstrap.servers",
            site.cluster().anyBroker().kafkaAddress(),
            "transactional.id",
            "teller",
            "linger.ms",
            0,
            "group.id",
            "tellers");
    try (var producer =
            new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer());
        var consumer =
            new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer())) {
      producer.initTransactions();
      ConsumerGroupMetadata group = consumer.groupMetadata();
      transferUntil(producer, group, () -> transfers.get() >= 10);
      Patience.await("compaction").until(() -> !site.storedOffsets("balance").contains(0L));

      for (String name : List.of("first", "second")) {
        Path backup = scratch.resolve(name);
        String since = name.equals("first") ? "" : " --since " + scratch.resolve("first");
        int before = transfers.get();
        var taken = CompletableFuture.runAsync(() -> site.ok("backup create " + backup + since));
        // The directory is made after the first cut. Compaction here is too eager to be outrun.
        transferUntil(producer, group, () -> Files.exists(backup) || taken.isDone());
        int last = transfers.get() + 5;
        transferUntil(producer, group, () -> transfers.get() >= last);
        taken.join();
        assertWhole(name, before);
      }
    }
  }

  private void transferUntil(
      KafkaProducer<String, String> producer, ConsumerGroupMetadata group, BooleanSupplier done) {
    while (!done.getAsBoolean()) {
      int number = transfers.incrementAndGet();
      producer.beginTransaction();
      for (String topic : TOPICS) {
        var unused = producer.send(new ProducerRecord<>(topic, "n", "" + number));
      }
      producer.sendOffsetsToTransaction(
          Map.of(new TopicPartition("debits", 0), new OffsetAndMetadata(number)), group);
      producer.commitTransaction();
    }
  }

  private void assertWhole(String backup, int atLeast) {
    for (String topic : TOPICS) {
      site.ok(
          "backup restore %s --topic %s --as %s"
              .formatted(scratch.resolve(backup), topic, backup + topic));
    }
    long restored = site.committed("tellers", backup + "debits");
    assertThat(restored).isGreaterThanOrEqualTo(atLeast);
    assertThat(site.read(backup + "debits")).hasSize((int) restored);
    assertThat(site.read(backup + "credits")).hasSize((int) restored);
    assertThat(Iterables.getLast(site.read(backup + "balance"))).endsWith(":n=" + restored);
  }
}
