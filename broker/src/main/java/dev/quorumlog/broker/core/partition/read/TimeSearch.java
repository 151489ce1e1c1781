package dev.quorumlog.broker.core.partition.read;

import dev.quorumlog.broker.core.replica.LogRange;
import dev.quorumlog.raft.Entry;
import dev.quorumlog.records.BatchHeader;
import dev.quorumlog.records.Batches;
import dev.quorumlog.records.LogRecord;
import dev.quorumlog.store.DamagedEntry;
import dev.quorumlog.store.Entries;
import dev.quorumlog.store.StoreReader;
import dev.quorumlog.v1.OffsetAnswer;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Finds a record by its timestamp in the committed part of a log. For reader threads. */
record TimeSearch(LogRange range, long startOffset, Visibility visibility) {
  /**
   * The end of a search.
   *
   * @param damaged a batch that the answer depends on; if there is one, there is no answer
   */
  record Found(OffsetAnswer answer, @Nullable DamagedEntry damaged) {}

  private static final Found NOTHING = new Found(OffsetLookup.NONE, null);

  /** The running maximum only says where to begin: the record that set it may have been deleted. */
  Found from(StoreReader store, long timestamp) {
    Entry from = range.firstHeadWhere(store, at -> at.maxTimestamp() >= timestamp);
    if (from == null) {
      return NOTHING;
    }
    for (Entry head : range.from(from.index()).batchHeads(store)) {
      BatchHeader header = BatchHeader.of(head.payload());
      if (!visibility.reaches(header)) {
        break;
      }
      if (header.maxTimestamp() < timestamp || !visibility.shows(header)) {
        continue;
      }
      Entries stored = store.entries(range.slot(), head.index(), head.index(), 1);
      if (stored.damaged() != null) {
        return new Found(OffsetLookup.NONE, stored.damaged());
      }
      for (LogRecord record : visible(stored)) {
        if (record.timestamp() >= timestamp) {
          return new Found(
              OffsetAnswer.newBuilder()
                  .setOffset(record.offset())
                  .setTimestamp(record.timestamp())
                  .setLeaderEpoch((int) head.term())
                  .build(),
              null);
        }
      }
    }
    return NOTHING;
  }

  /** The first record with the largest timestamp, which is at most the running maximum. */
  Found largest(StoreReader store, long runningMaximum) {
    Found found = from(store, runningMaximum);
    if (!found.equals(NOTHING)) {
      return found;
    }
    long largest = -1;
    for (Entry head : range.batchHeads(store)) {
      BatchHeader header = BatchHeader.of(head.payload());
      if (!visibility.shows(header)) {
        continue;
      }
      if (header.baseOffset() >= startOffset) {
        largest = Math.max(largest, header.recordCount() > 0 ? header.maxTimestamp() : -1);
        continue;
      }
      Entries stored = store.entries(range.slot(), head.index(), head.index(), 1);
      if (stored.damaged() != null) {
        return new Found(OffsetLookup.NONE, stored.damaged());
      }
      for (LogRecord record : visible(stored)) {
        largest = Math.max(largest, record.timestamp());
      }
    }
    return from(store, largest);
  }

  private List<LogRecord> visible(Entries stored) {
    return stored.intact().stream()
        .flatMap(entry -> Batches.records(entry.payload()).stream())
        .filter(record -> record.offset() >= startOffset)
        .toList();
  }
}
