package dev.quorumlog.broker.core.group;

import com.google.common.base.Splitter;
import com.google.common.collect.TreeBasedTable;
import dev.quorumlog.broker.core.table.Row;
import dev.quorumlog.broker.core.table.Stored;
import dev.quorumlog.internal.Marker;
import dev.quorumlog.internal.StagedOffset;
import java.util.List;
import java.util.SortedMap;
import java.util.SortedSet;
import org.jspecify.annotations.Nullable;

/** The offsets that unfinished transactions have staged in one offsets partition, decoded. */
final class StagedRows {
  static final String PREFIX = "s/";

  /** A transaction, as {@code markers.proto} names it. */
  record Transaction(long producerId, long number) implements Comparable<Transaction> {
    static Transaction of(Marker marker) {
      return new Transaction(marker.getProducerId(), marker.getNumber());
    }

    Row row(OffsetKey key, @Nullable StagedOffset value) {
      return new Row(
          PREFIX + producerId + '/' + number + '/' + key.encode(),
          value == null ? null : value.toByteString());
    }

    @Override
    public int compareTo(Transaction other) {
      return producerId != other.producerId
          ? Long.compare(producerId, other.producerId)
          : Long.compare(number, other.number);
    }
  }

  private final TreeBasedTable<Transaction, OffsetKey, StagedOffset> byTransaction =
      TreeBasedTable.create();
  private final TreeBasedTable<OffsetKey, Transaction, StagedOffset> byOffset =
      TreeBasedTable.create();
  private long bytes;

  void apply(Row row) {
    List<String> parts = Splitter.on('/').limit(4).splitToList(row.key());
    Transaction transaction =
        new Transaction(Long.parseLong(parts.get(1)), Long.parseLong(parts.get(2)));
    OffsetKey key = OffsetKey.parse(parts.get(3));
    StagedOffset staged = Stored.parseNullable(StagedOffset.parser(), row.value());
    bytes += sizeOf(key, staged) - sizeOf(key, byOffset.remove(key, transaction));
    byTransaction.remove(transaction, key);
    if (staged != null) {
      byOffset.put(key, transaction, staged);
      byTransaction.put(transaction, key, staged);
    }
  }

  SortedSet<Transaction> transactions() {
    return byTransaction.rowKeySet();
  }

  SortedMap<OffsetKey, StagedOffset> of(Transaction transaction) {
    return byTransaction.row(transaction);
  }

  SortedMap<Transaction, StagedOffset> of(OffsetKey key) {
    return byOffset.row(key);
  }

  SortedSet<OffsetKey> keysOf(String group) {
    return byOffset.rowKeySet().subSet(OffsetKey.firstOf(group), OffsetKey.lastOf(group));
  }

  /** The rank that puts an offset after all that are staged in its place; 0 if none is. */
  long rankAfter(OffsetKey key) {
    return byOffset.isEmpty()
        ? 0
        : of(key).values().stream()
            .mapToLong(each -> each.getOffset().getRank() + 1)
            .max()
            .orElse(0);
  }

  long bytes() {
    return bytes;
  }

  static long sizeOf(OffsetKey key, @Nullable StagedOffset staged) {
    return staged == null
        ? 0
        : GroupRows.sizeOf(key, staged.getOffset()) + staged.getTransactionalId().length();
  }
}
