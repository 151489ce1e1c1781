package dev.quorumlog.broker.sim;

import static dev.quorumlog.v1.Isolation.READ_COMMITTED;
import static dev.quorumlog.v1.Isolation.READ_UNCOMMITTED;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.quorumlog.broker.contract.call.AdminOperations;
import dev.quorumlog.broker.contract.call.BatchWrite;
import dev.quorumlog.broker.contract.call.PeerOperations;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.contract.call.TransactionLogOperations;
import dev.quorumlog.internal.Marker;
import dev.quorumlog.internal.WriteMarkersRequest;
import dev.quorumlog.records.BatchHeader;
import dev.quorumlog.v1.AbortInPartitionRequest;
import dev.quorumlog.v1.AbortedTransaction;
import dev.quorumlog.v1.Acks;
import dev.quorumlog.v1.DeleteTopicRequest;
import dev.quorumlog.v1.DescribeProducersRequest;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.OffsetAnswer;
import dev.quorumlog.v1.OffsetQuery.Kind;
import dev.quorumlog.v1.OpenTransaction;
import dev.quorumlog.v1.PartitionProducers;
import dev.quorumlog.v1.PartitionRead;
import dev.quorumlog.v1.ReadResult;
import dev.quorumlog.v1.WriteResult;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** How a partition begins and ends transactions, and what its readers see of them. */
class MarkerScenarioTest extends TransactionScript {
  private ScriptedProducer ann;

  @BeforeEach
  void startThree() {
    start(3, THREE, Map.of());
    ann = producer("ann");
  }

  @Test
  void aReaderStopsAtTheFirstOpenTransactionAndNeverSeesAnAbortedOne() {
    plain("before");
    ann.write(log, "a1");
    producer("bob").write(log, "b1").end(true);
    cluster.runFor(500);
    plain("between");
    long abortedAgain = on(leader()).endOffset();
    ann.write(log, "a2");
    assertThat(committed()).containsExactly("before");
    assertThat(query(Kind.LATEST, READ_COMMITTED).getOffset()).isEqualTo(1);

    ann.end(false).write(log, "a3").end(true);
    awaitStable();

    assertThat(committed()).containsExactly("before", "b1", "between", "a3");
    assertThat(values(READ_UNCOMMITTED))
        .containsExactly("before", "a1", "b1", "between", "a2", "a3");
    assertThat(
            fetch(PartitionRead.newBuilder().setOffset(2).setAsStored(true))
                .getAbortedTransactionsList())
        .containsExactly(
            AbortedTransaction.newBuilder()
                .setProducerId(ann.id())
                .setFirstOffset(abortedAgain)
                .build());
  }

  @Test
  void theStableOffsetComesFromAppliedStateSoAMarkerCountsOnlyOnceItIsCommitted() {
    ann.write(log, "a");
    int leader = leader();
    Marker abort = markerOf(ann).build();
    THREE.stream().filter(id -> id != leader).forEach(id -> cluster.stallDisk(id, 500));
    cluster
        .node(leader)
        .input(node -> node.call(PeerOperations.WRITE_MARKERS, order(abort), Reply.ignored()));
    cluster.runFor(100);

    assertThat(on(leader).proposals().endOffset()).isEqualTo(2);
    assertThat(fetch(PartitionRead.newBuilder()).getStableOffset()).isZero();
    awaitStable();
    assertThat(committed()).isEmpty();
  }

  @Test
  void aFetchThatIsFullOfAbortedRecordsMovesOn() {
    ann.write(log, "a1", "a2").end(false);
    awaitStable();
    plain("after");

    ReadResult first = fetch(PartitionRead.newBuilder().setMaxBytes(1));

    assertThat(first.getBatchesList())
        .map(BatchHeader::of)
        .singleElement()
        .satisfies(
            header -> {
              assertThat(header.recordCount()).isZero();
              assertThat(header.lastOffset()).isZero();
            });
    assertThat(committed()).containsExactly("after");
  }

  @Test
  void aSearchByTimeFindsNoMarkerAndNoRecordThatItsReaderCannotSee() {
    ann.write(log, "aborted").end(false).write(log, "committed").end(true).write(log, "open");

    assertThat(query(Kind.TIMESTAMP, READ_COMMITTED).getOffset()).isEqualTo(2);
    assertThat(query(Kind.MAX_TIMESTAMP, READ_COMMITTED).getOffset()).isEqualTo(2);
    assertThat(query(Kind.TIMESTAMP, READ_UNCOMMITTED).getOffset()).isZero();
    assertThat(query(Kind.MAX_TIMESTAMP, READ_UNCOMMITTED).getOffset()).isEqualTo(4);
  }

  @Test
  void markersAndAbortedRecordsAtTheEndAreNoLag() {
    ann.write(log, "committed").end(true).write(log, "last");
    assertThat(query(Kind.LATEST, READ_UNCOMMITTED).getTrailingOffsets()).isZero();
    ann.end(false);
    awaitStable();
    restart(THREE);

    OffsetAnswer end = query(Kind.LATEST, READ_UNCOMMITTED);

    assertThat(List.of(end.getOffset(), end.getTrailingOffsets())).containsExactly(4L, 3L);
  }

  @Test
  void aDelayedProduceAfterTheAbortOpensNoTransaction() {
    Supplier<BatchWrite> late = ann.write(log, "a").batch(log, "late");
    ann.end(false);
    awaitStable();

    assertThat(codes(late.get())).containsExactly(ErrorCode.INVALID_PRODUCER_EPOCH);
    assertThat(on(leader()).stableOffset()).isEqualTo(2);
  }

  @Test
  void aFencedProducersBatchTakesNoBatchOfItsSuccessorDownWithIt() {
    BatchWrite zombie = ann.batch(log, "zombie").get();
    ScriptedProducer next = producer("ann");
    List<BatchWrite> writes =
        List.of(zombie, next.batch(log, "1").get(), next.batch(log, "2").get());

    assertThat(ScriptedProducer.send(cluster, leader(), writes))
        .extracting(result -> result.getRefusal().getCode())
        .containsExactly(ErrorCode.INVALID_PRODUCER_EPOCH, ErrorCode.NONE, ErrorCode.NONE);

    next.end(true);
    awaitStable();
    assertThat(committed()).containsExactly("1", "2");
  }

  @Test
  void aFetchThatBeginsAtAnAbortMarkerListsItsTransactionToo() {
    ann.write(log, "first").end(false).write(log, "second").end(false);
    awaitStable();

    assertThat(
            fetch(PartitionRead.newBuilder().setOffset(1).setAsStored(true))
                .getAbortedTransactionsList())
        .extracting(AbortedTransaction::getFirstOffset)
        .containsExactly(1L, 2L);
  }

  @Test
  void aMarkerThatIsSentAgainEndsNoLaterTransaction() {
    ann.write(log, "first");
    WriteMarkersRequest again = order(markerOf(ann).build());
    ann.end(false).write(log, "second");

    assertThat(cluster.call(leader(), PeerOperations.WRITE_MARKERS, again).getResults(0).getCode())
        .isEqualTo(ErrorCode.NONE);

    assertThat(on(leader()).stableOffset()).isEqualTo(2);
    ann.end(true);
    awaitStable();
    assertThat(committed()).containsExactly("second");
  }

  @Test
  void aMarkerThatOvertakesTheAdmissionKeepsItsTransactionOut() {
    SimPartition first = log;
    ann.write(first, "a");
    Marker abort = markerOf(ann).build();
    log = cluster.createTopic("u", THREE, Map.of());
    List<BatchWrite> writes = List.of(ann.batch(log, "b").get());
    List<WriteResult> results = new ArrayList<>();

    cluster
        .node(leader())
        .input(
            node -> {
              node.append(writes, Acks.ACKS_ALL, 5000, results::addAll);
              node.call(PeerOperations.WRITE_MARKERS, order(abort), Reply.ignored());
            });
    cluster.await("the answer", () -> !results.isEmpty());

    assertThat(results.get(0).getRefusal().getCode()).isEqualTo(ErrorCode.INVALID_TXN_STATE);
    assertThat(stored()).isEmpty();
  }

  @Test
  void batchesKeepTheirOrderWhileTheCoordinatorIsAskedAndARetryIsNotDoubled() {
    Supplier<BatchWrite> first = ann.batch(log, "1");
    Supplier<BatchWrite> second = ann.batch(log, "2");

    assertThat(
            ScriptedProducer.send(
                cluster, leader(), List.of(first.get(), second.get(), first.get())))
        .extracting(WriteResult::getBaseOffset)
        .containsExactly(0L, 1L, 0L);
  }

  @Test
  void aTransactionalBatchIsAcknowledgedOnlyOnceItIsCommittedWhateverItsAcks() {
    List<BatchWrite> writes = List.of(ann.write(log, "a").batch(log, "b").get());
    List<WriteResult> results = new ArrayList<>();
    int leader = leader();
    THREE.stream().filter(id -> id != leader).forEach(id -> cluster.stallDisk(id, 500));

    cluster
        .node(leader)
        .input(node -> node.append(writes, Acks.ACKS_LEADER, 5000, results::addAll));
    cluster.await("the answer", () -> !results.isEmpty());

    assertThat(on(leader).endOffset()).isEqualTo(2);
  }

  @Test
  void aBatchJoinsNoTransactionOfAnotherIdAndNoneWithoutAnId() {
    producer("bob");
    Supplier<BatchWrite> next = ann.write(log, "a").batch(log, "b");

    assertThat(codes(next.get().in(null))).containsExactly(ErrorCode.INVALID_RECORD);
    assertThat(codes(next.get().in(BatchWrite.Transaction.named("bob"))))
        .containsExactly(ErrorCode.INVALID_PRODUCER_ID_MAPPING);
  }

  @Test
  void aTransactionOutlivesAChangeOfBothLeadersAndARestartOfAll() {
    ScriptedProducer longNamed = producer("n".repeat(200)).write(log, "long");
    ann.write(log, "aborted").end(false).write(log, "a1");

    restart(THREE);
    assertThat(committed()).isEmpty();
    assertThat(describe().getProducers(0).getTransaction().getTransactionalId())
        .isEqualTo("n".repeat(200));
    ann.write(log, "a2").end(true);
    longNamed.end(true);

    assertEachShows(THREE, "long", "a1", "a2");
  }

  @Test
  void aProducerWithAnOpenTransactionDoesNotExpire() {
    Supplier<BatchWrite> retried = ann.batch(log, "a");
    assertThat(codes(retried.get())).containsExactly(ErrorCode.NONE);
    cluster.runFor(40_000);
    producer("bob").write(log, "b").end(true);

    assertThat(codes(retried.get())).containsExactly(ErrorCode.NONE);

    ann.end(true);
    awaitStable();
    assertThat(committed()).containsExactly("a", "b");
  }

  @Test
  void aTopicThatIsMadeAgainInMidTransactionGetsNoMarker() {
    SimPartition other = cluster.createTopic("other", THREE, Map.of());
    ann.write(other, "kept").write(log, "gone");
    cluster.call(
        AdminOperations.DELETE_TOPIC, DeleteTopicRequest.newBuilder().setName("t").build());
    log = cluster.createTopic("t", THREE, Map.of());

    ann.end(true);
    cluster.runFor(2000);

    assertThat(stored()).isEmpty();
    log = other;
    assertThat(committed()).containsExactly("kept");
  }

  @Test
  void anOperatorsAbortInOnePartitionAbortsTheWholeTransaction() {
    SimPartition other = cluster.createTopic("other", THREE, Map.of());
    ann.write(other, "there").write(log, "here");
    OpenTransaction holder = describe().getProducers(0).getTransaction();
    assertThat(holder.getTransactionalId()).isEqualTo("ann");

    var abort =
        AbortInPartitionRequest.newBuilder().setTopic("t").setProducerId(holder.getProducerId());
    assertThatThrownBy(
            () ->
                cluster.call(
                    leader(),
                    TransactionLogOperations.ABORT_IN_PARTITION,
                    abort.setProducerEpoch(99).build()))
        .hasMessageContaining("not 99");
    cluster.call(
        leader(),
        TransactionLogOperations.ABORT_IN_PARTITION,
        abort.setProducerEpoch(ann.epoch()).build());

    assertThat(on(leader()).stableOffset()).isEqualTo(2);
    log = other;
    awaitStable();
    assertThat(committed()).isEmpty();
  }

  private PartitionProducers describe() {
    var request = DescribeProducersRequest.newBuilder().setOnlyOpen(true).build();
    return cluster
        .call(leader(), TransactionLogOperations.DESCRIBE_PRODUCERS, request)
        .getPartitionsList()
        .stream()
        .filter(partition -> partition.getTopic().equals("t"))
        .findFirst()
        .orElseThrow();
  }

  private Marker.Builder markerOf(ScriptedProducer producer) {
    long number = on(leader()).transactions().open().iterator().next().getNumber();
    return Marker.newBuilder().setProducerId(producer.id()).setNumber(number);
  }

  private WriteMarkersRequest order(Marker marker) {
    return WriteMarkersRequest.newBuilder()
        .addItems(
            WriteMarkersRequest.Item.newBuilder()
                .setMarker(marker)
                .addPartitions(log.group().toName()))
        .build();
  }

  private Stream<ErrorCode> codes(BatchWrite write) {
    return ScriptedProducer.send(cluster, leader(), List.of(write)).stream()
        .map(result -> result.getRefusal().getCode());
  }
}
