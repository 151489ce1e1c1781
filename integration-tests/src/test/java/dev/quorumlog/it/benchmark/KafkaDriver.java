package dev.quorumlog.it.benchmark;

import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.LongConsumer;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.apache.kafka.common.serialization.ByteBufferDeserializer;

/** Kafka's Java client. */
record KafkaDriver(String bootstrap, Map<String, Object> security) implements Driver {
  KafkaDriver(String bootstrap) {
    this(bootstrap, Map.of());
  }

  static Map<String, Object> settings(String bootstrap, Tuning tuning) {
    Map<String, Object> settings =
        new HashMap<>(
            Map.of("bootstrap.servers", bootstrap, "acks", "all", "enable.idempotence", true));
    settings.putAll(
        switch (tuning) {
          case DEFAULT -> Map.of();
          case LARGE_BATCHES -> Map.of("batch.size", 256 * 1024, "buffer.memory", 64L << 20);
          case LOW_LATENCY -> Map.of("linger.ms", 0);
          case FAILOVER ->
              Map.of(
                  "linger.ms",
                  0,
                  "request.timeout.ms",
                  1000,
                  "retry.backoff.ms",
                  20,
                  "retry.backoff.max.ms",
                  100);
        });
    return settings;
  }

  @Override
  public Writer writer(String topic, Tuning tuning) {
    var producer =
        new KafkaProducer<>(
            secured(settings(bootstrap, tuning)),
            new ByteArraySerializer(),
            new ByteArraySerializer());
    producer.partitionsFor(topic);
    return new Writer() {
      @Override
      public void send(Integer partition, byte[] value, Consumer<Throwable> answered) {
        producer.send(
            new ProducerRecord<>(topic, partition, null, value),
            (metadata, failure) -> answered.accept(failure));
      }

      @Override
      public void close() {
        producer.close();
      }
    };
  }

  @Override
  public Reader reader(String topic) {
    return reader(topic, "read_uncommitted");
  }

  Reader reader(String topic, String isolation) {
    Map<String, Object> settings =
        Map.of(
            "bootstrap.servers",
            bootstrap,
            "isolation.level",
            isolation,
            "auto.offset.reset",
            "earliest",
            "max.poll.records",
            10_000,
            "fetch.max.wait.ms",
            100);
    KafkaConsumer<ByteBuffer, ByteBuffer> consumer =
        new KafkaConsumer<>(
            secured(settings), new ByteBufferDeserializer(), new ByteBufferDeserializer());
    List<TopicPartition> partitions =
        consumer.partitionsFor(topic).stream()
            .map(one -> new TopicPartition(topic, one.partition()))
            .toList();
    consumer.assign(partitions);
    partitions.forEach(consumer::position);
    return new Reader() {
      @Override
      public void poll(LongConsumer stamps) {
        consumer
            .poll(Duration.ofMillis(100))
            .forEach(record -> stamps.accept(record.value().getLong()));
      }

      @Override
      public void close() {
        consumer.close();
      }
    };
  }

  private Map<String, Object> secured(Map<String, Object> settings) {
    Map<String, Object> all = new HashMap<>(settings);
    all.putAll(security);
    return all;
  }
}
