package dev.quorumlog.it.failures;

import static dev.quorumlog.v1.Acks.ACKS_ALL;
import static org.assertj.core.api.Assertions.assertThat;

import dev.quorumlog.it.history.Event.Partition;
import dev.quorumlog.it.kit.Cluster;
import dev.quorumlog.it.kit.Node;
import dev.quorumlog.it.kit.Patience;
import dev.quorumlog.it.kit.Slow;
import dev.quorumlog.it.kit.TestClusters;
import dev.quorumlog.it.load.Answer;
import dev.quorumlog.it.load.BatchStream;
import dev.quorumlog.it.load.ClientKind;
import dev.quorumlog.it.load.Leaders;
import dev.quorumlog.it.load.Ledger;
import dev.quorumlog.it.load.Logs;
import dev.quorumlog.it.load.Workload;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Leaders and coordinators that keep changing, and replicas that fall far behind. */
@Slow
class FailoverIT {
  @RegisterExtension
  static final TestClusters CLUSTERS =
      TestClusters.sharing(Cluster.brokers(3).set("log.retention.check.interval.ms", 500));

  @Test
  void retriedBatchesGetTheirFirstOffsetsAcrossTwentyFailovers() {
    Cluster cluster = CLUSTERS.shared();
    cluster.createTopic("retried", "1:2:3");
    var ledger = new Ledger(cluster, "retried");
    for (int round = 0; round < 20; round++) {
      List<Ledger.Batch> batches =
          Stream.generate(() -> ledger.nextBatch(10, 100)).limit(5).toList();
      Node leader = cluster.leader("retried", 0);
      // The leader dies with none, some or all of them stored, and every answer is ignored.
      sendAll(leader, ledger, batches).stream().limit(round % 6).forEach(CompletableFuture::join);
      leader.kill();

      Patience.await("the retries are acknowledged")
          .until(
              () -> {
                List<Answer> answers =
                    sendAll(cluster.leader("retried", 0), ledger, batches).stream()
                        .map(CompletableFuture::join)
                        .toList();
                // Only a batch behind one that was itself turned away may be out of order.
                assertThat(answers.stream().filter(answer -> !answer.isDone()).limit(1))
                    .noneMatch(answer -> answer.error().equals("OUT_OF_ORDER_SEQUENCE_NUMBER"));
                return answers;
              },
              answers -> answers.stream().allMatch(Answer::isDone));
      batches.forEach(batch -> assertThat(ledger.deliver(batch)).isEqualTo(batch.firstSequence()));
      cluster.startAll();
    }
    ledger.verify();
  }

  private static List<CompletableFuture<Answer>> sendAll(
      Node leader, Ledger ledger, List<Ledger.Batch> batches) {
    try (var stream = new BatchStream(leader)) {
      return batches.stream().map(batch -> stream.send(ledger.partition(), batch.bytes())).toList();
    }
  }

  @Test
  void fiftyLeaderMovesNeverPutAValidOffsetOutOfRange() {
    Cluster cluster = CLUSTERS.shared();
    cluster.createTopic("moving", "1:2:3");
    var partition = new TopicPartition("moving", 0);
    try (var load = new Workload(cluster, "moving").produce(ClientKind.GRPC, ACKS_ALL);
        var tailing = consumer(cluster, partition, 10_000);
        var lagging = consumer(cluster, partition, 1)) {
      long end = 0;
      for (int move = 1; move <= 50; move++) {
        load.awaitWrites();
        Leaders.move(cluster, new Partition("moving", 0), cluster.node(move % 3 + 1));
        long newEnd = tailing.endOffsets(List.of(partition)).get(partition);
        assertThat(newEnd)
            .isGreaterThanOrEqualTo(end)
            .isGreaterThanOrEqualTo(tailing.position(partition));
        end = newEnd;
        readUpTo(tailing, partition, end);
        // A seek drops what was fetched ahead, so that the new leader is asked.
        lagging.seek(partition, move - 1);
        readUpTo(lagging, partition, move);
      }
      load.verify();
    }
  }

  private static KafkaConsumer<byte[], byte[]> consumer(
      Cluster cluster, TopicPartition partition, int recordsPerPoll) {
    Map<String, Object> settings =
        Map.of(
            "bootstrap.servers",
            cluster.kafkaBootstrap(),
            "auto.offset.reset",
            "none",
            "max.poll.records",
            recordsPerPoll);
    var consumer =
        new KafkaConsumer<>(settings, new ByteArrayDeserializer(), new ByteArrayDeserializer());
    consumer.assign(List.of(partition));
    consumer.seek(partition, 0);
    return consumer;
  }

  private static void readUpTo(
      KafkaConsumer<byte[], byte[]> consumer, TopicPartition partition, long end) {
    Patience.await("offset " + end)
        .until(
            () -> {
              long next = consumer.position(partition);
              for (var record : consumer.poll(Duration.ofMillis(200))) {
                assertThat(record.offset()).isEqualTo(next++);
              }
              return next >= end;
            });
  }

  @Test
  void aReplicaBehindRetentionRestartsFromTheLeadersStartWithTheProducersState() {
    Cluster cluster = CLUSTERS.shared();
    cluster.createTopic("trimmed", "1:2:3", "retention.bytes=100000");
    var quiet = new Ledger(cluster, "trimmed");
    var busy = new Ledger(cluster, "trimmed");
    Partition partition = quiet.partition();
    quiet.append(10);
    cluster.kill(3);
    Ledger.Batch onlyInTheSnapshot = quiet.nextBatch(10, 100);
    assertThat(quiet.deliver(onlyInTheSnapshot)).isEqualTo(10);
    for (int i = 0; i < 50; i++) {
      busy.append(100, 1000);
    }
    for (Node node : cluster.runningBrokers()) {
      Patience.await("retention")
          .until(() -> Logs.replica(node, partition).getStartOffset() > 4000);
    }

    cluster.startAll().awaitInSync("trimmed");
    Leaders.move(cluster, partition, cluster.node(3));
    assertThat(Logs.replica(cluster.node(3), partition).getStartOffset()).isGreaterThan(4000);
    assertThat(quiet.deliver(onlyInTheSnapshot)).as("a retry's offset").isEqualTo(10);
    assertThat(quiet.append(1)).isEqualTo(5020);
    assertThat(Logs.read(cluster, partition))
        .anyMatch(record -> record.value().equals(busy.name(4999)));
  }

  @Test
  void groupsLoseNoCommitThroughARollingRestartAndTheDeathOfTheirCoordinator() {
    Cluster cluster = CLUSTERS.shared();
    cluster.createTopic("rolled", 3, 3);
    try (var load = Workload.onEveryListener(cluster, "rolled")) {
      for (Node node : cluster.brokers()) {
        load.awaitProgress();
        node.stop();
        cluster.startAll().awaitWhole();
      }
      for (String group : List.of("rolled-grpc", "rolled-kafka")) {
        cluster.kill(Leaders.agreedCoordinator(cluster, group));
        Leaders.agreedCoordinator(cluster, group);
        load.awaitProgress();
        cluster.startAll();
      }
      load.verify();
    }
  }

  @Test
  void offsetsCommittedOnOneBrokerGrowToThreeCopies() {
    Cluster cluster = CLUSTERS.start(Cluster.brokers(1));
    cluster.createTopic("grown", 1, 1);
    cluster.cli().stdin("a\nb\nc\nd\n").run("produce", "grown").succeeded();
    assertThat(nextForGroup(cluster)).containsExactly("a");
    cluster.add();
    cluster.add();
    cluster.cli().run("topic", "alter", "grown", "--replication-factor", "3").succeeded();
    for (String topic : List.of("grown", "__consumer_offsets")) {
      Patience.await(topic + " has three copies")
          .untilAsserted(
              () ->
                  assertThat(cluster.describe(topic).getPartitionsList())
                      .isNotEmpty()
                      .allMatch(info -> info.getIsrCount() == 3));
    }

    for (int id = 1; id <= 3; id++) {
      cluster.awaitWhole().kill(id);
      assertThat(nextForGroup(cluster)).containsExactly(List.of("b", "c", "d").get(id - 1));
      cluster.startAll();
    }
  }

  private static List<String> nextForGroup(Cluster cluster) {
    return cluster
        .cli()
        .run("consume", "grown", "--group", "g", "--from-beginning", "--max-messages", "1")
        .succeeded()
        .lines();
  }
}
