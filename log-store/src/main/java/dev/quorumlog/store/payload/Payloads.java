package dev.quorumlog.store.payload;

import com.google.common.base.Ticker;
import dev.quorumlog.raft.Entry;
import dev.quorumlog.store.Entries;
import dev.quorumlog.store.directory.DirectIo;
import dev.quorumlog.store.index.Head;
import dev.quorumlog.store.index.Index;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.rocksdb.RocksDBException;

/**
 * Reads whole entries, on any thread. A {@link RocksDBException} that means damage is always about
 * the index: a damaged payload is a result.
 */
public final class Payloads {
  private final Index index;
  private final DirectIo directIo;
  private final SealedTables sealed;
  private final Set<String> damagedTables = ConcurrentHashMap.newKeySet();

  public Payloads(Index index, DirectIo directIo) {
    this.directIo = directIo;
    this.index = index;
    sealed = new SealedTables(index.database());
  }

  public Index index() {
    return index;
  }

  public SealedTables sealed() {
    return sealed;
  }

  /** The flushed tables in which damage was met. Collection empties them. */
  public Set<String> damagedTables() {
    return damagedTables;
  }

  public Entries entries(long slot, long firstIndex, long lastIndex, int maxBytes)
      throws RocksDBException {
    while (true) {
      List<Head> heads = index.scan(slot, firstIndex, lastIndex, Integer.MAX_VALUE, maxBytes);
      List<Entry> entries = new ArrayList<>(heads.size());
      try (PayloadReader reader = newReader()) {
        for (Head head : heads) {
          Entry entry = reader.read(slot, head, heads.subList(entries.size() + 1, heads.size()));
          if (entry == null) {
            break;
          }
          entries.add(entry);
        }
      }
      if (entries.size() == heads.size()) {
        return new Entries(entries, null);
      }
      // Otherwise it was moved or deleted, and its place collected, between the two reads.
      Head missing = heads.get(entries.size());
      if (index.isCurrent(slot, missing)) {
        return new Entries(entries, missing.asDamaged());
      }
    }
  }

  public PayloadReader newReader() {
    return new PayloadReader(
        index.database(),
        new SealedReader(sealed::open, directIo, Ticker.systemTicker()),
        damagedTables);
  }
}
