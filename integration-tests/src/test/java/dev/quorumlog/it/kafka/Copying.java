package dev.quorumlog.it.kafka;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.HashMultiset;
import com.google.common.collect.Multiset;
import com.google.common.util.concurrent.Futures;
import dev.quorumlog.it.kit.Cluster;
import dev.quorumlog.it.kit.Io;
import dev.quorumlog.it.kit.Node;
import dev.quorumlog.it.kit.Patience;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Future;
import java.util.function.BooleanSupplier;
import java.util.stream.IntStream;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;

/**
 * Feeds 0, 1, 2... to a program that copies one topic to another, while it and each broker in turn
 * are killed. A reader of committed records must get each number once.
 */
final class Copying implements AutoCloseable {
  private static final int PARTITIONS = 3;
  private static final int NUMBERS_A_STEP = 10;
  private static final int MAX_BACKLOG = 300;

  final String input;
  final String output;
  final Path log;
  private final Cluster cluster;
  private final KafkaProducer<String, String> feeder;
  private final KafkaConsumer<String, String> reader;
  private final List<Future<?>> fed = new ArrayList<>();
  private final Multiset<String> copied = HashMultiset.create();
  private ProcessBuilder program;
  private Process process;

  Copying(Cluster cluster, String name) {
    this.cluster = cluster;
    input = name + "-in";
    output = name + "-out";
    log = cluster.directory().resolve(name + ".log");
    cluster.createTopic(input, PARTITIONS, 3);
    cluster.createTopic(output, PARTITIONS, 3);
    feeder = JavaClients.producer(cluster);
    reader = JavaClients.consumer(cluster, "isolation.level=read_committed");
    reader.assign(
        IntStream.range(0, PARTITIONS).mapToObj(n -> new TopicPartition(output, n)).toList());
  }

  /** Starts the program. It is started again whenever it succeeds, and must never fail. */
  Copying start(List<String> command) {
    program =
        new ProcessBuilder(command)
            .redirectErrorStream(true)
            .redirectOutput(ProcessBuilder.Redirect.appendTo(log.toFile()));
    program.environment().put("NODE_PATH", Installed.path("node_modules").toString());
    process = Io.get(program::start);
    return this;
  }

  void verifyThroughKills() {
    awaitNewCopies();
    for (Node broker : cluster.brokers()) {
      broker.kill();
      awaitNewCopies();
      if (broker.id() != 2) {
        kill(process);
        process = Io.get(program::start);
      }
      cluster.startAll().awaitWhole();
      awaitNewCopies();
    }
    fed.forEach(Futures::getUnchecked);
    await("every number is copied", () -> copied.elementSet().size() >= fed.size());
    assertThat(copied.elementSet()).isEqualTo(Set.copyOf(JavaClients.numbers(0, fed.size())));
    System.out.printf("%s has each of %d numbers once.%n", output, fed.size());
  }

  /** Waits for a number that is not yet fed, so that the program has caught up and is at work. */
  private void awaitNewCopies() {
    String awaited = Integer.toString(fed.size() + NUMBERS_A_STEP);
    await(
        awaited + " is copied",
        () -> {
          for (int i = 0; i < NUMBERS_A_STEP && fed.size() - copied.size() < MAX_BACKLOG; i++) {
            String number = Integer.toString(fed.size());
            fed.add(feeder.send(new ProducerRecord<>(input, number, number)));
          }
          return copied.contains(awaited);
        });
  }

  private void await(String what, BooleanSupplier done) {
    Patience.await(what + "; see " + log)
        .until(
            () -> {
              supervise();
              for (var record : reader.poll(JavaClients.POLL)) {
                assertThat(copied.add(record.value(), 1))
                    .as("earlier copies of %s", record)
                    .isZero();
              }
              return done.getAsBoolean();
            });
  }

  private void supervise() {
    if (!process.isAlive()) {
      assertThat(process.exitValue()).as("the exit code; see %s", log).isZero();
      process = Io.get(program::start);
    }
  }

  String printed() {
    return Io.get(() -> Files.readString(log));
  }

  private static void kill(Process running) {
    Io.run(() -> running.destroyForcibly().waitFor());
  }

  @Override
  public void close() {
    if (process != null) {
      kill(process);
    }
    feeder.close();
    reader.close();
  }
}
