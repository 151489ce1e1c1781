package dev.quorumlog.broker.core.replica;

import com.google.protobuf.ByteString;
import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.broker.core.host.DiskQueue;
import dev.quorumlog.broker.core.host.Services;
import dev.quorumlog.broker.core.host.Slots;
import dev.quorumlog.broker.core.table.Stored;
import dev.quorumlog.internal.NodeRecord;
import dev.quorumlog.internal.ReplicaRecord;
import dev.quorumlog.raft.LogOutline;
import dev.quorumlog.raft.Position;
import dev.quorumlog.store.Change;
import dev.quorumlog.store.IndexLoss;
import dev.quorumlog.store.StoreReader;
import java.util.ArrayList;
import java.util.List;
import java.util.NavigableMap;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Puts in order the replicas that an {@link IndexLoss} has hit. The store has a new incarnation by
 * then, so none of them has a vote. Each keeps the start of its log that is whole. One that has no
 * such start is refilled in a new slot, and its old one stays until that is done.
 */
public final class SalvagedSlots {
  private static final Logger LOG = LoggerFactory.getLogger(SalvagedSlots.class);

  /** Rows of the catalog, by slot, that hold the records of replicas which cannot be opened. */
  private static final String UNUSABLE = "unusable/";

  private static final int CHECK_MILLIS = 5000;

  /** Gives the change that makes a partition's rows fit a log that now ends at an index. */
  public interface PartitionRows {
    Change endAt(long slot, NavigableMap<String, ByteString> rows, long lastIndex);
  }

  private SalvagedSlots() {}

  /** The changes that deal with the store's loss, to be written before a node is built on it. */
  public static List<Change> cutBack(StoreReader store, PartitionRows partitions) {
    NavigableMap<String, ByteString> catalog = store.rows(DiskQueue.CATALOG);
    ByteString row = catalog.get(IndexLoss.ROW);
    if (row == null) {
      return List.of();
    }
    IndexLoss loss = IndexLoss.decode(row);
    List<Change> changes = new ArrayList<>();
    Slots.withPrefix(catalog, ReplicaStorage.RECORD_PREFIX)
        .forEach(
            (key, bytes) -> {
              ReplicaRecord record = Stored.parse(ReplicaRecord.parser(), bytes);
              loss.firstLostIndex(record.getSlot())
                  .ifPresent(lost -> changes.addAll(cutBack(store, partitions, key, record, lost)));
            });
    changes.add(new Change.RemoveRow(DiskQueue.CATALOG, IndexLoss.ROW));
    return changes;
  }

  private static List<Change> cutBack(
      StoreReader store, PartitionRows partitions, String key, ReplicaRecord record, long lost) {
    long slot = record.getSlot();
    GroupId group = GroupId.of(record.getGroup());
    NavigableMap<String, ByteString> rows = store.rows(slot);
    ByteString stored = lost == IndexLoss.EVERYTHING ? null : rows.get(ReplicaStorage.OUTLINE);
    LogOutline outline = stored == null ? null : LogOutline.decode(stored);
    if (outline == null || (group.holdsRecords() && lost <= outline.base().index())) {
      LOG.error("The copy of {} cannot be used, and is refilled from the others", group);
      return List.of(
          new Change.RemoveRow(DiskQueue.CATALOG, key),
          new Change.PutRow(DiskQueue.CATALOG, UNUSABLE + slot, record.toByteString()));
    }
    List<Change> changes = new ArrayList<>();
    long last = lost - 1;
    if (group.holdsRecords()) {
      changes.add(partitions.endAt(slot, rows, last));
    } else if (last < Table.appliedIndexIn(rows)) {
      // A table's rows are a snapshot, so it needs no entry that they have.
      last = Table.appliedIndexIn(rows);
      outline = outline.rebased(last, Position.START);
      changes.add(new Change.TruncatePrefix(slot, last + 1));
    }
    LOG.error(
        "The copy of {} keeps its log through entry {}, and catches up from there", group, last);
    ReplicaRecord shortened =
        record.toBuilder().setCommitIndex(Math.min(record.getCommitIndex(), last)).build();
    changes.add(new Change.TruncateSuffix(slot, last + 1, Long.MAX_VALUE - 1));
    changes.add(new Change.PutRow(slot, ReplicaStorage.OUTLINE, outline.through(last).encode()));
    changes.add(new Change.PutRow(DiskQueue.CATALOG, key, shortened.toByteString()));
    return changes;
  }

  /** Drops each unusable slot once its group is whole here again, or no longer belongs here. */
  static void dropWhenReplaced(
      NavigableMap<String, ByteString> catalog, Services services, Replicas replicas) {
    for (ByteString bytes : Slots.withPrefix(catalog, UNUSABLE).values()) {
      dropWhenReplaced(Stored.parse(ReplicaRecord.parser(), bytes), services, replicas);
    }
  }

  private static void dropWhenReplaced(ReplicaRecord old, Services services, Replicas replicas) {
    Replica metadata = replicas.get(GroupId.CONTROLLER);
    Replica replica = replicas.get(GroupId.of(old.getGroup()));
    boolean isReplaced =
        replica == null ? metadata != null && hasCaughtUp(metadata) : hasCaughtUp(replica);
    if (isReplaced) {
      services.disk().removeRow(DiskQueue.CATALOG, UNUSABLE + old.getSlot());
      services.disk().add(new Change.DropSlot(old.getSlot()));
    } else {
      services.timers().after(CHECK_MILLIS, () -> dropWhenReplaced(old, services, replicas));
    }
  }

  /**
   * Only a log that has reached it can name this incarnation, and not every node votes on metadata.
   */
  private static boolean hasCaughtUp(Replica replica) {
    Services services = replica.services();
    if (!replica.group().equals(GroupId.CONTROLLER)) {
      return replica.raft().membership().quorum().voters().contains(replica.raft().self());
    }
    NodeRecord self = services.metadata().node(services.nodeId());
    return self != null && self.getInfo().getIncarnation() == replica.raft().self().incarnation();
  }
}
