package dev.quorumlog.broker.core.coordinator;

import com.google.common.collect.TreeBasedTable;
import com.google.protobuf.ByteString;
import dev.quorumlog.broker.contract.call.Handlers;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.core.table.Row;
import dev.quorumlog.broker.core.table.TableLeader;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.NavigableSet;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Consumer;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * One term in which a replica leads a coordinator's table: its writes, its proofs of leadership and
 * its timers. It bounds what waits, and knows which rows are on their way.
 */
public final class Term {
  public static final int MAX_WAITING_CALLS = 10_000;
  static final int MAX_WAITING_BYTES = 16 << 20;

  private record Timer(long millis, String key, Runnable task) {}

  final Handlers handlers = new Handlers();
  final CoordinatorErrors errors;
  final LongSupplier nowMillis;

  private final TableLeader table;
  private final List<Runnable> onTick = new ArrayList<>();
  private final List<Runnable> onEnd = new ArrayList<>();
  private final List<Consumer<Row>> onApplied = new ArrayList<>();
  private final SortedMap<String, Timer> timerByKey = new TreeMap<>();
  private final NavigableSet<Timer> timers =
      new TreeSet<>(Comparator.comparingLong(Timer::millis).thenComparing(Timer::key));

  /** By key, then by write, so that one which is refused uncovers the one before it. */
  private final TreeBasedTable<String, Long, Row> pending = TreeBasedTable.create();

  private long lastWrite;
  private int waitingCalls;
  private long waitingBytes;
  private boolean ended;

  Term(TableLeader table, CoordinatorErrors errors, LongSupplier nowMillis) {
    this.table = table;
    this.errors = errors;
    this.nowMillis = nowMillis;
  }

  /** Runs a task about ten times a second, after the timers that are due. */
  public void onTick(Runnable task) {
    onTick.add(task);
  }

  /** Shows each row, once the state has taken it in. */
  public void onApplied(Consumer<Row> observer) {
    onApplied.add(observer);
  }

  /** Runs a task when the term has ended, to refuse the calls that the rules still hold. */
  public void onEnd(Runnable task) {
    onEnd.add(task);
  }

  public boolean hasEnded() {
    return ended;
  }

  /** Runs a task in the first tick from that time on. Of a key's timers only the earliest stays. */
  public void schedule(String key, long millis, Runnable task) {
    Timer old = timerByKey.get(key);
    if (millis < (old == null ? Long.MAX_VALUE : old.millis())) {
      if (old != null) {
        timers.remove(old);
      }
      Timer timer = new Timer(millis, key, task);
      timers.add(timer);
      timerByKey.put(key, timer);
    }
  }

  /** Writes rows, all or none, after all earlier writes, and replies once they are applied. */
  public void write(List<Row> rows, Reply<Long> reply) {
    long bytes = rows.stream().mapToLong(Term::sizeOf).sum();
    if (admit(bytes, reply)) {
      long write = ++lastWrite;
      rows.forEach(row -> pending.put(row.key(), write, row));
      table.write(
          rows,
          releasing(bytes, () -> rows.forEach(row -> pending.remove(row.key(), write)), reply));
    }
  }

  /** Writes rows that nobody waits for. If that fails, the rules must find them due again. */
  public void tryWrite(List<Row> rows) {
    if (!rows.isEmpty()) {
      write(rows, Reply.ignored());
    }
  }

  /** Replies once what is read here is known not to be stale. */
  public void confirm(Reply<Long> reply) {
    if (admit(0, reply)) {
      table.confirm(releasing(0, () -> {}, reply));
    }
  }

  /** The last change to a key that is on its way, and so about to replace the applied value. */
  public @Nullable Row pending(String key) {
    SortedMap<Long, Row> writes = pending.row(key);
    return writes.isEmpty() ? null : writes.get(writes.lastKey());
  }

  public Set<String> pendingKeys(String prefix) {
    return pending.rowKeySet().subSet(prefix, prefix + Character.MAX_VALUE);
  }

  void applied(List<Row> rows) {
    onApplied.forEach(rows::forEach);
  }

  void tick() {
    long now = nowMillis.getAsLong();
    // Taken first, so that a timer which a task sets for now waits for the next tick.
    List<Timer> due = timers.stream().takeWhile(timer -> timer.millis() <= now).toList();
    due.forEach(timer -> timers.remove(timerByKey.remove(timer.key())));
    due.forEach(timer -> timer.task().run());
    onTick.forEach(Runnable::run);
  }

  void end() {
    ended = true;
    onEnd.forEach(Runnable::run);
  }

  private boolean admit(long bytes, Reply<Long> reply) {
    if (ended
        || waitingCalls >= MAX_WAITING_CALLS
        || (bytes > 0 && waitingBytes >= MAX_WAITING_BYTES)) {
      reply.refuse(ended ? errors.notLeader() : errors.busy());
      return false;
    }
    waitingCalls++;
    waitingBytes += bytes;
    return true;
  }

  private Reply<Long> releasing(long bytes, Runnable forget, Reply<Long> reply) {
    Runnable release =
        () -> {
          waitingCalls--;
          waitingBytes -= bytes;
          forget.run();
        };
    return Reply.of(
        index -> {
          release.run();
          reply.done(index);
        },
        refusal -> {
          release.run();
          reply.refuse(errors.ofTable().apply(refusal));
        });
  }

  private static long sizeOf(Row row) {
    ByteString value = row.value();
    return row.key().length() + (value == null ? 0L : value.size());
  }
}
