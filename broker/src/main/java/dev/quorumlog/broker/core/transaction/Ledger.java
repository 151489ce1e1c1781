package dev.quorumlog.broker.core.transaction;

import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.core.coordinator.CoordinatorErrors;
import dev.quorumlog.broker.core.coordinator.Term;
import dev.quorumlog.internal.StoredTransaction;
import dev.quorumlog.v1.Refusal;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.BiConsumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * One term's transactional ids, and the writing of their rows.
 *
 * <p>A rule decides from all that the term has decided, so calls never queue behind each other's
 * fsync. No decision is taken back, since a write that failed may yet be applied: the row is
 * written again until it is stored. In return, nothing that follows from a row, be it an answer, a
 * refusal or a marker, leaves before that row is stored.
 */
final class Ledger {
  private static final int WRITE_BYTES = 256 << 10;

  /** The changes to one id that others must wait for, and those who do. */
  private static final class Unstored {
    long change;
    final List<Waiter> waiters = new ArrayList<>();
  }

  private record Waiter(long change, Reply<Long> reply) {}

  private record Sent(String name, @Nullable TransactionalId id, @Nullable StoredTransaction row) {}

  private final TransactionContext context;
  private final Term term;

  /** The one that has been unused for longest comes first. */
  private final Map<String, TransactionalId> ids = new LinkedHashMap<>();

  private final Set<String> unsent = new LinkedHashSet<>();
  private final Map<String, Unstored> unstored = new TreeMap<>();
  private BiConsumer<TransactionalId, StoredTransaction> onStored = (id, row) -> {};
  private long lastChange;
  private boolean sendingSoon;
  private int waiting;
  private int open;
  private long bytes;

  Ledger(TransactionContext context, Term term, Map<String, StoredTransaction> rows) {
    this.context = context;
    this.term = term;
    List<TransactionalId> loaded = new ArrayList<>();
    rows.forEach((name, row) -> loaded.add(new TransactionalId(name, row)));
    loaded.sort(Comparator.comparingLong(id -> id.row.getUsedMs()));
    loaded.forEach(this::enter);
    term.onTick(this::send);
    term.onEnd(() -> List.copyOf(unstored.keySet()).forEach(this::abandon));
  }

  /** Shows each row once it is stored. The id may have moved on by then. */
  void onStored(BiConsumer<TransactionalId, StoredTransaction> observer) {
    onStored = observer;
  }

  @Nullable TransactionalId find(String name) {
    return ids.get(name);
  }

  TransactionalId require(String name) {
    TransactionalId id = ids.get(name);
    if (id == null) {
      throw TransactionalId.unknown(name);
    }
    return id;
  }

  Collection<TransactionalId> all() {
    return ids.values();
  }

  int openTransactions() {
    return open;
  }

  long bytes() {
    return bytes;
  }

  TransactionalId create(String name, StoredTransaction row) {
    TransactionalId id = new TransactionalId(name, row);
    enter(id);
    put(id, row);
    return id;
  }

  void put(TransactionalId id, StoredTransaction row) {
    putLazily(id, row);
    changed(id.name);
  }

  /** For a change that the next coordinator can do without. It is written within a tick. */
  void putLazily(TransactionalId id, StoredTransaction row) {
    count(id, -1);
    if (row.getUsedMs() != id.row.getUsedMs()) {
      ids.remove(id.name);
    }
    id.row = row;
    enter(id);
    unsent.add(id.name);
  }

  void remove(TransactionalId id) {
    count(id, -1);
    ids.remove(id.name);
    unsent.add(id.name);
    changed(id.name);
  }

  /** Runs a rule, and replies once what it saw and did is stored and this replica still leads. */
  <R> void decide(String name, Reply<R> reply, Supplier<R> rule) {
    if (term.hasEnded() || waiting >= Term.MAX_WAITING_CALLS) {
      CoordinatorErrors errors = TransactionCoordinator.ERRORS;
      reply.refuse(term.hasEnded() ? errors.notLeader() : errors.busy());
      return;
    }
    long before = lastChange;
    Reply<Long> proved;
    try {
      Limits.checkId(name);
      R answer = rule.get();
      proved = reply.from(index -> answer);
    } catch (RefusedException e) {
      proved = reply.after(index -> reply.refuse(e.refusal()));
    }
    Reply<Long> then = proved;
    Unstored changes = unstored.get(name);
    if (changes == null) {
      term.confirm(then);
      return;
    }
    // A write that began before the call proves nothing about who leads now.
    boolean own = changes.change > before;
    waiting++;
    changes.waiters.add(
        new Waiter(changes.change, own ? then : then.after(index -> term.confirm(then))));
  }

  private void enter(TransactionalId id) {
    ids.put(id.name, id);
    count(id, 1);
  }

  private void count(TransactionalId id, int sign) {
    open += id.row.hasOpen() ? sign : 0;
    bytes += (long) sign * (Limits.OVERHEAD_BYTES + id.name.length() + id.row.getSerializedSize());
  }

  /** All that one turn of the loop changes goes into one entry. */
  private void changed(String name) {
    unstored.computeIfAbsent(name, first -> new Unstored()).change = ++lastChange;
    if (!sendingSoon) {
      sendingSoon = true;
      context.timers().soon(this::send);
    }
  }

  private void send() {
    sendingSoon = false;
    Deque<String> names = new ArrayDeque<>(unsent);
    unsent.clear();
    while (!names.isEmpty() && !term.hasEnded()) {
      List<Sent> sent = new ArrayList<>();
      for (int size = 0; size < WRITE_BYTES && !names.isEmpty(); ) {
        String name = names.removeFirst();
        TransactionalId id = ids.get(name);
        sent.add(new Sent(name, id, id == null ? null : id.row));
        size += name.length() + (id == null ? 0 : id.row.getSerializedSize());
      }
      long through = lastChange;
      term.write(
          sent.stream().map(each -> TransactionRows.row(each.name(), each.row())).toList(),
          Reply.of(
              index -> sent.forEach(each -> stored(each, through, index)),
              refusal -> sent.forEach(each -> failed(each.name(), through, refusal))));
    }
  }

  private void stored(Sent sent, long through, long index) {
    Unstored changes = unstored.get(sent.name());
    List<Waiter> released = release(sent.name(), through);
    if (changes != null && changes.change <= through) {
      unstored.remove(sent.name());
    }
    if (sent.id() != null && sent.row() != null) {
      onStored.accept(sent.id(), sent.row());
    }
    released.forEach(waiter -> waiter.reply().done(index));
  }

  private void failed(String name, long through, Refusal why) {
    unsent.add(name);
    Refusal uncertain = why.toBuilder().setMayHaveBeenWritten(true).build();
    release(name, through).forEach(waiter -> waiter.reply().refuse(uncertain));
  }

  private void abandon(String name) {
    failed(name, lastChange, TransactionCoordinator.ERRORS.notLeader());
  }

  private List<Waiter> release(String name, long through) {
    Unstored changes = unstored.get(name);
    if (changes == null) {
      return List.of();
    }
    List<Waiter> released =
        changes.waiters.stream().takeWhile(waiter -> waiter.change() <= through).toList();
    changes.waiters.subList(0, released.size()).clear();
    waiting -= released.size();
    return released;
  }
}
