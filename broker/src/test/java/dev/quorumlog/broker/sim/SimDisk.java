package dev.quorumlog.broker.sim;

import dev.quorumlog.broker.contract.env.Disk;
import dev.quorumlog.broker.core.partition.Checkpoints;
import dev.quorumlog.broker.core.replica.SalvagedSlots;
import dev.quorumlog.store.Change;
import dev.quorumlog.store.Identity;
import dev.quorumlog.store.IndexLoss;
import dev.quorumlog.store.MemoryLogStore;
import dev.quorumlog.store.StoreReader;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Function;

/**
 * One volume. Its store holds exactly what would survive a power loss; writes wait in a queue until
 * their sync ends. A sync is reported a little later still, so reads may see writes that the node
 * has not yet heard of.
 */
final class SimDisk {
  private record Write(long sequence, List<Change> changes) {}

  private record Stored(List<Change> changes, List<Written> entries) {}

  private static final int RETRY_MICROS = 200_000;

  static final long TOTAL_BYTES = 1L << 40;
  static final long USUAL_FREE_BYTES = TOTAL_BYTES / 2;

  /** Unique in the run, and below 64, so that a set of disks fits in a long. */
  final int number;

  final MemoryLogStore store;

  private final SimCluster cluster;
  private final SimNode owner;
  private final Dice dice;
  private final Deque<Write> waiting = new ArrayDeque<>();
  private final List<Stored> stored = new ArrayList<>();
  private boolean busy;
  private int syncing;
  private int mounts;
  private long stalledUntilMicros;
  private long failingUntilMillis;
  private long writeCount;
  private long freeBytes = USUAL_FREE_BYTES;

  SimDisk(SimCluster cluster, SimNode owner, int number, Dice dice) {
    this.cluster = cluster;
    this.owner = owner;
    this.number = number;
    this.dice = dice;
    store = new MemoryLogStore(new Identity("", owner.id, (dice.anyLong() >>> 1) | 1));
  }

  long writeCount() {
    return writeCount;
  }

  /** No sync ends for this long. Zero ends a stall. */
  void stall(long millis) {
    stalledUntilMicros = cluster.time.nowMicros() + millis * 1000;
  }

  /** Every read fails for this long. */
  void failReads(long millis) {
    failingUntilMillis = cluster.nowMillis() + millis;
  }

  void setFreeBytes(long bytes) {
    freeBytes = bytes;
  }

  /** The process is gone. Of the writes that it had handed to the kernel, any prefix may remain. */
  void crash(boolean powerLoss) {
    mounts++;
    int whole = powerLoss ? dice.between(0, syncing) : syncing;
    persist(whole);
    if (whole < syncing && cluster.tearsWrites()) {
      tear();
    }
    waiting.clear();
    busy = false;
    syncing = 0;
    stalledUntilMicros = 0;
  }

  /**
   * Fills this new disk as the real store salvages an old one: without its last writes, and perhaps
   * without the end of some slots.
   */
  void salvage(SimDisk old, int lostWrites, List<IndexLoss.Part> lostParts) {
    store.joinCluster(old.store.identity().clusterId());
    stored.addAll(old.stored.subList(0, Math.max(0, old.stored.size() - lostWrites)));
    for (Stored write : stored) {
      store.write(write.changes());
      write.entries().forEach(entry -> entry.storedOn(this));
    }
    store.write(List.of(new Change.PutRow(0, IndexLoss.ROW, new IndexLoss(lostParts).encode())));
    List<Change> cuts = SalvagedSlots.cutBack(store, Checkpoints::endAt);
    store.write(cuts);
    stored.add(new Stored(cuts, List.of()));
  }

  /** The disk as one process sees it. */
  Disk open() {
    int mount = ++mounts;
    return new Disk() {
      @Override
      public void write(long sequence, List<Change> changes) {
        writeCount++;
        cluster.tally.written(changes);
        waiting.add(new Write(sequence, List.copyOf(changes)));
        cluster.invariants.writeQueued(changes);
        if (!busy) {
          startSync(mount);
        }
      }

      @Override
      public <T> void read(Function<StoreReader, T> read, Consumer<T> then) {
        tryRead(read, then, () -> after(mount, RETRY_MICROS, () -> read(read, then)));
      }

      @Override
      public <T> void tryRead(Function<StoreReader, T> read, Consumer<T> then, Runnable failed) {
        after(
            mount,
            latencyMicros() / 2,
            () -> {
              if (cluster.nowMillis() < failingUntilMillis) {
                owner.input(node -> failed.run());
                return;
              }
              T result = read.apply(store);
              after(mount, latencyMicros() / 4, () -> owner.input(node -> then.accept(result)));
            });
      }

      @Override
      public void joinCluster(String clusterId) {
        store.joinCluster(clusterId);
      }

      @Override
      public long freeBytes() {
        return freeBytes;
      }

      @Override
      public long totalBytes() {
        return TOTAL_BYTES;
      }
    };
  }

  /** The next write leaves its heads and rows, and only some of its new payloads. */
  private void tear() {
    List<Change.PutEntry> appended =
        waiting.getFirst().changes.stream()
            .filter(Change.PutEntry.class::isInstance)
            .map(Change.PutEntry.class::cast)
            .filter(
                put ->
                    store.heads(put.slot(), put.entry().index(), put.entry().index(), 1).isEmpty())
            .toList();
    persist(1);
    for (Change.PutEntry put : appended) {
      Written written = cluster.invariants.find(this, put);
      if (written != null && dice.percent(70) && store.damage(put.slot(), put.entry().index())) {
        cluster.trace.story(() -> "tear " + written + " on " + owner);
        written.damaged = true;
        written.mayBeLost |= !written.committed;
      }
    }
  }

  private void startSync(int mount) {
    busy = true;
    syncing = dice.percent(70) ? waiting.size() : dice.between(1, waiting.size());
    after(mount, latencyMicros(), () -> finishSync(mount));
  }

  private void finishSync(int mount) {
    long leftMicros = stalledUntilMicros - cluster.time.nowMicros();
    if (leftMicros > 0) {
      after(mount, Math.min(leftMicros, 100_000), () -> finishSync(mount));
      return;
    }
    long sequence = persist(syncing);
    after(
        mount,
        latencyMicros() / 8,
        () -> {
          cluster.trace.detail(() -> owner + " synced " + sequence);
          owner.input(node -> node.synced(sequence));
          busy = false;
          if (!waiting.isEmpty()) {
            startSync(mount);
          }
        });
    syncing = 0;
  }

  private long persist(int count) {
    long sequence = 0;
    for (int i = 0; i < count; i++) {
      Write write = waiting.remove();
      store.write(write.changes);
      stored.add(new Stored(write.changes, cluster.invariants.writeStored(this, write.changes)));
      sequence = write.sequence;
    }
    return sequence;
  }

  private int latencyMicros() {
    int usual = cluster.shape.syncMicros();
    return dice.percent(3) && cluster.isRough()
        ? dice.between(usual, 8 * usual)
        : dice.between(usual / 2, usual);
  }

  private void after(int mount, long micros, Runnable action) {
    cluster.time.afterMicros(
        micros,
        () -> {
          if (mount == mounts) {
            action.run();
          }
        });
  }
}
