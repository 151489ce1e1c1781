package dev.quorumlog.it.client;

import static dev.quorumlog.it.client.Reading.connection;
import static dev.quorumlog.it.client.Reading.fromTheStart;
import static dev.quorumlog.it.client.Reading.read;
import static dev.quorumlog.it.client.Reading.until;
import static dev.quorumlog.it.client.Reading.values;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.quorumlog.client.Admin;
import dev.quorumlog.client.Consumer;
import dev.quorumlog.client.ConsumerRecord;
import dev.quorumlog.client.Position;
import dev.quorumlog.client.Producer;
import dev.quorumlog.client.ProducerRecord;
import dev.quorumlog.client.TopicPartition;
import dev.quorumlog.it.kit.Cluster;
import dev.quorumlog.it.kit.TestClusters;
import dev.quorumlog.v1.DescribeGroupRequest;
import dev.quorumlog.v1.DescribeGroupResponse;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Consumer groups of the Java client, against real brokers. */
class GroupsIT {
  @RegisterExtension static final TestClusters CLUSTERS = TestClusters.sharing(Cluster.brokers(3));

  private final Cluster cluster = CLUSTERS.shared();

  @AfterEach
  void restartTheDead() {
    cluster.startAll();
  }

  @Test
  void fiveRunsReadEachRecordOnceWhicheverBrokersDieBetweenThem() {
    List<String> written = fill("five-runs", 3, 5000);
    List<String> seen = new ArrayList<>(readAThousand());

    for (int dead = 1; dead <= 3; dead++) {
      cluster.kill(dead);
      seen.addAll(readAThousand());
      if (dead < 3) {
        cluster.startAll();
      }
    }
    cluster.kill(1, 2, 3);
    cluster.startAll();
    seen.addAll(readAThousand());

    assertThat(seen.stream().sorted().toList()).isEqualTo(written.stream().sorted().toList());
  }

  @Test
  void membersSharePartitionsAndHandThemOnWithoutRepeats() {
    List<String> written = new ArrayList<>(fill("shared", 4, 400));
    List<ConsumerRecord> seen = new ArrayList<>();
    try (Consumer first = subscribed("shared", fromTheStart(cluster).maxPollRecords(10))) {
      seen.addAll(read(first, 10));
      try (Consumer second = subscribed("shared", fromTheStart(cluster).maxPollRecords(10))) {
        until(
            "two partitions each",
            () -> {
              seen.addAll(first.poll(Duration.ZERO));
              seen.addAll(second.poll(Duration.ZERO));
              return first.assignment().size() == 2 && second.assignment().size() == 2;
            });
        assertThat(first.assignment()).doesNotContainAnyElementsOf(second.assignment());
      }
      until(
          "all four partitions",
          () -> {
            seen.addAll(first.poll(Duration.ZERO));
            return first.assignment().size() == 4;
          });
      seen.addAll(read(first, written.size() - seen.size()));
    }

    assertThat(values(seen)).containsExactlyInAnyOrderElementsOf(written);
  }

  @Test
  void aMemberKeepsItsGenerationThroughTheCoordinatorsDeathAndItsOwnRestart() {
    fill("steady", 1, 3);
    Consumer.Builder builder =
        fromTheStart(cluster)
            .groupInstanceId("one")
            .sessionTimeout(Duration.ofMinutes(2))
            .maxPollRecords(1);
    DescribeGroupResponse before;
    try (Consumer consumer = subscribed("steady", builder)) {
      assertThat(values(read(consumer, 1))).containsExactly("0");
      before = describe("steady");
      cluster.kill(before.getCoordinator());

      consumer.commit();
      assertThat(values(read(consumer, 1))).containsExactly("1");
    }
    try (Consumer restarted = subscribed("steady", builder)) {
      assertThat(values(read(restarted, 1))).containsExactly("2");
      assertThat(describe("steady").getGeneration()).isEqualTo(before.getGeneration());
    }
  }

  @Test
  void aReplacedMemberAndAnOutsiderCannotCommit() {
    fill("fenced", 1, 2);
    TopicPartition only = new TopicPartition("fenced", 0);
    Consumer.Builder builder = fromTheStart(cluster).groupInstanceId("one").autoCommit(false);
    try (Consumer old = subscribed("fenced", builder);
        Consumer replacement = subscribed("fenced", builder);
        Consumer outsider = fromTheStart(cluster).group("fenced").build()) {
      read(old, 2);
      read(replacement, 2);

      assertThatThrownBy(old::commit).hasMessageStartingWith("FENCED_INSTANCE_ID");
      assertThatThrownBy(() -> outsider.commit(Map.of(only, Position.at(1))))
          .hasMessageStartingWith("UNKNOWN_MEMBER_ID");
      assertThat(outsider.committed(List.of(only))).isEmpty();
    }
  }

  /** Leaves fetched records unread, as a program that stops after a count does. */
  private List<String> readAThousand() {
    try (Consumer consumer =
        subscribed("five-runs", fromTheStart(cluster).autoCommit(false).maxPollRecords(1))) {
      List<String> values = values(read(consumer, 1000));
      consumer.commit();
      return values;
    }
  }

  private List<String> fill(String topic, int partitions, int count) {
    cluster.createTopic(topic, partitions, 3);
    List<String> values = IntStream.range(0, count).mapToObj(String::valueOf).toList();
    try (Producer producer = Producer.builder(connection(cluster)).build()) {
      values.stream()
          .map(value -> producer.send(ProducerRecord.ofText(topic, value, value)))
          .toList()
          .forEach(CompletableFuture::join);
    }
    return values;
  }

  /** The group is named after its topic. */
  private static Consumer subscribed(String topic, Consumer.Builder builder) {
    Consumer consumer = builder.group(topic).build();
    consumer.subscribe(List.of(topic));
    return consumer;
  }

  private DescribeGroupResponse describe(String group) {
    try (Admin admin = Admin.create(connection(cluster))) {
      return admin.describeGroup(DescribeGroupRequest.newBuilder().setGroup(group).build());
    }
  }
}
