package dev.quorumlog.broker.sim;

import com.google.protobuf.ByteString;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.core.partition.Partition;
import dev.quorumlog.raft.Entry;
import dev.quorumlog.raft.Raft;
import dev.quorumlog.raft.quorum.ReplicaId;
import dev.quorumlog.records.Batches;
import dev.quorumlog.records.LogRecord;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.Isolation;
import dev.quorumlog.v1.LossReport;
import dev.quorumlog.v1.LostRange;
import dev.quorumlog.v1.PlainRecord;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;

/** Compares what a quiet partition serves and stores, and its loss report, with its history. */
final class Audit {
  private final SimCluster cluster;
  private final SimPartition partition;
  private final SimTopic topic;
  private final GroupHistory history;

  Audit(SimCluster cluster, SimPartition partition) {
    this.cluster = cluster;
    this.partition = partition;
    topic = partition.topic();
    history = cluster.invariants.history(partition.group());
  }

  void run() {
    Raft leader = cluster.node(partition.leader()).replica(history.group).raft();
    Ledger ledger = history.ledger(leader.generation());
    int broker = leader.self().broker();
    cluster.await(partition + " is read from its start", () -> checkServed(broker, ledger));
    for (ReplicaId voter : leader.membership().quorum().voters()) {
      SimNode node = cluster.node(voter.broker());
      long start = ((Partition) node.replica(history.group).machine()).startOffset();
      checkRecords(node.id, ledger, start, stored(node, ledger, start));
    }
    checkLosses(ledger);
  }

  /** False if retention has moved the start in the middle of the read. */
  private boolean checkServed(int broker, Ledger ledger) {
    long start = partition.startOffset(broker);
    try {
      checkRecords(broker, ledger, start, partition.read(broker, start));
      return true;
    } catch (RefusedException e) {
      if (topic.hasRetention && e.refusal().getCode() == ErrorCode.OFFSET_OUT_OF_RANGE) {
        return false;
      }
      throw e;
    }
  }

  private List<LogRecord> stored(SimNode node, Ledger ledger, long start) {
    long slot = node.replica(history.group).slot();
    return node.disk().store.entries(slot, 1, Long.MAX_VALUE, Integer.MAX_VALUE).intact().stream()
        .filter(entry -> entry.kind() == Entry.Kind.RECORDS)
        .flatMap(entry -> Batches.records(entry.payload()).stream())
        .filter(record -> record.offset() >= start && !ledger.hides(record.offset()))
        .toList();
  }

  private void checkRecords(int broker, Ledger ledger, long start, List<LogRecord> records) {
    if (start > topic.highestStart(partition.number())) {
      throw new Violation(
          "records go only when they are deleted", partition + " starts at " + start);
    }
    Map<Long, LogRecord> expected = new TreeMap<>();
    Map<ByteString, LogRecord> lastOfKey = new HashMap<>();
    for (Written entry : ledger.batches().values()) {
      if (entry.endOffset() > start && !ledger.hides(entry.firstOffset())) {
        for (LogRecord record : Batches.records(entry.entry.payload())) {
          expected.put(record.offset(), record);
          lastOfKey.put(record.key(), record);
        }
      }
    }
    Map<ByteString, LogRecord> lastServed = new HashMap<>();
    for (LogRecord served : records) {
      if (ledger.hides(served.offset())) {
        throw new Violation("no aborted record is read", partition + " serves " + served);
      }
      if (!served.equals(expected.remove(served.offset()))) {
        throw new Violation(
            "readers see what was written", "n" + broker + " of " + partition + " has " + served);
      }
      lastServed.put(served.key(), served);
    }
    for (LogRecord missing : expected.values()) {
      boolean superseded = lastOfKey.get(missing.key()) != missing;
      long appendedMillis = ledger.batches().floorEntry(missing.offset()).getValue().appendedMillis;
      boolean keyIsGone =
          missing.value() == null
              && !lastServed.containsKey(missing.key())
              && cluster.nowMillis() - appendedMillis >= topic.tombstoneMillis;
      boolean skipped = ledger.batches().floorEntry(missing.offset()).getValue().skipped;
      if (missing.offset() >= start
          && !skipped
          && !(topic.compacted && (superseded || keyIsGone))) {
        throw new Violation(
            topic.compacted
                ? "the last value of each key survives compaction"
                : "every committed record is on every replica",
            "n" + broker + " of " + partition + " lacks offset " + missing.offset());
      }
    }
  }

  private void checkLosses(Ledger ledger) {
    if (!history.wasOverridden()) {
      return;
    }
    Set<String> exported = new HashSet<>();
    List<LossReport> reports = partition.losses();
    for (LossReport report : reports) {
      if (report.getElection().getLossless()) {
        history.checkNothingLostBy(report.getElection().getGeneration());
      }
      for (LostRange range : report.getRangesList()) {
        if (range.hasBrokerId() && cluster.node(range.getBrokerId()).isReady()) {
          for (PlainRecord record : export(range, Isolation.READ_UNCOMMITTED)) {
            exported.add(record.getOffset() + " " + record.getValue().toStringUtf8());
          }
          export(range, Isolation.READ_COMMITTED).forEach(this::checkExportable);
        }
      }
    }
    for (SimBatch batch : cluster.batches()) {
      for (Written entry : batch.entries) {
        if (entry.history == history && entry.acknowledged && !ledger.holds(entry)) {
          checkReported(entry, reports, exported);
        }
      }
    }
  }

  /** A record with headers is a dead letter, which only quotes a value. */
  private void checkExportable(PlainRecord record) {
    SimTransaction transaction =
        record.hasValue() && record.getHeadersCount() == 0
            ? cluster.batches().get((int) SimBatch.numberIn(record.getValue())).transaction
            : null;
    if (transaction != null) {
      transaction.seen(true, "the export of " + partition);
    }
  }

  private void checkNamedAsTorn(Written lost, List<LossReport> reports) {
    boolean named =
        reports.stream()
            .flatMap(report -> report.getTornTransactionsList().stream())
            .anyMatch(
                torn ->
                    torn.getProducerId() == lost.batch.header.producerId()
                        && torn.getFirstOffset() <= lost.firstOffset()
                        && lost.firstOffset() <= torn.getLastOffset());
    if (!named) {
      throw new Violation(
          "the loss report names each torn transaction",
          lost + " is not in " + reports.stream().map(Trace::text).toList());
    }
  }

  /** A quarantine goes with its disk. */
  private List<PlainRecord> export(LostRange range, Isolation isolation) {
    try {
      return partition.export(range, isolation);
    } catch (RefusedException e) {
      if (cluster.hasWipedDisk()) {
        return List.of();
      }
      throw e;
    }
  }

  private void checkReported(Written lost, List<LossReport> reports, Set<String> exported) {
    List<SimNode> holders =
        cluster.nodes().stream().filter(node -> lost.wasGivenUpBy(node.disk())).toList();
    if (holders.isEmpty()) {
      return;
    }
    boolean listed =
        reports.stream()
            .flatMap(report -> report.getRangesList().stream())
            .anyMatch(
                range ->
                    range.getFirstOffset() <= lost.firstOffset()
                        && lost.firstOffset() <= range.getLastOffset());
    String first = Batches.records(lost.entry.payload()).get(0).value().toStringUtf8();
    // A broker that has left has passed its quarantine on, to a disk that may since have been
    // wiped.
    SimTransaction transaction = lost.batch.transaction;
    boolean stands = transaction == null || transaction.isSurelyCommitted();
    if (transaction != null && stands) {
      checkNamedAsTorn(lost, reports);
    }
    boolean exportable =
        stands
            && !lost.damaged
            && (!cluster.hasWipedDisk() || holders.stream().anyMatch(SimNode::isReady));
    if (!listed || (exportable && !exported.contains(lost.firstOffset() + " " + first))) {
      throw new Violation(
          "the loss report holds every lost acknowledged record whose disk returned",
          lost
              + (listed ? " cannot be exported from " : " is not in ")
              + reports.stream().map(Trace::text).toList());
    }
  }
}
