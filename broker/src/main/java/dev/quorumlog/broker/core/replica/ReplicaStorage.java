package dev.quorumlog.broker.core.replica;

import com.google.protobuf.ByteString;
import dev.quorumlog.broker.core.host.DiskQueue;
import dev.quorumlog.broker.core.metadata.Names;
import dev.quorumlog.internal.ReplicaRecord;
import dev.quorumlog.raft.Entry;
import dev.quorumlog.raft.HardState;
import dev.quorumlog.raft.LogBase;
import dev.quorumlog.raft.LogOutline;
import dev.quorumlog.raft.RaftMessage.SnapshotPart;
import dev.quorumlog.raft.RaftStorage;
import dev.quorumlog.store.Change;
import dev.quorumlog.store.DamagedEntry;
import java.util.ArrayList;
import java.util.List;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.TreeMap;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Keeps one replica's Raft state in a slot of the node's store. */
final class ReplicaStorage implements RaftStorage {
  static final String RECORD_PREFIX = "replica/";
  static final String OUTLINE = "~outline";

  private record Staged(long slot, NavigableMap<String, ByteString> rows, List<Entry> damaged) {}

  private final Replica replica;
  private final Replicas owner;
  private final DiskQueue disk;
  private final String recordKey;
  private final SpareEntries spares;
  private final Runnable writeState = this::writeState;
  private long slot;
  private boolean deleted;
  private @Nullable LogOutline unsavedOutline;
  private @Nullable Staged staged;
  private @Nullable DiscardPlan latestPlan;

  ReplicaStorage(Replica replica, Replicas owner, StoredReplica saved) {
    this.replica = replica;
    this.owner = owner;
    slot = saved.record().getSlot();
    spares = new SpareEntries(saved.rows());
    disk = replica.disk();
    recordKey = RECORD_PREFIX + replica.group();
  }

  long slot() {
    return slot;
  }

  /** Removes all of the replica from the disk. */
  void delete() {
    dropStaged();
    deleted = true;
    disk.removeRow(DiskQueue.CATALOG, recordKey);
    disk.add(new Change.DropSlot(slot));
  }

  @Override
  public void append(Entry entry) {
    disk.put(slot, entry, replica.raft().isLeader());
    if (entry.isDamaged()) {
      reportOnceStored(entry);
    }
  }

  @Override
  public void truncate(long firstIndex, long lastIndex) {
    disk.add(new Change.TruncateSuffix(slot, firstIndex, lastIndex));
  }

  @Override
  public void saveHardState() {
    disk.beforeWrite(writeState);
  }

  @Override
  public void saveOutline(LogOutline outline) {
    unsavedOutline = outline;
    saveHardState();
  }

  @Override
  public void afterSync(Runnable task) {
    disk.afterSync(task);
  }

  @Override
  public void load(long firstIndex, long lastIndex, int maxBytes, Consumer<List<Entry>> then) {
    var range = new LogRange(slot, firstIndex, lastIndex);
    new EntriesForPeer(replica, range, maxBytes, then, () -> then.accept(List.of())).read();
  }

  @Override
  public Snapshot openSnapshot() {
    return replica.machine().openSnapshot();
  }

  @Override
  public void stage(SnapshotPart part) {
    if (staged == null || part.sequence() == 0) {
      dropStaged();
      staged =
          new Staged(owner.shared().slots().allocateStaging(), new TreeMap<>(), new ArrayList<>());
    }
    long into = staged.slot();
    staged.rows().putAll(part.rows());
    part.entries().forEach(entry -> disk.put(into, entry));
    part.entries().stream().filter(Entry::isDamaged).forEach(staged.damaged()::add);
    part.rows().forEach((key, value) -> disk.putRow(into, key, value));
  }

  @Override
  public void dropStaged() {
    if (staged != null) {
      owner.shared().slots().dropStaging(staged.slot());
      staged = null;
    }
  }

  @Override
  public void installStaged(LogBase base) {
    Staged snapshot = Objects.requireNonNull(staged, "no snapshot is staged");
    staged = null;
    disk.add(new Change.DropSlot(slot));
    slot = snapshot.slot();
    spares.forget();
    owner.shared().slots().keepStaging(slot);
    saveHardState();
    replica.restore(base, snapshot.rows());
    snapshot.damaged().forEach(this::reportOnceStored);
  }

  @Override
  public void planDiscard(long commonIndex, Consumer<Discard> then) {
    disk.afterSync(
        () ->
            DiscardPlan.make(
                replica, owner.quarantines(), commonIndex, plan -> takePlan(plan, then)));
  }

  private void takePlan(DiscardPlan plan, Consumer<Discard> then) {
    if (!deleted) {
      dropPlan();
      latestPlan = plan;
      plan.copyAhead(() -> then.accept(plan));
    }
  }

  /** Frees what was copied ahead for a discard that will not take place. */
  void dropPlan() {
    if (latestPlan != null) {
      latestPlan.dropCopy();
      latestPlan = null;
    }
  }

  private void reportOnceStored(Entry entry) {
    long into = slot;
    disk.afterSync(() -> owner.repairs().report(replica, into, DamagedEntry.of(entry)));
  }

  private void writeState() {
    if (deleted) {
      return;
    }
    if (unsavedOutline != null) {
      disk.putRow(slot, OUTLINE, unsavedOutline.encode());
      unsavedOutline = null;
    }
    if (!replica.group().holdsRecords()) {
      spares.save(disk, slot, replica.raft().log(), replica.machine().appliedIndex());
    }
    HardState state = replica.raft().takeHardState();
    ReplicaRecord.Builder record =
        ReplicaRecord.newBuilder()
            .setGroup(replica.groupName())
            .setAssignmentEpoch(replica.raft().self().assignmentEpoch())
            .setSlot(slot)
            .setTerm(state.term())
            .setCommitIndex(state.commitIndex())
            .setGeneration(state.generation());
    replica.clock().saveTo(record);
    if (state.vote() != null) {
      record.setVote(Names.name(state.vote()));
    }
    disk.putRow(DiskQueue.CATALOG, recordKey, record.build().toByteString());
  }
}
