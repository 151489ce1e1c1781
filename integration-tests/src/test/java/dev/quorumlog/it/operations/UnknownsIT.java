package dev.quorumlog.it.operations;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.quorumlog.client.ConnectionSettings;
import dev.quorumlog.client.Consumer;
import dev.quorumlog.it.kit.Cluster;
import dev.quorumlog.it.kit.Node;
import dev.quorumlog.it.kit.Patience;
import dev.quorumlog.it.kit.Slow;
import dev.quorumlog.it.kit.TestClusters;
import dev.quorumlog.v1.ListOffsetsRequest;
import dev.quorumlog.v1.OffsetQuery;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.TimeoutException;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** No protocol passes off a guess as an answer. */
class UnknownsIT {
  private static final TopicPartition FIRST = new TopicPartition("t", 0);
  private static final Duration BRIEFLY = Duration.ofSeconds(2);

  @RegisterExtension static final TestClusters CLUSTERS = new TestClusters();

  @Test
  void lagCountsAPartitionWithNoCommit() {
    Cluster cluster =
        CLUSTERS.create(Cluster.brokers(1).set("group.initial.rebalance.delay.ms", 0)).startAll();
    cluster.createTopic("t", 2, 1);
    produce(cluster, 0);
    produce(cluster, 1);
    try (var member = kafka(cluster.node(1))) {
      member.subscribe(List.of("t"));
      Patience.await("an assignment")
          .until(
              () -> member.poll(Duration.ofMillis(50)).isEmpty() && !member.assignment().isEmpty());
      member.commitSync(Map.of(FIRST, new OffsetAndMetadata(90)));

      Patience.await("the lag shows")
          .untilAsserted(
              () ->
                  assertThat(Http.metrics(cluster.node(1), ""))
                      .containsEntry("quorumlog_group_lag{group=\"g\",topic=\"t\"}", 110.0));
      assertThat(List.of("/console-api/groups", "/console-api/group?name=g"))
          .allSatisfy(
              view ->
                  assertThat(Http.get(cluster.node(1), view).body()).contains("\"lag\":\"110\""));
      assertThat(cluster.cli().run("group", "describe", "g").succeeded().out())
          .containsPattern("t +0 +90 +100 +10 ")
          .containsPattern("t +1 +\\S* +100 +100 ");
    }
  }

  @Test
  @Slow
  void aSurvivorServesRecordsButNoEndAndAWipedNodeNothing() {
    Cluster cluster = CLUSTERS.create(Cluster.brokers(2)).startAll();
    cluster.createTopic("t", 1, 2, "min.insync.replicas=2");
    produce(cluster, 0);
    Node survivor = cluster.leader("t", 0);
    cluster.kill(3 - survivor.id());
    var end =
        ListOffsetsRequest.newBuilder().addQueries(OffsetQuery.newBuilder().setTopic("t")).build();
    Patience.await("a lower bound")
        .until(() -> survivor.log().listOffsets(end).getAnswers(0).getIsLowerBound());

    try (var reader = kafka(survivor)) {
      reader.assign(List.of(FIRST));
      reader.seekToBeginning(List.of(FIRST));
      Patience.await("its records").until(() -> !reader.poll(Duration.ofMillis(100)).isEmpty());
      assertThatThrownBy(() -> reader.endOffsets(List.of(FIRST), BRIEFLY))
          .isInstanceOf(TimeoutException.class);
    }
    assertThat(Http.get(survivor, "/topics/t/partitions/0/offsets").body()).contains("50003");
    try (Consumer reader =
        Consumer.builder(
                ConnectionSettings.of(survivor.grpcAddress()).withTimeout(BRIEFLY.multipliedBy(3)))
            .build()) {
      var first = new dev.quorumlog.client.TopicPartition("t", 0);
      reader.assign(List.of(first));
      reader.seekToEnd(List.of(first));
      assertThatThrownBy(() -> reader.position(first)).hasMessageContaining("its end is not known");
    }

    survivor.wipe().start();
    Patience.await("it says why it waits")
        .ignoreException(UncheckedIOException.class)
        .until(
            () ->
                Http.get(survivor, "/console-api/status").body().contains("empty data directory"));
    assertThat(Http.get(survivor, "/topics").body()).contains("50003");
    assertThat(Http.metrics(survivor, ""))
        .containsEntry("quorumlog_has_controller", 0.0)
        .doesNotContainKeys("quorumlog_partitions", "quorumlog_lost_records");
    try (var reader = kafka(survivor)) {
      assertThatThrownBy(() -> reader.listTopics(BRIEFLY)).isInstanceOf(TimeoutException.class);
    }
  }

  private static void produce(Cluster cluster, int partition) {
    cluster
        .cli()
        .stdin("x\n".repeat(100))
        .run("produce", "t", "--partition", "" + partition)
        .succeeded();
  }

  private static KafkaConsumer<String, String> kafka(Node node) {
    Map<String, Object> settings =
        Map.of(
            "bootstrap.servers", node.kafkaAddress(), "group.id", "g", "enable.auto.commit", false);
    return new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer());
  }
}
