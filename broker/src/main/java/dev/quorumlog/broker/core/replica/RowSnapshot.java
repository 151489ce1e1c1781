package dev.quorumlog.broker.core.replica;

import com.google.common.collect.ImmutableSortedMap;
import com.google.protobuf.ByteString;
import dev.quorumlog.raft.LogBase;
import dev.quorumlog.raft.RaftStorage;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/** A snapshot of rows that were copied in memory, given out a part at a time. */
public final class RowSnapshot implements RaftStorage.Snapshot {
  private final Replica replica;
  private final Iterator<Map.Entry<String, ByteString>> rows;
  private final LogBase base;

  public RowSnapshot(Replica replica, ImmutableSortedMap<String, ByteString> rows, LogBase base) {
    this.replica = replica;
    this.rows = rows.entrySet().iterator();
    this.base = base;
  }

  @Override
  public void next(int maxBytes, Consumer<Part> then) {
    ImmutableSortedMap.Builder<String, ByteString> part = ImmutableSortedMap.naturalOrder();
    for (long bytes = 0; bytes < maxBytes && rows.hasNext(); ) {
      Map.Entry<String, ByteString> row = rows.next();
      part.put(row);
      bytes += row.getKey().length() + row.getValue().size();
    }
    Part built = new Part(List.of(), part.buildOrThrow(), rows.hasNext() ? null : base);
    replica.services().timers().soon(() -> then.accept(built));
  }
}
