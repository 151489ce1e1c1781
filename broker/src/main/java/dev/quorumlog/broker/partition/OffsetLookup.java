package dev.quorumlog.broker.partition;

import dev.quorumlog.broker.call.Refusals;
import dev.quorumlog.broker.call.RefusedException;
import dev.quorumlog.broker.call.Reply;
import dev.quorumlog.broker.cluster.Countdown;
import dev.quorumlog.broker.replica.Leadership;
import dev.quorumlog.broker.replica.Replica;
import dev.quorumlog.raft.Entry;
import dev.quorumlog.raft.RaftLog;
import dev.quorumlog.raft.TermHistory;
import dev.quorumlog.records.BatchHeader;
import dev.quorumlog.records.Batches;
import dev.quorumlog.records.LogRecord;
import dev.quorumlog.store.StoreReader;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.ListOffsetsRequest;
import dev.quorumlog.v1.ListOffsetsResponse;
import dev.quorumlog.v1.OffsetAnswer;
import dev.quorumlog.v1.OffsetQuery;
import dev.quorumlog.v1.Refusal;
import java.util.Arrays;
import java.util.function.Consumer;

/** Answers one question about a partition's offsets. */
final class OffsetLookup {
  /** The committed part of a log, for a reader thread. */
  private record Range(long slot, long firstIndex, long lastIndex, long startOffset) {}

  private static final OffsetAnswer NONE =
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

  static void answerAll(
      Partitions partitions, ListOffsetsRequest request, Reply<ListOffsetsResponse> reply) {
    OffsetAnswer[] answers = new OffsetAnswer[request.getQueriesCount()];
    Countdown left =
        new Countdown(
            answers.length,
            () ->
                reply.done(
                    ListOffsetsResponse.newBuilder()
                        .addAllAnswers(Arrays.asList(answers))
                        .build()));
    for (int i = 0; i < answers.length; i++) {
      int index = i;
      OffsetQuery query = request.getQueries(i);
      Consumer<OffsetAnswer> then =
          answer -> {
            answers[index] = answer;
            left.arrive();
          };
      try {
        new OffsetLookup(partitions.local(query.getTopic(), 0, query.getPartition()), query, then)
            .start();
      } catch (RefusedException e) {
        then.accept(refused(e.refusal()));
      }
    }
  }

  private void start() {
    Standing standing = Standing.of(replica);
    Leadership leadership = replica.leadership();
    if (leadership == null || query.getKind() == OffsetQuery.Kind.EARLIEST) {
      answer(standing == Standing.SURVIVOR);
    } else if (leadership.leader().awaitsController() && leadership.shortage() != null) {
      answer(true);
    } else {
      // A deposed leader's end would be behind one that a reader has already seen.
      leadership.confirm(
          replica.nowMillis() + Standing.CONFIRM_MILLIS,
          Reply.of(
              index -> answer(false),
              refusal -> then.accept(refused(replica.explain().notLeader()))));
    }
  }

  private void answer(boolean lowerBound) {
    RaftLog log = replica.raft().log();
    OffsetAnswer.Builder answer = NONE.toBuilder().setIsLowerBound(lowerBound);
    switch (query.getKind()) {
      case LATEST ->
          then.accept(
              answer
                  .setOffset(partition.endOffset())
                  .setLeaderEpoch((int) log.termAt(partition.appliedIndex()))
                  .build());
      case EARLIEST ->
          then.accept(
              answer
                  .setOffset(partition.startOffset())
                  .setLeaderEpoch(epochAt(partition.startOffset()))
                  .build());
      case END_OF_EPOCH -> then.accept(endOfEpoch(log, lowerBound));
      case TIMESTAMP, MAX_TIMESTAMP -> search(lowerBound);
      case UNRECOGNIZED ->
          then.accept(
              refused(Refusals.of(ErrorCode.INVALID_REQUEST, "Unknown kind of offset query.")));
    }
  }

  private int epochAt(long offset) {
    return (int)
        replica.raft().log().terms().starts().stream()
            .filter(start -> start.offset() <= offset)
            .mapToLong(TermHistory.Start::term)
            .max()
            .orElse(-1);
  }

  private OffsetAnswer endOfEpoch(RaftLog log, boolean lowerBound) {
    EpochEnd end = EpochEnd.of(replica, query.getLeaderEpoch());
    if (end != null && end.nextIndex() <= partition.appliedIndex()) {
      return NONE.toBuilder().setOffset(end.offset()).setLeaderEpoch(end.epoch()).build();
    }
    // A survivor may be behind the reader, which must not take that for a truncation.
    return NONE.toBuilder()
        .setOffset(lowerBound ? Long.MAX_VALUE : log.lastPosition().endOffset())
        .setLeaderEpoch(
            (int) Math.min(query.getLeaderEpoch(), lowerBound ? Integer.MAX_VALUE : log.lastTerm()))
        .setIsLowerBound(lowerBound)
        .build();
  }

  private void search(boolean lowerBound) {
    Range range =
        new Range(
            replica.slot(),
            partition.firstIndex(),
            partition.appliedIndex(),
            partition.startOffset());
    boolean largest = query.getKind() == OffsetQuery.Kind.MAX_TIMESTAMP;
    long timestamp = largest ? partition.applied().maxTimestamp() : query.getTimestamp();
    long history = replica.history();
    replica.readSynced(
        store -> {
          OffsetAnswer found = firstAtOrAfter(store, range, timestamp);
          return largest && found.getOffset() < 0
              ? firstAtOrAfter(store, range, largestLeft(store, range))
              : found;
        },
        found ->
            then.accept(
                history == replica.history()
                    ? found.toBuilder().setIsLowerBound(lowerBound).build()
                    : refused(replica.explain().notLeader())));
  }

  /** The running maximum only says where to begin: the record that set it may have been deleted. */
  private static OffsetAnswer firstAtOrAfter(StoreReader store, Range range, long timestamp) {
    Entry from =
        store.firstHeadWhere(
            range.slot(),
            range.firstIndex(),
            range.lastIndex(),
            at -> at.maxTimestamp() >= timestamp);
    if (from == null) {
      return NONE;
    }
    for (Entry head : new Heads(store, range.slot(), from.index(), range.lastIndex())) {
      if (BatchHeader.of(head.payload()).maxTimestamp() < timestamp) {
        continue;
      }
      for (Entry entry : store.entries(range.slot(), head.index(), head.index(), 1).intact()) {
        for (LogRecord record : Batches.records(entry.payload())) {
          if (record.timestamp() >= timestamp && record.offset() >= range.startOffset()) {
            return NONE.toBuilder()
                .setOffset(record.offset())
                .setTimestamp(record.timestamp())
                .setLeaderEpoch((int) entry.term())
                .build();
          }
        }
      }
    }
    return NONE;
  }

  private static long largestLeft(StoreReader store, Range range) {
    long largest = -1;
    for (Entry head : new Heads(store, range.slot(), range.firstIndex(), range.lastIndex())) {
      BatchHeader header = BatchHeader.of(head.payload());
      if (header.baseOffset() >= range.startOffset()) {
        largest = Math.max(largest, header.maxTimestamp());
        continue;
      }
      for (Entry entry : store.entries(range.slot(), head.index(), head.index(), 1).intact()) {
        for (LogRecord record : Batches.records(entry.payload())) {
          largest =
              Math.max(largest, record.offset() >= range.startOffset() ? record.timestamp() : -1);
        }
      }
    }
    return largest;
  }

  private static OffsetAnswer refused(Refusal refusal) {
    return NONE.toBuilder().setRefusal(refusal).build();
  }
}
