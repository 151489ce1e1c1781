package dev.quorumlog.broker.core.replica;

import com.google.protobuf.ByteString;
import com.google.protobuf.Message;
import dev.quorumlog.broker.contract.call.Operation;
import dev.quorumlog.broker.contract.call.PeerOperations;
import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.broker.core.cluster.Calls;
import dev.quorumlog.broker.core.host.Services;
import dev.quorumlog.broker.core.host.Slots;
import dev.quorumlog.internal.EntryRequest;
import dev.quorumlog.internal.EntryResponse;
import dev.quorumlog.raft.Entry;
import dev.quorumlog.store.DamagedEntry;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Set;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The damaged entries of a node's replicas, and when each is next searched for. Only the node's
 * loop may use it. A row in the replica's slot names each, so that a restart forgets none.
 */
public final class Repairs {
  private static final Logger LOG = LoggerFactory.getLogger(Repairs.class);
  private static final String ROW = "~damaged/";
  private static final int MAX_OPEN = 10_000;
  private static final int MAX_SEARCHES = 4;

  /**
   * Totals since the node started.
   *
   * @param found damaged entries, each counted once however often it is reported
   * @param repaired those that have been written again, or are no longer needed
   * @param fetchedBytes what other nodes have sent for repairs
   */
  public record Counts(long found, long repaired, long fetchedBytes) {}

  private record Key(long slot, long index, long term) {
    static Key of(long slot, Entry head) {
      return new Key(slot, head.index(), head.term());
    }
  }

  private final Services services;
  private final Calls calls;
  private final Map<Key, Repair> open = new LinkedHashMap<>();

  /** Each has one search at a time, since one repair may rewrite entries that another has read. */
  private final Set<Replica> searching = new LinkedHashSet<>();

  private final Alarm alarm;
  private long found;
  private long repaired;
  private long fetchedBytes;

  Repairs(Services services, Calls calls) {
    this.services = services;
    this.calls = calls;
    alarm = new Alarm(services.timers(), this::startDue);
  }

  /**
   * Has an entry repaired, if a read found one damaged. It is harmless to report one twice, or one
   * that has since gone.
   *
   * @param slot the replica's slot when the read began
   * @return null if there is none, it has gone, or too many are damaged to take one more now
   */
  public @Nullable Repair report(Replica replica, long slot, @Nullable DamagedEntry entry) {
    if (entry == null
        || slot != replica.slot()
        || !replica.stores(entry.head().index(), entry.head().term())) {
      return null;
    }
    Entry head = entry.head();
    Repair repair = open.get(Key.of(slot, head));
    if (repair == null && hasRoom()) {
      repair = new Repair(replica, entry);
      open.put(Key.of(slot, head), repair);
      found++;
      LOG.warn("Entry {} of {} is damaged", head.index(), replica);
      services.disk().putRow(slot, ROW + head.index(), ByteString.EMPTY);
      alarm.ringBy(repair.dueAt());
    }
    return repair;
  }

  /** Replies once the next search has repaired what was reported. It refuses after a short wait. */
  public void await(@Nullable Repair reported, Reply<Repair> reply) {
    if (reported == null) {
      reply.refuse(Refusals.failedRead());
    } else {
      reported.await(reply);
      hurry(reported);
    }
  }

  /** Searches again soon, for a caller that must not act on an old verdict. */
  public void hurry(Repair repair) {
    repair.hurry();
    alarm.ringBy(repair.dueAt());
  }

  /** The same for all of a replica's damaged entries. */
  public void hurry(Replica replica) {
    of(replica).forEach(this::hurry);
  }

  public Counts counts() {
    return new Counts(found, repaired, fetchedBytes);
  }

  /** What is still damaged. */
  public List<Damage> open() {
    return open.values().stream().filter(Repair::isCurrent).map(Repair::describe).toList();
  }

  /** What is still damaged in one replica. */
  public List<Damage> open(Replica replica) {
    return of(replica).stream().map(Repair::describe).toList();
  }

  /** The question that asks another node for its copy of an entry. */
  public static EntryRequest.Builder requestFor(GroupId group, Entry head) {
    return EntryRequest.newBuilder()
        .setGroup(group.toName())
        .setIndex(head.index())
        .setTerm(head.term());
  }

  /** Asks another node on behalf of a repair. */
  public void fetch(int node, EntryRequest request, Reply<EntryResponse> reply) {
    call(node, PeerOperations.FETCH_ENTRY, request, reply);
  }

  /** Makes a call whose answer counts as fetched for repairs. */
  public <Q extends Message, R extends Message> void call(
      int node, Operation<Q, R> operation, Q request, Reply<R> reply) {
    calls.call(
        node,
        operation,
        request,
        CopySearch.CALL_MILLIS,
        reply.after(
            response -> {
              fetchedBytes += response.getSerializedSize();
              reply.done(response);
            }));
  }

  /** The entries that were damaged when the replica with these rows was last open. */
  static List<Long> indexesIn(NavigableMap<String, ByteString> rows) {
    return Slots.withPrefix(rows, ROW).keySet().stream()
        .map(key -> Long.valueOf(key.substring(ROW.length())))
        .toList();
  }

  /** Takes up what a replica finds damaged when it opens, and forgets the rest. */
  void resume(Replica replica, StoredReplica saved) {
    Set<Long> stale = new TreeSet<>(indexesIn(saved.rows()));
    for (DamagedEntry damaged : saved.damaged()) {
      if (report(replica, replica.slot(), damaged) != null) {
        stale.remove(damaged.head().index());
      }
    }
    stale.forEach(index -> services.disk().removeRow(replica.slot(), ROW + index));
  }

  /** Some node has come or gone. */
  void reconsider() {
    open.values().forEach(this::hurry);
  }

  public List<Repair> of(Replica replica) {
    return open.values().stream()
        .filter(repair -> repair.replica() == replica && repair.isCurrent())
        .toList();
  }

  /** The repair's changes are on disk, or its entry has left the log. */
  void end(Repair repair) {
    if (open.remove(Key.of(repair.slot(), repair.head()), repair)) {
      repaired++;
      Replica replica = repair.replica();
      if (!replica.isClosed() && replica.slot() == repair.slot()) {
        services.disk().removeRow(repair.slot(), ROW + repair.head().index());
      }
    }
    repair.end();
  }

  /** A hopeless entry makes way, so that it cannot keep one with a good copy from its repair. */
  private boolean hasRoom() {
    if (open.size() >= MAX_OPEN) {
      open.values().stream()
          .filter(repair -> repair.state() == Damage.State.LOST && !repair.isWatched())
          .findFirst()
          .ifPresent(repair -> open.remove(Key.of(repair.slot(), repair.head())));
    }
    return open.size() < MAX_OPEN;
  }

  /** Readers' entries go first, and then whichever has been due longest. */
  private void startDue() {
    long now = services.nowMillis();
    while (searching.size() < MAX_SEARCHES) {
      Repair next =
          open.values().stream()
              .filter(repair -> !searching.contains(repair.replica()))
              .min(
                  Comparator.comparing(
                          (Repair repair) -> !(repair.isWatched() && repair.dueAt() <= now))
                      .thenComparingLong(Repair::dueAt))
              .orElse(null);
      if (next == null) {
        return;
      }
      if (next.dueAt() > now) {
        alarm.ringBy(next.dueAt());
        return;
      }
      searching.add(next.replica());
      next.searching();
      new CopySearch(this, next, () -> searched(next)).start();
    }
  }

  private void searched(Repair repair) {
    searching.remove(repair.replica());
    alarm.ringBy(services.nowMillis());
  }
}
