package dev.quorumlog.broker.core.coordinator;

import dev.quorumlog.broker.core.table.Row;
import java.util.List;

/**
 * What a rule decides: the rows to write, all or none, and the answer to give once they are stored.
 *
 * @param onStored runs before the answer, for what the leader keeps beside the rows
 */
public record Result<R>(List<Row> rows, R answer, Runnable onStored) {
  public Result(List<Row> rows, R answer) {
    this(rows, answer, () -> {});
  }
}
