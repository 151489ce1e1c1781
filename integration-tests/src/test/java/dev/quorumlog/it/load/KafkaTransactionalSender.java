package dev.quorumlog.it.load;

import static org.assertj.core.api.Assertions.assertThat;

import dev.quorumlog.it.history.Event.Partition;
import dev.quorumlog.it.kit.Cluster;
import java.lang.reflect.Field;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.clients.consumer.CloseOptions;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.internals.TransactionManager;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/** Kafka's own producer, in either version of the transaction protocol. */
final class KafkaTransactionalSender implements TransactionalSender {
  private static final Duration CALL = Duration.ofSeconds(15);

  private final KafkaProducer<byte[], byte[]> producer;
  private final KafkaConsumer<byte[], byte[]> consumer;

  KafkaTransactionalSender(Cluster cluster, String id, String group, int version) {
    var settings = new HashMap<String, Object>();
    settings.put("bootstrap.servers", cluster.kafkaBootstrap());
    settings.put("request.timeout.ms", 5_000);
    settings.put("group.id", group);
    settings.put("enable.auto.commit", false);
    settings.put("transactional.id", id);
    settings.put("transaction.timeout.ms", (int) Transactor.TIMEOUT.toMillis());
    settings.put("delivery.timeout.ms", (int) CALL.toMillis());
    settings.put("max.block.ms", CALL.toMillis());
    producer = new KafkaProducer<>(settings, new ByteArraySerializer(), new ByteArraySerializer());
    consumer =
        new KafkaConsumer<>(settings, new ByteArrayDeserializer(), new ByteArrayDeserializer());
    TransactionManager manager = transactionManager(version);
    try {
      producer.initTransactions();
    } catch (RuntimeException e) {
      vanish();
      throw e;
    }
    assertThat(manager.isTransactionV2Enabled()).as("speaks version 2").isEqualTo(version == 2);
  }

  /** No setting picks version 1, but a client that thinks it has seen all features stays there. */
  private TransactionManager transactionManager(int version) {
    try {
      Field field = KafkaProducer.class.getDeclaredField("transactionManager");
      field.setAccessible(true);
      var manager = (TransactionManager) field.get(producer);
      if (version == 1) {
        Field seen = TransactionManager.class.getDeclaredField("latestFinalizedFeaturesEpoch");
        seen.setAccessible(true);
        seen.setLong(manager, Long.MAX_VALUE);
      }
      return manager;
    } catch (ReflectiveOperationException e) {
      throw new AssertionError("Kafka's producer has changed.", e);
    }
  }

  @Override
  public void begin() {
    producer.beginTransaction();
  }

  @Override
  public CompletableFuture<Long> send(Partition to, byte[] value) {
    var offset = new CompletableFuture<Long>();
    producer.send(
        new ProducerRecord<>(to.topic(), to.number(), Values.keyOf(value), value),
        (stored, failure) -> {
          if (failure == null) {
            offset.complete(stored.offset());
          } else {
            offset.completeExceptionally(failure);
          }
        });
    return offset;
  }

  @Override
  public void sendOffset(Partition of, long offset) {
    producer.sendOffsetsToTransaction(
        Map.of(new TopicPartition(of.topic(), of.number()), new OffsetAndMetadata(offset)),
        consumer.groupMetadata());
  }

  @Override
  public long committedOffset(Partition of) {
    var partition = new TopicPartition(of.topic(), of.number());
    OffsetAndMetadata committed = consumer.committed(Set.of(partition), CALL).get(partition);
    return committed == null ? -1 : committed.offset();
  }

  @Override
  public void commit() {
    producer.commitTransaction();
  }

  @Override
  public void abort() {
    producer.abortTransaction();
  }

  @Override
  public void vanish() {
    producer.close(Duration.ZERO);
    consumer.close(CloseOptions.timeout(Duration.ZERO));
  }
}
