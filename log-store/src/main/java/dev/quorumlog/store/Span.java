package dev.quorumlog.store;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.NavigableMap;
import org.rocksdb.LiveFileMetaData;
import org.rocksdb.RocksDB;

/**
 * Payload files, usually one, that hold a range of segments and share none with another file.
 *
 * @param isAtRest whether RocksDB has nothing left to do with them
 */
record Span(
    long firstSegment, long lastSegment, long sizeBytes, List<String> files, boolean isAtRest) {

  /** All spans, in order. */
  static List<Span> list(Database database) {
    List<Span> files =
        database.rocks().getLiveFilesMetaData().stream()
            .filter(file -> !Arrays.equals(file.columnFamilyName(), RocksDB.DEFAULT_COLUMN_FAMILY))
            .map(Span::of)
            .sorted(Comparator.comparingLong(Span::firstSegment))
            .toList();
    List<Span> spans = new ArrayList<>();
    for (Span file : files) {
      int last = spans.size() - 1;
      if (last >= 0 && file.firstSegment <= spans.get(last).lastSegment) {
        spans.set(last, spans.get(last).union(file));
      } else {
        spans.add(file);
      }
    }
    return spans;
  }

  private static Span of(LiveFileMetaData file) {
    return new Span(
        PayloadKey.decode(file.smallestKey()).segment(),
        PayloadKey.decode(file.largestKey()).segment(),
        file.size(),
        List.of(file.fileName()),
        file.level() == Tuning.PAYLOAD_LEVEL && !file.beingCompacted());
  }

  /** This span with one that starts no earlier. */
  Span union(Span later) {
    List<String> both = new ArrayList<>(files);
    both.addAll(later.files);
    return new Span(
        firstSegment,
        Math.max(lastSegment, later.lastSegment),
        sizeBytes + later.sizeBytes,
        both,
        isAtRest && later.isAtRest);
  }

  /** The part of a map by segment that is about this span. */
  NavigableMap<Long, Long> within(NavigableMap<Long, Long> bySegment) {
    return bySegment.subMap(firstSegment, true, lastSegment, true);
  }
}
