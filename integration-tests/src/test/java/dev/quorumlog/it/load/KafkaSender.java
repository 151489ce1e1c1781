package dev.quorumlog.it.load;

import dev.quorumlog.it.history.Event.Partition;
import dev.quorumlog.it.kit.Cluster;
import dev.quorumlog.v1.Acks;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/** Kafka's own producer. Its errors do not say whether an earlier try was written. */
final class KafkaSender implements Sender {
  private final KafkaProducer<byte[], byte[]> producer;

  KafkaSender(Cluster cluster, Acks acks, Duration deliveryTimeout) {
    Map<String, Object> settings =
        Map.of(
            "bootstrap.servers",
            cluster.kafkaBootstrap(),
            "acks",
            acks == Acks.ACKS_ALL ? "all" : "1",
            "linger.ms",
            20,
            "request.timeout.ms",
            5_000,
            "delivery.timeout.ms",
            (int) deliveryTimeout.toMillis());
    producer = new KafkaProducer<>(settings, new ByteArraySerializer(), new ByteArraySerializer());
  }

  @Override
  public CompletableFuture<Answer> send(Partition to, byte[] value) {
    var answer = new CompletableFuture<Answer>();
    producer.send(
        new ProducerRecord<>(to.topic(), to.number(), Values.keyOf(value), value),
        (stored, failure) ->
            answer.complete(
                failure == null ? Answer.done(stored.offset()) : Answer.unknown(failure)));
    return answer;
  }

  @Override
  public void close() {
    producer.close(Duration.ofSeconds(40));
  }
}
