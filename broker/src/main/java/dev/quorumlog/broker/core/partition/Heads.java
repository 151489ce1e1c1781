package dev.quorumlog.broker.core.partition;

import com.google.common.collect.AbstractIterator;
import dev.quorumlog.raft.Entry;
import dev.quorumlog.records.BatchHeader;
import dev.quorumlog.store.StoreReader;
import java.util.Iterator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The heads of a range of stored batches, read a page at a time. For reader threads. */
public record Heads(StoreReader store, long slot, long firstIndex, long lastIndex)
    implements Iterable<Entry> {
  private static final int PAGE = 256;

  /** What the batches take up now, which compaction may have made less than their positions say. */
  long sizeBytes() {
    long bytes = 0;
    for (Entry head : this) {
      bytes += BatchHeader.of(head.payload()).sizeBytes();
    }
    return bytes;
  }

  @Override
  public Iterator<Entry> iterator() {
    return new AbstractIterator<>() {
      private Iterator<Entry> page = List.<Entry>of().iterator();
      private long nextIndex = firstIndex;

      @Override
      protected @Nullable Entry computeNext() {
        while (true) {
          if (!page.hasNext() && nextIndex <= lastIndex) {
            page = store.heads(slot, nextIndex, lastIndex, PAGE).iterator();
          }
          if (!page.hasNext()) {
            return endOfData();
          }
          Entry head = page.next();
          nextIndex = head.index() + 1;
          if (head.kind() == Entry.Kind.RECORDS) {
            return head;
          }
        }
      }
    };
  }
}
