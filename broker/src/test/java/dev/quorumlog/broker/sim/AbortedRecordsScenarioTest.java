package dev.quorumlog.broker.sim;

import static dev.quorumlog.v1.Isolation.READ_UNCOMMITTED;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;

import com.google.protobuf.ByteString;
import dev.quorumlog.broker.contract.call.AdminOperations;
import dev.quorumlog.raft.Entry;
import dev.quorumlog.records.BatchHeader;
import dev.quorumlog.records.Markers;
import dev.quorumlog.store.IndexLoss;
import dev.quorumlog.v1.DeleteRecordsRequest;
import dev.quorumlog.v1.LossReport;
import dev.quorumlog.v1.LostRange;
import dev.quorumlog.v1.OpenTransaction;
import dev.quorumlog.v1.ReadLossesRequest;
import dev.quorumlog.v1.RestoreBatchesRequest;
import dev.quorumlog.v1.RestoreBatchesResponse;
import dev.quorumlog.v1.TornTransaction;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** That whatever cleans, copies or mends a log leaves each transaction's outcome as it was. */
class AbortedRecordsScenarioTest extends TransactionScript {
  private static final Map<String, String> COMPACTED =
      Map.of("cleanup.policy", "compact", "delete.retention.ms", "5000");

  @Test
  void compactionKeepsTheCommittedValueThatAnAbortedOneFollows() {
    start(1, List.of(1), COMPACTED);
    producer("ann")
        .write(log, "k=old")
        .end(true)
        .write(log, "k=kept")
        .end(true)
        .write(log, "k=aborted")
        .end(false);

    cluster.await("the others go", () -> values(READ_UNCOMMITTED).equals(List.of("k=kept")));

    plain("other=1");
    cluster.await("the markers with no batch go", () -> stored().size() == 3);
    assertThat(BatchHeader.of(stored().get(1)).isMarker()).isTrue();
    assertThat(committed()).containsExactly("k=kept", "other=1");
  }

  @Test
  void anAbortedRecordStaysHiddenWhileItsRemovalIsOnItsWayToTheDisk() {
    start(1, List.of(1), Map.of("cleanup.policy", "compact", "min.compaction.lag.ms", "600000"));
    producer("ann").write(log, "k=aborted").end(false);
    awaitStable();
    plain("other=1");
    log.set("min.compaction.lag.ms", 0);

    cluster.time.runUntil(() -> on(1).repairRules().compaction().getCleanThroughIndex() > 0, 5000);
    cluster.stallDisk(1, 500);

    assertThat(values(READ_UNCOMMITTED)).containsExactly("k=aborted", "other=1");
    assertThat(committed()).containsExactly("other=1");
    cluster.runFor(1000);
    assertThat(values(READ_UNCOMMITTED)).containsExactly("other=1");
  }

  @Test
  void compactionStopsAtAnOpenTransaction() {
    start(1, List.of(1), COMPACTED);
    plain("k=kept");
    ScriptedProducer ann = producer("ann").write(log, "k=open");
    plain("other=1");
    cluster.runFor(10_000);

    ann.end(false);

    awaitStable();
    assertThat(committed()).containsExactly("k=kept", "other=1");
  }

  @Test
  void aReplicaThatIsAwayWhileAMarkerIsCompactedAgreesOnTheOutcome() {
    start(3, THREE, COMPACTED);
    ScriptedProducer ann = producer("ann").write(log, "a=aborted");
    ScriptedProducer bob = producer("bob").write(log, "b=committed");
    cluster.runFor(500);
    cluster.kill(3);
    ann.end(false).write(log, "c=committed").end(true);
    bob.end(true);
    plain("d=plain");
    cluster.await("the abort marker goes", () -> stored().size() == 5);
    bob.write(log, "b=open");

    cluster.start(3);
    log.awaitInSync(3);
    bob.end(false);

    assertEachShows(THREE, "b=committed", "c=committed", "d=plain");
  }

  @Test
  void whatDeleteRecordsLeavesOfAnOpenOrAnAbortedTransactionIsStillHidden() {
    start(4, THREE, Map.of());
    ScriptedProducer ann = producer("ann").write(log, "a1");
    ScriptedProducer bob = producer("bob").write(log, "b1");
    ann.write(log, "a2").end(false);
    bob.write(log, "b2");
    plain("plain");

    deleteBefore(2);
    log.moveTo(List.of(4));
    restart(List.of(4));

    assertThat(committed()).isEmpty();
    assertThat(on(4).stableOffset()).isEqualTo(2);
    bob.end(false);
    awaitStable();
    assertThat(committed()).containsExactly("plain");
  }

  @Test
  void theRowsOfAbortedTransactionsGoWithTheirRecords() {
    start(1, List.of(1), Map.of());
    ScriptedProducer ann = producer("ann");
    for (int i = 0; i < 300; i++) {
      ann.write(log, "aborted").end(false);
    }
    ann.write(log, "kept").end(true);
    awaitStable();
    restart(List.of(1));
    assertThat(committed()).containsExactly("kept");
    assertThat(abortRows()).isBetween(2L, 3L);

    deleteBefore(600);

    cluster.runFor(100);
    assertThat(abortRows()).isZero();
  }

  @Test
  void aMarkerThatIsDamagedEverywhereAndSkippedStillSaysHowItsTransactionEnded() {
    start(1, List.of(1), Map.of());
    producer("ann").write(log, "aborted").end(false).write(log, "committed").end(true);
    awaitStable();
    plain("plain");
    cluster.kill(1);
    cluster.start(1);
    leader();
    StoredLog disk = log.storedOn(1);
    disk.heads().stream()
        .filter(
            head -> head.kind() == Entry.Kind.RECORDS && BatchHeader.of(head.payload()).isMarker())
        .forEach(disk::damage);
    restart(List.of(1));
    cluster.runFor(3000);
    for (long offset : List.of(1L, 3L)) {
      assertThatThrownBy(() -> log.fetch(leader(), offset)).hasMessageContaining("damaged");
    }

    assertThat(log.skipDamaged(List.of())).hasSize(2);

    assertThat(committed()).containsExactly("committed", "plain");
    assertThat(List.of(stored().get(1), stored().get(3)))
        .map(Markers::commits)
        .containsExactly(false, true);
  }

  @Test
  void anUncleanElectionThatDiscardsMarkersStrandsNoReaderAndNamesWhatItTore() {
    start(5, THREE, Map.of());
    ScriptedProducer ann = producer("ann").write(log, "ann-kept");
    ScriptedProducer bob = producer("bob").write(log, "bob-kept");
    ScriptedProducer cat = producer("cat").write(log, "cat-whole");
    cluster.runFor(500);
    cluster.kill(3);
    ann.write(log, "ann-lost").end(true);
    bob.write(log, "bob-lost").end(false);
    cat.end(true);
    ScriptedProducer dan = producer("dan").write(log, "dan-open");
    cluster.runFor(500);

    electThree();

    awaitStable();
    assertThat(committed()).containsExactly("ann-kept", "cat-whole");
    cluster.start(1, 2);
    dan.end(false);
    ann.write(log, "ann-next").end(true);
    assertEachShows(THREE, "ann-kept", "cat-whole", "ann-next");
    LossReport report = log.losses().get(0);
    assertThat(report.getTornTransactionsList())
        .extracting(
            TornTransaction::getTransactionalId,
            TornTransaction::getCommitted,
            TornTransaction::getOnlyMarker)
        .containsExactlyInAnyOrder(
            tuple("ann", true, false), tuple("cat", true, true), tuple("dan", false, false));
    LostRange range = report.getRanges(0);
    assertThat(log.export(range))
        .map(record -> record.getValue().toStringUtf8())
        .containsExactly("ann-lost");
    var all =
        ReadLossesRequest.newBuilder().setTopic("t").setRange(range).setIsolation(READ_UNCOMMITTED);
    assertThat(cluster.call(AdminOperations.READ_LOSSES, all.build()).getRecordsList())
        .map(record -> record.getValue().toStringUtf8())
        .containsExactly("ann-lost", "dan-open");
  }

  @Test
  void aReplicaThatSawACommitWhichTheElectionDiscardsAgreesWithTheOneChosen() {
    start(5, THREE, Map.of());
    ScriptedProducer ann = producer("ann").write(log, "forgotten");
    cluster.runFor(500);
    cluster.kill(3);
    ann.end(true);
    // The coordinator remembers only so many runs of commits, and then calls this one aborted.
    for (int i = 0; i < 70; i++) {
      ann.write(log, "lost").end(false).write(log, "lost").end(true);
    }
    cluster.runFor(500);

    electThree();
    cluster.start(1, 2);
    plain("plain");

    assertEachShows(THREE, "plain");
    assertThat(log.losses().get(0).getTornTransactionsList())
        .filteredOn(TornTransaction::getOnlyMarker)
        .extracting(TornTransaction::getTransactionalId, TornTransaction::getFirstOffset)
        .containsExactly(tuple("ann", 1L));
  }

  @Test
  void aReplicaWhoseRowsOutliveTheEndOfItsLogWritesTheLostMarkersAgain() {
    start(3, List.of(1), Map.of());
    ScriptedProducer ann = producer("ann").write(log, "committed");
    ScriptedProducer bob = producer("bob").write(log, "aborted");
    long firstLost = on(1).appliedIndex() + 1;
    ann.end(true);
    bob.end(false);
    awaitStable();
    deleteBefore(0); // For its checkpoint.
    cluster.runFor(500);
    long slot = log.storedOn(1).slot();

    cluster.salvage(1, 0, List.of(new IndexLoss.Part(slot, slot, firstLost)));
    cluster.start(1);
    cluster.runFor(5000);
    if (!log.hasLeader()) {
      log.electUnclean(false);
    }
    ann.write(log, "next").end(false);

    awaitStable();
    assertThat(committed()).containsExactly("committed");
    assertThat(stored())
        .filteredOn(batch -> BatchHeader.of(batch).isMarker())
        .extracting(batch -> BatchHeader.of(batch).producerId(), Markers::commits)
        .containsExactly(tuple(bob.id(), false), tuple(ann.id(), true), tuple(ann.id(), false));
  }

  @Test
  void aRestoreRebuildsOpenAndAbortedTransactionsByteForByte() {
    start(1, List.of(1), Map.of());
    producer("ann")
        .write(log, "aborted")
        .end(false)
        .write(log, "committed")
        .end(true)
        .write(log, "late")
        .end(true);
    awaitStable();
    ScriptedProducer bob = producer("bob").write(log, "open");
    List<ByteString> source = stored();
    log = cluster.createTopic("copy", List.of(1), Map.of());

    restore(0, source.subList(0, 5), false);
    cluster.runFor(20_000);
    restart(List.of(1));
    assertThat(committed()).containsExactly("committed");
    restore(5, source.subList(5, 7), false);

    assertThat(committed()).containsExactly("committed", "late");
    // Only the leader epoch, which lies outside the CRC, is the new log's.
    assertThat(stored())
        .map(batch -> batch.substring(16))
        .isEqualTo(source.stream().map(batch -> batch.substring(16)).toList());
    assertThat(restore(7, List.of(), true).getAbortedList())
        .extracting(OpenTransaction::getProducerId, OpenTransaction::getFirstOffset)
        .containsExactly(tuple(bob.id(), 6L));
    assertThat(on(1).stableOffset()).isEqualTo(8);
    assertThat(committed()).containsExactly("committed", "late");
  }

  @Test
  void aProducersWriteAbortsWhatARestoreLeftOpen() {
    start(1, List.of(1), Map.of());
    producer("ann").write(log, "open");
    List<ByteString> source = stored();
    log = cluster.createTopic("copy", List.of(1), Map.of());
    restore(0, source, false);

    plain("plain");

    assertThat(committed()).containsExactly("plain");
  }

  private void electThree() {
    cluster.kill(1, 2);
    cluster.start(3);
    cluster.runFor(5000);
    log.electUnclean(false);
  }

  private RestoreBatchesResponse restore(long end, List<ByteString> batches, boolean abortOpen) {
    return cluster.call(
        AdminOperations.RESTORE_BATCHES,
        RestoreBatchesRequest.newBuilder()
            .setTopic("copy")
            .setExpectedEndOffset(end)
            .addAllBatches(batches)
            .setAbortOpen(abortOpen)
            .build());
  }

  private void deleteBefore(long offset) {
    cluster.call(
        AdminOperations.DELETE_RECORDS,
        DeleteRecordsRequest.newBuilder().setTopic("t").setBeforeOffset(offset).build());
  }

  private long abortRows() {
    return cluster.node(1).disk().store.rows(log.storedOn(1).slot()).keySet().stream()
        .filter(key -> key.startsWith("aborts/"))
        .count();
  }
}
