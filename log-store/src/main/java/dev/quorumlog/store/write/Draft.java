package dev.quorumlog.store.write;

import static com.google.common.base.Preconditions.checkArgument;

import com.google.common.primitives.Longs;
import dev.quorumlog.raft.Entry;
import dev.quorumlog.store.Change;
import dev.quorumlog.store.DamagedEntry;
import dev.quorumlog.store.Entries;
import dev.quorumlog.store.index.Cursor;
import dev.quorumlog.store.index.Cut;
import dev.quorumlog.store.index.Database;
import dev.quorumlog.store.index.Garbage;
import dev.quorumlog.store.index.Head;
import dev.quorumlog.store.index.Index;
import dev.quorumlog.store.index.Keys;
import dev.quorumlog.store.index.Mutation;
import dev.quorumlog.store.index.PayloadKey;
import dev.quorumlog.store.index.Place;
import dev.quorumlog.store.index.Sweep;
import dev.quorumlog.store.index.Tally;
import dev.quorumlog.store.journal.Stamp;
import dev.quorumlog.store.payload.Payloads;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;
import org.rocksdb.RocksDBException;

/**
 * One write while it is put together: turns changes into keys, and counts the garbage they make.
 */
public final class Draft {
  /** About what a table file spends on a key. */
  private static final int KEY_BYTES = 24;

  /** Up to here, deleting key by key costs readers less than one range deletion does. */
  private static final int MAX_POINT_DELETIONS = 256;

  private static final int COPY_STEP_BYTES = 1 << 20;

  private final Database database;
  private final Index index;
  private final Payloads payloads;
  private final Garbage garbage;
  private final Batch batch;
  private final Map<Long, Long> highestIndexes;
  private final long segment;
  private final long number;

  /** By slot and index, the heads that this write has put, or has removed (empty). */
  private final Map<Long, NavigableMap<Long, Optional<Head>>> touched = new HashMap<>();

  private final Map<Long, Cut> cuts = new HashMap<>();
  private final Tally.Update garbageBytes;
  private final Tally.Update liveBytes;
  private @Nullable PayloadKey lastPayload;

  /**
   * Starts a write.
   *
   * @param highestIndexes by slot, an index that no entry is above; it spares an append a look-up
   */
  Draft(Payloads payloads, Batch batch, Map<Long, Long> highestIndexes, long segment, long number) {
    this.payloads = payloads;
    this.index = payloads.index();
    this.database = index.database();
    this.garbage = index.garbage();
    this.garbageBytes = garbage.flushedBytes().update();
    this.liveBytes = garbage.liveSealedBytes().update();
    this.batch = batch;
    this.highestIndexes = highestIndexes;
    this.segment = segment;
    this.number = number;
  }

  void apply(Change change) throws RocksDBException {
    long slot = change.slot();
    if (change instanceof Change.PutEntry put) {
      put(slot, put.entry());
    } else if (change instanceof Change.PutDamagedEntry put) {
      putDamaged(slot, put.entry());
    } else if (change instanceof Change.PutRow put) {
      batch.put(Keys.row(slot, put.key()), put.value().toByteArray());
    } else if (change instanceof Change.RemoveRow remove) {
      batch.delete(Keys.row(slot, remove.key()));
    } else if (change instanceof Change.RemoveEntry remove) {
      remove(slot, remove.index(), remove.index());
    } else if (change instanceof Change.TruncateSuffix cut) {
      remove(slot, cut.firstIndex(), cut.lastIndex());
    } else if (change instanceof Change.TruncatePrefix cut) {
      widenCut(slot, new Cut(cut.firstKeptIndex(), false));
    } else if (change instanceof Change.CopyEntries copy) {
      copy(copy);
    } else if (change instanceof Change.DropSlot) {
      widenCut(slot, Cut.EVERYTHING);
      highestIndexes.remove(slot);
    } else {
      throw new AssertionError(change);
    }
  }

  /** Stores an entry's payload again, unless the entry has changed or gone since it was read. */
  public void move(long slot, Head from, Entry entry) throws RocksDBException {
    if (index.isCurrent(slot, from)) {
      batch.syncPayloadsFirst();
      countAsGarbage(from);
      store(slot, entry);
    }
  }

  private void put(long slot, Entry entry) throws RocksDBException {
    vacate(slot, entry.index());
    store(slot, entry);
  }

  private void putDamaged(long slot, DamagedEntry entry) throws RocksDBException {
    vacate(slot, entry.head().index());
    // No payload has this key, even if the same write has stored one at this index.
    putHead(
        slot, new Head(entry.head(), entry.payloadBytes(), segment, Stamp.NO_WRITE, Place.NONE));
  }

  private void vacate(long slot, long at) throws RocksDBException {
    checkArgument(at >= 0 && at < Long.MAX_VALUE, "No entry can have index %s", at);
    if (at > highestIndex(slot)) {
      highestIndexes.put(slot, at);
    } else {
      batch.syncPayloadsFirst();
      remove(slot, at, at);
    }
  }

  private void store(long slot, Entry entry) throws RocksDBException {
    if (Head.fitsInline(entry)) {
      putHead(slot, Head.inline(entry, number));
      return;
    }
    PayloadKey key = new PayloadKey(segment, slot, entry.index(), number);
    Place place = batch.putPayload(key, entry.payload());
    if (place.isSealed()) {
      liveBytes.add(segment, entry.payload().size());
    } else {
      lastPayload = key;
    }
    putHead(slot, Head.of(entry, segment, number, place));
  }

  private void putHead(long slot, Head head) throws RocksDBException {
    batch.put(Keys.head(slot, head.index()), head.encode());
    touchedIn(slot).put(head.index(), Optional.of(head));
  }

  private long highestIndex(long slot) throws RocksDBException {
    Long known = highestIndexes.get(slot);
    if (known != null) {
      return known;
    }
    Entry last = index.lastHead(slot);
    long found = last == null ? -1 : last.index();
    highestIndexes.put(slot, found);
    return found;
  }

  private void remove(long slot, long firstIndex, long lastIndex) throws RocksDBException {
    long first = Math.max(firstIndex, cutOf(slot).firstKeptIndex());
    if (first > lastIndex) {
      return;
    }
    NavigableMap<Long, Optional<Head>> own = touchedIn(slot);
    for (Map.Entry<Long, Optional<Head>> put :
        own.subMap(first, true, lastIndex, true).entrySet()) {
      if (put.getValue().isPresent()) {
        countAsGarbage(put.getValue().get());
        batch.delete(Keys.head(slot, put.getKey()));
        put.setValue(Optional.empty());
      }
    }
    int removed = 0;
    try (Cursor stored = Cursor.overHeads(database, slot, first, lastIndex)) {
      for (boolean found = stored.first(); found; found = stored.next()) {
        Head head = stored.head();
        if (!own.containsKey(head.index())) {
          countAsGarbage(head);
          own.put(head.index(), Optional.empty());
          if (++removed <= MAX_POINT_DELETIONS) {
            batch.delete(Keys.head(slot, head.index()));
          }
        }
      }
    }
    if (removed > MAX_POINT_DELETIONS) {
      batch.deleteRange(Keys.head(slot, first), Keys.head(slot, lastIndex + 1));
    }
  }

  private void copy(Change.CopyEntries copy) throws RocksDBException {
    batch.syncPayloadsFirst();
    long next = copy.firstIndex();
    long previous;
    do {
      previous = next;
      Entries read = payloads.entries(copy.source(), next, copy.lastIndex(), COPY_STEP_BYTES);
      for (Entry entry : read.intact()) {
        put(copy.slot(), entry);
        next = entry.index() + 1;
      }
      DamagedEntry damaged = read.damaged();
      if (damaged != null) {
        putDamaged(copy.slot(), damaged);
        next = damaged.head().index() + 1;
      }
    } while (next != previous);
  }

  private void widenCut(long slot, Cut cut) {
    cuts.put(slot, cutOf(slot).union(cut));
  }

  /** Deletes the keys that a sweep has found, and forgets its cut unless that has grown since. */
  public void apply(Sweep sweep) throws RocksDBException {
    long slot = sweep.slot();
    sweep.heads().forEach(this::countAsGarbage);
    if (sweep.heads().size() > MAX_POINT_DELETIONS) {
      long last = sweep.heads().get(sweep.heads().size() - 1).index();
      batch.deleteRange(Keys.head(slot, sweep.heads().get(0).index()), Keys.head(slot, last + 1));
    } else {
      for (Head head : sweep.heads()) {
        batch.delete(Keys.head(slot, head.index()));
      }
    }
    for (byte[] key : sweep.rowKeys()) {
      batch.delete(key);
    }
    addGarbage(Head.INLINE, sweep.rowBytes());
    if (sweep.isComplete() && cutOf(slot).equals(sweep.cut())) {
      cuts.put(slot, Cut.NONE);
    }
  }

  /** Changes a segment's count of garbage, downwards once that has been collected. */
  public void addGarbage(long holder, long bytes) {
    garbageBytes.add(holder, bytes);
  }

  private void countAsGarbage(Head head) {
    addGarbage(Head.INLINE, head.encodedBytes() + KEY_BYTES);
    if (head.place().isSealed()) {
      liveBytes.add(head.segment(), -head.payloadBytes());
    } else if (!head.isInline()) {
      addGarbage(head.segment(), head.payloadBytes() + KEY_BYTES);
    }
  }

  /** Adds the write's own accounts to the batch. */
  void finish() throws RocksDBException {
    for (Map.Entry<Long, Cut> cut : cuts.entrySet()) {
      if (cut.getValue().equals(Cut.NONE)) {
        batch.delete(Keys.cut(cut.getKey()));
      } else {
        batch.put(Keys.cut(cut.getKey()), cut.getValue().encode());
      }
    }
    for (Tally.Update counts : List.of(garbageBytes, liveBytes)) {
      for (Mutation mutation : counts.mutations()) {
        batch.add(mutation);
      }
    }
    if (lastPayload != null) {
      batch.put(Keys.lastPayload(), lastPayload.encode());
    }
    batch.put(Keys.lastWrite(), Longs.toByteArray(number));
  }

  /** Shows the cuts and garbage to other threads, once the write is synced. */
  void publish() {
    cuts.forEach(
        (slot, cut) ->
            garbage.cuts().compute(slot, (key, old) -> cut.equals(Cut.NONE) ? null : cut));
    garbageBytes.publish();
    liveBytes.publish();
  }

  private Cut cutOf(long slot) {
    return cuts.getOrDefault(slot, garbage.cutOf(slot));
  }

  private NavigableMap<Long, Optional<Head>> touchedIn(long slot) {
    return touched.computeIfAbsent(slot, unused -> new TreeMap<>());
  }
}
