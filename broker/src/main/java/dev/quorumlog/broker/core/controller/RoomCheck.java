package dev.quorumlog.broker.core.controller;

import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.broker.core.host.Services;
import dev.quorumlog.broker.core.metadata.MetadataRows;
import dev.quorumlog.broker.core.metadata.Names;
import dev.quorumlog.broker.core.replica.DiskSpace;
import dev.quorumlog.broker.core.table.Row;
import dev.quorumlog.internal.LogExtents;
import dev.quorumlog.internal.LogExtents.Extent;
import dev.quorumlog.internal.PartitionRecord;
import dev.quorumlog.v1.ErrorCode;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;

/** Refuses moves to a broker that has no room for them beside the moves and refills under way. */
final class RoomCheck {
  private final Services services;
  private final long ownReserveBytes;
  private final Map<GroupId, Long> sizes = new TreeMap<>();
  private final Map<Integer, Map<GroupId, Extent>> held = new TreeMap<>();

  RoomCheck(Services services, long ownReserveBytes, Map<Integer, LogExtents> byBroker) {
    this.ownReserveBytes = ownReserveBytes;
    this.services = services;
    byBroker.forEach(
        (broker, answer) -> {
          Map<GroupId, Extent> copies = held.computeIfAbsent(broker, unused -> new TreeMap<>());
          for (Extent extent : answer.getExtentsList()) {
            GroupId group = GroupId.of(extent.getGroup());
            copies.put(group, extent);
            sizes.merge(group, extent.getRecordBytes(), Math::max);
          }
        });
  }

  /** The plan, with a last step that checks the rows that it has come to. */
  <R> Plan<R> after(Plan<R> plan, List<Row> rows) {
    List<Runnable> steps = new ArrayList<>(plan.steps());
    steps.add(() -> check(rows));
    return new Plan<>(steps, plan.answer());
  }

  private void check(List<Row> rows) {
    Map<GroupId, PartitionRecord> changed = new TreeMap<>();
    Map<Integer, Long> added = new TreeMap<>();
    for (Row row : rows) {
      PartitionRecord next = MetadataRows.partitionIn(row);
      if (next != null) {
        changed.put(GroupId.of(next.getGroup()), next);
      }
    }
    for (PartitionRecord old : services.metadata().partitions()) {
      GroupId group = GroupId.of(old.getGroup());
      PartitionRecord next = changed.get(group);
      if (next != null && group.holdsRecords()) {
        for (int broker : Names.brokers(next.getReplicasList())) {
          // Cancelling a move must always work: it only goes back to where the copies are.
          if (!holds(old, broker) && !old.getMovedFromList().contains(broker)) {
            added.merge(broker, lacks(broker, group), Long::sum);
          }
        }
      }
    }
    added.forEach((broker, bytes) -> check(broker, bytes, underWay(broker, changed)));
  }

  private void check(int broker, long bytes, long underWay) {
    long room =
        broker == services.nodeId()
            ? services.env().disk().freeBytes() - ownReserveBytes
            : DiskSpace.roomBytes(services, broker);
    if (bytes + underWay > room) {
      throw new RefusedException(
          ErrorCode.INVALID_REPLICA_ASSIGNMENT,
          ("Broker %s has no room: this would copy %s to it, moves under way have %s to go, and it"
                  + " has %s free above disk.reserve.bytes. Free some space, or choose another broker.")
              .formatted(broker, size(bytes), size(underWay), size(Math.max(0, room))));
    }
  }

  private long underWay(int broker, Map<GroupId, PartitionRecord> changed) {
    long bytes = 0;
    for (PartitionRecord old : services.metadata().partitions()) {
      GroupId group = GroupId.of(old.getGroup());
      if (held.containsKey(broker)
          && holds(old, broker)
          && holds(changed.getOrDefault(group, old), broker)) {
        bytes += lacks(broker, group);
      }
    }
    return bytes;
  }

  private long lacks(int broker, GroupId group) {
    Map<GroupId, Extent> copies = held.get(broker);
    Extent copy = copies == null ? null : copies.get(group);
    long size = sizes.getOrDefault(group, 0L);
    if (copy == null) {
      return size;
    }
    return copy.getVoter() ? 0 : size - copy.getRecordBytes();
  }

  private static boolean holds(PartitionRecord record, int broker) {
    return record.getReplicasList().stream().anyMatch(assigned -> assigned.getBroker() == broker);
  }

  private static String size(long bytes) {
    return String.format(Locale.ROOT, "%,.1f MiB", bytes / (double) (1 << 20));
  }
}
