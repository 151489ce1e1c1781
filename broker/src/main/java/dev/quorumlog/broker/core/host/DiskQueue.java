package dev.quorumlog.broker.core.host;

import com.google.protobuf.ByteString;
import dev.quorumlog.broker.contract.env.Clock;
import dev.quorumlog.broker.contract.env.Disk;
import dev.quorumlog.raft.Entry;
import dev.quorumlog.store.Change;
import dev.quorumlog.store.DamagedEntry;
import dev.quorumlog.store.StoreReader;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Function;

/**
 * Gathers every group's changes of one turn into one numbered write, and holds tasks back until the
 * write that they depend on is synced.
 */
public final class DiskQueue {
  /** The slot whose rows list the node's replicas, staged snapshots and quarantines. */
  public static final long CATALOG = 0;

  private record Write(long sequence, long startedAt, long bytes) {}

  private record Task(long sequence, Runnable task) {}

  private final Disk disk;
  private final Clock clock;
  private final Deque<Write> writes = new ArrayDeque<>();
  private final Deque<Task> tasks = new ArrayDeque<>();
  private final Set<Runnable> beforeWrite = new LinkedHashSet<>();
  private List<Change> changes = new ArrayList<>();
  private long changesBytes;
  private long unsyncedBytes;
  private long issued;
  private long synced;
  private long progressedAt;

  public DiskQueue(Disk disk, Clock clock) {
    this.disk = disk;
    this.clock = clock;
  }

  public void add(Change change) {
    changes.add(change);
    if (change instanceof Change.PutEntry put) {
      changesBytes += put.entry().weightBytes();
    }
  }

  /** Stores an entry, as a damaged one if it only stands in for one. */
  public void put(long slot, Entry entry) {
    put(slot, entry, false);
  }

  public void put(long slot, Entry entry, boolean willBeRead) {
    add(
        entry.isDamaged()
            ? new Change.PutDamagedEntry(slot, DamagedEntry.of(entry))
            : new Change.PutEntry(slot, entry, willBeRead));
  }

  public void putRow(long slot, String key, ByteString value) {
    add(new Change.PutRow(slot, key, value));
  }

  public void removeRow(long slot, String key) {
    add(new Change.RemoveRow(slot, key));
  }

  /**
   * Runs a task, which adds changes, just before the next write: once, however often it is given.
   */
  public void beforeWrite(Runnable task) {
    beforeWrite.add(task);
  }

  /** Runs a task, never at once, when every change so far is on disk. */
  public void afterSync(Runnable task) {
    tasks.add(new Task(hasChanges() ? issued + 1 : issued, task));
  }

  public void synced(long sequence) {
    synced = Math.max(synced, sequence);
    progressedAt = clock.nowMillis();
    while (!writes.isEmpty() && writes.getFirst().sequence() <= synced) {
      unsyncedBytes -= writes.removeFirst().bytes();
    }
  }

  /** Runs the tasks whose writes are synced, and says whether there were any. */
  public boolean runDue() {
    boolean ran = false;
    while (!tasks.isEmpty() && tasks.getFirst().sequence() <= synced) {
      tasks.removeFirst().task().run();
      ran = true;
    }
    return ran;
  }

  public void flush() {
    if (!hasChanges()) {
      return;
    }
    beforeWrite.forEach(Runnable::run);
    beforeWrite.clear();
    writes.add(new Write(++issued, clock.nowMillis(), changesBytes));
    unsyncedBytes += changesBytes;
    disk.write(issued, changes);
    changes = new ArrayList<>();
    changesBytes = 0;
  }

  /** The bytes of entries that are waiting for the disk. */
  public long unsyncedBytes() {
    return unsyncedBytes + changesBytes;
  }

  /** How long the disk has had work and finished none of it. */
  public long stalledMillis() {
    return writes.isEmpty()
        ? 0
        : clock.nowMillis() - Math.max(progressedAt, writes.getFirst().startedAt());
  }

  /** Reads the store once every change so far is in it. A read that fails is not tried again. */
  public <T> void tryReadSynced(Function<StoreReader, T> read, Consumer<T> then, Runnable failed) {
    afterSync(() -> disk.tryRead(read, then, failed));
  }

  private boolean hasChanges() {
    return !changes.isEmpty() || !beforeWrite.isEmpty();
  }
}
