package dev.quorumlog.broker.core.table;

import com.google.protobuf.ByteString;
import org.jspecify.annotations.Nullable;

/** A change to one row of a table; a null value removes it. */
public record Row(String key, @Nullable ByteString value) {
  /** The change that removes this row. */
  public Row removal() {
    return new Row(key, null);
  }
}
