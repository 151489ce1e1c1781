package dev.quorumlog.broker.sim;

import static dev.quorumlog.v1.ErrorCode.CONCURRENT_TRANSACTIONS;
import static dev.quorumlog.v1.ErrorCode.INVALID_PRODUCER_EPOCH;
import static dev.quorumlog.v1.ErrorCode.INVALID_PRODUCER_ID_MAPPING;
import static dev.quorumlog.v1.ErrorCode.INVALID_TOPIC_EXCEPTION;
import static dev.quorumlog.v1.ErrorCode.NONE;
import static dev.quorumlog.v1.ErrorCode.POLICY_VIOLATION;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.quorumlog.broker.contract.call.AdminOperations;
import dev.quorumlog.broker.contract.call.LogOperations;
import dev.quorumlog.broker.contract.call.TransactionOperations;
import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.broker.core.metadata.InternalTopic;
import dev.quorumlog.internal.AdmitRequest;
import dev.quorumlog.v1.AddToTransactionRequest;
import dev.quorumlog.v1.AlterClusterSettingsRequest;
import dev.quorumlog.v1.DeleteTopicRequest;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.ListTransactionsRequest;
import dev.quorumlog.v1.MetadataRequest;
import dev.quorumlog.v1.ReassignRequest;
import dev.quorumlog.v1.TransactionDescription;
import dev.quorumlog.v1.TransactionalProducer;
import java.net.Socket;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** A transaction's coordinator among failures, and at its limits. */
class CoordinatorScenarioTest extends CoordinatorScript {
  @Test
  void aTransactionWhereTheLastOneWroteCostsTheCoordinatorOneEntry() {
    start(3, THREE, Map.of());
    TransactionalProducer producer = init(60_000);
    write(producer, log, "first");
    producer = end(producer, true);
    long before = entries();

    for (int i = 0; i < 50; i++) {
      assertThat(write(producer, log, "next")).isEqualTo(NONE);
      producer = end(producer, true);
    }

    // The rest are those of ten ticks a second.
    assertThat(entries() - before).isBetween(50L, 60L);
  }

  @Test
  void aTransactionWhoseBeginningWasNeverWrittenCommitsAtTheNextCoordinator() {
    TransactionalProducer producer = openUnwrittenAndFailOver();

    end(producer, true);

    cluster.runFor(500);
    assertThat(committed()).containsExactly("first", "unwritten");
  }

  @Test
  void aTransactionWhoseBeginningWasNeverWrittenTimesOutAtTheNextCoordinator() {
    TransactionalProducer producer = openUnwrittenAndFailOver();

    awaitStable();

    assertThat(codeOf(() -> end(producer, true))).isEqualTo(INVALID_PRODUCER_EPOCH);
    assertThat(committed()).containsExactly("first");
  }

  @Test
  void aNewCoordinatorSendsTheMarkerAgainAndADownPartitionDelaysNoOther() {
    SimPartition down = commitWhileAPartitionIsDown();
    TransactionalProducer producer = holder();
    write(producer, log, "next");
    end(producer, true);
    awaitStable();
    assertThat(committed()).containsExactly("here", "next");
    failOver();

    cluster.start(4);

    awaitState("CompleteCommit");
    log = down;
    assertThat(committed()).containsExactly("there");
    assertThat(stored()).hasSize(2);
  }

  @Test
  void aCallThatMeetsATransactionBeingEndedIsHeldUntilItCanGoOn() {
    commitWhileAPartitionIsDown();
    TransactionalProducer producer = holder();
    Socket socket = new Socket();
    assertThat(codeOf(() -> socket.add(producer, "t"))).isEqualTo(NONE);
    assertThat(codeOf(() -> socket.add(producer, "down"))).isEqualTo(CONCURRENT_TRANSACTIONS);

    cluster.time.afterMillis(500, () -> cluster.start(4));

    assertThat(codeOf(() -> socket.add(producer, "down"))).isEqualTo(NONE);
    assertThat(cluster.node(4).isRunning()).isTrue();
  }

  @Test
  void aTopicThatIsDeletedInMidTransactionLetsTheRestCommit() {
    start(3, THREE, Map.of());
    SimPartition doomed = cluster.createTopic("doomed", THREE, Map.of());
    TransactionalProducer producer = init(60_000);
    write(producer, log, "kept");
    write(producer, doomed, "gone");
    cluster.call(
        AdminOperations.DELETE_TOPIC, DeleteTopicRequest.newBuilder().setName("doomed").build());

    end(producer, true);

    awaitState("CompleteCommit");
    assertThat(committed()).containsExactly("kept");
  }

  @Test
  void aDiscardedMarkerIsWrittenAgainAfterManyLaterTransactions() {
    start(5, List.of(1, 5), Map.of("min.insync.replicas", "1"));
    SimPartition other = cluster.createTopic("other", List.of(2, 3, 4), Map.of());
    TransactionalProducer producer = init(60_000);
    write(producer, log, "kept");
    cluster.runFor(500);
    cluster.kill(5);
    producer = end(producer, true);
    awaitState("CompleteCommit");
    cluster.kill(1);
    for (int i = 0; i < 100; i++) {
      write(producer, other, "later");
      producer = end(producer, i % 2 == 0);
    }

    cluster.start(5);
    cluster.runFor(3_000);
    log.electUnclean(false);

    awaitStable();
    assertThat(committed()).containsExactly("kept");
  }

  @Test
  void inVersion1ATransactionWhoseMarkerWasDiscardedTakesNoBatchOfTheNext() {
    start(5, List.of(1, 5), Map.of("min.insync.replicas", "1"));
    TransactionalProducer producer = init(60_000);
    moveCoordinatorTo(List.of(2, 3, 4));
    Socket socket = new Socket();
    socket.add(producer, "t");
    write(producer, log, "kept", 0, false);
    cluster.runFor(500);
    cluster.kill(5);
    socket.end(producer, true);
    awaitState("CompleteCommit");
    socket.add(producer, "t");
    cluster.kill(1);
    cluster.cut(5, socket.broker);
    cluster.start(5);
    cluster.runFor(3_000);
    log.electUnclean(false);
    cluster.time.afterMillis(1_000, cluster::heal);

    assertThat(write(producer, log, "aborted", 1, false)).isEqualTo(NONE);
    assertThat(new Socket().end(producer, false)).isEqualTo(NONE);

    awaitStable();
    assertThat(committed()).containsExactly("kept");
  }

  @Test
  void recoveringTheClusterFencesEveryProducerSinceDecisionsMayBeLost() {
    start(3, List.of(1), Map.of());
    TransactionalProducer old = init(600_000);
    write(old, log, "open");
    cluster.runFor(500);
    cluster.kill(2, 3);
    cluster.runFor(5_000);

    cluster.recover(1);
    cluster.wipe(2);
    cluster.start(2);

    awaitStable();
    assertThat(committed()).isEmpty();
    assertThat(codeOf(() -> end(old, true))).isEqualTo(INVALID_PRODUCER_EPOCH);
    assertThat(resume(old).getProducerId()).isNotEqualTo(old.getProducerId());
  }

  @Test
  void theStateKeepsThreeCopiesAndIsNoUsersTopic() {
    cluster = SimCluster.start(Shape.of(3, 1).with("transaction.state.log.num.partitions", 1));
    cluster.invariants.switchOff();
    init(60_000);
    String name = InternalTopic.TRANSACTIONS.topicName();

    var shrink = ReassignRequest.newBuilder().setTopic(name).addReplicas(1).build();
    assertThatThrownBy(() -> cluster.call(AdminOperations.REASSIGN, shrink))
        .hasMessageContaining("keeps transactions in 3 copies");
    var delete = DeleteTopicRequest.newBuilder().setName(name).build();
    assertThat(codeOf(() -> cluster.call(AdminOperations.DELETE_TOPIC, delete)))
        .isEqualTo(INVALID_TOPIC_EXCEPTION);
    var all = MetadataRequest.newBuilder().setAllTopics(true).build();
    assertThat(cluster.call(LogOperations.METADATA, all).getTopicsList()).isEmpty();
  }

  @Test
  void theStateOfOneBrokerSpreadsWhenOthersJoin() {
    Shape shape = Shape.of(3, 1).with("transaction.state.log.num.partitions", 1);
    cluster = new SimCluster(shape, new Dice(1), Trace.Detail.NOTHING, System.out);
    cluster.start(101, 1);
    cluster.awaitReady();
    TransactionalProducer producer = init(60_000);

    cluster.start(2, 3);
    cluster.runFor(10_000);
    cluster.wipe(1);

    assertThat(holder()).isEqualTo(producer);
  }

  @Test
  void aFullCoordinatorRefusesNewIdsUntilSomeHaveBeenIdleForAnHour() {
    start(1, List.of(1), Map.of());
    TransactionalProducer oldest = init(60_000);
    List<ErrorCode> ends = new ArrayList<>();
    for (int round = 0; round < 3; round++) {
      String prefix = round + "x".repeat(1_000);
      ends.addAll(
          callAll(
              TransactionOperations.INIT_TRANSACTIONS,
              IntStream.range(0, 4_000)
                  .mapToObj(i -> takeOver(prefix + i, 1_000).build())
                  .toList()));
    }
    assertThat(Collections.frequency(ends, NONE)).isBetween(10_000, 11_000);
    assertThat(ends).containsOnly(NONE, POLICY_VIOLATION);

    cluster.runFor(3_601_000);

    assertThat(init(takeOver("new", 1_000)).getProducerEpoch()).isZero();
    assertThat(write(oldest, log, "late")).isEqualTo(INVALID_PRODUCER_ID_MAPPING);
  }

  @Test
  void openTransactionsAndTheirPartitionsHaveLimits() {
    start(1, List.of(1), Map.of());
    TransactionalProducer producer = init(60_000);
    AdmitRequest.Builder huge =
        AdmitRequest.newBuilder()
            .setTransactionalId(ID)
            .setProducerId(producer.getProducerId())
            .setAdd(true);
    IntStream.rangeClosed(0, 10_000).forEach(i -> huge.addPartitions(new GroupId(9, i).toName()));
    assertThat(callAll(TransactionOperations.ADMIT, List.of(huge.build())))
        .containsExactly(POLICY_VIOLATION);

    callAll(
        TransactionOperations.INIT_TRANSACTIONS,
        IntStream.range(0, 5_000).mapToObj(i -> takeOver("id" + i, 60_000).build()).toList());
    List<AddToTransactionRequest> adds =
        cluster
            .call(
                TransactionOperations.LIST_TRANSACTIONS,
                ListTransactionsRequest.getDefaultInstance())
            .getTransactionsList()
            .stream()
            .map(each -> adding(holder(each), "t").build())
            .toList();

    assertThat(callAll(TransactionOperations.ADD_TO_TRANSACTION, adds))
        .hasSize(5_001)
        .containsOnlyOnce(CONCURRENT_TRANSACTIONS)
        .containsOnly(NONE, CONCURRENT_TRANSACTIONS);
  }

  private TransactionalProducer openUnwrittenAndFailOver() {
    start(3, THREE, Map.of());
    TransactionalProducer producer = init(10_000);
    write(producer, log, "first");
    producer = end(producer, true);
    cluster.runFor(1_000);
    long before = entries();
    write(producer, log, "unwritten");
    assertThat(entries()).isEqualTo(before);
    failOver();
    return producer;
  }

  private SimPartition commitWhileAPartitionIsDown() {
    start(4, THREE, Map.of());
    SimPartition down = cluster.createTopic("down", List.of(4), Map.of());
    TransactionalProducer producer = init(60_000);
    write(producer, log, "here");
    write(producer, down, "there");
    moveCoordinatorTo(THREE);
    cluster.kill(4);
    end(producer, true);
    return down;
  }

  private void moveCoordinatorTo(List<Integer> three) {
    cluster.call(
        AdminOperations.ALTER_CLUSTER_SETTINGS,
        AlterClusterSettingsRequest.newBuilder()
            .putSet("transaction.state.log.replication.factor", "3")
            .build());
    cluster.runFor(500);
    cluster.call(
        AdminOperations.REASSIGN,
        ReassignRequest.newBuilder()
            .setTopic(InternalTopic.TRANSACTIONS.topicName())
            .addAllReplicas(three)
            .build());
    cluster.await("the move is done", () -> coordinator() == three.get(0));
    cluster.runFor(3_000);
  }

  private TransactionalProducer holder() {
    return holder(describe());
  }

  private static TransactionalProducer holder(TransactionDescription description) {
    return TransactionalProducer.newBuilder()
        .setTransactionalId(description.getTransactionalId())
        .setProducerId(description.getProducerId())
        .setProducerEpoch(description.getProducerEpoch())
        .build();
  }

  private long entries() {
    return cluster.node(coordinator()).replica(COORDINATOR).raft().log().lastIndex();
  }
}
