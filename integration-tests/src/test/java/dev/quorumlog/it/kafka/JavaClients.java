package dev.quorumlog.it.kafka;

import com.google.common.util.concurrent.Futures;
import dev.quorumlog.it.kit.Cluster;
import dev.quorumlog.it.kit.Patience;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/** Kafka's Java clients, pointed at a cluster. Extra settings are {@code KEY=VALUE}. */
public final class JavaClients {
  static final Duration POLL = Duration.ofMillis(100);

  private JavaClients() {}

  static Map<String, Object> settings(Cluster cluster, String... extra) {
    Map<String, Object> settings = new HashMap<>();
    settings.put("bootstrap.servers", cluster.kafkaBootstrap());
    for (String setting : extra) {
      String[] parts = setting.split("=", 2);
      settings.put(parts[0], parts[1]);
    }
    return settings;
  }

  static KafkaProducer<String, String> producer(Cluster cluster, String... extra) {
    return new KafkaProducer<>(
        settings(cluster, extra), new StringSerializer(), new StringSerializer());
  }

  public static KafkaConsumer<String, String> consumer(Cluster cluster, String... extra) {
    Map<String, Object> settings = settings(cluster, extra);
    settings.putIfAbsent("auto.offset.reset", "earliest");
    settings.putIfAbsent("fetch.max.wait.ms", "100");
    if (!"consumer".equals(settings.get("group.protocol"))) {
      settings.putIfAbsent("heartbeat.interval.ms", "200");
    }
    return new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer());
  }

  static Admin admin(Cluster cluster) {
    return Admin.create(settings(cluster));
  }

  /** Writes the numbers in a range to partition 0, and waits for each acknowledgement. */
  public static void write(Cluster cluster, String topic, int from, int until, String... extra) {
    try (var producer = producer(cluster, extra)) {
      numbers(from, until).stream()
          .map(number -> producer.send(new ProducerRecord<>(topic, 0, null, number)))
          .toList()
          .forEach(Futures::getUnchecked);
    }
  }

  static List<String> numbers(int from, int until) {
    return IntStream.range(from, until).mapToObj(Integer::toString).toList();
  }

  /** Polls until at least this many records have come. */
  public static List<ConsumerRecord<String, String>> poll(
      KafkaConsumer<String, String> consumer, int count) {
    List<ConsumerRecord<String, String>> records = new ArrayList<>();
    Patience.await(count + " records")
        .pollInterval(Duration.ofMillis(1))
        .until(
            () -> {
              consumer.poll(POLL).forEach(records::add);
              return records.size() >= count;
            });
    return records;
  }

  /** Everything in partition 0. */
  static List<ConsumerRecord<String, String>> readAll(Cluster cluster, String topic) {
    List<TopicPartition> first = List.of(new TopicPartition(topic, 0));
    try (var consumer = consumer(cluster, "isolation.level=read_committed")) {
      consumer.assign(first);
      return poll(consumer, consumer.endOffsets(first).get(first.get(0)).intValue());
    }
  }

  public static List<String> values(List<ConsumerRecord<String, String>> records) {
    return records.stream().map(ConsumerRecord::value).toList();
  }
}
