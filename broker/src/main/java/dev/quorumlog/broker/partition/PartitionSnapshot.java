package dev.quorumlog.broker.partition;

import com.google.common.collect.ImmutableSortedMap;
import dev.quorumlog.broker.replica.Replica;
import dev.quorumlog.raft.RaftStorage;
import java.util.function.Consumer;

/** A partition's snapshot: the batches that compaction kept below the base, and then its rows. */
final class PartitionSnapshot implements RaftStorage.Snapshot {
  private final Replica replica;
  private final long slot;
  private final long lastIndex;
  private final RaftStorage.Snapshot rows;
  private final Runnable closed;
  private long nextIndex;

  PartitionSnapshot(
      Replica replica,
      long firstIndex,
      long lastIndex,
      RaftStorage.Snapshot rows,
      Runnable closed) {
    this.replica = replica;
    this.lastIndex = lastIndex;
    this.rows = rows;
    this.closed = closed;
    slot = replica.slot();
    nextIndex = firstIndex;
  }

  @Override
  public void next(int maxBytes, Consumer<Part> then) {
    long from = nextIndex;
    if (from > lastIndex) {
      rows.next(maxBytes, then);
      return;
    }
    replica.readSynced(
        store -> store.entries(slot, from, lastIndex, maxBytes).intact(),
        entries -> {
          nextIndex =
              entries.isEmpty() ? lastIndex + 1 : entries.get(entries.size() - 1).index() + 1;
          then.accept(new Part(entries, ImmutableSortedMap.of(), null));
        });
  }

  @Override
  public void close() {
    closed.run();
  }
}
