package dev.quorumlog.broker.sim;

import dev.quorumlog.broker.contract.call.PlainRecords;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.contract.call.ShareOperations;
import dev.quorumlog.broker.contract.settings.GroupSettings;
import dev.quorumlog.records.Batches;
import dev.quorumlog.records.LogRecord;
import dev.quorumlog.v1.Acknowledgement;
import dev.quorumlog.v1.Delivery;
import dev.quorumlog.v1.GivenUp;
import dev.quorumlog.v1.PlainRecord;
import dev.quorumlog.v1.ShareProgress;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * A share group's promises: no job vanishes, none that is confirmed comes again, none is aborted.
 */
final class QueueAudit {
  private static final int LISTED = 1000;

  /** An override gives an offset to another record, so the offset alone names none. */
  private record Job(int partition, PlainRecord record) {
    static Job of(Delivery delivery) {
      return new Job(delivery.getReceipt().getPartition(), delivery.getRecord());
    }
  }

  private final SimCluster cluster;
  private final SimTopic topic;
  private final String group;
  private final Set<Job> done = new HashSet<>();
  private final Map<Job, Long> confirmedMillis = new HashMap<>();

  QueueAudit(SimCluster cluster, SimTopic topic, String group) {
    this.cluster = cluster;
    this.topic = topic;
    this.group = group;
  }

  void delivered(Delivery delivery, long askedMillis) {
    GroupHistory history =
        cluster.invariants.history(topic.group(delivery.getReceipt().getPartition()));
    // After an override a group errs toward doing a job twice.
    if (!delivery.hasRecord() || cluster.mayBeOverridden(history.group)) {
      return;
    }
    if (confirmedMillis.getOrDefault(Job.of(delivery), Long.MAX_VALUE) < askedMillis) {
      throw new Violation(
          "an accepted record never comes again", group + " got " + Trace.text(delivery));
    }
    Written entry =
        history.latest().batches().floorEntry(delivery.getRecord().getOffset()).getValue();
    if (entry.marker || (entry.batch.header.isTransactional() && !entry.endedByCommit)) {
      throw new Violation("a queue delivers only committed records", group + " got " + entry);
    }
  }

  /** A worker has done the job, whatever becomes of its acknowledgement. */
  void done(Delivery delivery) {
    done.add(Job.of(delivery));
  }

  void confirmed(Delivery delivery) {
    if (!delivery.hasRecord()) {
      return;
    }
    cluster.acceptedJobs++;
    if (confirmedMillis.put(Job.of(delivery), cluster.nowMillis()) != null
        && !cluster.mayBeOverridden(topic.group(delivery.getReceipt().getPartition()))) {
      throw new Violation("a record is accepted once", group + " accepted " + Trace.text(delivery));
    }
  }

  /** With all faults over: does what is left, and then accounts for every record. */
  void run(List<SimPartition> surviving) {
    List<SimPartition> partitions =
        surviving.stream().filter(each -> each.topic() == topic).toList();
    if (partitions.isEmpty()) {
      return;
    }
    var queue = new SimQueue(cluster, partitions.get(0), group);
    cluster.await(group + " finishes its work", () -> isDrained(queue));
    partitions.forEach(
        partition -> cluster.await(partition + " is read", () -> account(partition)));
  }

  private boolean isDrained(SimQueue queue) {
    try {
      long askedMillis = cluster.nowMillis();
      var request = queue.request("last", 10_000).build();
      List<Delivery> held = cluster.call(ShareOperations.RECEIVE, request).getDeliveriesList();
      while (!held.isEmpty()) {
        for (Delivery each : held) {
          delivered(each, askedMillis);
          done(each);
        }
        queue.acknowledge(Acknowledgement.Type.ACCEPT, held);
        held = cluster.call(ShareOperations.RECEIVE, request).getDeliveriesList();
      }
      List<ShareProgress> progress = queue.describe();
      // The operator may have deleted the dead-letter topic.
      if (progress.stream().anyMatch(each -> !each.getDeadLetterProblem().isEmpty())) {
        queue.set(GroupSettings.DEAD_LETTER_TOPIC, "");
      }
      return progress.size() == topic.partitions
          && progress.stream().allMatch(each -> each.hasLag() && each.getLag() == 0);
    } catch (RefusedException e) {
      cluster.trace.story(() -> group + " is refused: " + e.getMessage());
      return false;
    }
  }

  /** False if retention has moved the start in the middle of the read. */
  private boolean account(SimPartition partition) {
    List<GivenUp> givenUp = new SimQueue(cluster, partition, group).givenUp();
    givenUp.forEach(run -> checkLetters(partition, run));
    List<LogRecord> records;
    try {
      records = partition.read(partition.leader(), partition.startOffset(partition.leader()));
    } catch (RefusedException e) {
      return false;
    }
    var written = cluster.invariants.history(topic.group(partition.number())).latest().batches();
    for (LogRecord record : records) {
      // The loss report names what the operator skipped, even if a good copy has come back since.
      if (!done.contains(new Job(partition.number(), PlainRecords.of(record)))
          && !written.floorEntry(record.offset()).getValue().skipped
          && givenUp.size() < LISTED
          && givenUp.stream().noneMatch(run -> covers(run, record.offset()))) {
        throw new Violation(
            "every record ends accepted or given up by name",
            "%s passed over offset %d of %s".formatted(group, record.offset(), partition));
      }
    }
    return true;
  }

  private void checkLetters(SimPartition partition, GivenUp run) {
    if (run.getDeadLetterTopic().isEmpty()) {
      return;
    }
    long written =
        cluster.batches().stream()
            .filter(batch -> batch.topic.name.equals(run.getDeadLetterTopic()))
            .filter(batch -> batch.entries.stream().anyMatch(entry -> entry.committed))
            .flatMap(batch -> Batches.records(batch.bytes()).stream())
            .filter(letter -> origin(letter, "partition") == partition.number())
            .mapToLong(letter -> origin(letter, "offset"))
            .filter(offset -> covers(run, offset))
            .distinct()
            .count();
    if (written <= run.getOffsets().getLastOffset() - run.getOffsets().getFirstOffset()) {
      throw new Violation("a dead letter is written first", group + " gave up " + Trace.text(run));
    }
  }

  private static long origin(LogRecord letter, String field) {
    return letter.headers().stream()
        .filter(header -> header.key().equals("__dlq.errors." + field))
        .mapToLong(header -> Long.parseLong(header.value().toStringUtf8()))
        .findFirst()
        .orElse(-1);
  }

  private static boolean covers(GivenUp run, long offset) {
    return run.getOffsets().getFirstOffset() <= offset
        && offset <= run.getOffsets().getLastOffset();
  }
}
