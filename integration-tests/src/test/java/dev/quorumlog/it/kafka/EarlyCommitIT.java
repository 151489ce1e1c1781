package dev.quorumlog.it.kafka;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.util.concurrent.Futures;
import dev.quorumlog.it.kit.Cluster;
import dev.quorumlog.it.kit.Io;
import dev.quorumlog.it.kit.Patience;
import dev.quorumlog.it.kit.TestClusters;
import java.lang.reflect.Field;
import java.util.HashSet;
import java.util.Map;
import java.util.concurrent.FutureTask;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.StringSerializer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/**
 * The network thread of Kafka's Java producer looks for unsent batches, and then takes the next
 * transactional request. A whole transaction can slip in between, and its commit then goes first.
 */
class EarlyCommitIT {
  @RegisterExtension static final TestClusters CLUSTERS = TestClusters.sharing(Cluster.brokers(1));

  @Test
  void aCommitThatOvertakesItsOnlyBatchCommitsThatBatch() throws Exception {
    Cluster cluster = CLUSTERS.shared();
    cluster.createTopic("t", 1, 1);

    overtake(cluster.kafkaBootstrap());

    assertThat(cluster.cli().run("consume", "t", "--from-beginning", "--max-messages=2").lines())
        .containsExactly("first", "overtaken");
  }

  static void overtake(String bootstrap) throws ReflectiveOperationException {
    Map<String, Object> settings = Map.of("bootstrap.servers", bootstrap, "transactional.id", "id");
    try (var producer =
        new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer())) {
      producer.initTransactions();
      transact(producer, "first");
      var batches = new PausingSet();
      Object accumulator = field(producer, "accumulator").get(producer);
      Object incomplete = field(accumulator, "incomplete").get(accumulator);
      field(incomplete, "incomplete").set(incomplete, batches);
      Patience.await("the network thread to find no batch")
          .until(
              () -> {
                producer.flush();
                return batches.paused;
              });

      var transaction = new FutureTask<>(() -> transact(producer, "overtaken"), true);
      var thread = new Thread(transaction);
      thread.start();
      Patience.await("the commit to wait for its answer")
          .until(() -> thread.getState() == Thread.State.TIMED_WAITING);
      batches.resume();
      Futures.getUnchecked(transaction);
    }
  }

  @SuppressWarnings("FutureReturnValueIgnored") // The commit fails if the record does.
  private static void transact(KafkaProducer<String, String> producer, String value) {
    producer.beginTransaction();
    producer.send(new ProducerRecord<>("t", value));
    producer.commitTransaction();
  }

  private static Field field(Object owner, String name) throws NoSuchFieldException {
    Field field = owner.getClass().getDeclaredField(name);
    field.setAccessible(true);
    return field;
  }

  /** Holds the first thread that asks whether it is empty, as the scheduler might. */
  @SuppressWarnings("serial")
  private static final class PausingSet extends HashSet<Object> {
    volatile boolean paused;
    private boolean resumed;

    @Override
    public synchronized boolean isEmpty() {
      boolean empty = super.isEmpty();
      paused = true;
      while (!resumed) {
        Io.run(this::wait);
      }
      return empty;
    }

    synchronized void resume() {
      resumed = true;
      notifyAll();
    }
  }
}
