package dev.quorumlog.client;

import com.google.protobuf.ByteString;
import dev.quorumlog.client.Identities.Identity;
import dev.quorumlog.client.TopicRoutes.Route;
import dev.quorumlog.records.BatchHeader;
import dev.quorumlog.v1.Acks;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.WriteResult;
import java.util.ArrayDeque;
import java.util.Deque;
import org.jspecify.annotations.Nullable;

/**
 * One partition's batches on their way, on the sender's thread. It keeps three rules, which make a
 * retry land once and in order:
 *
 * <ul>
 *   <li>Batches finish oldest first, and at most five have been sent and not finished: a partition
 *       remembers a producer's last five.
 *   <li>After any trouble only the oldest is sent, and only when no attempt is in flight, until it
 *       is acknowledged.
 *   <li>A batch changes its sequence only if it is certain not to be in the log under the old one.
 * </ul>
 */
final class PartitionQueue {
  private static final int WINDOW = 5;

  /** After this long, the partition may have forgotten us and would accept batches in any order. */
  private static final long TRUST_LASTS = 10 * Time.SECOND;

  /** Past its deadline, an attempt in flight may still bring a definite answer. */
  private static final long LAST_ANSWER_GRACE = Time.SECOND;

  /** What the queues of one producer share. */
  record Context(Accumulator accumulator, @Nullable Identities ids, Acks acks, long timeout) {
    @Nullable Transactions transactions() {
      return ids instanceof Transactions transactions ? transactions : null;
    }
  }

  private final TopicPartition partition;
  private final Context context;
  private final Deque<PendingBatch> waiting = new ArrayDeque<>();
  private final Deque<Delivery> window = new ArrayDeque<>();
  private @Nullable Identity identity;
  private boolean identityIsSpent = true;
  private int nextSequence;
  private long acknowledgedAt = Time.LONG_AGO;
  private int inFlight;
  private Route sentTo = Route.UNKNOWN;
  private int failures;
  private long retryAt;
  private @Nullable QuorumlogException trouble;

  PartitionQueue(TopicPartition partition, Context context) {
    this.partition = partition;
    this.context = context;
  }

  TopicPartition partition() {
    return partition;
  }

  void add(PendingBatch batch) {
    waiting.add(batch);
  }

  boolean isIdle() {
    return waiting.isEmpty() && window.isEmpty();
  }

  /** When the next batch should go; {@link Time#NEVER} if that depends on an answer. */
  long sendableAt(long now, long linger) {
    if (inFlight > 0 && now - acknowledgedAt > TRUST_LASTS) {
      return Time.NEVER;
    }
    Delivery retry = firstUnsent();
    if (retry != null) {
      return inFlight == 0 || isCurrent(retry) ? retryAt : Time.NEVER;
    }
    PendingBatch next = waiting.peek();
    if (next == null
        || window.size() == WINDOW
        || (!window.isEmpty() && !isCurrent(window.getLast()))) {
      return Time.NEVER;
    }
    return Math.max(retryAt, next.isOpen() ? next.createdAt() + linger : 0);
  }

  /** Starts an attempt with the next batch; null while the producer has no id. */
  @Nullable Attempt send(Route route) {
    Delivery delivery = firstUnsent();
    if ((delivery == null || delivery.identity == null) && !ensureIdentity()) {
      return null;
    }
    if (delivery == null) {
      delivery = admit();
    }
    if (delivery.identity == null && identity != null) {
      delivery.identity = identity;
      delivery.batch.builder().producer(identity.id(), identity.epoch(), nextSequence);
      if (context.transactions() != null) {
        delivery.batch.builder().transactional();
      }
      nextSequence =
          BatchHeader.sequenceAfter(nextSequence, delivery.batch.builder().recordCount());
    }
    ByteString bytes = delivery.batch.builder().buildShared();
    Attempt attempt = new Attempt(delivery, delivery.equals(window.peek()), bytes);
    delivery.attempt = attempt;
    inFlight++;
    sentTo = route;
    return attempt;
  }

  /**
   * Gives up on attempts at a broker that has been replaced. Returns whether the queue may send on
   * this route.
   */
  boolean follow(Route route) {
    if (inFlight == 0 || route.broker() == sentTo.broker()) {
      return true;
    }
    // Without idempotence a needless retry is a duplicate, so it takes a new leader to cause one.
    if (!route.isKnown() || (context.ids() == null && route.epoch() <= sentTo.epoch())) {
      return false;
    }
    QuorumlogException silence =
        new QuorumlogException(
            ErrorCode.NETWORK_EXCEPTION, "broker " + sentTo.broker() + " stopped answering", true);
    for (Delivery delivery : window) {
      if (delivery.attempt != null) {
        delivery.attempt.failed(silence);
      }
    }
    retryNow();
    return true;
  }

  /** Notes a failure that may pass, and holds the queue back for a moment. */
  void stumble(QuorumlogException cause) {
    // Looking for another broker must not hide the refusal that started the search.
    if (trouble == null || isAboutRouting(trouble) || !isAboutRouting(cause)) {
      trouble = cause;
    }
    acknowledgedAt = Time.LONG_AGO;
    retryAt = Time.now() + Time.backoff(++failures);
  }

  /** Notes that no broker serves the partition, in case nothing better explains a timeout. */
  void lacksLeader() {
    if (trouble == null) {
      trouble =
          new QuorumlogException(
              ErrorCode.LEADER_NOT_AVAILABLE, partition + " has no leader", false);
    }
  }

  void retryNow() {
    retryAt = 0;
  }

  /**
   * Finishes the oldest batches while they have an outcome or are out of time, and returns when the
   * next will be out of time.
   *
   * @param obstacle what keeps the queue from sending at all, if anything is known to
   */
  long settle(long now, @Nullable QuorumlogException obstacle) {
    while (!isIdle()) {
      Delivery oldest = window.peek();
      if (oldest != null && (oldest.result != null || oldest.failure != null)) {
        finish(window.remove());
        continue;
      }
      boolean answerIsDue = oldest != null && oldest.attempt != null;
      PendingBatch batch = oldest == null ? waiting.element() : oldest.batch;
      long deadline = batch.createdAt() + context.timeout() + (answerIsDue ? LAST_ANSWER_GRACE : 0);
      boolean hopeless = obstacle != null && !obstacle.isRetriable() && !answerIsDue;
      if (now < deadline && !hopeless) {
        return deadline;
      }
      giveUp(
          oldest == null ? admit() : oldest,
          hopeless && obstacle != null ? obstacle : outOfTime(obstacle));
    }
    return Time.NEVER;
  }

  void failAll(QuorumlogException cause) {
    while (!isIdle()) {
      Delivery oldest = window.isEmpty() ? admit() : window.element();
      if (oldest.result == null && oldest.failure == null) {
        giveUp(oldest, cause);
      }
      finish(window.remove());
    }
  }

  private void giveUp(Delivery delivery, QuorumlogException cause) {
    if (delivery.attempt != null) {
      delivery.attempt.end();
      delivery.uncertain = true;
    }
    delivery.failure = cause;
  }

  private void finish(Delivery delivery) {
    context.accumulator().release(delivery.batch);
    if (delivery.result != null) {
      delivery.batch.succeed(delivery.result.getBaseOffset(), delivery.result.getLogAppendTime());
    } else if (delivery.failure != null) {
      retire(delivery.identity);
      Transactions transactions = context.transactions();
      if (transactions != null) {
        transactions.fail(delivery.failure);
      }
      delivery.batch.fail(delivery.failure.withOutcome(delivery.uncertain));
    }
    context.accumulator().forget(delivery.batch);
  }

  private QuorumlogException outOfTime(@Nullable QuorumlogException obstacle) {
    QuorumlogException cause =
        trouble == null || (obstacle != null && isAboutRouting(trouble)) ? obstacle : trouble;
    String waited = Time.describe(context.timeout());
    if (cause == null) {
      return new QuorumlogException(
          ErrorCode.REQUEST_TIMED_OUT,
          "the leader of " + partition + " did not acknowledge the record within " + waited,
          false);
    }
    return new QuorumlogException(
        cause.code(), cause.detail() + " (tried for " + waited + ")", false, cause.getCause());
  }

  private Delivery admit() {
    PendingBatch batch = waiting.remove();
    context.accumulator().take(batch);
    Delivery delivery = new Delivery(batch);
    window.add(delivery);
    return delivery;
  }

  private boolean ensureIdentity() {
    Transactions transactions = context.transactions();
    if (transactions != null && !transactions.identity().equals(identity)) {
      retire(identity);
    }
    if (context.ids() != null && identityIsSpent) {
      Identity fresh = context.ids().after(identity);
      if (fresh == null) {
        return false;
      }
      identity = fresh;
      identityIsSpent = false;
      nextSequence = 0;
    }
    return true;
  }

  /** A sequence with a hole in it cannot go on. */
  private void retire(@Nullable Identity used) {
    if (used != null && used.equals(identity)) {
      identityIsSpent = true;
      acknowledgedAt = Time.LONG_AGO;
    }
  }

  private boolean isCurrent(Delivery delivery) {
    return context.ids() == null
        || (!identityIsSpent && identity != null && identity.equals(delivery.identity));
  }

  private @Nullable Delivery firstUnsent() {
    for (Delivery delivery : window) {
      if (delivery.attempt == null && delivery.result == null && delivery.failure == null) {
        return delivery;
      }
    }
    return null;
  }

  private static boolean isAboutRouting(QuorumlogException failure) {
    return switch (failure.code()) {
      case NOT_LEADER_OR_FOLLOWER, LEADER_NOT_AVAILABLE, BROKER_NOT_AVAILABLE, NETWORK_EXCEPTION ->
          true;
      default -> false;
    };
  }

  private static boolean isAboutSequence(QuorumlogException failure) {
    return switch (failure.code()) {
      case OUT_OF_ORDER_SEQUENCE_NUMBER, UNKNOWN_PRODUCER_ID, INVALID_PRODUCER_EPOCH -> true;
      default -> false;
    };
  }

  /** A batch that has left the queue, through all its attempts. */
  private static final class Delivery {
    private final PendingBatch batch;
    private @Nullable Identity identity;
    private @Nullable Attempt attempt;
    private boolean uncertain;
    private @Nullable WriteResult result;
    private @Nullable QuorumlogException failure;

    Delivery(PendingBatch batch) {
      this.batch = batch;
    }
  }

  /** One sending of a batch. Once it has ended, it ignores news and holds no memory. */
  final class Attempt {
    private @Nullable Delivery delivery;
    private final boolean wasOldest;
    private ByteString bytes;

    private Attempt(Delivery delivery, boolean wasOldest, ByteString bytes) {
      this.delivery = delivery;
      this.wasOldest = wasOldest;
      this.bytes = bytes;
    }

    PartitionQueue queue() {
      return PartitionQueue.this;
    }

    ByteString bytes() {
      return bytes;
    }

    boolean isAwaited() {
      return delivery != null;
    }

    void acknowledged(WriteResult result) {
      Delivery ended = end();
      if (ended == null) {
        return;
      }
      ended.result = result;
      trouble = null;
      failures = 0;
      if (isCurrent(ended) && (wasOldest || firstUnsent() == null)) {
        acknowledgedAt = Time.now();
        retryNow();
      }
    }

    void failed(QuorumlogException cause) {
      Delivery ended = end();
      if (ended == null) {
        return;
      }
      if (isAboutSequence(cause)) {
        // Any doubt of the broker's is about earlier attempts, whose outcomes are known here.
        outOfSequence(ended, cause);
        return;
      }
      ended.uncertain |= cause.mayHaveBeenWritten();
      if (cause.isRetriable() || cause.isUnknownTopic()) {
        stumble(cause);
      } else {
        ended.failure = cause;
        acknowledgedAt = Time.LONG_AGO;
      }
    }

    private void outOfSequence(Delivery refused, QuorumlogException cause) {
      acknowledgedAt = Time.LONG_AGO;
      if (!wasOldest) {
        return; // It only followed a batch that did not get in, and will follow it again.
      }
      // A transaction has one epoch, so it cannot start its sequence again.
      if (context.transactions() != null
          || (refused.uncertain && context.acks() == Acks.ACKS_ALL)) {
        refused.failure = cause;
        return;
      }
      retire(refused.identity);
      refused.identity = null;
      retryAt = Time.now() + Time.backoff(failures++);
      if (trouble == null) {
        trouble = cause;
      }
    }

    private @Nullable Delivery end() {
      Delivery ended = delivery;
      if (ended != null) {
        ended.attempt = null;
        inFlight--;
        delivery = null;
        bytes = ByteString.EMPTY;
      }
      return ended;
    }
  }
}
