package dev.quorumlog.broker.core.partition.read;

import com.google.protobuf.ByteString;
import dev.quorumlog.raft.Entry;
import dev.quorumlog.store.DamagedEntry;
import dev.quorumlog.store.Entries;
import dev.quorumlog.store.StoreReader;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A read of batches from the store, starting with the one that holds an offset. */
public record BatchRead(long slot, long firstIndex, long lastIndex, long offset, int maxBytes) {
  /**
   * What a read found.
   *
   * @param damaged the batch after those, if the read ended because it is damaged
   */
  public record Found(List<ByteString> batches, @Nullable DamagedEntry damaged) {
    static final Found NOTHING = new Found(List.of(), null);
  }

  /**
   * Runs reads in turn until the room is used up. If {@code mustProgress}, one batch may overrun.
   */
  static List<Found> runAll(
      StoreReader store, List<BatchRead> reads, int roomBytes, boolean mustProgress) {
    List<Found> all = new ArrayList<>();
    int used = 0;
    boolean full = false;
    for (BatchRead read : reads) {
      int room = Math.min(read.maxBytes(), roomBytes - used);
      boolean first = mustProgress && used == 0;
      Found found = (room > 0 && !full) || first ? read.run(store, room) : Found.NOTHING;
      int bytes = found.batches().stream().mapToInt(ByteString::size).sum();
      boolean fits = bytes <= room || first;
      all.add(fits ? found : Found.NOTHING);
      used += fits ? bytes : 0;
      // Each further partition would cost a read that is likely to be dropped too.
      full |= !fits && room < read.maxBytes();
    }
    return all;
  }

  /** The batches that fit, up to a damaged one; the first comes whatever its size. */
  public Found run(StoreReader store, int roomBytes) {
    Entry head = store.firstHeadWhere(slot, firstIndex, lastIndex, at -> at.endOffset() > offset);
    List<ByteString> batches = new ArrayList<>();
    for (long index = head == null ? lastIndex + 1 : head.index();
        batches.isEmpty() && index <= lastIndex; ) {
      Entries found = store.entries(slot, index, lastIndex, Math.max(1, roomBytes));
      index = lastIndex + 1;
      for (Entry entry : found.intact()) {
        if (entry.kind() == Entry.Kind.RECORDS) {
          batches.add(entry.payload());
        }
        index = entry.index() + 1;
      }
      DamagedEntry damaged = found.damaged();
      if (damaged != null && damaged.head().kind() == Entry.Kind.RECORDS) {
        return new Found(batches, damaged);
      }
      if (damaged != null) {
        // No consumer needs it, and the scrubber will come to it.
        index = damaged.head().index() + 1;
      }
    }
    return new Found(batches, null);
  }
}
