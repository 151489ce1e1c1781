package dev.quorumlog.broker.core.partition;

import com.google.common.collect.Maps;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.core.partition.transaction.Coordinators;
import dev.quorumlog.broker.core.partition.transaction.Transactions;
import dev.quorumlog.broker.core.replica.Leadership;
import dev.quorumlog.broker.core.replica.LogRange;
import dev.quorumlog.broker.core.replica.Replica;
import dev.quorumlog.internal.Marker;
import dev.quorumlog.internal.OpenTransactionRecord;
import dev.quorumlog.internal.Preface;
import dev.quorumlog.internal.ResolveRequest;
import dev.quorumlog.raft.Entry;
import dev.quorumlog.records.BatchHeader;
import dev.quorumlog.records.CheckedBatch;
import dev.quorumlog.records.Markers;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/**
 * Begins and ends a partition's transactions during one term of leading. It knows them as of its
 * last append, and asks the coordinator about any that stays open, so that none can hang. Only a
 * task that {@link Replica#whenWritable} runs may make one, or have it append.
 */
public final class TransactionLeader {
  /** In one partition. It leaves room for others among the producers that a partition remembers. */
  public static final int MAX_OPEN = 5000;

  /** How old a transaction is when its coordinator is first asked about it, and how often after. */
  private static final int ASK_MILLIS = 5000;

  private final Partition partition;
  private final Replica replica;
  private final Leadership leadership;
  private final Coordinators coordinators;

  /** By producer id. The end offsets are not kept up. */
  private final Map<Long, OpenTransactionRecord> open = new LinkedHashMap<>();

  /** The producers of those that an earlier leader opened, until they are admitted again. */
  private final Set<Long> inherited = new TreeSet<>();

  /** No marker is after this entry. */
  private long lastMarkerIndex;

  private boolean mayHaveRestored = true;
  private boolean watching;
  private boolean mayLackMarkers;
  private boolean searching;

  TransactionLeader(Partition partition, Leadership leadership, Coordinators coordinators) {
    this.partition = partition;
    this.leadership = leadership;
    this.coordinators = coordinators;
    replica = partition.replica();
    mayLackMarkers = partition.transactions().mayLackMarkers();
    lastMarkerIndex = partition.transactions().throughIndex();
    partition.transactions().open().forEach(one -> open.put(one.getProducerId(), one));
    inherited.addAll(open.keySet());
  }

  /** Settles what an unclean election has left open, before anything else is appended. */
  void start() {
    if (partition.transactions().owesRestatement()) {
      restate();
      settle(0);
    }
    if (mayLackMarkers && !partition.isClosed()) {
      searching = true;
      search();
    }
    watch();
  }

  public @Nullable OpenTransactionRecord open(long producerId) {
    return open.get(producerId);
  }

  /**
   * Whether a producer's open transaction may be one that has ended, and lost its marker to an
   * unclean election. In version 1 the next one's batches would pass for its own.
   */
  public boolean isInDoubt(long producerId) {
    return inherited.contains(producerId);
  }

  /** The coordinator has said that the producer's open transaction is its present one. */
  public void confirm(long producerId) {
    inherited.remove(producerId);
  }

  /**
   * Whether no transaction may begin just now, as its marker could be taken for an earlier one's.
   */
  public boolean isSearching() {
    return searching;
  }

  public boolean isFull() {
    return open.size() >= MAX_OPEN;
  }

  /** Appends the first batch of a transaction, whose producer has no other open here. */
  public Entry begin(
      long number, String transactionalId, CheckedBatch batch, long baseOffset, long stampMillis) {
    var begin =
        OpenTransactionRecord.newBuilder()
            .setNumber(number)
            .setTransactionalId(transactionalId)
            .build();
    Preface preface = Preface.newBuilder().setBegin(begin).build();
    Entry entry = partition.proposals().append(leadership, preface, batch, baseOffset, stampMillis);
    open.put(batch.header().producerId(), Transactions.begun(begin, batch.header(), stampMillis));
    mayHaveRestored |= number == Transactions.RESTORED;
    watch();
    return entry;
  }

  /**
   * Appends a marker if its transaction is open, and says whether it did. A closed topic takes its
   * markers only from the log that it copies.
   */
  public boolean end(Marker marker) {
    OpenTransactionRecord transaction = open.get(marker.getProducerId());
    if (transaction == null
        || transaction.getNumber() != marker.getNumber()
        || partition.isClosed()) {
      return false;
    }
    end(transaction, marker);
    return true;
  }

  private void end(OpenTransactionRecord transaction, Marker marker) {
    CheckedBatch batch =
        Markers.of(
            transaction.getProducerId(),
            Math.max(marker.getProducerEpoch(), transaction.getProducerEpoch()),
            marker.getCommit(),
            marker.getCoordinatorEpoch(),
            replica.services().peers().lateTimeMillis());
    appendMarker(
        batch,
        marker.getCommit(),
        partition.proposals().endOffset(),
        replica.clock().stampMillis());
  }

  /** Replies once every marker so far is safe. */
  public void awaitMarkers(long deadline, Reply<Long> reply) {
    leadership.await(Leadership.Until.HELD, lastMarkerIndex, deadline, reply);
  }

  /**
   * Appends a transactional batch or a marker out of another log, at the offset that it carries.
   */
  public void restore(CheckedBatch batch, long stampMillis) {
    BatchHeader header = batch.header();
    if (header.isMarker()) {
      appendMarker(batch, Markers.commits(batch.bytes()), header.baseOffset(), stampMillis);
    } else if (open.containsKey(header.producerId()) || header.recordCount() == 0) {
      // A batch that compaction has emptied may outlive its marker, so it begins nothing.
      partition.proposals().append(leadership, batch, header.baseOffset(), stampMillis);
    } else {
      begin(Transactions.RESTORED, "", batch, header.baseOffset(), stampMillis);
    }
  }

  /** Aborts the transactions whose markers will not come from a coordinator, and gives them. */
  public List<OpenTransactionRecord> abortRestored() {
    List<OpenTransactionRecord> found =
        mayHaveRestored
            ? open.values().stream().filter(Transactions::isUncoordinated).toList()
            : List.of();
    mayHaveRestored = false;
    found.forEach(this::abort);
    return found;
  }

  /** Ends the restored transactions with no marker, since all their records are being deleted. */
  public void forgetRestored() {
    if (open.values().removeIf(Transactions::isUncoordinated)) {
      restate();
    }
  }

  /** Aborts a transaction that no coordinator will end. */
  public void abort(OpenTransactionRecord transaction) {
    end(transaction, Marker.getDefaultInstance());
  }

  /**
   * Asks the coordinator about a transaction, and appends its marker if it has ended. The reply
   * gives the marker, which is empty if it has not, and may append too.
   *
   * @param abort have the coordinator abort it if it is still open
   */
  public void resolve(OpenTransactionRecord transaction, boolean abort, Reply<Marker> reply) {
    coordinators.resolve(
        ResolveRequest.newBuilder()
            .setTransactionalId(transaction.getTransactionalId())
            .setProducerId(transaction.getProducerId())
            .setProducerEpoch(transaction.getProducerEpoch())
            .setNumber(transaction.getNumber())
            .setAbort(abort)
            .build(),
        reply.after(
            response ->
                whenWritable(
                    reply,
                    () -> {
                      if (response.hasMarker()) {
                        end(response.getMarker());
                      }
                      reply.done(response.getMarker());
                    })));
  }

  /** Runs a task that appends, unless this term is over by the time that it can. */
  public void whenWritable(Reply<?> reply, Runnable task) {
    replica.whenWritable(
        partition.proposals().deadline(),
        reply.after(
            current -> {
              if (current == leadership) {
                task.run();
              } else {
                reply.refuse(replica.explain().notLeader());
              }
            }));
  }

  private void appendMarker(CheckedBatch marker, boolean commit, long offset, long stampMillis) {
    Preface preface =
        commit ? Preface.getDefaultInstance() : Preface.newBuilder().setAbort(true).build();
    lastMarkerIndex =
        partition.proposals().append(leadership, preface, marker, offset, stampMillis).index();
    open.remove(marker.header().producerId());
    inherited.remove(marker.header().producerId());
  }

  private void restate() {
    long endOffset = partition.proposals().endOffset();
    Preface.Builder preface = Preface.newBuilder().setMayLackMarkers(mayLackMarkers);
    open.values().forEach(one -> preface.addOpen(one.toBuilder().setEndOffset(endOffset)));
    partition.proposals().restate(leadership, preface.build());
  }

  /**
   * Writes the markers again of transactions that this replica knew to be committed before its log
   * lost them. No reader waits for these, but a backup or a mirror would find them open.
   */
  private void search() {
    if (!leadership.isCurrent()) {
      return;
    }
    LogRange range = partition.appliedRange();
    long startOffset = partition.startOffset();
    Set<Long> known = new TreeSet<>(open.keySet());
    partition.transactions().open().forEach(one -> known.add(one.getProducerId()));
    Reply<Long> again =
        Reply.of(
            index -> {}, refusal -> replica.services().timers().after(ASK_MILLIS, this::search));
    replica.readSynced(
        store -> DiscardedTransactions.unmarked(store, range, startOffset),
        found ->
            whenWritable(again, () -> mark(Maps.filterKeys(found, id -> !known.contains(id)))));
  }

  private void mark(Map<Long, Short> committed) {
    committed.forEach(
        (id, epoch) -> {
          if (!open.containsKey(id)) {
            var ended =
                OpenTransactionRecord.newBuilder().setProducerId(id).setProducerEpoch(epoch);
            end(ended.build(), Marker.newBuilder().setCommit(true).build());
          }
        });
    searching = false;
    mayLackMarkers = false;
    restate();
  }

  private void watch() {
    if (!watching && !open.isEmpty()) {
      watching = true;
      replica.services().timers().after(ASK_MILLIS, this::check);
    }
  }

  private void check() {
    watching = false;
    if (leadership.isCurrent()) {
      whenWritable(Reply.ignored(), () -> settle(ASK_MILLIS));
      watch();
    }
  }

  private void settle(long minAgeMillis) {
    if (partition.isClosed()) {
      return;
    }
    long now = replica.clock().nowMillis();
    for (OpenTransactionRecord transaction : List.copyOf(open.values())) {
      // After an unclean election the log's clock may be behind a stamp.
      long ageMillis = Math.abs(now - transaction.getBeganAtMs());
      if (transaction.getNumber() == Transactions.ABORTED) {
        abort(transaction);
      } else if (transaction.getNumber() != Transactions.RESTORED && ageMillis >= minAgeMillis) {
        resolve(transaction, false, Reply.ignored());
      }
    }
  }
}
