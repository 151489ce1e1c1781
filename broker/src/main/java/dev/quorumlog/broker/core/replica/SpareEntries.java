package dev.quorumlog.broker.core.replica;

import com.google.protobuf.ByteString;
import dev.quorumlog.broker.core.host.DiskQueue;
import dev.quorumlog.broker.core.host.Slots;
import dev.quorumlog.raft.Entry;
import dev.quorumlog.raft.RaftLog;
import dev.quorumlog.store.StoreReader;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * Keeps a table's unapplied entries in rows too, which the store holds twice. A table cannot pass
 * over an entry as a partition can, so one that was damaged everywhere would stop it for good.
 */
final class SpareEntries {
  private static final String PREFIX = "~spare/";

  /** The terms of the entries that have a row, by index. */
  private final NavigableMap<Long, Long> saved = new TreeMap<>();

  /** The rows that were there at the start. The first write replaces them. */
  private List<String> inherited;

  SpareEntries(NavigableMap<String, ByteString> rows) {
    inherited = List.copyOf(Slots.withPrefix(rows, PREFIX).keySet());
  }

  static @Nullable ByteString find(Entry head, Map<String, ByteString> rows) {
    return rows.get(key(head.index(), head.term()));
  }

  /** Adds what brings the rows in line with the log to the write that changes it. */
  void save(DiskQueue disk, long slot, RaftLog log, long appliedIndex) {
    inherited.forEach(key -> disk.removeRow(slot, key));
    inherited = List.of();
    while (!saved.isEmpty() && saved.firstKey() <= appliedIndex) {
      remove(disk, slot, saved.pollFirstEntry());
    }
    while (!saved.isEmpty() && log.termAt(saved.lastKey()) != saved.lastEntry().getValue()) {
      remove(disk, slot, saved.pollLastEntry());
    }
    long from = (saved.isEmpty() ? appliedIndex : saved.lastKey()) + 1;
    for (long index = from; index <= log.lastIndex(); index++) {
      Entry entry = log.entry(index);
      if (entry.kind() == Entry.Kind.COMMAND && entry.payload().size() > StoreReader.HEAD_BYTES) {
        saved.put(index, entry.term());
        disk.putRow(slot, key(index, entry.term()), entry.payload());
      }
    }
  }

  /** The slot has been dropped, and its rows with it. */
  void forget() {
    saved.clear();
    inherited = List.of();
  }

  private static void remove(DiskQueue disk, long slot, Map.Entry<Long, Long> entry) {
    disk.removeRow(slot, key(entry.getKey(), entry.getValue()));
  }

  private static String key(long index, long term) {
    return PREFIX + index + "/" + term;
  }
}
