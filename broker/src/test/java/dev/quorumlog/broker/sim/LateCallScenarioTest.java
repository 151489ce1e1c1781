package dev.quorumlog.broker.sim;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.protobuf.Message;
import dev.quorumlog.broker.contract.call.AdminOperations;
import dev.quorumlog.broker.contract.call.GroupOperations;
import dev.quorumlog.broker.contract.call.LogOperations;
import dev.quorumlog.broker.contract.call.Operation;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.records.BatchBuilder;
import dev.quorumlog.v1.Acks;
import dev.quorumlog.v1.CommitOffsetsRequest;
import dev.quorumlog.v1.CommittedOffset;
import dev.quorumlog.v1.DeleteRecordsRequest;
import dev.quorumlog.v1.DeleteTopicRequest;
import dev.quorumlog.v1.DeleteTopicResponse;
import dev.quorumlog.v1.DescribeGroupRequest;
import dev.quorumlog.v1.FetchOffsetsRequest;
import dev.quorumlog.v1.GroupProtocol;
import dev.quorumlog.v1.JoinGroupRequest;
import dev.quorumlog.v1.PartitionWrite;
import dev.quorumlog.v1.Refusal;
import dev.quorumlog.v1.WriteRequest;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** A link holds a forwarded call until the broker that forwarded it has given up. */
@ExtendWith(SilentNodes.class)
class LateCallScenarioTest {
  private static final int CONTROLLER = 101;
  private static final int LONG_DELAY_MILLIS = 40_000;
  private static final DeleteTopicRequest DELETE =
      DeleteTopicRequest.newBuilder().setName("t").build();

  enum Hold {
    ONE_WAY,
    BOTH_WAYS,
    /** Heartbeats still pass, so only the call's time limit ends it. */
    CONGESTION,
    PAUSED_RECEIVER
  }

  private final SimCluster cluster =
      SimCluster.start(Shape.of(3, 1).with("offsets.topic.num.partitions", 1));
  private final SimPartition log = cluster.createTopic("t", List.of(1, 2, 3), Map.of());

  @ParameterizedTest
  @EnumSource
  void aLateDeleteSparesTheTopic(Hold hold) {
    log.write(Acks.ACKS_ALL, 10);

    deliverLate(hold, 1, CONTROLLER, AdminOperations.DELETE_TOPIC, DELETE);

    assertThat(log.read(log.leader(), 0)).hasSize(10);
  }

  @ParameterizedTest
  @EnumSource
  void aLateDeleteSparesTheRecords(Hold hold) {
    log.write(Acks.ACKS_ALL, 10);
    int leader = log.leader();
    var all = DeleteRecordsRequest.newBuilder().setTopic("t").setBeforeOffset(-1).build();

    deliverLate(hold, leader % 3 + 1, leader, AdminOperations.DELETE_RECORDS, all);

    assertThat(log.startOffset(log.leader())).isZero();
  }

  @ParameterizedTest
  @EnumSource
  void aLateWriteAddsNothing(Hold hold) {
    int leader = log.leader();
    var batch =
        cluster.newBatch(
            log.topic(),
            0,
            number -> new BatchBuilder().append(0, null, SimBatch.value(number, 0, 0)));
    var write =
        WriteRequest.newBuilder()
            .setAcks(Acks.ACKS_ALL)
            .addWrites(PartitionWrite.newBuilder().setTopic("t").setBatch(batch.bytes()))
            .build();
    SimNode forwarder = cluster.node(leader % 3 + 1);
    hold(hold, forwarder.id, leader);
    List<Refusal> refusals = new ArrayList<>();
    forwarder.input(
        node ->
            node.callNode(
                leader, LogOperations.WRITE, write, 5000, Reply.of(x -> {}, refusals::add)));
    cluster.await("the call fails", () -> !refusals.isEmpty());

    release(leader);

    assertThat(log.write(Acks.ACKS_ALL, 1)).isZero();
  }

  @ParameterizedTest
  @EnumSource
  void aLateCommitFromOutsideTheGroupMovesNothing(Hold hold) {
    cluster.call(GroupOperations.COMMIT_OFFSETS, commit(7));
    cluster.runFor(10_000);
    int coordinator = coordinator();

    deliverLate(hold, coordinator % 3 + 1, coordinator, GroupOperations.COMMIT_OFFSETS, commit(1));

    var fetch = FetchOffsetsRequest.newBuilder().setGroup("g").build();
    assertThat(cluster.call(GroupOperations.FETCH_OFFSETS, fetch).getOffsets(0).getOffset())
        .isEqualTo(7);
  }

  @ParameterizedTest
  @EnumSource(names = {"ONE_WAY", "BOTH_WAYS", "PAUSED_RECEIVER"})
  void aLateJoinLeavesNoMember(Hold hold) {
    cluster.call(GroupOperations.COMMIT_OFFSETS, commit(7));
    cluster.runFor(10_000);
    int coordinator = coordinator();
    var join =
        JoinGroupRequest.newBuilder()
            .setGroup("g")
            .setInstanceId("static")
            .setSessionTimeoutMs(300_000)
            .setRebalanceTimeoutMs(300_000)
            .setProtocolType("test")
            .addProtocols(GroupProtocol.newBuilder().setName("p"))
            .build();

    deliverLate(hold, coordinator % 3 + 1, coordinator, GroupOperations.JOIN_GROUP, join);

    var describe = DescribeGroupRequest.newBuilder().setGroup("g").build();
    assertThat(cluster.call(GroupOperations.DESCRIBE_GROUP, describe).getMembersList()).isEmpty();
  }

  @Test
  void aRefusedCallGivesNoAdviceToRecoverAHealthyController() {
    cluster.cut(1, CONTROLLER);
    cluster.runFor(5000);

    assertThatThrownBy(() -> cluster.call(1, AdminOperations.DELETE_TOPIC, DELETE))
        .hasMessageContaining("Node 101 cannot be reached")
        .hasMessageNotContaining("recover");
  }

  @Test
  void aDeleteThatOutlivesItsBrokerSparesTheTopic() {
    log.write(Acks.ACKS_ALL, 10);
    link(1, CONTROLLER).congest(5000);
    cluster
        .script()
        .call(cluster.node(1), AdminOperations.DELETE_TOPIC, DELETE, Reply.of(x -> {}, x -> {}));
    cluster.runFor(100);

    cluster.setPaused(1, true);
    cluster.runFor(10_000);

    assertThat(log.read(log.leader(), 0)).hasSize(10);
  }

  @Test
  void aSlowCallThatIsStillAwaitedIsDone() {
    link(1, CONTROLLER).congest(10_000);

    assertThat(cluster.call(1, AdminOperations.DELETE_TOPIC, DELETE).getName()).isEqualTo("t");
  }

  @Test
  void anAnswerThatComesAfterTheLinkWasGivenUpIsPassedOn() {
    List<DeleteTopicResponse> answers = new ArrayList<>();
    List<Refusal> refusals = new ArrayList<>();
    link(CONTROLLER, 1).setState(SimLink.State.HOLDING);
    cluster
        .script()
        .call(
            cluster.node(1),
            AdminOperations.DELETE_TOPIC,
            DELETE,
            Reply.of(answers::add, refusals::add));
    cluster.runFor(2000);

    cluster.heal();
    cluster.runFor(10_000);

    assertThat(refusals).isEmpty();
    assertThat(answers).hasSize(1);
  }

  /** Lets the call go on in the very moment at which its client is told that it has failed. */
  private <Q extends Message> void deliverLate(
      Hold hold, int from, int to, Operation<Q, ?> operation, Q request) {
    hold(hold, from, to);
    assertThatThrownBy(() -> cluster.call(from, operation, request))
        .isInstanceOfSatisfying(
            RefusedException.class, e -> assertThat(e.refusal().getMayHaveBeenWritten()).isTrue());
    release(to);
  }

  private void hold(Hold hold, int from, int to) {
    switch (hold) {
      case ONE_WAY -> link(from, to).setState(SimLink.State.HOLDING);
      case BOTH_WAYS -> {
        link(from, to).setState(SimLink.State.HOLDING);
        link(to, from).setState(SimLink.State.HOLDING);
      }
      case CONGESTION -> link(from, to).congest(LONG_DELAY_MILLIS);
      case PAUSED_RECEIVER -> cluster.setPaused(to, true);
    }
  }

  private void release(int to) {
    cluster.heal();
    cluster.setPaused(to, false);
    cluster.runFor(LONG_DELAY_MILLIS + 10_000);
  }

  private int coordinator() {
    return cluster.leaderOf(new GroupId(GroupId.OFFSETS_TOPIC, 0)).id;
  }

  private SimLink link(int from, int to) {
    return cluster.node(from).linkTo(cluster.node(to));
  }

  private static CommitOffsetsRequest commit(long offset) {
    return CommitOffsetsRequest.newBuilder()
        .setGroup("g")
        .addOffsets(CommittedOffset.newBuilder().setTopic("t").setOffset(offset))
        .build();
  }
}
