package dev.quorumlog.broker.sim;

import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.broker.core.replica.EntryStart;
import dev.quorumlog.broker.core.replica.Replica;
import dev.quorumlog.raft.Entry;
import dev.quorumlog.store.DamagedEntry;
import dev.quorumlog.v1.DamagedRange;
import dev.quorumlog.v1.ErrorCode;
import java.util.List;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.function.BooleanSupplier;
import java.util.stream.LongStream;

/**
 * What must hold of damage once the faults are over: all that has a good copy heals, the report and
 * the reader's error name exactly the rest, and skipping that leaves no damage anywhere.
 */
final class DamageAudit {
  private final SimCluster cluster;
  private String obstacle = "";

  DamageAudit(SimCluster cluster) {
    this.cluster = cluster;
  }

  void run(List<SimPartition> partitions) {
    partitions.forEach(this::check);
    for (GroupHistory history : List.copyOf(cluster.invariants.histories())) {
      if (!history.group.holdsRecords()) {
        require("the log of a table heals", () -> isWhole(history.group));
      }
    }
  }

  private void check(SimPartition partition) {
    if (isWhole(partition.group())) {
      return;
    }
    require("an entry with a good copy heals", () -> hasHealed(partition));
    GroupHistory history = cluster.invariants.history(partition.group());
    for (Entry head : holes(partition.group())) {
      Written written = history.find(head.index(), head.term());
      boolean excused = cluster.hasWipedDisk() || cluster.mayBeOverridden(history.group);
      if (!written.mayBeLost && !written.skipped && !excused) {
        throw new Violation("the last good copy of an entry is never given up", written.toString());
      }
    }
    require("the loss report names exactly the holes", () -> isReported(partition));
    holes(partition.group()).forEach(head -> checkReader(partition, head));
    SortedSet<Long> lost = offsets(holes(partition.group()));
    require(
        "skipping the holes leaves no damage",
        () -> {
          List<DamagedRange> ranges = reported(partition, DamagedRange.State.LOST);
          if (!ranges.isEmpty()) {
            partition.skipDamaged(ranges);
          }
          return isWhole(partition.group());
        });
    long start = partition.startOffset(partition.leader());
    SortedSet<Long> skipped = offsetsIn(reported(partition, DamagedRange.State.SKIPPED));
    if (!skipped.containsAll(lost.tailSet(start))) {
      throw new Violation("the loss report keeps what was skipped", lost + " in " + skipped);
    }
  }

  /** Also reports all damage, as a pass of the scrubber would. */
  private boolean isWhole(GroupId group) {
    boolean whole = true;
    for (StoredLog log : logs(group)) {
      for (DamagedEntry entry : log.damaged()) {
        whole = false;
        Replica replica = log.node().replica(group);
        obstacle =
            "%s has entry %d of %s damaged: %s"
                .formatted(log.node(), entry.head().index(), group, replica.repairs().open());
        log.node().input(node -> replica.repairs().report(replica, log.slot(), entry));
      }
    }
    return whole;
  }

  /** Behind a hole, a compacted log may have to wait: it cannot tell which keys were deleted. */
  private boolean hasHealed(SimPartition partition) {
    GroupId group = partition.group();
    List<Entry> holes = holes(group);
    boolean whole = isWhole(group);
    return whole
        || (partition.topic().compacted && !holes.isEmpty())
        || logs(group).stream()
            .flatMap(log -> log.damaged().stream())
            .allMatch(
                entry -> holes.stream().anyMatch(hole -> hole.index() == entry.head().index()));
  }

  private boolean isReported(SimPartition partition) {
    isWhole(partition.group());
    SortedSet<Long> named = offsetsIn(reported(partition, DamagedRange.State.LOST));
    SortedSet<Long> lost = offsets(holes(partition.group()));
    obstacle = partition + " has lost " + lost + " and reports " + named + "; " + obstacle;
    return named.equals(lost);
  }

  private void checkReader(SimPartition partition, Entry head) {
    long first = EntryStart.offset(head);
    String named = "Offsets " + first + "-" + (head.position().endOffset() - 1) + " ";
    require(
        "a reader is told of a hole",
        () -> {
          try {
            // A leader that still has the entry in memory serves it, and repairs it from there.
            partition.fetch(partition.leader(), head.position().endOffset() - 1);
          } catch (RefusedException e) {
            obstacle = Trace.text(e.refusal());
            ErrorCode code = e.refusal().getCode();
            return code == ErrorCode.OFFSET_OUT_OF_RANGE
                || (code == ErrorCode.CORRUPT_MESSAGE
                    && e.refusal().getMessage().startsWith(named));
          }
          obstacle = partition + " serves offset " + first;
          return !holes(partition.group()).contains(head);
        });
  }

  /** The batches that are damaged on every replica. */
  private List<Entry> holes(GroupId group) {
    List<StoredLog> logs = logs(group);
    return logs.get(0).damaged().stream()
        .map(DamagedEntry::head)
        .filter(head -> head.kind() == Entry.Kind.RECORDS)
        .filter(head -> logs.stream().allMatch(log -> log.has(head) && !log.hasGoodCopy(head)))
        .filter(head -> logs.stream().noneMatch(log -> isAtHand(log, head)))
        .toList();
  }

  private static boolean isAtHand(StoredLog log, Entry head) {
    return log.node().replica(log.group()).raft().log().intactEntry(head.index()) != null
        || log.damaged().stream()
            .anyMatch(
                entry ->
                    entry.head().index() == head.index()
                        && entry.payloadBytes() == entry.head().payload().size());
  }

  /** A rollback of the metadata can leave copies that are no longer members. */
  private List<StoredLog> logs(GroupId group) {
    cluster.await(group + " has a leader", () -> !exists(group) || cluster.leaderOf(group) != null);
    SimNode leader = cluster.leaderOf(group);
    return StoredLog.of(cluster, group).stream()
        .filter(
            log -> {
              Replica replica = log.node().replica(group);
              return replica != null
                  && leader != null
                  && leader
                      .replica(group)
                      .raft()
                      .membership()
                      .members()
                      .contains(replica.raft().self());
            })
        .toList();
  }

  private boolean exists(GroupId group) {
    return cluster.nodes().stream().anyMatch(node -> node.replica(group) != null);
  }

  private static List<DamagedRange> reported(SimPartition partition, DamagedRange.State state) {
    return partition.damage().stream().filter(range -> range.getState() == state).toList();
  }

  private static SortedSet<Long> offsets(List<Entry> heads) {
    SortedSet<Long> offsets = new TreeSet<>();
    for (Entry head : heads) {
      LongStream.range(EntryStart.offset(head), head.position().endOffset()).forEach(offsets::add);
    }
    return offsets;
  }

  private static SortedSet<Long> offsetsIn(List<DamagedRange> ranges) {
    SortedSet<Long> offsets = new TreeSet<>();
    for (DamagedRange range : ranges) {
      LongStream.rangeClosed(range.getFirstOffset(), range.getLastOffset()).forEach(offsets::add);
    }
    return offsets;
  }

  private void require(String rule, BooleanSupplier condition) {
    if (!cluster.eventually(condition, 2L * SimCluster.PATIENCE_MILLIS)) {
      throw new Violation(rule, obstacle);
    }
  }
}
