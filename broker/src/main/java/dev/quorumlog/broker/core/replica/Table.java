package dev.quorumlog.broker.core.replica;

import com.google.common.collect.ImmutableSortedMap;
import com.google.protobuf.ByteString;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.core.coordinator.CoordinatorRuntime;
import dev.quorumlog.broker.core.host.DiskQueue;
import dev.quorumlog.broker.core.host.Slots;
import dev.quorumlog.broker.core.table.Row;
import dev.quorumlog.broker.core.table.Stored;
import dev.quorumlog.broker.core.table.TableLeader;
import dev.quorumlog.internal.EntryResponse;
import dev.quorumlog.internal.TableWrite;
import dev.quorumlog.raft.Entry;
import dev.quorumlog.raft.LogBase;
import dev.quorumlog.raft.Position;
import dev.quorumlog.raft.RaftStorage;
import dev.quorumlog.raft.Terms;
import dev.quorumlog.store.Change;
import dev.quorumlog.store.DamagedEntry;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.function.Consumer;

/**
 * A replicated map of rows. Applying an entry writes its rows to the store, so the stored rows are
 * always a snapshot, and the log can be cut behind them.
 */
public final class Table implements StateMachine, RepairRules {
  private static final String ROW = "r/";
  private static final String APPLIED = "applied";
  private static final int TICK_MILLIS = 100;
  private static final int TIMEOUT_MILLIS = 10_000;

  /** The log keeps between once and twice this much, or a 64th of the heap if that is less. */
  private static final long KEPT_LOG_BYTES = 2 << 20;

  private final Replica replica;
  private final CoordinatorRuntime logic;
  private final NavigableMap<String, ByteString> rows = new TreeMap<>();
  private final Runnable saveAppliedIndex = this::saveAppliedIndex;
  private long appliedIndex;
  private long appliedTerm;
  private long markIndex;
  private long bytesSinceMark;
  private long tickAt;

  public Table(Replica replica, StoredReplica saved, CoordinatorRuntime logic) {
    this.replica = replica;
    this.logic = logic;
    appliedIndex = saved.appliedIndex();
    appliedTerm = saved.outline().terms().termAt(appliedIndex);
    markIndex = appliedIndex;
    logic.apply(replaceRows(saved.rows()));
  }

  static long appliedIndexIn(NavigableMap<String, ByteString> rows) {
    ByteString applied = rows.get(APPLIED);
    return applied == null ? 0 : Long.parseLong(applied.toStringUtf8());
  }

  public CoordinatorRuntime logic() {
    return logic;
  }

  @Override
  public long appliedIndex() {
    return appliedIndex;
  }

  @Override
  public long lastStampMillis() {
    return logic.lastStampMillis();
  }

  @Override
  public boolean apply(Entry entry) {
    appliedIndex = entry.index();
    appliedTerm = entry.term();
    bytesSinceMark += entry.weightBytes();
    replica.disk().beforeWrite(saveAppliedIndex);
    if (entry.kind() != Entry.Kind.COMMAND) {
      return true;
    }
    DiskQueue disk = replica.disk();
    List<Row> changed = new ArrayList<>();
    TableWrite write = Stored.parse(TableWrite.parser(), entry.payload());
    if (write.hasTimeMs()) {
      replica.clock().observe(entry.term(), write.getTimeMs());
    }
    for (TableWrite.Row row : write.getRowsList()) {
      String key = ROW + row.getKey();
      if (row.hasValue()) {
        rows.put(key, row.getValue());
        disk.putRow(replica.slot(), key, row.getValue());
      } else if (rows.remove(key) != null) {
        disk.removeRow(replica.slot(), key);
      }
      changed.add(new Row(row.getKey(), row.hasValue() ? row.getValue() : null));
    }
    logic.apply(changed);
    return true;
  }

  @Override
  public void flush(long now) {
    if (bytesSinceMark >= Math.min(KEPT_LOG_BYTES, replica.services().env().heapBytes() / 64)) {
      truncateThrough(markIndex);
      markIndex = appliedIndex;
      bytesSinceMark = 0;
    }
    if (replica.leaderState().leadership() != null) {
      if (now >= tickAt) {
        forgetReplicatedEntries();
        // On a common grid, so that all of a node's tables wake its loop once.
        tickAt = now - now % TICK_MILLIS + TICK_MILLIS;
        logic.tick();
      }
      replica.flushAt(tickAt);
    }
  }

  @Override
  public void lead(Leadership leadership) {
    logic.lead(new TermLeader(leadership));
  }

  @Override
  public void resign() {
    logic.resign();
  }

  @Override
  public RaftStorage.Snapshot openSnapshot() {
    LogBase base = replica.raft().log().baseAt(appliedIndex, Position.START);
    return new RowSnapshot(replica, ImmutableSortedMap.copyOfSorted(rows), base);
  }

  @Override
  public void restore(LogBase base, NavigableMap<String, ByteString> restored) {
    appliedIndex = base.index();
    markIndex = appliedIndex;
    bytesSinceMark = 0;
    replica.disk().beforeWrite(saveAppliedIndex);
    if (Terms.generationOf(base.term()) > Terms.generationOf(appliedTerm)) {
      logic.applyRolledBack(replaceRows(restored));
    } else {
      logic.apply(replaceRows(restored));
    }
    appliedTerm = base.term();
  }

  @Override
  public boolean canRewindTo(long index, Position position) {
    return index >= appliedIndex;
  }

  @Override
  public RepairRules repairRules() {
    return this;
  }

  @Override
  public long firstIndex() {
    return replica.raft().log().base().index() + 1;
  }

  /** A table needs no entry that it has applied: a follower that does gets a snapshot. */
  @Override
  public boolean discard(Entry head) {
    if (head.index() > appliedIndex) {
      return false;
    }
    truncateThrough(head.index());
    return true;
  }

  @Override
  public void repairFrom(
      DamagedEntry damaged, int peer, EntryResponse answer, Consumer<Outcome> then) {
    ByteString payload = answer.getPayload();
    boolean same =
        payload.size() == damaged.payloadBytes() && payload.startsWith(damaged.head().payload());
    if (same) {
      replica.rewrites().put(damaged.head().withPayload(payload));
    }
    then.accept(same ? Outcome.REPAIRED : Outcome.REFUSED);
  }

  private void truncateThrough(long index) {
    replica.raft().log().rebase(index, Position.START);
    replica.disk().add(new Change.TruncatePrefix(replica.slot(), index + 1));
  }

  /** Nobody tails a table, so entries that its followers have would only crowd the heap. */
  private void forgetReplicatedEntries() {
    Leadership leadership = replica.leadership();
    if (leadership != null) {
      replica.applier().evictThrough(Math.min(appliedIndex, leadership.leader().replicatedIndex()));
    }
  }

  private void saveAppliedIndex() {
    if (!replica.isClosed()) {
      replica
          .disk()
          .putRow(replica.slot(), APPLIED, ByteString.copyFromUtf8(Long.toString(appliedIndex)));
    }
  }

  private List<Row> replaceRows(NavigableMap<String, ByteString> stored) {
    Map<String, ByteString> next = Slots.withPrefix(stored, ROW);
    List<Row> changed = new ArrayList<>();
    for (String key : rows.keySet()) {
      if (!next.containsKey(key)) {
        changed.add(new Row(key.substring(ROW.length()), null));
      }
    }
    next.forEach(
        (key, value) -> {
          if (!value.equals(rows.get(key))) {
            changed.add(new Row(key.substring(ROW.length()), value));
          }
        });
    rows.clear();
    rows.putAll(next);
    return changed;
  }

  private final class TermLeader implements TableLeader {
    private final Leadership leadership;

    TermLeader(Leadership leadership) {
      this.leadership = leadership;
    }

    @Override
    public void write(List<Row> changes, Reply<Long> reply) {
      long deadline = replica.nowMillis() + TIMEOUT_MILLIS;
      leadership.submit(
          deadline,
          leadership::shortage,
          () -> leadership.append(Entry.Kind.COMMAND, Position.START, encode(changes)),
          reply);
    }

    @Override
    public void confirm(Reply<Long> reply) {
      leadership.confirm(replica.nowMillis() + TIMEOUT_MILLIS, reply);
    }

    private ByteString encode(List<Row> changes) {
      TableWrite.Builder write = TableWrite.newBuilder().setTimeMs(replica.clock().nowMillis());
      for (Row row : changes) {
        TableWrite.Row.Builder encoded = TableWrite.Row.newBuilder().setKey(row.key());
        if (row.value() != null) {
          encoded.setValue(row.value());
        }
        write.addRows(encoded);
      }
      return write.build().toByteString();
    }
  }
}
