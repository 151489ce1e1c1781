package dev.quorumlog.broker.sim;

import dev.quorumlog.broker.core.partition.Partition;
import dev.quorumlog.broker.core.table.Stored;
import dev.quorumlog.internal.PartitionCommand;
import dev.quorumlog.raft.Entry;
import dev.quorumlog.raft.quorum.ReplicaId;
import dev.quorumlog.records.Batches;
import java.util.HashSet;
import java.util.Set;

/**
 * Holds what expires against true time, which no node can see: nothing early, and all in the end.
 */
final class Ages {
  /** Allows for a few checks and compaction passes. */
  private static final int SLACK_MILLIS = 15_000;

  private static final int LONGEST_AWAITED_MILLIS = 10_000;

  private final SimCluster cluster;
  private final Set<Long> lapsedProducers = new HashSet<>();

  Ages(SimCluster cluster) {
    this.cluster = cluster;
  }

  /** A leader has just made this entry. */
  void appended(Written written) {
    written.appendedMillis = cluster.nowMillis();
    if (written.batch != null && written.batch.header.hasProducerId()) {
      noteLapse(written);
      written.afterLapse = hasLapsed(written.batch);
    } else if (written.entry.kind() == Entry.Kind.COMMAND && written.history.group.holdsRecords()) {
      checkCut(
          written,
          Stored.parse(PartitionCommand.parser(), written.entry.payload()).getStartOffset());
    }
  }

  /** Whether its log had the right to take it for a producer that it had forgotten. */
  boolean hasLapsed(SimBatch batch) {
    return lapsedProducers.contains(batch.header.producerId());
  }

  /** With the faults over and the clocks still wrong, what has a short life must go. */
  void awaitExpiry(SimPartition partition) {
    SimTopic topic = partition.topic();
    if (topic.deletes && topic.retentionMillis <= LONGEST_AWAITED_MILLIS) {
      if (!cluster.eventually(() -> isEmpty(partition), topic.retentionMillis + SLACK_MILLIS)) {
        throw new Violation("records expire in the end", partition.toString());
      }
    } else if (topic.compacted && topic.tombstoneMillis <= LONGEST_AWAITED_MILLIS) {
      if (!cluster.eventually(
          () -> !hasTombstone(partition), topic.tombstoneMillis + SLACK_MILLIS)) {
        throw new Violation("tombstones go in the end", partition.toString());
      }
    }
  }

  private void noteLapse(Written written) {
    long id = written.batch.header.producerId();
    long producerMillis =
        Long.parseLong(
            cluster.shape.settings().getOrDefault("producer.id.expiration.ms", "86400000"));
    boolean anyOld = false;
    for (Written at = written.previous; at != null; at = at.previous) {
      if (at.batch != null && at.batch.header.hasProducerId()) {
        boolean old = ageOf(at) >= producerMillis;
        if (at.batch.header.producerId() == id) {
          if (old) {
            lapsedProducers.add(id);
          }
          return;
        }
        anyOld |= old;
      }
    }
    // A log that has forgotten any producer lets one that it does not know start anywhere.
    if (anyOld && written.batch.header.baseSequence() > 0) {
      lapsedProducers.add(id);
    }
  }

  private void checkCut(Written order, long startOffset) {
    Written youngest = order.previous;
    while (youngest != null && (youngest.batch == null || youngest.firstOffset() >= startOffset)) {
      youngest = youngest.previous;
    }
    if (youngest != null
        && youngest.batch.topic.onlyAgeDeletes(youngest.batch.partition, startOffset)
        && ageOf(youngest) < youngest.batch.topic.retentionMillis) {
      throw new Violation(
          "no record expires early", youngest + " goes after " + ageOf(youngest) + " ms");
    }
  }

  private long ageOf(Written written) {
    return cluster.nowMillis() - written.appendedMillis;
  }

  private boolean isEmpty(SimPartition partition) {
    var log = (Partition) cluster.node(partition.leader()).replica(partition.group()).machine();
    return log.startOffset() == log.endOffset();
  }

  private boolean hasTombstone(SimPartition partition) {
    var leader = cluster.node(partition.leader()).replica(partition.group());
    for (ReplicaId voter : leader.raft().membership().quorum().voters()) {
      SimNode node = cluster.node(voter.broker());
      long slot = node.replica(partition.group()).slot();
      if (node.disk().store.entries(slot, 1, Long.MAX_VALUE, Integer.MAX_VALUE).intact().stream()
          .filter(entry -> entry.kind() == Entry.Kind.RECORDS)
          .flatMap(entry -> Batches.records(entry.payload()).stream())
          .anyMatch(record -> record.value() == null)) {
        return true;
      }
    }
    return false;
  }
}
