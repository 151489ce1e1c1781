package dev.quorumlog.broker.core.group;

import com.google.protobuf.ByteString;
import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.core.table.Row;
import dev.quorumlog.broker.core.table.TableLeader;
import dev.quorumlog.internal.StoredOffset;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.Refusal;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * The coordinator's way to its table, for one term. It bounds what waits, knows which offsets are
 * being written, and turns the table's refusals into the two that Kafka's clients retry in every
 * group call.
 */
final class Ledger {
  static final Refusal NOT_COORDINATOR =
      Refusals.of(
          ErrorCode.NOT_COORDINATOR,
          "This broker does not coordinate the group now. Find the coordinator and try again.");
  static final Refusal BUSY =
      Refusals.of(
          ErrorCode.COORDINATOR_NOT_AVAILABLE,
          "The coordinator has too many calls waiting. Try again shortly.");

  /** A slot's open writes, and the offset that the last of them puts there, if any. */
  private record Open(int writes, @Nullable StoredOffset latest) {}

  private final TableLeader table;
  private final NavigableMap<Slot, Open> beingWritten = new TreeMap<>();
  private int waitingCalls;
  private long waitingBytes;
  private boolean closed;

  Ledger(TableLeader table) {
    this.table = table;
  }

  void close() {
    closed = true;
  }

  void write(Row row, Reply<Long> reply) {
    write(List.of(row), List.of(), Map.of(), reply);
  }

  void putOffsets(SortedMap<Slot, StoredOffset> offsets, Reply<Long> reply) {
    List<Row> rows = new ArrayList<>(offsets.size());
    offsets.forEach((slot, offset) -> rows.add(new Row(slot.key(), offset.toByteString())));
    write(rows, offsets.keySet(), offsets, reply);
  }

  /** Removes offsets and, in the same write, the row of {@code group} if one is named. */
  void remove(Collection<Slot> slots, @Nullable String group, Reply<Long> reply) {
    List<Row> rows = new ArrayList<>(slots.size() + 1);
    slots.forEach(slot -> rows.add(new Row(slot.key(), null)));
    if (group != null) {
      rows.add(GroupRows.groupRow(group, null));
    }
    write(rows, slots, Map.of(), reply);
  }

  /** Whether the applied value of this slot is about to be replaced. */
  boolean isBeingWritten(Slot slot) {
    return beingWritten.containsKey(slot);
  }

  /** The offset that a slot will hold once its open writes are applied, if they put one. */
  @Nullable StoredOffset latestPut(Slot slot) {
    Open open = beingWritten.get(slot);
    return open == null ? null : open.latest();
  }

  Set<Slot> beingWritten(String group) {
    return beingWritten.subMap(Slot.firstOf(group), true, Slot.lastOf(group), true).keySet();
  }

  /** Replies once what is read here is known not to be stale. */
  void confirm(Reply<Long> reply) {
    if (admit(0, reply)) {
      table.confirm(released(0, List.of(), reply));
    }
  }

  /**
   * Holds back an answer until this replica is proved to have led when it was decided. Otherwise a
   * deposed leader could fence a member, or reassure one that its successor has removed.
   */
  <R> Reply<R> confirming(Reply<R> reply) {
    return Reply.of(
        result -> confirm(reply.after(index -> reply.done(result))),
        refusal -> refuseConfirmed(refusal, reply));
  }

  void refuseConfirmed(Refusal refusal, Reply<?> reply) {
    ErrorCode code = refusal.getCode();
    if (code == ErrorCode.NOT_COORDINATOR || code == ErrorCode.COORDINATOR_NOT_AVAILABLE) {
      reply.refuse(refusal);
    } else {
      confirm(reply.after(index -> reply.refuse(refusal)));
    }
  }

  private void write(
      List<Row> rows, Collection<Slot> slots, Map<Slot, StoredOffset> puts, Reply<Long> reply) {
    if (rows.isEmpty()) {
      confirm(reply);
      return;
    }
    long bytes = 0;
    for (Row row : rows) {
      ByteString value = row.value();
      bytes += row.key().length() + (value == null ? 0L : value.size());
    }
    if (admit(bytes, reply)) {
      for (Slot slot : slots) {
        beingWritten.compute(
            slot, (same, open) -> new Open(open == null ? 1 : open.writes() + 1, puts.get(slot)));
      }
      table.write(rows, released(bytes, slots, reply));
    }
  }

  private boolean admit(long bytes, Reply<Long> reply) {
    if (closed) {
      reply.refuse(NOT_COORDINATOR);
      return false;
    }
    if (waitingCalls >= Limits.WAITING_CALLS
        || (bytes > 0 && waitingBytes >= Limits.WAITING_WRITE_BYTES)) {
      reply.refuse(BUSY);
      return false;
    }
    waitingCalls++;
    waitingBytes += bytes;
    return true;
  }

  private Reply<Long> released(long bytes, Collection<Slot> slots, Reply<Long> reply) {
    return Reply.of(
        index -> {
          release(bytes, slots);
          reply.done(index);
        },
        refusal -> {
          release(bytes, slots);
          reply.refuse(retriable(refusal));
        });
  }

  private void release(long bytes, Collection<Slot> slots) {
    waitingCalls--;
    waitingBytes -= bytes;
    for (Slot slot : slots) {
      beingWritten.computeIfPresent(
          slot,
          (same, open) -> open.writes() == 1 ? null : new Open(open.writes() - 1, open.latest()));
    }
  }

  private static Refusal retriable(Refusal cause) {
    Refusal refusal =
        cause.getCode() == ErrorCode.NOT_LEADER_OR_FOLLOWER
            ? NOT_COORDINATOR
            : Refusals.of(
                ErrorCode.COORDINATOR_NOT_AVAILABLE,
                "The group's offsets partition is not available (%s): %s"
                    .formatted(cause.getCode(), cause.getMessage()));
    return refusal.toBuilder().setMayHaveBeenWritten(cause.getMayHaveBeenWritten()).build();
  }
}
