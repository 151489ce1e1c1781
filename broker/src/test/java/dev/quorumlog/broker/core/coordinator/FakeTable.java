package dev.quorumlog.broker.core.coordinator;

import com.google.protobuf.ByteString;
import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.core.table.Row;
import dev.quorumlog.broker.core.table.TableLeader;
import dev.quorumlog.v1.ErrorCode;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.SortedMap;
import java.util.TreeMap;

/** A table whose writes and confirmations finish when the test says so. */
public final class FakeTable implements TableLeader {
  private record Call(List<Row> rows, Reply<Long> reply) {}

  public final SortedMap<String, ByteString> rows = new TreeMap<>();
  public long writes;

  private final Deque<Call> calls = new ArrayDeque<>();
  private CoordinatorRuntime machine;

  public void loadInto(CoordinatorRuntime next) {
    machine = next;
    next.apply(rows.entrySet().stream().map(row -> new Row(row.getKey(), row.getValue())).toList());
    next.lead(this);
  }

  @Override
  public void write(List<Row> changes, Reply<Long> reply) {
    calls.add(new Call(changes, reply));
  }

  @Override
  public void confirm(Reply<Long> reply) {
    calls.add(new Call(List.of(), reply));
  }

  /** Finishes the oldest call, if there is one. */
  public boolean finishOne() {
    Call call = calls.poll();
    if (call == null) {
      return false;
    }
    for (Row row : call.rows()) {
      rows.compute(row.key(), (key, old) -> row.value());
    }
    writes += call.rows().isEmpty() ? 0 : 1;
    machine.apply(call.rows());
    call.reply().done(writes);
    return true;
  }

  public void refuseNewest(ErrorCode code) {
    calls.removeLast().reply().refuse(Refusals.of(code, "The table says no."));
  }

  public void refuseAll(ErrorCode code) {
    while (!calls.isEmpty()) {
      calls.poll().reply().refuse(Refusals.uncertain(code, "The table says no."));
    }
  }
}
