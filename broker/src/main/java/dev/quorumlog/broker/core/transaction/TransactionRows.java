package dev.quorumlog.broker.core.transaction;

import static dev.quorumlog.broker.contract.call.Refusals.quote;

import com.google.common.collect.Maps;
import com.google.protobuf.ByteString;
import dev.quorumlog.broker.core.table.Row;
import dev.quorumlog.broker.core.table.Stored;
import dev.quorumlog.broker.core.table.TableState;
import dev.quorumlog.internal.StoredTransaction;
import java.util.List;
import java.util.SortedMap;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** The committed rows of one transactions partition. Only a leader has reason to decode them. */
final class TransactionRows implements TableState {
  private static final String PREFIX = "t/";

  private final SortedMap<String, ByteString> byId = new TreeMap<>();

  static Row row(String id, @Nullable StoredTransaction value) {
    return new Row(PREFIX + id, value == null ? null : value.toByteString());
  }

  @Override
  public void apply(List<Row> rows) {
    for (Row row : rows) {
      if (!row.key().startsWith(PREFIX)) {
        throw new IllegalStateException(
            "The row " + quote(row.key()) + " is of a kind that this release does not know.");
      }
      byId.compute(row.key().substring(PREFIX.length()), (id, old) -> row.value());
    }
  }

  @Override
  public long lastStampMillis() {
    return decoded().values().stream().mapToLong(StoredTransaction::getUsedMs).max().orElse(0);
  }

  SortedMap<String, StoredTransaction> decoded() {
    return Maps.transformValues(byId, bytes -> Stored.parse(StoredTransaction.parser(), bytes));
  }
}
