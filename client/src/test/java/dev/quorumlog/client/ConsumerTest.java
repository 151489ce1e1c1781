package dev.quorumlog.client;

import static dev.quorumlog.client.FakeCluster.TOPIC;
import static dev.quorumlog.client.Outcomes.assertFails;
import static dev.quorumlog.client.Outcomes.pollUntil;
import static dev.quorumlog.client.Outcomes.read;
import static org.assertj.core.api.Assertions.assertThat;

import dev.quorumlog.v1.ErrorCode;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;

@Timeout(120)
class ConsumerTest {
  private static final TopicPartition FIRST = new TopicPartition(TOPIC, 0);
  private static final TopicPartition SECOND = new TopicPartition(TOPIC, 1);
  private static final Duration HOUR = Duration.ofHours(1);

  @RegisterExtension final FakeCluster cluster = new FakeCluster();

  private final FakePartition partition = cluster.partition(0);
  private final List<Long> truncations = new ArrayList<>();

  @Test
  void seekingLandsInsideABatchAndDropsWhatWasPrefetched() {
    partition.add("a", "b", "c");
    partition.add("d");
    try (Consumer consumer = assigned(OffsetReset.EARLIEST, 1)) {
      assertThat(read(consumer, 1)).containsExactly("a");
      assertThat(consumer.position(FIRST)).isEqualTo(1);

      consumer.seek(FIRST, 2);
      assertThat(read(consumer, 2)).containsExactly("c", "d");
      consumer.seekToBeginning(List.of(FIRST));
      assertThat(read(consumer, 1)).containsExactly("a");
      assertThat(consumer.offsetsForTimes(Map.of(FIRST, 1500L, SECOND, 0L)))
          .isEqualTo(Map.of(FIRST, 2L));
    }
  }

  @Test
  void latestSkipsWhatWasThere() {
    partition.add("old");
    try (Consumer consumer = assigned(OffsetReset.LATEST, 10)) {
      assertThat(consumer.position(FIRST)).isEqualTo(1);
      partition.add("new");

      assertThat(read(consumer, 1)).containsExactly("new");
    }
  }

  @Test
  void thePositionPassesWhatCompactionRemoved() {
    partition.add("a", "b", "c");
    partition.add("d", "e");
    partition.compact(record -> record.offset() == 1);
    try (Consumer consumer = assigned(OffsetReset.EARLIEST, 10)) {
      assertThat(read(consumer, 1)).containsExactly("b");
      assertThat(consumer.position(FIRST)).isEqualTo(5);
    }
  }

  @Test
  void aPausedPartitionGoesOnWhereItStopped() {
    partition.add("a", "b");
    try (Consumer consumer = assigned(OffsetReset.EARLIEST, 1)) {
      assertThat(read(consumer, 1)).containsExactly("a");
      consumer.pause(List.of(FIRST));
      consumer.assign(List.of(FIRST, SECOND));
      cluster.partition(1).add("x", "y");

      assertThat(read(consumer, 2)).containsExactly("x", "y");
      consumer.resume(List.of(FIRST));
      assertThat(read(consumer, 1)).containsExactly("b");
    }
  }

  @Test
  void readingFollowsAFrozenLeaderThenADeadOneToTheLastSurvivor() {
    partition.add("a");
    try (Consumer consumer = assigned(OffsetReset.NONE, 10)) {
      consumer.seek(FIRST, 0);
      assertThat(read(consumer, 1)).containsExactly("a");
      assertThat(consumer.endOffsets(List.of(FIRST))).containsValue(new EndOffset(1, false));

      cluster.broker(1).freeze();
      partition.elect(2);
      partition.add("b");
      assertThat(read(consumer, 1)).containsExactly("b");

      cluster.broker(2).kill();
      partition.add("c");
      partition.leaveToSurvivor(3);
      assertThat(read(consumer, 1)).containsExactly("c");
      assertThat(consumer.endOffsets(List.of(FIRST))).containsValue(new EndOffset(3, true));
    }
  }

  @Test
  void truncationIsReportedAndReadingGoesOnFromTheCut() {
    try (Consumer consumer = pastATruncation(OffsetReset.LATEST)) {
      assertThat(read(consumer, 2)).containsExactly("x", "y");
      assertThat(truncations).containsExactly(1L);
    }
  }

  @Test
  void withNoResetPolicyTruncationIsAnErrorUntilASeek() {
    try (Consumer consumer = pastATruncation(OffsetReset.NONE)) {
      assertFails(() -> consumer.poll(HOUR), ErrorCode.LOG_TRUNCATED);
      assertFails(() -> consumer.poll(HOUR), ErrorCode.LOG_TRUNCATED);

      consumer.seek(FIRST, truncations.get(0));
      assertThat(read(consumer, 2)).containsExactly("x", "y");
    }
  }

  @Test
  void anOffsetThatIsGoneFollowsThePolicy() {
    partition.add("a", "b");
    partition.deleteBefore(1);
    try (Consumer earliest = assigned(OffsetReset.EARLIEST, 10);
        Consumer none = assigned(OffsetReset.NONE, 10)) {
      earliest.seek(FIRST, 0);
      none.seek(FIRST, 0);

      assertThat(read(earliest, 1)).containsExactly("b");
      assertFails(() -> none.poll(HOUR), ErrorCode.OFFSET_OUT_OF_RANGE);
    }
  }

  @Test
  void aPositionDoesNotCarryOverToANewTopicOfTheSameName() {
    partition.add("a");
    try (Consumer consumer = assigned(OffsetReset.EARLIEST, 10)) {
      read(consumer, 1);
      cluster.topicId = 2;

      assertThat(read(consumer, 1)).containsExactly("a");
    }
  }

  @Test
  void aMissingTopicOrPartitionIsAnError() {
    try (Consumer consumer = assigned(OffsetReset.EARLIEST, 10)) {
      consumer.assign(List.of(new TopicPartition("other", 0)));
      assertFails(() -> consumer.poll(HOUR), ErrorCode.UNKNOWN_TOPIC_OR_PARTITION);

      consumer.assign(List.of(new TopicPartition(TOPIC, 3)));
      assertFails(() -> consumer.poll(HOUR), ErrorCode.UNKNOWN_TOPIC_OR_PARTITION);
    }
  }

  @Test
  void wakeupEndsAPoll() {
    try (Consumer consumer = assigned(OffsetReset.EARLIEST, 10)) {
      pollUntil(consumer, () -> cluster.broker(1).readRequests.get() > 0);
      Time.after(20 * Time.MILLISECOND, consumer::wakeup);

      assertThat(consumer.poll(HOUR)).isEmpty();
    }
  }

  private Consumer pastATruncation(OffsetReset policy) {
    partition.add("a");
    partition.add("lost");
    Consumer consumer = assigned(policy, 10);
    consumer.seek(FIRST, 0);
    assertThat(read(consumer, 2)).containsExactly("a", "lost");
    partition.truncate(1);
    partition.add("x", "y");
    return consumer;
  }

  private Consumer assigned(OffsetReset policy, int maxPollRecords) {
    Consumer consumer =
        Consumer.builder(cluster.connection())
            .autoOffsetReset(policy)
            .maxPollRecords(maxPollRecords)
            .onTruncation((where, offset) -> truncations.add(offset))
            .build();
    consumer.assign(List.of(FIRST));
    return consumer;
  }
}
