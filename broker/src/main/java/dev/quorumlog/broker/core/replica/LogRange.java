package dev.quorumlog.broker.core.replica;

import com.google.common.collect.AbstractIterator;
import com.google.common.collect.Iterables;
import com.google.common.collect.Streams;
import dev.quorumlog.raft.Entry;
import dev.quorumlog.raft.Position;
import dev.quorumlog.records.BatchHeader;
import dev.quorumlog.store.Entries;
import dev.quorumlog.store.StoreReader;
import java.util.List;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** The stored entries of a slot between two indexes, both included. For reader threads. */
public record LogRange(long slot, long firstIndex, long lastIndex) {
  private static final int PAGE_HEADS = 256;

  public LogRange from(long index) {
    return new LogRange(slot, index, lastIndex);
  }

  public LogRange through(long index) {
    return new LogRange(slot, firstIndex, index);
  }

  /** The first head that meets a condition which, once met, holds for all later ones. */
  public @Nullable Entry firstHeadWhere(StoreReader store, Predicate<Position> condition) {
    return firstIndex > lastIndex
        ? null
        : store.firstHeadWhere(slot, firstIndex, lastIndex, condition);
  }

  /** The heads of its batches, read a page at a time. */
  public Iterable<Entry> batchHeads(StoreReader store) {
    return Iterables.filter(heads(store), head -> head.kind() == Entry.Kind.RECORDS);
  }

  /** The same of all its entries. */
  public Iterable<Entry> heads(StoreReader store) {
    Iterable<List<Entry>> pages =
        () ->
            new AbstractIterator<>() {
              private long next = firstIndex;

              @Override
              protected @Nullable List<Entry> computeNext() {
                List<Entry> page =
                    next > lastIndex ? List.of() : store.heads(slot, next, lastIndex, PAGE_HEADS);
                if (page.isEmpty()) {
                  return endOfData();
                }
                next = page.get(page.size() - 1).index() + 1;
                return page;
              }
            };
    return Iterables.concat(pages);
  }

  /** What the batches take up now, which compaction may have made less than their positions say. */
  public long batchBytes(StoreReader store) {
    return Streams.stream(batchHeads(store))
        .mapToLong(head -> BatchHeader.of(head.payload()).sizeBytes())
        .sum();
  }

  Entries entries(StoreReader store, int maxBytes) {
    return store.entries(slot, firstIndex, lastIndex, maxBytes);
  }
}
