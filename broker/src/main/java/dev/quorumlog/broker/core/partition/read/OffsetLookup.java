package dev.quorumlog.broker.core.partition.read;

import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.core.cluster.Countdown;
import dev.quorumlog.broker.core.partition.Partition;
import dev.quorumlog.broker.core.partition.Partitions;
import dev.quorumlog.broker.core.replica.Leadership;
import dev.quorumlog.broker.core.replica.Replica;
import dev.quorumlog.raft.RaftLog;
import dev.quorumlog.raft.TermHistory;
import dev.quorumlog.store.DamagedEntry;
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
    ReadRole role = ReadRole.of(replica);
    Leadership leadership = replica.leadership();
    if (leadership == null || query.getKind() == OffsetQuery.Kind.EARLIEST) {
      answer(role == ReadRole.SURVIVOR);
    } else if (leadership.leader().awaitsController() && leadership.shortage() != null) {
      answer(true);
    } else {
      // A deposed leader's end would be behind one that a reader has already seen.
      leadership.confirm(
          replica.nowMillis() + ReadRole.CONFIRM_MILLIS,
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
    long slot = replica.slot();
    TimeSearch search = new TimeSearch(partition.appliedRange(), partition.startOffset());
    boolean largest = query.getKind() == OffsetQuery.Kind.MAX_TIMESTAMP;
    long timestamp = largest ? partition.applied().maxTimestamp() : query.getTimestamp();
    long history = replica.history();
    replica
        .services()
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
                replica
                    .repairs()
                    .await(
                        replica,
                        slot,
                        damaged,
                        Reply.of(repair -> search(lowerBound), why -> then.accept(refused(why))));
              }
            },
            () -> then.accept(refused(Refusals.failedRead())));
  }

  private static OffsetAnswer refused(Refusal refusal) {
    return NONE.toBuilder().setRefusal(refusal).build();
  }
}
