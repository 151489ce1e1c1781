package dev.quorumlog.broker.core.partition.write;

import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.core.host.Services;
import dev.quorumlog.broker.core.partition.write.BatchRules.Verdict;
import dev.quorumlog.broker.core.replica.Leadership;
import dev.quorumlog.broker.core.replica.Replica;
import dev.quorumlog.records.CheckedBatch;
import dev.quorumlog.v1.ErrorCode;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.function.Function;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Applies a topic's rules to batches on their way to a leader. Most pass at once. One that must be
 * recompressed, or searched for its bad records, goes to a worker thread, and the later batches of
 * its partition wait behind it.
 */
final class Intake {
  private static final Logger log = LoggerFactory.getLogger(Intake.class);
  private static final int MAX_WAITING = 10_000;

  /**
   * One batch.
   *
   * @param append makes the step that appends the batch, or refuses it
   */
  record Arrival(
      CheckedBatch batch,
      BatchRules rules,
      long deadline,
      Reply<?> reply,
      Function<Verdict, Consumer<Leadership>> append) {}

  private final Services services;

  /** Of partitions that have a batch in hand. It stays first until the leader has taken it. */
  private final Map<Replica, Deque<Arrival>> queues = new LinkedHashMap<>();

  private final Deque<Replica> ready = new ArrayDeque<>();

  /** What the batches in hand may take beyond the memory that their listeners hold for them. */
  private long reservedBytes;

  Intake(Services services) {
    this.services = services;
  }

  void submit(Replica replica, Arrival arrival) {
    Deque<Arrival> queue = queues.get(replica);
    if (queue == null && !arrival.rules().takesWork(arrival.batch())) {
      pass(replica, arrival);
    } else if (queue == null) {
      queues.computeIfAbsent(replica, absent -> new ArrayDeque<>()).add(arrival);
      ready.add(replica);
      startWork();
    } else if (queue.size() < MAX_WAITING) {
      queue.add(arrival);
    } else {
      turnAway(arrival, MAX_WAITING + " writes already wait for this partition.");
    }
  }

  private void startWork() {
    while (!ready.isEmpty() && reservedBytes <= services.env().heapBytes() / 32) {
      Replica replica = ready.removeFirst();
      Deque<Arrival> queue = Objects.requireNonNull(queues.get(replica));
      while (!queue.isEmpty() && settleAtOnce(replica, queue.getFirst())) {
        queue.removeFirst();
      }
      if (queue.isEmpty()) {
        queues.remove(replica);
      } else {
        Arrival first = queue.getFirst();
        reservedBytes += first.rules().maxBytes();
        services
            .env()
            .disk()
            .compute(() -> judge(first), verdict -> offer(replica, first, verdict));
      }
    }
  }

  private boolean settleAtOnce(Replica replica, Arrival arrival) {
    if (!arrival.rules().takesWork(arrival.batch())) {
      pass(replica, arrival);
    } else if (replica.isLedElsewhere()) {
      arrival.reply().refuse(replica.explain().notLeader());
    } else if (services.nowMillis() >= arrival.deadline()) {
      turnAway(arrival, "The leader cannot recompress batches as fast as they arrive.");
    } else {
      return false;
    }
    return true;
  }

  /** Runs on a worker thread. A codec that fails costs one batch. */
  private static Verdict judge(Arrival arrival) {
    try {
      return arrival.rules().judge(arrival.batch());
    } catch (RuntimeException | LinkageError e) {
      log.warn("A batch could not be recompressed", e);
      return Verdict.of(
          arrival.batch(),
          Refusals.of(ErrorCode.UNKNOWN_SERVER_ERROR, "The batch could not be recompressed: " + e));
    }
  }

  private void offer(Replica replica, Arrival arrival, Verdict verdict) {
    int growth = Math.max(0, verdict.batch().sizeBytes() - arrival.batch().sizeBytes());
    reservedBytes += growth - arrival.rules().maxBytes();
    Runnable next =
        () -> {
          reservedBytes -= growth;
          Objects.requireNonNull(queues.get(replica)).removeFirst();
          ready.add(replica);
          startWork();
        };
    Reply<Leadership> append = appendFor(arrival, verdict);
    replica.whenWritable(
        arrival.deadline(),
        Reply.of(
            leadership -> {
              services.timers().soon(next);
              append.done(leadership);
            },
            refusal -> {
              services.timers().soon(next);
              append.refuse(refusal);
            }));
    startWork();
  }

  private static void pass(Replica replica, Arrival arrival) {
    replica.whenWritable(
        arrival.deadline(), appendFor(arrival, arrival.rules().judge(arrival.batch())));
  }

  private static void turnAway(Arrival arrival, String why) {
    arrival.reply().refuse(Refusals.of(ErrorCode.REQUEST_TIMED_OUT, why));
  }

  private static Reply<Leadership> appendFor(Arrival arrival, Verdict verdict) {
    return arrival.reply().after(arrival.append().apply(verdict));
  }
}
