package dev.quorumlog.broker.partition;

import com.google.protobuf.ByteString;
import dev.quorumlog.raft.Entry;
import dev.quorumlog.store.StoreReader;
import java.util.ArrayList;
import java.util.List;

/** A read of batches from the store, starting with the one that holds an offset. */
public record BatchRead(long slot, long firstIndex, long lastIndex, long offset, int maxBytes) {
  /**
   * Runs reads in turn until the room is used up. If {@code mustProgress}, one batch may overrun.
   */
  static List<List<ByteString>> runAll(
      StoreReader store, List<BatchRead> reads, int roomBytes, boolean mustProgress) {
    List<List<ByteString>> all = new ArrayList<>();
    int used = 0;
    boolean full = false;
    for (BatchRead read : reads) {
      int room = Math.min(read.maxBytes(), roomBytes - used);
      boolean first = mustProgress && used == 0;
      List<ByteString> batches = (room > 0 && !full) || first ? read.run(store, room) : List.of();
      int bytes = batches.stream().mapToInt(ByteString::size).sum();
      boolean fits = bytes <= room || first;
      all.add(fits ? batches : List.of());
      used += fits ? bytes : 0;
      // Each further partition would cost a read that is likely to be dropped too.
      full |= !fits && room < read.maxBytes();
    }
    return all;
  }

  /** The batches that fit; the first comes whatever its size. */
  public List<ByteString> run(StoreReader store, int roomBytes) {
    Entry head = store.firstHeadWhere(slot, firstIndex, lastIndex, at -> at.endOffset() > offset);
    List<ByteString> batches = new ArrayList<>();
    for (long index = head == null ? lastIndex + 1 : head.index();
        batches.isEmpty() && index <= lastIndex; ) {
      List<Entry> entries = store.entries(slot, index, lastIndex, Math.max(1, roomBytes)).intact();
      for (Entry entry : entries) {
        if (entry.kind() == Entry.Kind.RECORDS) {
          batches.add(entry.payload());
        }
      }
      index = entries.isEmpty() ? lastIndex + 1 : entries.get(entries.size() - 1).index() + 1;
    }
    return batches;
  }
}
