package dev.quorumlog.broker.core.partition.write;

import com.google.common.math.LongMath;
import com.google.protobuf.ByteString;
import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.core.partition.Command;
import dev.quorumlog.broker.core.partition.Partition;
import dev.quorumlog.broker.core.partition.Proposals;
import dev.quorumlog.broker.core.partition.TransactionLeader;
import dev.quorumlog.broker.core.partition.transaction.Transactions;
import dev.quorumlog.broker.core.replica.Leadership;
import dev.quorumlog.broker.core.replica.Replica;
import dev.quorumlog.raft.Position;
import dev.quorumlog.records.CheckedBatch;
import dev.quorumlog.records.InvalidBatchException;
import dev.quorumlog.v1.Acks;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.Refusal;
import dev.quorumlog.v1.RestoreBatchesRequest;
import dev.quorumlog.v1.RestoreBatchesResponse;
import java.util.ArrayList;
import java.util.List;

/**
 * Batches from a backup on their way into a partition, at the offsets that they carry. The log only
 * ever grows, and only from the end that the caller expects, so nothing in it is replaced.
 */
final class Restore {
  private static final int MAX_BATCHES = 2000;

  /** Leaves room for all that could ever be appended afterwards. */
  private static final long MAX_OFFSET = 1L << 62;

  private final Partition partition;
  private final Replica replica;
  private final List<CheckedBatch> batches;
  private final List<Long> appendTimes;
  private final long callerMillis;
  private final long expectedEndOffset;
  private final long startOffset;
  private final boolean abortOpen;
  private final long deadline;
  private final Reply<RestoreBatchesResponse> reply;

  /** The batches are those that {@link #check} has made of the request. */
  Restore(
      Partition partition,
      RestoreBatchesRequest request,
      List<CheckedBatch> batches,
      long deadline,
      Reply<RestoreBatchesResponse> reply) {
    this.partition = partition;
    this.deadline = deadline;
    this.reply = reply;
    replica = partition.replica();
    this.batches = batches;
    appendTimes = request.getAppendTimesMsList();
    callerMillis = request.getTimeMs();
    expectedEndOffset = request.getExpectedEndOffset();
    startOffset = request.getStartOffset();
    abortOpen = request.getAbortOpen();
    if (isTransactional() && !replica.services().metadata().hasFormat(2)) {
      throw new RefusedException(Refusals.untilUpgraded("Transactions"));
    }
  }

  void start(Leadership leadership) {
    Proposals proposals = partition.proposals();
    Refusal refusal = Append.objection(replica, leadership, Acks.ACKS_ALL);
    if (refusal == null && proposals.endOffset() != expectedEndOffset) {
      refusal =
          Refusals.of(
              ErrorCode.INVALID_REQUEST,
              "%s ends at %s, not at %s. Nothing else may write to it during a restore."
                  .formatted(replica, proposals.endOffset(), expectedEndOffset));
    }
    if (refusal == null && isTransactional() && wouldOpenTooMany(leadership)) {
      refusal =
          Refusals.of(
              ErrorCode.INVALID_REQUEST,
              "%s has %s transactions open, which is its limit."
                  .formatted(replica, TransactionLeader.MAX_OPEN));
    }
    if (refusal != null) {
      reply.refuse(refusal);
      return;
    }
    for (int i = 0; i < batches.size(); i++) {
      CheckedBatch batch = batches.get(i);
      // A stamp of 0 would say that the log has none.
      long stamp = Math.max(1, replica.clock().stampMillis() - ageOf(i));
      if (batch.header().isTransactional()) {
        partition.proposals().transactions(leadership).restore(batch, stamp);
      } else {
        proposals.append(leadership, batch, batch.header().baseOffset(), stamp);
      }
    }
    if (startOffset >= proposals.endOffset() && partition.proposals().hasTransactions()) {
      partition.proposals().transactions(leadership).forgetRestored();
    }
    if (startOffset > partition.startOffset()) {
      proposals.append(leadership, new Command.Delete(0, new Position(0, 0, 0, 0), startOffset));
    }
    var answer = RestoreBatchesResponse.newBuilder();
    if (abortOpen && partition.proposals().hasTransactions()) {
      partition
          .proposals()
          .transactions(leadership)
          .abortRestored()
          .forEach(
              one -> answer.addAborted(Transactions.describe(one, replica.clock().nowMillis())));
    }
    RestoreBatchesResponse response = answer.setEndOffset(proposals.endOffset()).build();
    Reply<RestoreBatchesResponse> to = reply;
    leadership.await(
        Leadership.Until.HELD,
        replica.raft().log().lastIndex(),
        deadline,
        to.after(held -> to.done(response)));
  }

  private boolean isTransactional() {
    return batches.stream().anyMatch(batch -> batch.header().isTransactional());
  }

  /** One call may overrun the limit, and markers are always taken. */
  private boolean wouldOpenTooMany(Leadership leadership) {
    TransactionLeader leader = partition.proposals().transactions(leadership);
    return leader.isFull()
        && batches.stream()
            .map(CheckedBatch::header)
            .anyMatch(
                header -> header.isTransactional() && leader.open(header.producerId()) == null);
  }

  /** By the earlier of two clocks, so that one which is ahead ages nothing. */
  private long ageOf(int batch) {
    long now = Math.min(callerMillis, replica.services().peers().earlyTimeMillis());
    return appendTimes.isEmpty()
        ? 0
        : Math.max(0, LongMath.saturatedSubtract(now, appendTimes.get(batch)));
  }

  /** Throws {@link RefusedException} if any part is unsound. Any thread may call it. */
  static List<CheckedBatch> check(RestoreBatchesRequest request) {
    if (request.getBatchesCount() > MAX_BATCHES || request.getStartOffset() > MAX_OFFSET) {
      throw new RefusedException(
          ErrorCode.INVALID_REQUEST,
          "A call may restore %s batches, at offsets up to %s.".formatted(MAX_BATCHES, MAX_OFFSET));
    }
    int times = request.getAppendTimesMsCount();
    if (times > 0 && times != request.getBatchesCount()) {
      throw new RefusedException(
          ErrorCode.INVALID_REQUEST,
          "There are %s append times for %s batches. Give one for each, or none."
              .formatted(times, request.getBatchesCount()));
    }
    List<CheckedBatch> batches = new ArrayList<>();
    long nextOffset = request.getExpectedEndOffset();
    for (ByteString bytes : request.getBatchesList()) {
      CheckedBatch batch;
      try {
        batch = CheckedBatch.checkStored(bytes.toByteArray());
      } catch (InvalidBatchException e) {
        throw new RefusedException(Refusals.invalidBatch(e));
      }
      long baseOffset = batch.header().baseOffset();
      if (baseOffset < nextOffset || baseOffset > MAX_OFFSET) {
        throw new RefusedException(
            ErrorCode.INVALID_REQUEST,
            "A batch begins at offset %s, where only %s to %s can come next."
                .formatted(baseOffset, nextOffset, MAX_OFFSET));
      }
      nextOffset = batch.header().lastOffset() + 1;
      batches.add(batch);
    }
    return batches;
  }
}
