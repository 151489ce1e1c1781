package dev.quorumlog.broker.sim;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.TreeMultiset;
import dev.quorumlog.broker.contract.call.AdminOperations;
import dev.quorumlog.broker.contract.call.LogOperations;
import dev.quorumlog.v1.Acks;
import dev.quorumlog.v1.CreateTopicsRequest;
import dev.quorumlog.v1.DecommissionRequest;
import dev.quorumlog.v1.MetadataRequest;
import dev.quorumlog.v1.NewTopic;
import dev.quorumlog.v1.PartitionInfo;
import dev.quorumlog.v1.ReassignRequest;
import dev.quorumlog.v1.RebalanceRequest;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Where the controller puts replicas, and how they move. */
@ExtendWith(SilentNodes.class)
class PlacementScenarioTest {
  private SimCluster cluster;

  @ParameterizedTest
  @CsvSource({"3,12,3", "4,12,3", "5,10,3", "6,12,2", "7,21,3", "5,7,1", "4,9,2"})
  void aTopicsReplicasAndLeadersAreSpreadEvenly(int brokers, int partitions, int replicas) {
    cluster = SimCluster.start(Shape.of(brokers, 0));

    create("t", partitions, replicas);

    assertEven(brokers, "t");
  }

  @Test
  void topicsOfOnePartitionAreSpreadOverTheCluster() {
    cluster = SimCluster.start(Shape.of(5, 0));
    String[] topics = "a b c d e f g h i j".split(" ");

    Arrays.stream(topics).forEach(topic -> create(topic, 1, 3));

    assertEven(5, topics);
  }

  @Test
  void noTwoReplicasShareARackWhileThereAreEnoughRacks() {
    String racks = "aabbcc";
    cluster = SimCluster.start(Shape.of(6, 0).with("broker.rack", racks));

    create("t", 12, 3);

    assertThat(partitions("t"))
        .allSatisfy(
            one ->
                assertThat(one.getReplicasList().stream().map(id -> racks.charAt(id - 1)))
                    .containsExactlyInAnyOrder('a', 'b', 'c'));
    assertEven(6, "t");
  }

  @Test
  void aRebalanceGivesABrokerThatWasAwayItsShareOfEachTopic() {
    cluster = SimCluster.start(Shape.of(4, 0));
    cluster.kill(4);
    cluster.runFor(1000);
    create("a", 12, 3);
    create("b", 8, 2);
    cluster.start(4);
    cluster.awaitReady();

    cluster.call(AdminOperations.REBALANCE, RebalanceRequest.getDefaultInstance());
    cluster.await(
        "the moves end",
        () -> partitions("a", "b").allMatch(one -> one.getRemovingReplicasCount() == 0));

    assertEven(4, "a");
    assertEven(4, "b");
    assertThat(
            cluster
                .call(AdminOperations.REBALANCE, RebalanceRequest.getDefaultInstance())
                .getMovesList())
        .isEmpty();
  }

  @Test
  void aCancelledMoveLeavesThePartitionWhereItWas() {
    cluster = SimCluster.start(Shape.of(4, 0));
    SimPartition log = cluster.createTopic("t", List.of(1, 2, 3), Map.of());
    log.write(Acks.ACKS_ALL, 10);
    cluster.kill(4);
    ReassignRequest cancel = ReassignRequest.newBuilder().setTopic("t").build();
    cluster.call(
        AdminOperations.REASSIGN, cancel.toBuilder().addAllReplicas(List.of(1, 2, 4)).build());
    cluster.runFor(2000);
    assertThat(partitions("t").findFirst().orElseThrow().getAddingReplicasList())
        .containsExactly(4);

    cluster.call(AdminOperations.REASSIGN, cancel);

    cluster.await(
        "the move ends",
        () -> partitions("t").allMatch(one -> one.getReplicasList().equals(List.of(1, 2, 3))));
    assertThat(log.write(Acks.ACKS_ALL, 1)).isEqualTo(10);
  }

  @Test
  void aBrokerThatTookTheOnlyCopyWithItLeavesAfterTheOverride() {
    cluster = SimCluster.start(Shape.of(4, 0));
    SimPartition log = cluster.createTopic("t", List.of(4), Map.of());
    log.write(Acks.ACKS_ALL, 10);
    cluster.kill(4);
    cluster.call(
        AdminOperations.DECOMMISSION, DecommissionRequest.newBuilder().setBrokerId(4).build());
    cluster.runFor(5000);
    assertThat(brokerCount()).isEqualTo(4);

    assertThat(log.electUnclean(false).getRestartedEmpty()).isTrue();

    cluster.await("broker 4 is forgotten", () -> brokerCount() == 3);
    assertThat(log.write(Acks.ACKS_ALL, 1)).isZero();
  }

  @Test
  void aBrokerWhoseDiskTookTheOnlyCopyLeavesWithNothingGivenUp() {
    cluster = SimCluster.start(Shape.of(4, 0));
    SimPartition log = cluster.createTopic("t", List.of(4), Map.of());
    log.write(Acks.ACKS_ALL, 10);
    Runnable putBack = cluster.wipe(4);
    cluster.start(4);
    cluster.runFor(3000);

    cluster.call(
        AdminOperations.DECOMMISSION, DecommissionRequest.newBuilder().setBrokerId(4).build());

    cluster.await("broker 4 is forgotten", () -> brokerCount() == 3);
    assertThat(log.hasLeader()).isFalse();
    assertThat(log.electUnclean(true).getRestartedEmpty()).isTrue();
    putBack.run();
    cluster.start(4);
    cluster.await("the move ends", () -> log.describe(1).getReplicasCount() == 1);
    assertThat(log.read(log.leader(), 0)).hasSize(10);
  }

  private int brokerCount() {
    return cluster
        .call(LogOperations.METADATA, MetadataRequest.getDefaultInstance())
        .getBrokersCount();
  }

  private void create(String name, int partitions, int replicas) {
    NewTopic.Builder topic =
        NewTopic.newBuilder()
            .setName(name)
            .setPartitions(partitions)
            .setReplicationFactor(replicas);
    cluster.call(
        AdminOperations.CREATE_TOPICS, CreateTopicsRequest.newBuilder().addTopics(topic).build());
  }

  private Stream<PartitionInfo> partitions(String... topics) {
    MetadataRequest request = MetadataRequest.newBuilder().addAllTopics(List.of(topics)).build();
    return cluster.call(LogOperations.METADATA, request).getTopicsList().stream()
        .flatMap(topic -> topic.getPartitionsList().stream());
  }

  private void assertEven(int brokers, String... topics) {
    assertEven(brokers, partitions(topics).flatMap(one -> one.getReplicasList().stream()).toList());
    assertEven(brokers, partitions(topics).map(one -> one.getReplicas(0)).toList());
  }

  private static void assertEven(int brokers, List<Integer> placed) {
    TreeMultiset<Integer> counts = TreeMultiset.create(placed);
    for (int broker = 1; broker <= brokers; broker++) {
      assertThat(counts.count(broker))
          .as("broker %s in %s", broker, counts)
          .isBetween(placed.size() / brokers, (placed.size() + brokers - 1) / brokers);
    }
  }
}
