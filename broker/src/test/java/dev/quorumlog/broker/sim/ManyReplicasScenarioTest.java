package dev.quorumlog.broker.sim;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.ImmutableSortedMap;
import dev.quorumlog.broker.contract.call.AdminOperations;
import dev.quorumlog.broker.contract.call.LogOperations;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.v1.ClusterStatusRequest;
import dev.quorumlog.v1.ClusterStatusResponse;
import dev.quorumlog.v1.CreateTopicsRequest;
import dev.quorumlog.v1.CreatedTopic;
import dev.quorumlog.v1.DeleteTopicRequest;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.MetadataRequest;
import dev.quorumlog.v1.NewTopic;
import dev.quorumlog.v1.Refusal;
import dev.quorumlog.v1.TopicInfo;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** Work that takes a node many turns. These heaps make a slice eight steps long. */
@ExtendWith(SilentNodes.class)
class ManyReplicasScenarioTest {
  private static final int PARTITIONS = 80;
  private static final List<String> NAMES =
      IntStream.range(10, 60).mapToObj(number -> "t" + number).toList();

  private final SimCluster cluster =
      SimCluster.start(new Shape(3, 0, ImmutableSortedMap.of(), 1 << 20, 100, 200, true));

  @Test
  void aBrokerThatDiesWhileItMakesReplicasMakesTheRestWhenItStarts() {
    beginCreating();

    cluster.kill(3);
    cluster.start(3);

    cluster.await("all are in sync", () -> status().getUnderReplicated() == 0);
    assertThat(partitionsOn(3)).isEqualTo(PARTITIONS);
  }

  @Test
  void aTopicThatIsDeletedWhileItsReplicasAreMadeLeavesNone() {
    beginCreating();

    cluster.call(
        AdminOperations.DELETE_TOPIC, DeleteTopicRequest.newBuilder().setName("t").build());
    cluster.runFor(1000);

    assertThat(List.of(partitionsOn(1), partitionsOn(2), partitionsOn(3))).containsOnly(0L);
  }

  @Test
  void anAnswerOfManySlicesHasEveryTopicInOrder() {
    cluster.call(AdminOperations.CREATE_TOPICS, fiftyTopics());

    assertThat(describe(MetadataRequest.newBuilder().setAllTopics(true))).isEqualTo(NAMES);
    assertThat(describe(MetadataRequest.newBuilder().addAllTopics(NAMES))).isEqualTo(NAMES);
    assertThat(status().getTopics()).isEqualTo(NAMES.size());
  }

  @Test
  void aTopicThatIsDeletedWhileItIsDescribedIsUnknown() {
    beginCreating();
    cluster.await("all are in sync", () -> status().getUnderReplicated() == 0);
    List<TopicInfo> answers = new ArrayList<>();
    List<String> often = Collections.nCopies(50, "t");

    cluster
        .script()
        .call(
            cluster.node(1),
            LogOperations.METADATA,
            MetadataRequest.newBuilder().addAllTopics(often).build(),
            Reply.of(answer -> answers.addAll(answer.getTopicsList()), refusal -> {}));
    cluster.runFor(30);
    cluster.call(
        AdminOperations.DELETE_TOPIC, DeleteTopicRequest.newBuilder().setName("t").build());
    cluster.await("the answer comes", () -> !answers.isEmpty());

    assertThat(answers).hasSameSizeAs(often);
    assertThat(answers.get(0).getPartitionsCount()).isEqualTo(PARTITIONS);
    assertThat(answers.get(49).getRefusal().getCode())
        .isEqualTo(ErrorCode.UNKNOWN_TOPIC_OR_PARTITION);
    assertThat(answers)
        .flatMap(TopicInfo::getPartitionsList)
        .allMatch(partition -> partition.getReplicasCount() == 3);
  }

  @Test
  void moreBrokersMakeNoRoomForTheMetadataThatEachOneHolds() {
    SimCluster wide =
        SimCluster.start(new Shape(8, 0, ImmutableSortedMap.of(), 1 << 20, 100, 200, true));
    NewTopic topic =
        NewTopic.newBuilder().setName("t").setPartitions(205).setReplicationFactor(1).build();

    Refusal refusal =
        wide.call(
                AdminOperations.CREATE_TOPICS,
                CreateTopicsRequest.newBuilder().addTopics(topic).build())
            .getTopics(0)
            .getRefusal();

    assertThat(refusal.getCode()).isEqualTo(ErrorCode.POLICY_VIOLATION);
    assertThat(refusal.getMessage()).contains("heaps of 1 MiB hold at most 204");
  }

  @Test
  void twoRequestsOfManyTurnsCreateEachTopicOnce() {
    List<CreatedTopic> answers = new ArrayList<>();

    for (int broker : List.of(1, 2)) {
      send(broker, fiftyTopics(), answers);
    }
    cluster.await("both are answered", () -> answers.size() == 100);

    assertThat(answers).filteredOn(CreatedTopic::hasRefusal).hasSize(50);
    assertThat(status().getTopics()).isEqualTo(50);
  }

  @Test
  void aControllerThatIsDeposedWhileItPlansWritesNothingOfItsPlan() {
    int first = cluster.leaderOf(GroupId.CONTROLLER).id;
    List<CreatedTopic> answers = new ArrayList<>();
    send(first, fiftyTopics(), answers);
    cluster.runFor(3);

    cluster.setPaused(first, true);
    cluster.await("another leads", () -> cluster.leaderOf(GroupId.CONTROLLER).id != first);
    cluster.call(first % 3 + 1, AdminOperations.CREATE_TOPICS, fiftyTopics());
    cluster.setPaused(first, false);
    cluster.runFor(5000);

    assertThat(answers).allMatch(CreatedTopic::hasRefusal);
    assertThat(status().getTopics()).isEqualTo(50);
  }

  private static CreateTopicsRequest fiftyTopics() {
    CreateTopicsRequest.Builder create = CreateTopicsRequest.newBuilder();
    NAMES.forEach(
        name -> create.addTopics(NewTopic.newBuilder().setName(name).setReplicationFactor(1)));
    return create.build();
  }

  private void send(int broker, CreateTopicsRequest request, List<CreatedTopic> answers) {
    cluster
        .script()
        .call(
            cluster.node(broker),
            AdminOperations.CREATE_TOPICS,
            request,
            Reply.of(created -> answers.addAll(created.getTopicsList()), refusal -> {}));
  }

  /** Returns when broker 3 has made some of the topic's replicas, but not all. */
  private void beginCreating() {
    NewTopic topic = NewTopic.newBuilder().setName("t").setPartitions(PARTITIONS).build();
    send(1, CreateTopicsRequest.newBuilder().addTopics(topic).build(), new ArrayList<>());
    cluster.time.runUntil(() -> partitionsOn(3) > 0, SimCluster.PATIENCE_MILLIS);
    assertThat(partitionsOn(3)).isBetween(1L, PARTITIONS / 2L);
  }

  private long partitionsOn(int broker) {
    return cluster.node(broker).replicas().stream()
        .filter(replica -> replica.group().holdsRecords())
        .count();
  }

  private List<String> describe(MetadataRequest.Builder request) {
    return cluster.call(LogOperations.METADATA, request.build()).getTopicsList().stream()
        .map(TopicInfo::getName)
        .toList();
  }

  private ClusterStatusResponse status() {
    return cluster.call(AdminOperations.CLUSTER_STATUS, ClusterStatusRequest.getDefaultInstance());
  }
}
