package dev.quorumlog.broker.core.partition;

import com.google.common.collect.ImmutableSortedMap;
import dev.quorumlog.broker.core.replica.EntriesForPeer;
import dev.quorumlog.broker.core.replica.Replica;
import dev.quorumlog.raft.Entry;
import dev.quorumlog.raft.RaftStorage;
import java.util.List;
import java.util.function.Consumer;

/** A partition's snapshot: the batches that compaction kept below the base, and then its rows. */
final class PartitionSnapshot implements RaftStorage.Snapshot {
  private final Replica replica;
  private final long slot;
  private final long lastIndex;
  private final RaftStorage.Snapshot rows;
  private final Runnable closed;
  private final long thinnings;
  private long nextIndex;
  private boolean open = true;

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
    thinnings = replica.rewrites().thinnings();
    nextIndex = firstIndex;
  }

  @Override
  public void next(int maxBytes, Consumer<Part> then) {
    if (nextIndex > lastIndex) {
      rows.next(maxBytes, then);
      return;
    }
    replica.services().disk().afterSync(() -> read(maxBytes, then));
  }

  private void read(int maxBytes, Consumer<Part> then) {
    if (open) {
      new EntriesForPeer(
              replica,
              slot,
              nextIndex,
              lastIndex,
              maxBytes,
              entries -> send(entries, then),
              () -> read(maxBytes, then))
          .read();
    }
  }

  private void send(List<Entry> entries, Consumer<Part> then) {
    // If a repair has thinned what was sent, a tombstone for it may be missing from the rest. The
    // leader then waits for the part in vain, and starts again.
    if (replica.rewrites().thinnings() == thinnings) {
      nextIndex = entries.isEmpty() ? lastIndex + 1 : entries.get(entries.size() - 1).index() + 1;
      then.accept(new Part(entries, ImmutableSortedMap.of(), null));
    }
  }

  @Override
  public void close() {
    open = false;
    closed.run();
  }
}
