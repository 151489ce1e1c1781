package dev.quorumlog.broker.sim;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.protobuf.ByteString;
import dev.quorumlog.broker.contract.call.AdminOperations;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.records.BatchBuilder;
import dev.quorumlog.v1.Acks;
import dev.quorumlog.v1.DeleteRecordsRequest;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.WriteResult;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What an idempotent producer is told when it sends a batch again. */
@ExtendWith(SilentNodes.class)
class RetryScenarioTest {
  private static final List<Integer> ALL = List.of(1, 2, 3);

  private SimCluster cluster;
  private SimPartition log;

  @ParameterizedTest
  @ValueSource(ints = {5, 260, 600})
  void aRetryThatManyBatchesHaveOvertakenGetsItsFirstOffset(int later) {
    create(Shape.of(1, 0), List.of(1), 1);
    send(1, batch(8, 0));
    SimBatch first = batch(7, 0);
    send(1, first);
    sendSequences(1, later);

    assertThat(send(1, first)).isEqualTo(1);
  }

  @Test
  void aRetryOfADeletedBatchIsCalledWritten() {
    create(Shape.of(1, 0), List.of(1), 1);
    SimBatch first = batch(7, 0);
    send(1, first);
    sendSequences(1, 5);
    deleteBefore(3);
    cluster.runFor(2000);

    assertRefused(() -> send(1, first), ErrorCode.DUPLICATE_SEQUENCE_NUMBER);
  }

  @Test
  void anOvertakenRetryIsNotCalledWrittenWhileOnlyTheLeaderHasIt() {
    create(Shape.of(3, 1), ALL, 2);
    cluster.stallDisk(2, 2000);
    cluster.stallDisk(3, 2000);
    SimBatch first = batch(7, 0);
    send(1, first);
    sendSequences(1, 5);

    assertRefused(() -> sendToAll(first), ErrorCode.REQUEST_TIMED_OUT);
  }

  @Test
  void aRetryWithOtherBoundsIsNotCalledWrittenWhileOnlyTheLeaderHasIt() {
    create(Shape.of(3, 1), ALL, 2);
    send(1, batch(7, 0));
    cluster.runFor(1000);
    cluster.stallDisk(2, 2000);
    cluster.stallDisk(3, 2000);
    send(1, batch(7, 1));
    send(1, batch(7, 2));

    assertRefused(() -> sendToAll(batch(7, 1, 2)), ErrorCode.REQUEST_TIMED_OUT);
  }

  @Test
  void aProducerThatWasForgottenGetsItsFirstOffsetsToo() {
    create(Shape.of(1, 0).with("producer.id.expiration.ms", 1000), List.of(1), 1);
    send(1, batch(7, 0));
    cluster.runFor(2000);
    send(1, batch(8, 0));
    cluster.runFor(100);
    SimBatch resumed = batch(7, 1);
    send(1, resumed);
    sendSequences(2, 6);

    assertThat(send(1, resumed)).isEqualTo(2);
    assertRefused(() -> send(1, batch(7, 0, 2)), ErrorCode.OUT_OF_ORDER_SEQUENCE_NUMBER);
  }

  @Test
  void aDeletedBatchIsCalledWrittenOnlyIfItFollowedTheProducersReturn() {
    create(Shape.of(1, 0).with("producer.id.expiration.ms", 1000), List.of(1), 1);
    SimBatch beforeExpiry = batch(7, 0);
    send(1, beforeExpiry);
    cluster.runFor(2000);
    send(1, batch(8, 0));
    cluster.runFor(100);
    SimBatch resumed = batch(7, 1);
    send(1, resumed);
    sendSequences(2, 6);
    deleteBefore(4);
    cluster.runFor(2000);

    assertRefused(() -> send(1, resumed), ErrorCode.DUPLICATE_SEQUENCE_NUMBER);
    assertThatThrownBy(() -> send(1, beforeExpiry))
        .isInstanceOfSatisfying(
            RefusedException.class,
            e -> {
              assertThat(e.refusal().getCode()).isEqualTo(ErrorCode.OUT_OF_ORDER_SEQUENCE_NUMBER);
              assertThat(e.refusal().getMayHaveBeenWritten()).isTrue();
            });
  }

  @Test
  void pastSixteenSearchesARetryIsRefusedAtOnce() {
    create(Shape.of(1, 0), List.of(1), 1);
    SimBatch first = batch(7, 0);
    send(1, first);
    sendSequences(1, 5);
    List<WriteResult> results = new ArrayList<>();
    var retries = Stream.generate(first::toWrite).limit(20).toList();

    cluster.node(1).input(node -> node.append(retries, Acks.ACKS_ALL, 5000, results::addAll));
    cluster.runFor(1000);

    assertThat(results).hasSize(20).filteredOn(WriteResult::hasRefusal).hasSize(4);
    assertThat(send(1, first)).isZero();
  }

  @Test
  void anOverrideForgetsABatchThatOnlyASnapshotSpokeOf() {
    create(Shape.of(3, 1), ALL, 2);
    cluster.kill(3);
    log.write(Acks.ACKS_ALL, 1);
    SimBatch retried = batch(7, 0);
    send(1, retried);
    deleteBefore(1);
    cluster.start(3);
    cluster.time.runUntil(
        () -> cluster.node(3).replica(log.group()).raft().log().base().index() > 0, 10_000);
    cluster.kill(1, 2);
    cluster.runFor(5000);
    assertThat(log.electUnclean(false).getCutOffset()).isEqualTo(1);

    assertThat(send(3, retried)).isEqualTo(1);

    cluster.runFor(100);
    assertThat(log.read(3, 1)).hasSize(1);
  }

  private void create(Shape shape, List<Integer> brokers, int minimum) {
    cluster = SimCluster.start(shape);
    log = cluster.createTopic("t", brokers, Map.of("min.insync.replicas", "" + minimum));
    cluster.await("the preferred replica leads", () -> log.leader() == 1);
    cluster.runFor(2000);
  }

  private SimBatch batch(long producer, int sequence) {
    return batch(producer, sequence, 1);
  }

  private SimBatch batch(long producer, int sequence, int records) {
    return cluster.newBatch(
        log.topic(),
        0,
        number -> {
          var builder = new BatchBuilder().producer(producer, 0, sequence);
          for (int i = 0; i < records; i++) {
            builder.append(
                cluster.node(1).wallMillis(), ByteString.EMPTY, SimBatch.value(number, i, 0));
          }
          return builder;
        });
  }

  private void sendSequences(int first, int last) {
    for (int sequence = first; sequence <= last; sequence++) {
      send(1, batch(7, sequence));
    }
  }

  private void deleteBefore(long offset) {
    log.topic().allowDeletionBelow(0, offset);
    cluster.call(
        AdminOperations.DELETE_RECORDS,
        DeleteRecordsRequest.newBuilder().setTopic("t").setBeforeOffset(offset).build());
  }

  private void sendToAll(SimBatch batch) {
    cluster.<WriteResult>waitFor(
        reply -> cluster.script().append(cluster.node(1), batch, Acks.ACKS_ALL, 500, reply));
  }

  private long send(int broker, SimBatch batch) {
    SimNode node = cluster.node(broker);
    return cluster
        .<WriteResult>waitFor(
            reply -> cluster.script().append(node, batch, Acks.ACKS_LEADER, 5000, reply))
        .getBaseOffset();
  }

  private static void assertRefused(Runnable call, ErrorCode code) {
    assertThatThrownBy(call::run)
        .isInstanceOfSatisfying(
            RefusedException.class, e -> assertThat(e.refusal().getCode()).isEqualTo(code));
  }
}
