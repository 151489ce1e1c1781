package dev.quorumlog.it.groups;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import dev.quorumlog.it.kit.Cluster;
import dev.quorumlog.it.kit.Node;
import dev.quorumlog.it.kit.Patience;
import dev.quorumlog.it.kit.TestClusters;
import dev.quorumlog.v1.AlterTopicRequest;
import dev.quorumlog.v1.CommitOffsetsRequest;
import dev.quorumlog.v1.DescribeGroupRequest;
import dev.quorumlog.v1.DescribeGroupResponse;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.FetchOffsetsRequest;
import dev.quorumlog.v1.ProduceRequest;
import dev.quorumlog.v1.SubscribeRequest.Start;
import io.grpc.Status;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

class SubscribeIT {
  @RegisterExtension
  static final TestClusters CLUSTERS =
      TestClusters.sharing(Cluster.brokers(3).set("group.initial.rebalance.delay.ms", 0));

  private final Cluster cluster = CLUSTERS.shared();

  @Test
  void aNewStreamGoesOnFromTheCommittedOffset() {
    cluster.createTopic("resume", 1, 3);
    write("resume", 1, 0, 10);
    try (var first = new Subscriber(cluster.node(1), start("resume"), false)) {
      first.awaitValues(10);
      assertThat(first.values).isEqualTo(numbers(0, 10));
      assertThat(first.commit("resume", 0, 7)).isEqualTo(ErrorCode.NONE);
      first.halfClose();
      assertThat(first.awaitEnd().isOk()).isTrue();
    }
    assertThat(describe("resume").getState()).isEqualTo("Empty");

    try (var second = new Subscriber(cluster.node(2), start("resume"), false)) {
      second.awaitValues(3);
      assertThat(second.values).isEqualTo(numbers(7, 10));
    }
  }

  @Test
  void membersSharePartitionsAndThoseWhoCommitSeeNothingTwice() {
    cluster.createTopic("share", 4, 3);
    try (var first = new Subscriber(cluster.node(1), start("share"), true)) {
      first.awaitPartitions(4);
      write("share", 4, 0, 100);
      List<String> seen;
      try (var second = new Subscriber(cluster.node(2), start("share"), true)) {
        write("share", 4, 100, 200);
        second.awaitPartitions(2);
        first.awaitPartitions(2);
        write("share", 4, 200, 300);
        Patience.await("all records")
            .until(() -> first.values.size() + second.values.size() >= 300);
        assertThat(first.commit("share", second.partitions.get(0), 0))
            .isEqualTo(ErrorCode.ILLEGAL_GENERATION);
        second.halfClose();
        second.awaitEnd();
        seen = new ArrayList<>(second.values);
      }
      first.awaitPartitions(4);
      write("share", 4, 300, 400);
      first.awaitValues(400 - seen.size());
      seen.addAll(first.values);
      assertThat(seen).containsExactlyInAnyOrderElementsOf(numbers(0, 400));
    }
    Patience.await("the cancelled member to leave")
        .until(() -> describe("share").getMembersCount() == 0);
  }

  @Test
  void aClientThatOnlySendsItsStartReadsNewRecordsOfNewPartitions() {
    cluster.createTopic("grow", 1, 3);
    write("grow", 1, 0, 5);
    try (var reader =
        new Subscriber(cluster.node(3), start("grow").clearAutoOffsetReset(), false)) {
      reader.halfClose();
      reader.awaitPartitions(1);
      cluster
          .node(1)
          .admin()
          .alterTopic(AlterTopicRequest.newBuilder().setName("grow").setPartitions(2).build());
      reader.awaitPartitions(2);
      cluster.awaitInSync("grow");
      write("grow", 2, 5, 9);
      reader.awaitValues(4);
      assertThat(reader.values).containsExactlyInAnyOrderElementsOf(numbers(5, 9));
    }
  }

  @Test
  void aSecondStreamWithOneInstanceIdFencesTheFirst() {
    cluster.createTopic("static", 2, 3);
    try (var old = new Subscriber(cluster.node(1), start("static").setInstanceId("one"), false)) {
      old.awaitPartitions(2);
      int generation = describe("static").getGeneration();
      try (var next =
          new Subscriber(cluster.node(2), start("static").setInstanceId("one"), false)) {
        next.awaitPartitions(2);
        assertThat(old.awaitEnd().getDescription()).contains("instance id 'one'");
        assertThat(describe("static").getGeneration()).isEqualTo(generation);
      }
    }
  }

  @Test
  void aBadStartIsRefusedWithItsCause() {
    Map<Start.Builder, String> causes =
        Map.of(
            start("bad").clearTopics(), "no topic",
            start("bad").clearGroup(), "group id",
            start("bad").setAutoOffsetReset("soon"), "'soon'",
            start("bad").setSessionTimeoutMs(1), "group.min.session.timeout.ms");
    causes.forEach(
        (start, cause) -> {
          try (var stream = new Subscriber(cluster.node(1), start, false)) {
            assertThat(stream.awaitEnd().getCode()).isEqualTo(Status.Code.INVALID_ARGUMENT);
            assertThat(stream.awaitEnd().getDescription()).contains(cause);
          }
        });
  }

  @Test
  void aStreamOutlivesItsCoordinatorWithoutARebalance() {
    cluster.createTopic("failover", 3, 3);
    Node coordinator;
    try (var scout = new Subscriber(cluster.node(1), start("failover"), false)) {
      scout.awaitPartitions(3);
      coordinator = cluster.node(describe("failover").getCoordinator());
    }
    Patience.await("an empty group").until(() -> describe("failover").getMembersCount() == 0);
    try (var reader =
        new Subscriber(cluster.node(coordinator.id() % 3 + 1), start("failover"), true)) {
      write("failover", 3, 0, 30);
      reader.awaitValues(30);

      coordinator.kill();
      Patience.await("a new coordinator")
          .until(() -> describe("failover").getCoordinator() != coordinator.id());
      for (int partition = 0; partition < 3; partition++) {
        cluster.leader("failover", partition);
      }
      write("failover", 3, 30, 60);
      reader.awaitValues(60);
      assertThat(reader.commit("failover", 0, 20)).isEqualTo(ErrorCode.NONE);
      assertThat(reader.values).containsExactlyInAnyOrderElementsOf(numbers(0, 60));
      assertThat(reader.assignments).hasValue(1);
    } finally {
      cluster.startAll();
    }
  }

  @Test
  void afterAnUncleanElectionAStreamAndAnIdleGroupGoOnFromTheCut() {
    cluster.createTopic("cut", "1:2", "min.insync.replicas=1");
    write("cut", 1, 0, 5);
    try (var reader = new Subscriber(cluster.node(3), start("cut"), false)) {
      reader.awaitValues(5);
      cluster.node(2).stop();
      Patience.await("one replica in sync")
          .until(() -> cluster.describe("cut").getPartitions(0).getIsrCount() == 1);
      write("cut", 1, 5, 10);
      reader.awaitValues(10);
      var commit = CommitOffsetsRequest.newBuilder().setGroup("cut-idle");
      commit.addOffsetsBuilder().setTopic("cut").setOffset(10);
      Patience.await("the commit")
          .until(
              () ->
                  cluster.node(3).groups().commitOffsets(commit.build()).getResults(0).getCode()
                      == ErrorCode.NONE);

      cluster.kill(1);
      cluster.start(2);
      Patience.await("the election")
          .until(
              () ->
                  cluster
                          .cli()
                          .run("partition", "elect", "cut", "0", "--unclean", "--yes")
                          .exitCode()
                      == 0);
      cluster.leader("cut", 0);
      write("cut", 1, 100, 110);

      Patience.await("the new records").until(() -> reader.values.contains("109"));
      assertThat(reader.values).endsWith(numbers(100, 110).toArray(String[]::new));
      var fetch = FetchOffsetsRequest.newBuilder().setGroup("cut-idle").build();
      Patience.await("the offset to move back")
          .until(() -> cluster.node(3).groups().fetchOffsets(fetch).getOffsets(0).getOffset() == 5);
      Patience.await("the report")
          .until(
              () ->
                  cluster
                      .cli()
                      .run("partition", "losses", "cut", "0", "--json")
                      .out()
                      .contains("cut-idle"));
    } finally {
      cluster.startAll();
    }
  }

  private static Start.Builder start(String name) {
    return Start.newBuilder().setGroup(name).addTopics(name).setAutoOffsetReset("earliest");
  }

  private DescribeGroupResponse describe(String group) {
    return cluster
        .anyBroker()
        .groups()
        .describeGroup(DescribeGroupRequest.newBuilder().setGroup(group).build());
  }

  private void write(String topic, int partitions, int from, int to) {
    for (int partition = 0; partition < partitions; partition++) {
      var produce = ProduceRequest.newBuilder().setTopic(topic).setPartition(partition);
      for (int number = from + partition; number < to; number += partitions) {
        produce.addRecordsBuilder().setValue(ByteString.copyFromUtf8(Integer.toString(number)));
      }
      cluster.anyBroker().log().produce(produce.build());
    }
  }

  private static List<String> numbers(int from, int to) {
    return IntStream.range(from, to).mapToObj(Integer::toString).toList();
  }
}
