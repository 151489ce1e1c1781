package dev.quorumlog.client;

import static dev.quorumlog.client.FakeCluster.TOPIC;
import static dev.quorumlog.client.Outcomes.assertFails;
import static dev.quorumlog.client.Outcomes.until;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import com.google.protobuf.ByteString;
import dev.quorumlog.client.FakeBroker.Fate;
import dev.quorumlog.records.Compression;
import dev.quorumlog.records.Header;
import dev.quorumlog.records.LogRecord;
import dev.quorumlog.records.Partitioner;
import dev.quorumlog.v1.Acks;
import dev.quorumlog.v1.ErrorCode;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

@Timeout(120)
class ProducerTest {
  private static final Duration HOUR = Duration.ofHours(1);

  @RegisterExtension final FakeCluster cluster = new FakeCluster();

  private final FakePartition partition = cluster.partition(0);
  private final FakeBroker leader = cluster.broker(1);

  @ParameterizedTest
  @EnumSource(names = {"NONE", "ZSTD"})
  void aRecordArrivesWholeWhereItsKeySendsIt(Compression compression) {
    ByteString key = ByteString.copyFromUtf8("key");
    int index = Partitioner.forKey(key, 3);
    try (Producer producer = builder().compression(compression).build()) {
      var sent =
          producer.send(ProducerRecord.of(TOPIC, key, null).withTimestamp(42).withHeader("h", key));

      assertThat(sent.join()).isEqualTo(new RecordMetadata(TOPIC, index, 0, 42));
    }
    assertThat(cluster.partition(index).records())
        .containsExactly(new LogRecord(0, 42, key, null, List.of(new Header("h", key))));
  }

  @Test
  void keylessRecordsFillABatchForEachPartitionInTurn() {
    try (Producer producer = builder().linger(HOUR).batchSize(1000).build()) {
      for (int count = 0; count < 27; count++) {
        producer.send(ProducerRecord.ofText(TOPIC, null, "x".repeat(90)));
      }
      producer.flush();

      assertThat(cluster.partitions).extracting(FakePartition::batchCount).containsOnly(1);
      assertThat(cluster.partitions).allSatisfy(each -> assertThat(each.values()).hasSize(9));
    }
  }

  @ParameterizedTest
  @ValueSource(longs = {1, 2, 3})
  void lostAcknowledgementsAndFailoversStoreEachRecordOnceInOrder(long seed) {
    Random random = new Random(seed);
    List<Fate> faults =
        List.of(Fate.REFUSED, Fate.WRITTEN_THEN_REFUSED, Fate.WRITTEN_THEN_CUT_OFF, Fate.CUT_OFF);
    for (int id = 1; id <= 3; id++) {
      cluster.broker(id).fate =
          () -> {
            if (random.nextInt(15) == 0) {
              cluster.partition(random.nextInt(3)).elect(1 + random.nextInt(3));
            }
            return random.nextInt(15) == 0 ? faults.get(random.nextInt(4)) : Fate.ANSWERED;
          };
    }
    List<CompletableFuture<RecordMetadata>> sent = new ArrayList<>();
    try (Producer producer = builder().batchSize(200).bufferMemory(20_000).build()) {
      for (int index = 0; index < 1800; index++) {
        sent.add(producer.send(record("" + index / 3).withPartition(index % 3)));
      }
    }

    for (int index = 0; index < sent.size(); index++) {
      assertThat(sent.get(index).join().offset()).isEqualTo(index / 3);
    }
    assertThat(cluster.partitions)
        .allSatisfy(each -> assertThat(each.values()).isEqualTo(numbers(600)));
  }

  @Test
  void fiveUnansweredBatchesMoveFromAFrozenLeaderAndKeepTheirOffsets() {
    try (Producer producer = builder().batchSize(0).build()) {
      producer.send(record("0")).join();
      leader.fate = () -> Fate.NEVER_ANSWERED;
      var sent =
          IntStream.range(1, 9).mapToObj(index -> producer.send(record("" + index))).toList();
      until(() -> leader.writeRequests.get() == 6);
      leader.freeze();
      partition.elect(2);

      assertThat(sent)
          .extracting(each -> each.join().offset())
          .containsExactly(1L, 2L, 3L, 4L, 5L, 6L, 7L, 8L);
    }
    assertThat(leader.writeRequests).hasValue(6);
    assertThat(partition.values()).isEqualTo(numbers(9));
  }

  @Test
  void writesGoOnAfterTheLeaderDies() {
    try (Producer producer = builder().build()) {
      producer.send(record("0")).join();
      leader.kill();
      var sent = producer.send(record("1"));
      partition.elect(3);

      assertThat(sent.join().offset()).isEqualTo(1);
    }
  }

  @Test
  void aRefusedRecordDoesNotStopThoseBehindIt() {
    try (Producer producer = builder().batchSize(0).build()) {
      producer.send(record("0")).join();
      var tooLarge = producer.send(record("x".repeat(FakeCluster.MAX_MESSAGE_BYTES)));
      IntStream.range(1, 9).forEach(index -> producer.send(record("" + index)));

      assertThat(assertFails(tooLarge, ErrorCode.MESSAGE_TOO_LARGE).mayHaveBeenWritten()).isFalse();
    }
    assertThat(partition.values()).isEqualTo(numbers(9));
  }

  @Test
  void batchesStayWithinTheTopicsLimit() {
    try (Producer producer = builder().linger(HOUR).build()) {
      IntStream.range(0, 300).forEach(index -> producer.send(record("x".repeat(1000))));
    }
    assertThat(partition.values()).hasSize(300);
  }

  @Test
  void tooFewReplicasIsReportedAsSuchAndNotWritten() {
    try (Producer producer = impatient()) {
      partition.leaveToSurvivor(2);
      // Alone, since attempts that are still out when the route changes are rightly uncertain.
      var first = assertFails(producer.send(record("refused")), ErrorCode.NOT_ENOUGH_REPLICAS);
      assertThat(first.mayHaveBeenWritten()).isFalse();
      var sent = IntStream.range(0, 8).mapToObj(index -> producer.send(record("refused"))).toList();

      assertThat(sent)
          .allSatisfy(
              each ->
                  assertThat(assertFails(each, ErrorCode.NOT_ENOUGH_REPLICAS).mayHaveBeenWritten())
                      .isFalse());
      partition.elect(3);
      producer.send(record("1")).join();
    }
    assertThat(partition.values()).isEqualTo(numbers(2));
  }

  @Test
  void oneUncertainAttemptMakesTheFailureUncertain() {
    try (Producer producer = impatient()) {
      leader.fate =
          () -> {
            leader.fate = () -> Fate.REFUSED;
            return Fate.WRITTEN_THEN_CUT_OFF;
          };

      assertThat(assertFails(producer.send(record("1")), ErrorCode.NOT_ENOUGH_REPLICAS))
          .hasMessageEndingWith("(may have been written)");
      leader.fate = () -> Fate.ANSWERED;
      assertThat(producer.send(record("2")).join().offset()).isEqualTo(2);
    }
  }

  @Test
  void aPartitionThatLostTheProducersRecordsTakesNewOnes() {
    try (Producer producer = builder().build()) {
      producer.send(record("0")).join();
      producer.send(record("discarded")).join();
      partition.truncate(1);

      assertThat(producer.send(record("1")).join().offset()).isEqualTo(1);
    }
  }

  @Test
  void aFullBufferRefusesAndClosingEarlyAccountsForEveryRecord() {
    leader.fate = () -> Fate.NEVER_ANSWERED;
    Producer producer = builder().batchSize(0).bufferMemory(2500).maxBlock(Duration.ZERO).build();
    var inFlight = producer.send(record("x".repeat(1000)));
    var queued = producer.send(record("x".repeat(1000)));

    assertThat(assertFails(producer.send(record("x".repeat(1000))), ErrorCode.REQUEST_TIMED_OUT))
        .hasMessageContaining("buffer of 2500 bytes is full");
    until(() -> leader.writeRequests.get() == 1);
    producer.close(Duration.ZERO);
    assertThat(assertFails(inFlight, ErrorCode.REQUEST_TIMED_OUT).mayHaveBeenWritten()).isTrue();
    assertThat(assertFails(queued, ErrorCode.REQUEST_TIMED_OUT).mayHaveBeenWritten()).isFalse();
    assertThatIllegalStateException().isThrownBy(() -> producer.send(record("late")));
  }

  @Test
  void unacknowledgedRecordsAreAllSentBeforeClosing() {
    try (Producer producer = builder().acks(Acks.ACKS_NONE).batchSize(100).build()) {
      assertThat(producer.send(record("0")).join().offset()).isEqualTo(-1);
      IntStream.range(1, 200).forEach(index -> producer.send(record("" + index)));
    }
    assertThat(partition.values()).isEqualTo(numbers(200));
  }

  @Test
  void aMissingTopicOrPartitionIsNamed() {
    try (Producer producer = builder().build()) {
      assertFails(
          producer.send(ProducerRecord.ofText("other", null, "x")),
          ErrorCode.UNKNOWN_TOPIC_OR_PARTITION);
      assertThat(
              assertFails(
                  producer.send(record("x").withPartition(3)),
                  ErrorCode.UNKNOWN_TOPIC_OR_PARTITION))
          .hasMessageContaining("has partitions 0 to 2, not 3");
    }
  }

  private Producer.Builder builder() {
    return Producer.builder(cluster.connection());
  }

  /** A producer with a short timeout that has written record "0". */
  private Producer impatient() {
    // A cold JVM must not spend the short timeout on loading classes.
    try (Producer patient = builder().build()) {
      patient.send(record("warm").withPartition(1)).join();
    }
    Producer producer =
        Producer.builder(cluster.connection().withTimeout(Duration.ofSeconds(2)))
            .batchSize(0)
            .build();
    producer.send(record("0")).join();
    return producer;
  }

  private static ProducerRecord record(String value) {
    return ProducerRecord.ofText(TOPIC, null, value).withPartition(0);
  }

  private static List<String> numbers(int count) {
    return IntStream.range(0, count).mapToObj(String::valueOf).toList();
  }
}
