package dev.quorumlog.broker.core.share;

import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.contract.call.SharePeerOperations;
import dev.quorumlog.internal.Outline;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.ReadRequest;
import dev.quorumlog.v1.ReadResult;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.OptionalLong;
import java.util.function.Consumer;

/**
 * Follows one partition's log for a share group. It learns where the next batches lie, and whether
 * retention or an unclean election has removed any, but never sees a record.
 */
final class Lookahead {
  private static final int MIN_READ_BYTES = 512 << 10;
  private static final int MAX_READ_BYTES = 4 << 20;

  /** Workers wait during a read. If they need another within this time, it is twice as large. */
  private static final int BUSY_MILLIS = 50;

  private static final int POLL_MILLIS = 5_000;
  private static final int RETRY_MILLIS = 50;

  /** It reads on for this long after a worker last asked. */
  private static final int INTEREST_MILLIS = 15_000;

  private enum Reading {
    NOTHING,
    WHAT_IS_THERE,
    WHAT_COMES_NEXT
  }

  final Deque<Outline.Batch> batches = new ArrayDeque<>();

  private final ShareHost host;
  private final ShareKey key;
  private final Progress progress;
  private final Runnable changed;
  private final List<Runnable> refreshes = new ArrayList<>(0);
  private Reading reading = Reading.NOTHING;
  private long reads;
  private int readBytes = MIN_READ_BYTES;
  private long busyUntilMillis = Long.MIN_VALUE;
  private boolean trusted;
  private boolean justPlaced;
  private boolean atEnd;
  private long wantedUntilMillis;
  private long retryMillis;
  private long startOffset;
  private OptionalLong endOffset = OptionalLong.empty();

  Lookahead(ShareHost host, ShareKey key, Progress progress, Runnable changed) {
    this.host = host;
    this.key = key;
    this.progress = progress;
    this.changed = changed;
  }

  /** Whether the group's offsets have been checked against the log since there was any doubt. */
  boolean isTrusted() {
    return trusted;
  }

  /** Whether there may be records that it will know of in a moment. */
  boolean isLooking() {
    return reading == Reading.WHAT_IS_THERE;
  }

  boolean isWanted() {
    return host.nowMillis() < wantedUntilMillis;
  }

  long startOffset() {
    return startOffset;
  }

  /** Empty if the last read failed. */
  OptionalLong endOffset() {
    return endOffset;
  }

  void want() {
    wantedUntilMillis = host.nowMillis() + INTEREST_MILLIS;
  }

  /** Drops what it knows, since the log or the group's place in it is not what it was. */
  void doubt() {
    batches.clear();
    reads++;
    reading = Reading.NOTHING;
    trusted = false;
    atEnd = false;
    endOffset = OptionalLong.empty();
    retryMillis = host.nowMillis() + RETRY_MILLIS;
    endRefreshes();
  }

  /** An operator has moved the group, perhaps to below the log's start, which loses nothing. */
  void placed() {
    doubt();
    justPlaced = true;
    refresh(() -> {});
  }

  /** Reads on, if workers want more than it knows of. */
  void advance() {
    if (reading != Reading.NOTHING) {
      return;
    }
    if (!isWanted()) {
      batches.clear();
      atEnd = false;
    } else if (batches.isEmpty() && host.nowMillis() >= retryMillis) {
      read(atEnd ? Reading.WHAT_COMES_NEXT : Reading.WHAT_IS_THERE);
    }
  }

  /** Looks at the log now, and then runs the task, whether or not that worked. */
  void refresh(Runnable then) {
    refreshes.add(then);
    if (reading != Reading.WHAT_IS_THERE) {
      batches.clear();
      read(Reading.WHAT_IS_THERE);
    }
  }

  private void read(Reading kind) {
    if (!host.hasLeader(key.log())) {
      doubt();
      return;
    }
    reading = kind;
    long number = ++reads;
    boolean busy = !atEnd && host.nowMillis() < busyUntilMillis;
    readBytes = busy ? Math.min(2 * readBytes, MAX_READ_BYTES) : MIN_READ_BYTES;
    var read =
        host.read(key.group(), key.log())
            .setOffset(progress.nextOffset())
            .setLastEpoch(progress.lastEpoch())
            .setMaxBytes(isWanted() ? readBytes : 1);
    var request =
        ReadRequest.newBuilder()
            .addReads(read)
            .setMaxWaitMs(kind == Reading.WHAT_COMES_NEXT ? POLL_MILLIS : 0);
    Consumer<Runnable> ifCurrent =
        step ->
            host.services()
                .timers()
                .soon(
                    () -> {
                      if (number == reads) {
                        reading = Reading.NOTHING;
                        step.run();
                        changed.run();
                      }
                    });
    host.callLeader(
        key.log(),
        SharePeerOperations.OUTLINE,
        request.build(),
        Reply.of(
            outline -> ifCurrent.accept(() -> take(outline)),
            refusal -> ifCurrent.accept(this::doubt)));
  }

  private void take(Outline outline) {
    ReadResult result = outline.getResult();
    ErrorCode code = result.getRefusal().getCode();
    int epoch = host.epochOfGeneration(key.log());
    if (code == ErrorCode.NONE) {
      startOffset = result.getStartOffset();
      progress.startAt(startOffset, epoch, true);
      batches.addAll(outline.getBatchesList());
      long known = batches.isEmpty() ? Long.MAX_VALUE : batches.getLast().getLastOffset() + 1;
      progress.skipEmpty(batches);
      endOffset = OptionalLong.of(result.getEndOffset());
      atEnd = known >= result.getEndOffset();
      // Of small batches, a larger read would list no more.
      boolean isFull = outline.getBatchesCount() >= LeaderCalls.OUTLINED_BATCHES;
      busyUntilMillis = isFull ? Long.MIN_VALUE : host.nowMillis() + BUSY_MILLIS;
      trusted = true;
      justPlaced = false;
      endRefreshes();
      return;
    }
    long before = progress.nextOffset();
    if (code == ErrorCode.LOG_TRUNCATED) {
      progress.cutAt(result.getTruncatedAt(), result.getLastEpoch());
      host.reportRewound(key);
    } else if (code == ErrorCode.OFFSET_OUT_OF_RANGE && before < result.getStartOffset()) {
      progress.startAt(result.getStartOffset(), epoch, !justPlaced);
    } else if (code == ErrorCode.OFFSET_OUT_OF_RANGE) {
      progress.cutAt(result.getEndOffset(), epoch);
    }
    trusted = false;
    // Going back can be undone by going forward, so only one of them is followed up at once.
    if (progress.nextOffset() > before) {
      read(Reading.WHAT_IS_THERE);
    } else {
      doubt();
    }
  }

  private void endRefreshes() {
    List<Runnable> tasks = List.copyOf(refreshes);
    refreshes.clear();
    tasks.forEach(Runnable::run);
  }
}
