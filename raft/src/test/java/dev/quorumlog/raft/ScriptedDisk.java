package dev.quorumlog.raft;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.ImmutableSortedMap;
import com.google.common.collect.Iterables;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.function.Supplier;

/** A replica's storage, which syncs when the scenario lets it. Its snapshot has three parts. */
final class ScriptedDisk implements RaftStorage {
  static final int SNAPSHOT_PARTS = 3;

  final NavigableMap<Long, Entry> entries = new TreeMap<>();
  final List<Entry> quarantined = new ArrayList<>();
  HardState state = new HardState(0, null, 0, 0);
  LogOutline outline;
  int snapshotsInstalled;
  boolean held;

  private final Supplier<Raft> raft;
  private final Deque<Runnable> unsynced = new ArrayDeque<>();
  private final List<Runnable> reads = new ArrayList<>();
  private int stagedParts;

  ScriptedDisk(Supplier<Raft> raft, Membership founders) {
    this.raft = raft;
    outline = LogOutline.of(LogBase.start(founders));
  }

  /** The log as a new process finds it. What was not synced is gone. */
  RaftLog recover() {
    unsynced.clear();
    reads.clear();
    held = false;
    List<Entry> tail = List.copyOf(entries.tailMap(outline.base().index(), false).values());
    return new RaftLog(this, outline, Iterables.getLast(tail, null), tail);
  }

  /** Ends the reads and, unless it is held, the writes. Says whether there were any. */
  boolean work() {
    List<Runnable> ending = List.copyOf(reads);
    reads.clear();
    ending.forEach(Runnable::run);
    return (!held && sync(unsynced.size())) || !ending.isEmpty();
  }

  int unsyncedSteps() {
    return unsynced.size();
  }

  boolean sync(int steps) {
    for (int i = 0; i < steps; i++) {
      unsynced.remove().run();
    }
    return steps > 0;
  }

  @Override
  public void append(Entry entry) {
    unsynced.add(() -> entries.put(entry.index(), entry));
  }

  @Override
  public void truncate(long firstIndex, long lastIndex) {
    unsynced.add(() -> entries.subMap(firstIndex, true, lastIndex, true).clear());
  }

  @Override
  public void saveHardState() {
    HardState saved = raft.get().takeHardState();
    unsynced.add(() -> state = saved);
  }

  @Override
  public void saveOutline(LogOutline saved) {
    unsynced.add(() -> outline = saved);
  }

  @Override
  public void afterSync(Runnable task) {
    unsynced.add(task);
  }

  @Override
  public void load(long firstIndex, long lastIndex, int maxBytes, Consumer<List<Entry>> then) {
    reads.add(
        () -> then.accept(List.copyOf(entries.subMap(firstIndex, true, lastIndex, true).values())));
  }

  @Override
  public Snapshot openSnapshot() {
    LogBase base = raft.get().log().base();
    return new Snapshot() {
      private int read;

      @Override
      public void next(int maxBytes, Consumer<Part> then) {
        LogBase last = ++read == SNAPSHOT_PARTS ? base : null;
        reads.add(() -> then.accept(new Part(List.of(), ImmutableSortedMap.of(), last)));
      }

      @Override
      public void close() {}
    };
  }

  @Override
  public void stage(RaftMessage.SnapshotPart part) {
    stagedParts = part.sequence() == 0 ? 1 : stagedParts + 1;
  }

  @Override
  public void dropStaged() {
    stagedParts = 0;
  }

  @Override
  public void installStaged(LogBase base) {
    assertThat(stagedParts).as("parts of an installed snapshot").isEqualTo(SNAPSHOT_PARTS);
    snapshotsInstalled++;
    unsynced.add(entries::clear);
  }

  @Override
  public void planDiscard(long commonIndex, Consumer<Discard> then) {
    Discard discard =
        new Discard() {
          @Override
          public Position rewindTo() {
            return commonIndex < outline.base().index() ? null : Position.START;
          }

          @Override
          public void quarantine(int toGeneration) {
            quarantined.addAll(entries.tailMap(commonIndex, false).values());
          }

          @Override
          public void rewind() {}
        };
    reads.add(() -> then.accept(discard));
  }
}
