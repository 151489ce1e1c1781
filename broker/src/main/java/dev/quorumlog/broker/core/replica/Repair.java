package dev.quorumlog.broker.core.replica;

import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.core.cluster.Timers;
import dev.quorumlog.broker.core.metadata.Names;
import dev.quorumlog.raft.Entry;
import dev.quorumlog.store.DamagedEntry;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.Refusal;
import java.util.Collection;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/** One damaged entry, from when it is found until it is repaired or gone. */
public final class Repair {
  /** How long a reader waits for the first search before it is told to try again. */
  public static final int WAIT_MILLIS = 3000;

  private static final int FIRST_PAUSE_MILLIS = 100;
  private static final int MAX_PAUSE_MILLIS = 30_000;

  /** A caller that needs a fresh verdict gets one no more often than this. */
  private static final int HURRIED_PAUSE_MILLIS = 250;

  private final Replica replica;
  private final long slot;
  private final Set<Runnable> watchers = new LinkedHashSet<>(0);
  private DamagedEntry entry;
  private Damage.State state = Damage.State.REPAIRING;
  private List<Integer> awaited = List.of();
  private boolean over;
  private long searchedAt;
  private long dueAt;
  private int pauseMillis = FIRST_PAUSE_MILLIS;

  Repair(Replica replica, DamagedEntry entry) {
    this.replica = replica;
    this.entry = entry;
    slot = replica.slot();
    dueAt = replica.nowMillis();
    searchedAt = dueAt - HURRIED_PAUSE_MILLIS;
  }

  /** Whether the entry has been written again, or has left the log. */
  public boolean isOver() {
    return over;
  }

  public Damage.State state() {
    return state;
  }

  /** Runs a task, once, when the search under way or the next one ends. */
  public void watch(Runnable watcher) {
    watchers.add(watcher);
  }

  public void unwatch(Runnable watcher) {
    watchers.remove(watcher);
  }

  /** What a reader of the entry is told. */
  public Refusal refusal() {
    Damage damage = describe();
    String what =
        "Offsets %d-%d of %s are damaged on broker %d"
            .formatted(
                damage.firstOffset(), damage.endOffset() - 1, replica, replica.services().nodeId());
    return switch (state) {
      case REPAIRING ->
          Refusals.of(ErrorCode.KAFKA_STORAGE_ERROR, what + " and are being repaired. Try again.");
      case WAITING ->
          Refusals.of(
              ErrorCode.KAFKA_STORAGE_ERROR,
              what + ". They are repaired once " + Names.inWords(awaited) + " can give a copy.");
      case LOST ->
          Refusals.of(
              ErrorCode.CORRUPT_MESSAGE,
              what
                  + ", and no replica has a good copy. `quorumlog partition skip-damaged` lets"
                  + " consumers pass them.");
    };
  }

  void await(Reply<Repair> reply) {
    var waiter =
        new Runnable() {
          final Timers.Timer timeout = replica.services().timers().after(WAIT_MILLIS, this);

          @Override
          public void run() {
            timeout.cancel();
            unwatch(this);
            if (over) {
              reply.done(Repair.this);
            } else {
              reply.refuse(refusal());
            }
          }
        };
    watch(waiter);
  }

  public Damage describe() {
    Entry head = head();
    return new Damage(
        replica.group(),
        head.index(),
        head.term(),
        EntryStart.offset(head),
        head.position().endOffset(),
        head.index() <= replica.raft().commitIndex(),
        state,
        awaited);
  }

  Replica replica() {
    return replica;
  }

  long slot() {
    return slot;
  }

  DamagedEntry entry() {
    return entry;
  }

  Entry head() {
    return entry.head();
  }

  List<Integer> awaited() {
    return awaited;
  }

  long dueAt() {
    return dueAt;
  }

  boolean isWatched() {
    return !watchers.isEmpty();
  }

  /** Whether the log still has this entry. */
  boolean isCurrent() {
    return slot == replica.slot() && replica.stores(head().index(), head().term());
  }

  /** Compaction may have thinned the entry since it was reported. */
  void update(DamagedEntry found) {
    entry = found;
  }

  void hurry() {
    pauseMillis = FIRST_PAUSE_MILLIS;
    dueAt = Math.min(dueAt, searchedAt + HURRIED_PAUSE_MILLIS);
  }

  /** A search has begun. The next is due later, unless something hurries it meanwhile. */
  void searching() {
    searchedAt = replica.nowMillis();
    dueAt = searchedAt + pauseMillis;
    pauseMillis = Math.min(MAX_PAUSE_MILLIS, 2 * pauseMillis);
  }

  void notFound(Damage.State verdict, Collection<Integer> mayHaveIt) {
    state = verdict;
    awaited = List.copyOf(mayHaveIt);
    wakeWatchers();
  }

  void end() {
    over = true;
    wakeWatchers();
  }

  private void wakeWatchers() {
    List<Runnable> woken = List.copyOf(watchers);
    watchers.clear();
    woken.forEach(Runnable::run);
    replica.needFlush();
  }
}
