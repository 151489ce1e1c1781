package dev.quorumlog.broker.transport.kafka;

import com.google.common.util.concurrent.Futures;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/**
 * Makes the calls that most Kafka clients make, so that a rehearsal loads this listener's classes.
 */
public final class KafkaRehearsal {
  private static final String TOPIC = "kafka-rehearsal";

  private KafkaRehearsal() {}

  /** Creates a topic, writes a record to it, and reads that as a group. */
  public static void play(String address) {
    Map<String, Object> settings =
        Map.of("bootstrap.servers", address, "group.id", TOPIC, "auto.offset.reset", "earliest");
    try (Admin admin = Admin.create(settings)) {
      NewTopic topic = new NewTopic(TOPIC, Optional.empty(), Optional.empty());
      Futures.getUnchecked(admin.createTopics(List.of(topic)).all());
      Futures.getUnchecked(admin.describeTopics(List.of(TOPIC)).allTopicNames());
    }
    try (var producer =
        new KafkaProducer<>(settings, new ByteArraySerializer(), new ByteArraySerializer())) {
      Futures.getUnchecked(producer.send(new ProducerRecord<>(TOPIC, new byte[1000])));
    }
    try (var consumer =
        new KafkaConsumer<>(settings, new ByteArrayDeserializer(), new ByteArrayDeserializer())) {
      consumer.subscribe(List.of(TOPIC));
      consumer.poll(Duration.ofSeconds(30));
    }
  }
}
