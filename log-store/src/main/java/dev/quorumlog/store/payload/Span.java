package dev.quorumlog.store.payload;

import dev.quorumlog.store.index.Head;
import dev.quorumlog.store.index.Table;
import dev.quorumlog.store.index.Tuning;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.NavigableMap;

/**
 * Tables of payloads, usually one, that hold a range of segments and share none with another table
 * of their kind.
 *
 * @param isAtRest whether RocksDB has nothing left to do with them
 */
public record Span(
    Table.Kind kind,
    long firstSegment,
    long lastSegment,
    long sizeBytes,
    List<String> files,
    boolean isAtRest) {
  /** The spans of one kind, in order. */
  public static List<Span> list(List<Table> tables, Table.Kind kind) {
    List<Span> spans = new ArrayList<>();
    for (Table table :
        tables.stream()
            .filter(table -> table.kind() == kind)
            .sorted(Comparator.comparingLong(Table::firstSegment))
            .toList()) {
      int last = spans.size() - 1;
      if (last >= 0 && table.firstSegment() <= spans.get(last).lastSegment) {
        spans.set(last, spans.get(last).union(of(table)));
      } else {
        spans.add(of(table));
      }
    }
    return spans;
  }

  private static Span of(Table table) {
    return new Span(
        table.kind(),
        table.firstSegment(),
        table.lastSegment(),
        table.sizeBytes(),
        List.of(table.name()),
        table.level() == Tuning.PAYLOAD_LEVEL && !table.isBeingCompacted());
  }

  private Span union(Span later) {
    List<String> both = new ArrayList<>(files);
    both.addAll(later.files);
    return new Span(
        kind,
        firstSegment,
        Math.max(lastSegment, later.lastSegment),
        sizeBytes + later.sizeBytes,
        both,
        isAtRest && later.isAtRest);
  }

  public boolean isSealed() {
    return kind == Table.Kind.SEALED;
  }

  /** Whether a head's payload is in these tables. */
  public boolean holds(Head head) {
    return head.place().isSealed() == isSealed()
        && firstSegment <= head.segment()
        && head.segment() <= lastSegment;
  }

  /** The part of a map by segment that is about this span. */
  public NavigableMap<Long, Long> within(NavigableMap<Long, Long> bySegment) {
    return bySegment.subMap(firstSegment, true, lastSegment, true);
  }
}
