package dev.quorumlog.broker.core.partition.read;

import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.core.partition.Partition;
import dev.quorumlog.broker.core.partition.Partitions;
import dev.quorumlog.broker.core.replica.Leadership;
import dev.quorumlog.broker.core.replica.Repair;
import dev.quorumlog.broker.core.replica.Replica;
import dev.quorumlog.raft.RaftLog;
import dev.quorumlog.raft.TermHistory;
import dev.quorumlog.store.DamagedEntry;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.OffsetAnswer;
import dev.quorumlog.v1.OffsetQuery;
import dev.quorumlog.v1.Refusal;
import java.util.function.Consumer;

/** Answers one question about a partition's offsets. */
final class OffsetLookup {
  static final OffsetAnswer NONE =
      OffsetAnswer.newBuilder().setOffset(-1).setTimestamp(-1).setLeaderEpoch(-1).build();

  private final Partition partition;
  private final Replica replica;
  private final OffsetQuery query;
  private final Consumer<OffsetAnswer> then;

  private OffsetLookup(Partition partition, OffsetQuery query, Consumer<OffsetAnswer> then) {
    this.partition = partition;
    this.query = query;
    this.then = then;
    replica = partition.replica();
  }

  static void answer(Partitions partitions, OffsetQuery query, Consumer<OffsetAnswer> then) {
    try {
      new OffsetLookup(partitions.local(query.getTopic(), 0, query.getPartition()), query, then)
          .start();
    } catch (RefusedException e) {
      then.accept(refused(e.refusal()));
    }
  }

  private void start() {
    ReadRole role = ReadRole.of(replica);
    Visibility.check(query.getIsolation());
    Leadership leadership = replica.leadership();
    if (leadership == null) {
      answer(role == ReadRole.SURVIVOR);
    } else if (leadership.leader().awaitsController() && leadership.shortage() != null) {
      answer(true);
    } else {
      // A deposed leader's start or end would be behind one that a reader has already seen.
      leadership.confirm(
          replica.nowMillis() + ReadRole.CONFIRM_MILLIS,
          Reply.of(
              index -> answer(false),
              refusal -> then.accept(refused(replica.explain().notLeader()))));
    }
  }

  private void answer(boolean lowerBound) {
    RaftLog log = replica.raft().log();
    long start = partition.startOffset();
    switch (query.getKind()) {
      case LATEST -> then.accept(latest(lowerBound));
      case EARLIEST -> then.accept(at(start, epochAt(start), lowerBound));
      case END_OF_EPOCH -> then.accept(endOfEpoch(log, lowerBound));
      case TIMESTAMP, MAX_TIMESTAMP -> search(lowerBound);
      case UNRECOGNIZED ->
          then.accept(
              refused(Refusals.of(ErrorCode.INVALID_REQUEST, "Unknown kind of offset query.")));
    }
  }

  private OffsetAnswer latest(boolean lowerBound) {
    long end = Visibility.of(partition, query.getIsolation()).endOffset();
    long epoch =
        end == partition.endOffset()
            ? replica.raft().log().termAt(partition.appliedIndex())
            : epochAt(end);
    // The records of an open transaction are still to be read.
    long trailing =
        end > partition.stableOffset() ? 0 : end - partition.transactions().recordsEndOffset();
    return at(end, epoch, lowerBound).toBuilder().setTrailingOffsets(Math.max(0, trailing)).build();
  }

  private long epochAt(long offset) {
    return replica.raft().log().terms().starts().stream()
        .filter(start -> start.offset() <= offset)
        .mapToLong(TermHistory.Start::term)
        .max()
        .orElse(-1);
  }

  private OffsetAnswer endOfEpoch(RaftLog log, boolean lowerBound) {
    EpochEnd end = EpochEnd.of(replica, query.getLeaderEpoch());
    if (end != null && end.nextIndex() <= partition.appliedIndex()) {
      return at(end.offset(), end.epoch(), false);
    }
    // A survivor may be behind the reader, which must not take that for a truncation.
    return lowerBound
        ? at(Long.MAX_VALUE, query.getLeaderEpoch(), true)
        : at(
            log.lastPosition().endOffset(),
            Math.min(query.getLeaderEpoch(), log.lastTerm()),
            false);
  }

  private static OffsetAnswer at(long offset, long epoch, boolean lowerBound) {
    return NONE.toBuilder()
        .setOffset(offset)
        .setLeaderEpoch((int) epoch)
        .setIsLowerBound(lowerBound)
        .build();
  }

  private void search(boolean lowerBound) {
    long slot = replica.slot();
    TimeSearch search =
        new TimeSearch(
            partition.appliedRange(),
            partition.startOffset(),
            Visibility.of(partition, query.getIsolation()));
    boolean largest = query.getKind() == OffsetQuery.Kind.MAX_TIMESTAMP;
    long timestamp = largest ? partition.applied().maxTimestamp() : query.getTimestamp();
    long history = replica.history();
    replica
        .disk()
        .tryReadSynced(
            store -> largest ? search.largest(store, timestamp) : search.from(store, timestamp),
            found -> {
              DamagedEntry damaged = found.damaged();
              if (history != replica.history()) {
                then.accept(refused(replica.explain().notLeader()));
              } else if (damaged == null) {
                then.accept(found.answer().toBuilder().setIsLowerBound(lowerBound).build());
              } else {
                Reply<Repair> again =
                    Reply.of(repair -> search(lowerBound), why -> then.accept(refused(why)));
                replica.repairs().await(replica.repairs().report(replica, slot, damaged), again);
              }
            },
            () -> then.accept(refused(Refusals.failedRead())));
  }

  private static OffsetAnswer refused(Refusal refusal) {
    return NONE.toBuilder().setRefusal(refusal).build();
  }
}
