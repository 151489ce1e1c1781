package dev.quorumlog.broker.core.share;

import com.google.protobuf.ByteString;
import dev.quorumlog.broker.contract.call.LogOperations;
import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.internal.Acquired;
import dev.quorumlog.records.BatchHeader;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.OffsetRun;
import dev.quorumlog.v1.ReadRequest;
import dev.quorumlog.v1.ReadResult;
import dev.quorumlog.v1.Refusal;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Reads the batches that hold some runs of one partition's offsets. */
final class Collecting {
  private static final int MIN_READ_BYTES = 16 << 10;

  /**
   * What was found. Each offset of the runs is in one of the three lists.
   *
   * @param held offsets within the batches
   * @param gone offsets that hold no record any more, as after compaction
   * @param unread offsets past the limit on bytes, or past a refusal
   */
  record Found(
      List<ByteString> batches,
      List<OffsetRun> held,
      List<OffsetRun> gone,
      List<OffsetRun> unread,
      @Nullable Refusal refusal) {}

  private final ShareHost host;
  private final String group;
  private final Acquired wanted;
  private final Consumer<Found> then;
  private final Deque<OffsetRun> left;
  private final List<ByteString> batches = new ArrayList<>();
  private final List<OffsetRun> held = new ArrayList<>();
  private final List<OffsetRun> gone = new ArrayList<>();
  private final boolean mustProgress;
  private long roomBytes;

  /** With {@code mustProgress}, the first batch comes whatever its size. */
  Collecting(
      ShareHost host,
      String group,
      Acquired wanted,
      long roomBytes,
      boolean mustProgress,
      Consumer<Found> then) {
    this.host = host;
    this.group = group;
    this.wanted = wanted;
    this.roomBytes = roomBytes;
    this.mustProgress = mustProgress;
    this.then = then;
    left = new ArrayDeque<>(wanted.getRunsList());
  }

  void start() {
    if (left.isEmpty()) {
      finish(null);
      return;
    }
    var log = new GroupId(wanted.getTopicId(), wanted.getPartition());
    var read =
        host.read(group, log)
            .setOffset(left.getFirst().getFirstOffset())
            .setMaxBytes(Math.max(MIN_READ_BYTES, wanted.getSizeBytes()));
    host.callLeader(
        log,
        LogOperations.FETCH_BATCHES,
        ReadRequest.newBuilder().addReads(read).build(),
        Reply.of(response -> take(response.getResults(0)), this::finish));
  }

  private void take(ReadResult result) {
    if (result.hasRefusal() || result.getBatchesCount() == 0) {
      finish(result.hasRefusal() ? result.getRefusal() : replaced());
      return;
    }
    for (ByteString batch : result.getBatchesList()) {
      BatchHeader header = BatchHeader.of(batch);
      moveBelow(header.baseOffset(), gone);
      if (left.isEmpty() || left.getFirst().getFirstOffset() > header.lastOffset()) {
        continue;
      }
      if (header.leaderEpoch() > wanted.getLastEpoch()) {
        finish(replaced());
        return;
      }
      if (header.recordCount() == 0) {
        moveBelow(header.lastOffset() + 1, gone);
      } else if (batch.size() <= roomBytes || (mustProgress && batches.isEmpty())) {
        batches.add(batch);
        roomBytes -= batch.size();
        moveBelow(header.lastOffset() + 1, held);
      } else {
        finish(null);
        return;
      }
    }
    // A read from memory is answered at once, and many of them must not deepen the stack.
    host.services().timers().soon(this::start);
  }

  private void moveBelow(long end, List<OffsetRun> to) {
    while (!left.isEmpty() && left.getFirst().getFirstOffset() < end) {
      OffsetRun run = left.removeFirst();
      to.add(run.toBuilder().setLastOffset(Math.min(run.getLastOffset(), end - 1)).build());
      if (run.getLastOffset() >= end) {
        left.addFirst(run.toBuilder().setFirstOffset(end).build());
      }
    }
  }

  private static Refusal replaced() {
    return Refusals.of(ErrorCode.LOG_TRUNCATED, "The records are not where they were. Try again.");
  }

  private void finish(@Nullable Refusal refusal) {
    then.accept(new Found(batches, held, gone, List.copyOf(left), refusal));
  }
}
