package dev.quorumlog.admin.mirror;

import com.google.common.base.Stopwatch;
import com.google.protobuf.ByteString;
import dev.quorumlog.admin.command.Problems;
import dev.quorumlog.admin.copy.Bounds;
import dev.quorumlog.admin.copy.Piece;
import dev.quorumlog.admin.copy.Target;
import dev.quorumlog.admin.copy.Tombstones;
import dev.quorumlog.admin.mirror.LogWalk.Batch;
import dev.quorumlog.admin.mirror.source.Fetcher;
import dev.quorumlog.admin.mirror.source.SourceTopic;
import dev.quorumlog.client.QuorumlogException;
import dev.quorumlog.client.TopicPartition;
import dev.quorumlog.records.BatchHeader;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.Isolation;
import dev.quorumlog.v1.ReadResult;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One partition on its way. It holds nothing that the two logs do not say, and after any surprise
 * it joins them anew. One lane drives it, and any thread may ask how far it is.
 */
final class Track {
  private static final Duration RETRY = Duration.ofMillis(250);
  private static final Duration RETRY_REFUSED = Duration.ofSeconds(5);

  private final MirroredTopic topic;
  private final TopicPartition partition;

  /** The source's topic and leader with which the copy was last found to agree. */
  private @Nullable SourceTopic joined;

  private long readOffset;
  private int maxBytes = Fetcher.MAX_BYTES;
  private long retryAtNanos = System.nanoTime();
  private long servedAtNanos = System.nanoTime();

  /** Since the copy had all that the source had; null if this process has not seen that. */
  private @Nullable Stopwatch sinceCaughtUp;

  private @Nullable Stopwatch caughtUpIfStored;

  /** The end from which a piece was last refused as out of step. */
  private long overtakenAt = -1;

  private volatile long start = -1;
  private volatile long end = -1;
  private volatile long sourceStart;
  private volatile long sourceEnd;
  private volatile boolean agrees;
  private volatile String problem = "";

  Track(MirroredTopic topic, TopicPartition partition) {
    this.topic = topic;
    this.partition = partition;
  }

  TopicPartition partition() {
    return partition;
  }

  /** The copy's end; -1 until it is known. */
  long end() {
    return end;
  }

  long lagOffsets() {
    return end < 0 ? 0 : Math.max(0, sourceEnd - Math.max(end, sourceStart));
  }

  boolean hasReached(Bounds goal) {
    return agrees && end >= goal.end() && start >= goal.start();
  }

  boolean isCaughtUp() {
    return agrees && end >= sourceEnd;
  }

  /** Why it does not move; empty if it does. */
  String problem() {
    return problem;
  }

  long servedAtNanos() {
    return servedAtNanos;
  }

  boolean isDue() {
    return topic.isFollowed() && System.nanoTime() - retryAtNanos >= 0;
  }

  /** Only a new leader can have another history, so each one is checked once. */
  boolean isJoinedTo(SourceTopic now) {
    return joined != null
        && joined.id().equals(now.id())
        && joined
            .leaders()
            .get(partition.partition())
            .equals(now.leaders().get(partition.partition()));
  }

  void fail(QuorumlogException cause) {
    joined = null;
    agrees = false;
    // Another mirror has been quicker, or an answer was lost.
    boolean overtaken = cause.code() == ErrorCode.INVALID_REQUEST && overtakenAt != end;
    overtakenAt = end;
    boolean passing = Target.mayPass(cause) || cause.code() == ErrorCode.OFFSET_OUT_OF_RANGE;
    problem = overtaken ? "" : Problems.describe(cause);
    retryAtNanos = System.nanoTime() + (passing ? RETRY : RETRY_REFUSED).toNanos();
  }

  /** Goes on from the copy's end, if the source's history is the one that the copy has. */
  void join(Sides sides, SourceTopic now, Bounds there, Bounds here) {
    agrees = false;
    caughtUpIfStored = null;
    start = here.start();
    end = here.end();
    sourceStart = there.start();
    sourceEnd = there.end();
    if (!now.id().equals(topic.copy().getCopy().getSourceTopicId())) {
      topic.stop(Words.MADE_AGAIN);
      return;
    }
    if (there.end() < here.end()) {
      proveTruncation(sides, now);
      return;
    }
    if (here.end() > Math.max(here.start(), there.start()) && !hasSameLastBatch(sides, now)) {
      topic.stop(
          "The source's %s has other records at offset %s than were copied from it."
              .formatted(partition, end - 1));
      return;
    }
    readOffset = Math.max(here.end(), there.start());
    if (readOffset > here.end() || here.start() == here.end()) {
      // Nothing that the copy has will remain.
      sinceCaughtUp = Stopwatch.createStarted();
    }
    joined = now;
    agrees = true;
  }

  /** A new leader may not yet show all that it has, but it knows whether it has it. */
  private void proveTruncation(Sides sides, SourceTopic now) {
    if (fetchOne(sides, now, end).getRefusal().getCode() != ErrorCode.OFFSET_OUT_OF_RANGE
        || sides.atSource(partition).bounds().end() >= end) {
      throw notYet();
    }
    topic.stop(
        "The source has truncated %s to offset %s, and the copy has records up to %s."
            .formatted(partition, sourceEnd, end - 1));
  }

  private boolean hasSameLastBatch(Sides sides, SourceTopic now) {
    ReadResult theirs = fetchOne(sides, now, end - 1);
    Problems.throwIfRefused(theirs.getRefusal());
    var read = LogWalk.storedAt(partition, end - 1).setMaxBytes(1).build();
    ReadResult ours = sides.target().admin().readBatches(read);
    if (theirs.getBatchesCount() > 0 && ours.getBatchesCount() > 0) {
      Batch there = Batch.of(theirs.getBatches(0));
      Batch here = Batch.of(ours.getBatches(0));
      if (there.overlaps(here) || !topic.isCompacted()) {
        return there.isSameAs(here) || (topic.isCompacted() && there.isKinOf(here));
      }
    } else if (!topic.isCompacted() || theirs.getEndOffset() < end) {
      throw notYet();
    }
    topic.setUnchecked(partition.partition(), true);
    return true;
  }

  private ReadResult fetchOne(Sides sides, SourceTopic now, long offset) {
    var want = new Fetcher.Want(now, partition.partition(), offset, 1);
    return sides.fetcher().fetch(List.of(want), Isolation.READ_UNCOMMITTED).get(0);
  }

  private QuorumlogException notYet() {
    return new QuorumlogException(
        ErrorCode.OFFSET_NOT_AVAILABLE,
        "the source does not show %s up to offset %s, which was copied from it"
            .formatted(partition, end - 1),
        false);
  }

  /** Null unless it is joined. */
  Fetcher.@Nullable Want want(int limitBytes) {
    return joined == null
        ? null
        : new Fetcher.Want(
            joined, partition.partition(), readOffset, Math.min(limitBytes, maxBytes));
  }

  /** What is to be appended of a fetch that began when the watch did; null if nothing is. */
  @Nullable Piece take(Sides sides, ReadResult fetched, Stopwatch sinceFetch) {
    Problems.throwIfRefused(fetched.getRefusal());
    if (fetched.getEndIsLowerBound()) {
      return null;
    }
    sourceStart = fetched.getStartOffset();
    sourceEnd = fetched.getEndOffset();
    Piece piece = new Piece(partition, topic.copy().getTopicId(), end);
    if (readOffset > end) {
      // A log's start may lie inside a batch, which then has to go in whole.
      long first =
          fetched.getBatchesCount() > 0
              ? Math.min(readOffset, BatchHeader.of(fetched.getBatches(0)).baseOffset())
              : sourceEnd == readOffset ? readOffset : -1;
      if (first < 0) {
        return null;
      }
      if (end > 0 && (first > end || start < end)) {
        topic.miss(partition.partition(), end, readOffset - 1);
      }
      if (first > end) {
        // By itself, so that the transactions whose markers were missed go with the records.
        return piece.startAt(first);
      }
    }
    boolean thinned = false;
    for (int i = 0; i < fetched.getBatchesCount() && piece.hasRoom(); i++) {
      ByteString batch = fetched.getBatches(i);
      thinned |= Tombstones.isThinned(BatchHeader.of(batch), piece.endOffset());
      piece.add(batch, fetched.getTimeMs() - fetched.getAgesMs(i));
    }
    if (thinned && mayLackDeletions() && !guardAgainstDeletions(sides)) {
      return null;
    }
    if (sourceStart > start && sourceStart <= piece.endOffset()) {
      piece.startAt(sourceStart);
    }
    // Small batches fill a piece long before they fill a fetch.
    maxBytes =
        (int) (piece.hasRoom() ? Math.min(Fetcher.MAX_BYTES, 2L * maxBytes) : piece.sizeBytes());
    caughtUpIfStored = piece.endOffset() >= sourceEnd ? sinceFetch : null;
    if (piece.isEmpty()) {
      stored(piece, end);
      return null;
    }
    servedAtNanos = System.nanoTime();
    return piece;
  }

  /** Whether a gap in the source's next batches can have held a tombstone or a marker. */
  boolean mayLackDeletions() {
    return start < end
        && (sinceCaughtUp == null
            || Tombstones.mayBeGone(topic.sourceSettings(), sinceCaughtUp.elapsed()));
  }

  /** Keys are compared once the copy has caught up. A lost marker cannot wait that long. */
  private boolean guardAgainstDeletions(Sides sides) {
    topic.setUnchecked(partition.partition(), true);
    Comparison.Difference lost = sides.comparison(partition, true).lostMarker(sourceStart);
    if (lost != null) {
      topic.settle(partition, lost);
    }
    return lost == null;
  }

  void stored(Piece piece, long endOffset) {
    start = Math.max(start, piece.startOffset());
    end = endOffset;
    readOffset = Math.max(readOffset, endOffset);
    problem = "";
    if (caughtUpIfStored != null) {
      sinceCaughtUp = caughtUpIfStored;
      caughtUpIfStored = null;
    }
  }
}
