package dev.quorumlog.it.benchmark;

import com.google.common.util.concurrent.Futures;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/** Kafka's transactional producers, each with a thread, on a new topic of three partitions. */
final class TransactionLoad implements AutoCloseable {
  static final int PARTITIONS = 3;

  final String topic;
  private final Brokers brokers;
  private final List<Client> clients = new ArrayList<>();
  private final ExecutorService threads = Executors.newCachedThreadPool();

  /** One producer. */
  final class Client {
    final String id = topic + "-" + clients.size();
    private final KafkaProducer<byte[], byte[]> producer;
    private int turn = clients.size();

    private Client(Driver.Tuning tuning) {
      Map<String, Object> settings = KafkaDriver.settings(brokers.bootstrap(0), tuning);
      settings.put("transactional.id", id);
      producer =
          new KafkaProducer<>(settings, new ByteArraySerializer(), new ByteArraySerializer());
    }

    /** Begins a transaction, and sends records that carry the stamp to the partitions in turn. */
    void begin(int records, int recordBytes, long stamp) {
      producer.beginTransaction();
      byte[] value = ByteBuffer.allocate(recordBytes).putLong(stamp).array();
      for (int i = 0; i < records; i++) {
        turn = (turn + 1) % PARTITIONS;
        producer.send(new ProducerRecord<>(topic, turn, null, value));
      }
    }

    void commit() {
      producer.commitTransaction();
    }

    /** Records that were never sent would leave the brokers nothing to abort. */
    void abort() {
      producer.flush();
      producer.abortTransaction();
    }
  }

  TransactionLoad(Contender contender, int producers, Driver.Tuning tuning) {
    brokers = contender.brokers();
    topic = brokers.createTopic(PARTITIONS, contender.flushEachWrite());
    while (clients.size() < producers) {
      clients.add(new Client(tuning));
    }
    onEach(
        client -> {
          client.producer.initTransactions();
          client.begin(PARTITIONS, Long.BYTES, -1);
          client.commit();
        });
    if (brokers instanceof KafkaBrokers kafka) {
      kafka.flushInternalLog("__transaction_state", contender.flushEachWrite());
    }
  }

  Client first() {
    return clients.get(0);
  }

  /** Has every producer repeat a step. Any failure ends the benchmark. */
  void repeat(BooleanSupplier more, Consumer<Client> step) {
    onEach(
        client -> {
          while (more.getAsBoolean()) {
            step.accept(client);
          }
        });
  }

  CompletableFuture<Void> beside(Runnable task) {
    return CompletableFuture.runAsync(task, threads);
  }

  private void onEach(Consumer<Client> task) {
    clients.stream()
        .map(client -> beside(() -> task.accept(client)))
        .toList()
        .forEach(Futures::getUnchecked);
  }

  @Override
  public void close() {
    onEach(client -> client.producer.close());
    threads.shutdown();
    brokers.deleteTopic(topic);
  }
}
