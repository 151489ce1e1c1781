package dev.quorumlog.store;

import static com.google.common.base.Preconditions.checkState;

import com.google.protobuf.ByteString;
import dev.quorumlog.raft.Entry;
import dev.quorumlog.raft.Position;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.NavigableSet;
import java.util.OptionalLong;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * A deterministic store for the simulator. As on disk, readers see a write only once it is synced.
 * It throws {@link IllegalStateException} at a caller that breaks a promise of {@link Change}.
 */
public final class MemoryLogStore implements LogStore {
  private static final class Slot {
    final NavigableMap<Long, Entry> entries = new TreeMap<>();
    final NavigableMap<String, ByteString> rows = new TreeMap<>();
    final NavigableSet<Long> damaged = new TreeSet<>();
    long firstKeptIndex;
    boolean dropped;
  }

  private final Map<Long, Slot> slots = new TreeMap<>();
  private final List<Change> staged = new ArrayList<>();
  private Identity identity;

  public MemoryLogStore(Identity identity) {
    this.identity = identity;
  }

  @Override
  public synchronized Identity identity() {
    return identity;
  }

  @Override
  public synchronized void joinCluster(String clusterId) {
    identity = new Identity(clusterId, identity.brokerId(), identity.incarnation());
  }

  /** Memory has only one format. */
  @Override
  public void raiseFormat() {}

  @Override
  public synchronized void write(List<Change> changes) {
    stage(changes);
    sync();
  }

  /** Starts a write, which {@link #sync} completes and {@link #crash} loses. */
  public synchronized void stage(List<Change> changes) {
    staged.addAll(changes);
  }

  /** Makes every staged write durable and visible. */
  public synchronized void sync() {
    staged.forEach(this::apply);
    staged.clear();
  }

  /** Loses every staged write, as a power cut would. The store stays usable. */
  public synchronized void crash() {
    staged.clear();
  }

  /** Makes an entry's payload unreadable, and says whether there was one. */
  public synchronized boolean damage(long slot, long index) {
    Slot found = slots.get(slot);
    Entry entry = found == null ? null : found.entries.get(index);
    return found != null && entry != null && !entry.payload().isEmpty() && found.damaged.add(index);
  }

  private void apply(Change change) {
    Slot slot = slots.computeIfAbsent(change.slot(), unused -> new Slot());
    if (change instanceof Change.PutEntry put) {
      put(change.slot(), slot, put.entry());
    } else if (change instanceof Change.PutDamagedEntry put) {
      Entry head = put.entry().head();
      byte[] rest = new byte[put.entry().payloadBytes() - head.payload().size()];
      put(change.slot(), slot, head.withPayload(head.payload().concat(ByteString.copyFrom(rest))));
      slot.damaged.add(head.index());
    } else if (change instanceof Change.PutRow put) {
      checkState(!slot.dropped, "Row %s is put in dropped slot %s", put.key(), put.slot());
      slot.rows.put(put.key(), put.value());
    } else if (change instanceof Change.RemoveRow remove) {
      slot.rows.remove(remove.key());
    } else if (change instanceof Change.RemoveEntry remove) {
      slot.entries.remove(remove.index());
    } else if (change instanceof Change.TruncateSuffix cut) {
      range(cut.slot(), cut.firstIndex(), cut.lastIndex()).clear();
    } else if (change instanceof Change.TruncatePrefix cut) {
      slot.entries.headMap(cut.firstKeptIndex()).clear();
      slot.firstKeptIndex = Math.max(slot.firstKeptIndex, cut.firstKeptIndex());
    } else if (change instanceof Change.CopyEntries copy) {
      for (Entry entry : List.copyOf(range(copy.source(), copy.firstIndex(), copy.lastIndex()))) {
        put(change.slot(), slot, entry);
        if (isDamaged(copy.source(), entry)) {
          slot.damaged.add(entry.index());
        }
      }
    } else if (change instanceof Change.DropSlot) {
      slot.entries.clear();
      slot.rows.clear();
      slot.dropped = true;
    } else {
      throw new AssertionError(change);
    }
  }

  private static void put(long number, Slot slot, Entry entry) {
    checkState(!slot.dropped, "Entry %s is put in dropped slot %s", entry.index(), number);
    checkState(
        entry.index() >= slot.firstKeptIndex,
        "Entry %s is put in slot %s, which was truncated below %s",
        entry.index(),
        number,
        slot.firstKeptIndex);
    slot.entries.put(entry.index(), entry);
    slot.damaged.remove(entry.index());
  }

  private boolean isDamaged(long slot, Entry entry) {
    Slot found = slots.get(slot);
    return found != null && found.damaged.contains(entry.index());
  }

  @Override
  public synchronized Entries entries(long slot, long firstIndex, long lastIndex, int maxBytes) {
    List<Entry> found = new ArrayList<>();
    long bytes = 0;
    for (Entry entry : range(slot, firstIndex, lastIndex)) {
      bytes += entry.payload().size();
      if (bytes > maxBytes && !found.isEmpty()) {
        break;
      }
      if (isDamaged(slot, entry)) {
        return new Entries(found, new DamagedEntry(head(entry), entry.payload().size()));
      }
      found.add(entry);
    }
    return new Entries(found, null);
  }

  @Override
  public synchronized LogScrub scrub(long slot, long firstIndex, int maxBytes) {
    List<DamagedEntry> damaged = new ArrayList<>();
    long bytes = 0;
    for (Entry entry : range(slot, firstIndex, Long.MAX_VALUE)) {
      if (bytes > 0 && bytes >= maxBytes) {
        return new LogScrub(bytes, damaged, OptionalLong.of(entry.index()));
      }
      bytes += entry.weightBytes();
      if (isDamaged(slot, entry)) {
        damaged.add(new DamagedEntry(head(entry), entry.payload().size()));
      }
    }
    return new LogScrub(bytes, damaged, OptionalLong.empty());
  }

  @Override
  public @Nullable FileScrub scrubFileAfter(String name) {
    return null;
  }

  @Override
  public long fileRepairs() {
    return 0;
  }

  @Override
  public synchronized List<Entry> heads(long slot, long firstIndex, long lastIndex, int maxCount) {
    List<Entry> found = new ArrayList<>();
    for (Entry entry : range(slot, firstIndex, lastIndex)) {
      if (found.size() >= maxCount) {
        break;
      }
      found.add(head(entry));
    }
    return found;
  }

  @Override
  public synchronized @Nullable Entry lastHead(long slot) {
    Slot found = slots.get(slot);
    return found == null || found.entries.isEmpty()
        ? null
        : head(found.entries.lastEntry().getValue());
  }

  @Override
  public synchronized @Nullable Entry firstHeadWhere(
      long slot, long firstIndex, long lastIndex, Predicate<Position> reached) {
    for (Entry entry : range(slot, firstIndex, lastIndex)) {
      if (reached.test(entry.position())) {
        return head(entry);
      }
    }
    return null;
  }

  @Override
  public synchronized NavigableMap<String, ByteString> rows(long slot) {
    Slot found = slots.get(slot);
    return found == null ? new TreeMap<>() : new TreeMap<>(found.rows);
  }

  /** Keeps the contents, so that a simulated node can start again on them. */
  @Override
  public void close() {}

  private Collection<Entry> range(long slot, long firstIndex, long lastIndex) {
    Slot found = slots.get(slot);
    return found == null || firstIndex > lastIndex
        ? new ArrayList<>()
        : found.entries.subMap(firstIndex, true, lastIndex, true).values();
  }

  private static Entry head(Entry entry) {
    return entry.payload().size() <= HEAD_BYTES
        ? entry
        : entry.withPayload(entry.payload().substring(0, HEAD_BYTES));
  }
}
