package dev.quorumlog.broker.core.share;

import com.google.common.collect.Range;
import com.google.common.collect.RangeSet;
import com.google.common.collect.TreeRangeSet;
import com.google.protobuf.ByteString;
import dev.quorumlog.records.BatchBuilder;
import dev.quorumlog.records.Batches;
import dev.quorumlog.records.CorruptBatchException;
import dev.quorumlog.records.LogRecord;
import dev.quorumlog.v1.OffsetRun;
import java.util.List;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.TreeMap;

/**
 * The records at some offsets of some batches. Making one touches no state of the node.
 *
 * @param endOffset no offset from here on has been looked at; a lower one that is absent is a gap
 */
record Unpacked(NavigableMap<Long, LogRecord> records, long endOffset, long sizeBytes) {
  /** The first record comes whatever its size. */
  static Unpacked of(List<ByteString> batches, List<OffsetRun> runs, long maxBytes) {
    RangeSet<Long> wanted = TreeRangeSet.create();
    runs.forEach(
        run -> wanted.add(Range.closedOpen(run.getFirstOffset(), run.getLastOffset() + 1)));
    NavigableMap<Long, LogRecord> records = new TreeMap<>();
    long bytes = 0;
    for (ByteString batch : batches) {
      for (LogRecord record : Batches.records(batch)) {
        if (wanted.contains(record.offset())) {
          long size = BatchBuilder.recordSizeBound(record.key(), record.value(), record.headers());
          if (bytes + size > maxBytes && !records.isEmpty()) {
            return new Unpacked(records, record.offset(), bytes);
          }
          bytes += size;
          records.put(record.offset(), record);
        }
      }
    }
    return new Unpacked(records, Long.MAX_VALUE, bytes);
  }

  /** As {@link #of}, but empty if a batch cannot be decoded. */
  static Optional<Unpacked> tryOf(List<ByteString> batches, List<OffsetRun> runs, long maxBytes) {
    try {
      return Optional.of(of(batches, runs, maxBytes));
    } catch (CorruptBatchException e) {
      return Optional.empty();
    }
  }
}
