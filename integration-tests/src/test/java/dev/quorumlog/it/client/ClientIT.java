package dev.quorumlog.it.client;

import static dev.quorumlog.it.client.Reading.connection;
import static dev.quorumlog.it.client.Reading.fromTheStart;
import static dev.quorumlog.it.client.Reading.read;
import static dev.quorumlog.it.client.Reading.until;
import static dev.quorumlog.it.client.Reading.values;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.protobuf.ByteString;
import dev.quorumlog.client.Admin;
import dev.quorumlog.client.Consumer;
import dev.quorumlog.client.ConsumerRecord;
import dev.quorumlog.client.EndOffset;
import dev.quorumlog.client.OffsetReset;
import dev.quorumlog.client.Producer;
import dev.quorumlog.client.ProducerRecord;
import dev.quorumlog.client.QuorumlogException;
import dev.quorumlog.client.RecordMetadata;
import dev.quorumlog.client.TopicPartition;
import dev.quorumlog.it.kit.Cluster;
import dev.quorumlog.it.kit.Node;
import dev.quorumlog.it.kit.TestClusters;
import dev.quorumlog.records.Compression;
import dev.quorumlog.records.Header;
import dev.quorumlog.v1.Acks;
import dev.quorumlog.v1.DeleteRecordsRequest;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.NewTopic;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** The Java client against real brokers. */
class ClientIT {
  @RegisterExtension static final TestClusters CLUSTERS = TestClusters.sharing(Cluster.brokers(3));

  private final Cluster cluster = CLUSTERS.shared();

  @Test
  void recordsComeBackAsTheyWereSentUnderEveryCompression() {
    ByteString bytes = ByteString.copyFrom(new byte[] {0, -1, 10});
    long now = System.currentTimeMillis();
    for (Compression compression : Compression.values()) {
      try (Producer producer =
          Producer.builder(connection(cluster)).compression(compression).build()) {
        ProducerRecord record = ProducerRecord.of("created-by-writing", bytes, null);
        producer
            .send(record.withTimestamp(now + compression.ordinal()).withHeader("é", bytes))
            .join();
      }
    }

    try (Consumer consumer = fromTheStart(cluster).build()) {
      TopicPartition only = consumer.partitionsFor("created-by-writing").get(0);
      consumer.assign(List.of(only));

      assertThat(read(consumer, 5))
          .hasSize(5)
          .allSatisfy(
              record -> {
                assertThat(record.key()).isEqualTo(bytes);
                assertThat(record.value()).isNull();
                assertThat(record.timestamp()).isEqualTo(now + record.offset());
                assertThat(record.headers()).containsExactly(new Header("é", bytes));
              });
      assertThat(consumer.offsetsForTimes(Map.of(only, now + 3))).containsEntry(only, 3L);
      assertThat(consumer.offsetsForTimes(Map.of(only, now + 9))).isEmpty();
      assertThat(consumer.endOffsets(List.of(only))).containsEntry(only, new EndOffset(5, false));
    }
  }

  @Test
  void weakerAcknowledgementsStillStoreEverythingInOrder() {
    cluster.createTopic("acks", 1, 3);
    try (Consumer consumer = reader("acks")) {
      for (Acks acks : List.of(Acks.ACKS_LEADER, Acks.ACKS_NONE)) {
        try (Producer producer =
            Producer.builder(connection(cluster)).acks(acks).batchSize(300).build()) {
          send(producer, "acks", 0, 500);
        }
        assertThat(values(read(consumer, 500))).isEqualTo(numbers(500));
      }
    }
  }

  @Test
  void aRecordOverTheLimitIsRefusedAndThoseBehindItAreStored() {
    cluster.createTopic("small", 1, 3, "max.message.bytes=2000");
    try (Producer producer = Producer.builder(connection(cluster)).build();
        Consumer consumer = reader("small")) {
      send(producer, "small", 0, 1).get(0).join();
      var tooLarge = producer.send(ProducerRecord.ofText("small", null, "x".repeat(3000)));
      send(producer, "small", 1, 1000).forEach(CompletableFuture::join);

      assertRefused(tooLarge, ErrorCode.MESSAGE_TOO_LARGE);
      assertThat(values(read(consumer, 1000))).isEqualTo(numbers(1000));
    }
  }

  @Test
  void adminRefusalsAndDeletedRecordsAreNamed() {
    NewTopic topic = NewTopic.newBuilder().setName("trimmed").build();
    try (Admin admin = Admin.create(connection(cluster));
        Producer producer = Producer.builder(connection(cluster)).build();
        Consumer consumer =
            Consumer.builder(connection(cluster)).autoOffsetReset(OffsetReset.NONE).build()) {
      assertThat(admin.createTopic(topic).getReplicationFactor()).isEqualTo(3);
      assertThatThrownBy(() -> admin.createTopic(topic))
          .hasMessageStartingWith("TOPIC_ALREADY_EXISTS");
      assertThatThrownBy(() -> consumer.partitionsFor("missing"))
          .hasMessageStartingWith("UNKNOWN_TOPIC_OR_PARTITION");

      send(producer, "trimmed", 0, 10).forEach(CompletableFuture::join);
      admin.deleteRecords(
          DeleteRecordsRequest.newBuilder().setTopic("trimmed").setBeforeOffset(7).build());
      TopicPartition only = new TopicPartition("trimmed", 0);
      consumer.assign(List.of(only));
      consumer.seek(only, 2);

      assertThatThrownBy(() -> read(consumer, 1)).hasMessageStartingWith("OFFSET_OUT_OF_RANGE");
      consumer.seekToBeginning(List.of(only));
      assertThat(values(read(consumer, 3))).containsExactly("7", "8", "9");
    }
  }

  @Test
  void writingAndReadingOutliveAFrozenLeaderAndADeadOneDownToTheLastSurvivor() {
    cluster.createTopic("failover", 1, 3);
    TopicPartition only = new TopicPartition("failover", 0);
    List<CompletableFuture<RecordMetadata>> sent = new ArrayList<>();
    try (Producer producer = Producer.builder(connection(cluster)).batchSize(2000).build();
        Consumer consumer = reader("failover")) {
      sent.addAll(send(producer, "failover", 0, 3000));
      List<ConsumerRecord> seen = read(consumer, 1);

      Node frozen = cluster.leader("failover", 0);
      frozen.pause();
      sent.addAll(send(producer, "failover", 3000, 6000));
      seen.addAll(read(consumer, 6000 - seen.size()));
      frozen.resume();
      cluster.awaitInSync("failover");

      sent.addAll(send(producer, "failover", 6000, 9000));
      cluster.leader("failover", 0).kill();
      sent.addAll(send(producer, "failover", 9000, 12_000));
      seen.addAll(read(consumer, 12_000 - seen.size()));

      assertThat(values(seen)).isEqualTo(numbers(12_000));
      assertThat(sent.stream().map(each -> "" + each.join().offset()).toList())
          .isEqualTo(numbers(12_000));

      Node survivor = cluster.leader("failover", 0);
      cluster.runningBrokers().stream().filter(node -> node != survivor).forEach(Node::kill);
      until(
          "a survivor to answer",
          () -> consumer.endOffsets(List.of(only)).get(only).isLowerBound());
      consumer.seekToBeginning(List.of(only));
      assertThat(values(read(consumer, 12_000))).isEqualTo(numbers(12_000));
      try (Producer late =
          Producer.builder(connection(cluster).withTimeout(Duration.ofSeconds(4))).build()) {
        assertRefused(send(late, "failover", 0, 1).get(0), ErrorCode.NOT_ENOUGH_REPLICAS);
      }
    } finally {
      cluster.brokers().stream().filter(Node::isPaused).forEach(Node::resume);
      cluster.startAll();
    }
  }

  private Consumer reader(String topic) {
    Consumer consumer = fromTheStart(cluster).build();
    consumer.assign(consumer.partitionsFor(topic));
    return consumer;
  }

  private static List<CompletableFuture<RecordMetadata>> send(
      Producer producer, String topic, int from, int to) {
    return IntStream.range(from, to)
        .mapToObj(number -> producer.send(ProducerRecord.ofText(topic, null, "" + number)))
        .toList();
  }

  private static List<String> numbers(int count) {
    return IntStream.range(0, count).mapToObj(String::valueOf).toList();
  }

  private static void assertRefused(CompletableFuture<RecordMetadata> sent, ErrorCode code) {
    assertThatThrownBy(sent::join)
        .cause()
        .hasMessageStartingWith(code.name() + ":")
        .isInstanceOfSatisfying(
            QuorumlogException.class,
            refusal -> assertThat(refusal.mayHaveBeenWritten()).isFalse());
  }
}
