package dev.quorumlog.broker.core.partition;

import com.google.protobuf.ByteString;
import dev.quorumlog.broker.contract.settings.TopicSettings;
import dev.quorumlog.broker.core.metadata.Topic;
import dev.quorumlog.broker.core.partition.transaction.Coordinators;
import dev.quorumlog.broker.core.partition.transaction.Transactions;
import dev.quorumlog.broker.core.replica.Leadership;
import dev.quorumlog.broker.core.replica.LogRange;
import dev.quorumlog.broker.core.replica.Replica;
import dev.quorumlog.broker.core.replica.StateMachine;
import dev.quorumlog.broker.core.replica.StoredReplica;
import dev.quorumlog.internal.PartitionState;
import dev.quorumlog.internal.QuarantineRecord;
import dev.quorumlog.raft.Entry;
import dev.quorumlog.raft.LogBase;
import dev.quorumlog.raft.Position;
import dev.quorumlog.raft.RaftStorage;
import dev.quorumlog.raft.Terms;
import dev.quorumlog.records.BatchHeader;
import dev.quorumlog.store.Change;
import dev.quorumlog.store.StoreReader;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * One replica's committed view of a log of record batches: its ends, producers and transactions.
 */
public final class Partition implements StateMachine {
  /** A restart replays at most this many heads to rebuild the producers. */
  private static final int CHECKPOINT_ENTRIES = 256;

  private final Replica replica;
  private final Compactions compactions;
  private final Proposals proposals;
  private final Set<Runnable> watchers = new LinkedHashSet<>(0);
  private PartitionState state;
  private Producers producers;
  private Transactions transactions;
  private PartitionRepairRules repairRules;
  private Cleaner cleaner;
  private CompactionPasses passes;
  private long appliedIndex;
  private Position applied;
  private long announcedEnd;
  private int openSnapshots;

  Partition(
      Replica replica, StoredReplica saved, Compactions compactions, Coordinators coordinators) {
    this.replica = replica;
    this.compactions = compactions;
    proposals = new Proposals(this, coordinators);
    restore(saved.outline().base(), saved.rows());
    for (Entry head : saved.replayed()) {
      appliedIndex = head.index();
      applied = head.position();
      if (head.kind() == Entry.Kind.RECORDS && head.index() > state.getCheckpointIndex()) {
        applyBatch(head);
      } else if (StoredReplica.isPreface(head)) {
        Command.decode(head.payload()).orElseThrow().applyTo(this);
      }
    }
    appliedIndex = saved.appliedIndex();
  }

  /** The first offset that can be read. */
  public long startOffset() {
    return Math.min(state.getStartOffset(), applied.endOffset());
  }

  @Override
  public long endOffset() {
    return applied.endOffset();
  }

  /** Where a reader of committed records stops: at the first open transaction, or at the end. */
  public long stableOffset() {
    return Math.max(startOffset(), Math.min(transactions.openFrom(), endOffset()));
  }

  /** The bytes appended since the log's start. */
  public long sizeBytes() {
    return Math.max(0, replica.raft().log().lastPosition().totalBytes() - state.getStartBytes());
  }

  @Override
  public long recordBytes() {
    return passes.recordBytes();
  }

  @Override
  public long appliedIndex() {
    return appliedIndex;
  }

  @Override
  public long lastStampMillis() {
    return applied.appendedAtMillis();
  }

  @Override
  public boolean apply(Entry entry) {
    boolean isCommand = entry.kind() == Entry.Kind.COMMAND;
    Optional<Command> command = isCommand ? Command.decode(entry.payload()) : Optional.empty();
    if (isCommand && command.isEmpty()) {
      return false;
    }
    if (applied.endOffset() == 0 && entry.kind() == Entry.Kind.RECORDS) {
      cleaner.retention().began(entry.position().appendedAtMillis());
    }
    appliedIndex = entry.index();
    applied = entry.position();
    switch (entry.kind()) {
      case RECORDS -> applyBatch(entry);
      case COMMAND -> command.orElseThrow().applyTo(this);
      case MEMBERSHIP -> applyMembership(entry);
      case NOOP -> {}
    }
    if (appliedIndex - state.getCheckpointIndex() >= CHECKPOINT_ENTRIES) {
      checkpoint();
    }
    return true;
  }

  @Override
  public void flush(long now) {
    if (announcedEnd != applied.endOffset()) {
      announcedEnd = applied.endOffset();
      wakeWatchers();
      if (cleaner.retention().isOverrun()) {
        cleaner.check();
      }
    } else if (!watchers.isEmpty() && replica.isLedElsewhere()) {
      wakeWatchers();
    }
  }

  @Override
  public void lead(Leadership leadership) {
    proposals.lead(leadership);
    wakeWatchers();
  }

  @Override
  public void resign() {
    producers.dropAppended();
    proposals.resign();
    wakeWatchers();
  }

  @Override
  public RaftStorage.Snapshot openSnapshot() {
    openSnapshots++;
    return new PartitionSnapshot(this, () -> openSnapshots--);
  }

  @Override
  public void restore(LogBase base, NavigableMap<String, ByteString> rows) {
    state = Checkpoints.stateIn(rows);
    repairRules = new PartitionRepairRules(this, rows);
    cleaner = new Cleaner(this);
    passes = new CompactionPasses(this, rows);
    transactions = new Transactions(rows);
    producers = new Producers(rows, state.getForgotProducers(), transactions::isOpen);
    appliedIndex = base.index();
    applied = base.position();
    if (owesCompaction()) {
      compactions.add(this);
    }
  }

  @Override
  public boolean canRewindTo(long index, Position position) {
    LogBase base = replica.raft().log().base();
    // A discarded command may have hidden records that the new history still has.
    return (state.getStartOffset() <= base.position().endOffset() || index >= appliedIndex)
        && transactions.canForgetAfter(index, appliedIndex, base.index());
  }

  @Override
  public void rewindTo(long index, Position position) {
    if (index < appliedIndex) {
      appliedIndex = index;
      applied = position;
    }
    forgetAfter(index, position.endOffset());
  }

  @Override
  public Function<StoreReader, QuarantineRecord> describeLoss(LogRange discarded) {
    return DiscardedTransactions.torn(this, discarded);
  }

  @Override
  public PartitionRepairRules repairRules() {
    return repairRules;
  }

  @Override
  public void close() {
    wakeWatchers();
  }

  public Replica replica() {
    return replica;
  }

  public Producers producers() {
    return producers;
  }

  public Transactions transactions() {
    return transactions;
  }

  public Proposals proposals() {
    return proposals;
  }

  /** Whether a mirror or a restore has the log to itself. */
  public boolean isClosed() {
    Topic topic = replica.services().metadata().topic(replica.group().topic());
    return topic != null && topic.isClosed();
  }

  /** Null once the topic is deleted. */
  @Nullable TopicSettings settings() {
    Topic topic = replica.services().metadata().topic(replica.group().topic());
    return topic == null ? null : topic.settings();
  }

  Cleaner cleaner() {
    return cleaner;
  }

  CompactionPasses passes() {
    return passes;
  }

  PartitionState state() {
    return state;
  }

  public Position applied() {
    return applied;
  }

  /** No entry below this index is stored. */
  public long firstIndex() {
    return Math.max(1, state.getFirstIndex());
  }

  public LogRange appliedRange() {
    return new LogRange(replica.slot(), firstIndex(), appliedIndex);
  }

  /** A snapshot may name an order whose entry has yet to arrive and move the base. */
  long compactThroughIndex() {
    return Math.min(state.getCompactThroughIndex(), replica.raft().log().base().index());
  }

  /** Has this replica go over what the leaders have ordered so far once more. */
  void compactAgain() {
    compactions.add(this);
  }

  boolean isSendingSnapshot() {
    return openSnapshots > 0;
  }

  /** Runs a task whenever records are committed or the leader changes, until it is unwatched. */
  public void watch(Runnable watcher) {
    watchers.add(watcher);
  }

  public void unwatch(Runnable watcher) {
    watchers.remove(watcher);
  }

  /** This replica has carried out the order to compact that the given state held. */
  void compacted(PartitionState ordered) {
    if (ordered.getCompactThroughIndex() == state.getCompactThroughIndex()
        && ordered.getTombstoneHorizonMs() == state.getTombstoneHorizonMs()) {
      state = state.toBuilder().setCompactionPending(false).build();
      checkpoint();
    } else {
      compactions.add(this);
    }
  }

  /** A pass that met damage has left work that may be possible by now. */
  private boolean owesCompaction() {
    return state.getCompactionPending()
        || repairRules.cleanThroughIndex() < state.getCompactThroughIndex();
  }

  private void applyBatch(Entry entry) {
    replica.clock().observe(entry.term(), entry.position().appendedAtMillis());
    // A log of format 1 does not carry the setting, and its other replicas go by their own too.
    long expiryMillis =
        state.getProducerExpiryMs() != 0
            ? state.getProducerExpiryMs()
            : replica.services().metadata().settings().producerExpiryMillis();
    BatchHeader header = BatchHeader.of(entry.payload());
    transactions.applyBatch(entry, header);
    producers.apply(entry, header, expiryMillis);
  }

  private void applyMembership(Entry entry) {
    if (entry.term() == Terms.firstOf(Terms.generationOf(entry.term()))) {
      // A snapshot may have told of a batch at the very index that this entry has taken.
      forgetAfter(entry.index() - 1, entry.position().endOffset());
    }
  }

  /** The first such entry also marks where the log's leaders stopped stamping by wall clocks. */
  void setProducerExpiry(long millis) {
    long ownClockIndex = state.getOwnClockIndex() == 0 ? appliedIndex : state.getOwnClockIndex();
    state = state.toBuilder().setProducerExpiryMs(millis).setOwnClockIndex(ownClockIndex).build();
    checkpoint();
  }

  void restate() {
    transactions.applyRestatement(appliedIndex, endOffset());
    checkpoint();
    wakeWatchers();
  }

  void delete(Command.Delete order) {
    long through = order.throughIndex();
    rebase(through, order.position());
    PartitionState.Builder next =
        state.toBuilder().setStartOffset(Math.max(state.getStartOffset(), order.startOffset()));
    if (through >= firstIndex()) {
      next.setFirstIndex(through + 1).setStartBytes(order.position().totalBytes());
      replica.disk().add(new Change.TruncatePrefix(replica.slot(), through + 1));
    }
    state = next.build();
    transactions.forgetAbortsBefore(startOffset());
    checkpoint();
  }

  void compact(Command.Compact order) {
    rebase(order.throughIndex(), order.position());
    state =
        state.toBuilder()
            .setCompactThroughIndex(Math.max(order.throughIndex(), state.getCompactThroughIndex()))
            .setTombstoneHorizonMs(order.horizonMillis())
            .setCompactionPending(true)
            .build();
    compactions.add(this);
    checkpoint();
  }

  private void rebase(long index, Position position) {
    replica.raft().log().rebase(index, position);
    replica.applier().evictThrough(index);
  }

  /** Drops state that came from entries after an index, which an override has discarded. */
  private void forgetAfter(long index, long endOffset) {
    transactions.forgetAfter(index, endOffset);
    producers.truncateAfter(index);
    repairRules.forgetAfter(index);
    if (state.getOwnClockIndex() > index) {
      state = state.toBuilder().clearOwnClockIndex().clearProducerExpiryMs().build();
    }
    state = state.toBuilder().setStartOffset(startOffset()).build();
    checkpoint();
  }

  private void checkpoint() {
    state =
        state.toBuilder()
            .setCheckpointIndex(appliedIndex)
            .setForgotProducers(producers.forgotSome())
            .build();
    producers.save(replica.slot(), replica.disk()::add);
    transactions.save(replica.slot(), replica.disk()::add);
    replica.disk().putRow(replica.slot(), Checkpoints.ROW, state.toByteString());
  }

  private void wakeWatchers() {
    if (!watchers.isEmpty()) {
      List.copyOf(watchers).forEach(Runnable::run);
    }
  }
}
