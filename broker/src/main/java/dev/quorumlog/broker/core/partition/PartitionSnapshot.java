package dev.quorumlog.broker.core.partition;

import com.google.common.collect.ImmutableSortedMap;
import com.google.protobuf.ByteString;
import dev.quorumlog.broker.core.replica.EntriesForPeer;
import dev.quorumlog.broker.core.replica.LogRange;
import dev.quorumlog.broker.core.replica.Replica;
import dev.quorumlog.broker.core.replica.RowSnapshot;
import dev.quorumlog.internal.PartitionState;
import dev.quorumlog.raft.Entry;
import dev.quorumlog.raft.LogBase;
import dev.quorumlog.raft.RaftStorage;
import java.util.List;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.function.Consumer;

/** A partition's snapshot: the batches that compaction kept below the base, and then its rows. */
final class PartitionSnapshot implements RaftStorage.Snapshot {
  private final Replica replica;
  private final RaftStorage.Snapshot rows;
  private final Runnable closed;
  private final long thinnings;
  private LogRange unsent;
  private boolean open = true;

  PartitionSnapshot(Partition partition, Runnable closed) {
    this.closed = closed;
    replica = partition.replica();
    LogBase base = replica.raft().log().base();
    rows = new RowSnapshot(replica, rowsOf(partition, base), base);
    thinnings = replica.rewrites().thinnings();
    unsent = partition.appliedRange().through(base.index());
  }

  private static ImmutableSortedMap<String, ByteString> rowsOf(Partition partition, LogBase base) {
    NavigableMap<String, ByteString> rows = new TreeMap<>();
    partition.producers().copyRowsTo(rows);
    partition.transactions().copyRowsTo(rows);
    partition.repairRules().copyRowsTo(rows);
    // What lies after the base reaches the follower as entries, cleaning commands among them.
    PartitionState sent =
        partition.state().toBuilder()
            .setCheckpointIndex(base.index())
            .setForgotProducers(partition.producers().forgotSome())
            .build();
    rows.put(Checkpoints.ROW, sent.toByteString());
    return ImmutableSortedMap.copyOfSorted(rows);
  }

  @Override
  public void next(int maxBytes, Consumer<Part> then) {
    if (unsent.firstIndex() > unsent.lastIndex()) {
      rows.next(maxBytes, then);
      return;
    }
    replica.disk().afterSync(() -> read(maxBytes, then));
  }

  private void read(int maxBytes, Consumer<Part> then) {
    if (open) {
      Runnable again = () -> read(maxBytes, then);
      new EntriesForPeer(replica, unsent, maxBytes, entries -> send(entries, then), again).read();
    }
  }

  private void send(List<Entry> entries, Consumer<Part> then) {
    // If a repair has thinned what was sent, a tombstone for it may be missing from the rest. The
    // leader then waits for the part in vain, and starts again.
    if (replica.rewrites().thinnings() == thinnings) {
      long last = entries.isEmpty() ? unsent.lastIndex() : entries.get(entries.size() - 1).index();
      unsent = unsent.from(last + 1);
      then.accept(new Part(entries, ImmutableSortedMap.of(), null));
    }
  }

  @Override
  public void close() {
    open = false;
    closed.run();
  }
}
