package dev.quorumlog.client;

import dev.quorumlog.client.TopicRoutes.Route;
import dev.quorumlog.v1.Acks;
import dev.quorumlog.v1.ErrorCode;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Iterator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The producer's thread: it moves batches from their queues to brokers and completes futures. */
final class Sender implements Runnable {
  private static final Logger LOG = LoggerFactory.getLogger(Sender.class);

  /** A request takes no further batch once it is this large. */
  private static final int REQUEST_BYTES = 1024 * 1024;

  private static final long ROUTES_LAST = 10 * Time.SECOND;

  private final Brokers brokers;
  private final Routes routes;
  private final Mailbox mailbox;
  private final PartitionQueue.Context context;
  private final long linger;
  private final Map<TopicPartition, PartitionQueue> queues = new HashMap<>();
  private final Set<PartitionQueue> busy = new LinkedHashSet<>();
  private final Map<Integer, WriteStream> streams = new HashMap<>();
  private long wakeAt;
  private volatile Duration closingLimit = Duration.ZERO;
  private volatile boolean stopping;

  Sender(
      Brokers brokers,
      Routes routes,
      Mailbox mailbox,
      PartitionQueue.Context context,
      long linger) {
    this.brokers = brokers;
    this.routes = routes;
    this.mailbox = mailbox;
    this.context = context;
    this.linger = linger;
  }

  /** Takes charge of a batch that has just got its first record. Called on any thread. */
  void accept(PendingBatch batch) {
    mailbox.post(
        () -> {
          PartitionQueue queue =
              queues.computeIfAbsent(batch.partition(), key -> new PartitionQueue(key, context));
          queue.add(batch);
          busy.add(queue);
        });
  }

  /**
   * Fails whatever is unfinished and ends the thread. Called on any thread.
   *
   * @param limit how long aborting an open transaction may take
   */
  void stop(Duration limit) {
    closingLimit = limit;
    stopping = true;
    mailbox.ring();
  }

  @Override
  public void run() {
    try {
      while (!stopping) {
        mailbox.runPosted();
        step(Time.now());
        mailbox.awaitUntil(wakeAt);
      }
      failAll(closed("the producer was closed before the record was acknowledged", null));
      if (context.acks() == Acks.ACKS_NONE) {
        drainStreams();
      }
      Transactions transactions = context.transactions();
      if (transactions != null) {
        transactions.abandon(closingLimit);
      }
    } catch (InterruptedException | RuntimeException | Error e) {
      LOG.error("The producer's thread failed", e);
      failAll(closed("the producer's thread failed: " + e, e));
    } finally {
      brokers.close();
    }
  }

  private void step(long now) {
    wakeAt = Time.NEVER;
    if (!busy.isEmpty()) {
      // With no acknowledgements, nothing else would tell of a new leader.
      routes.refreshIfOlderThan(context.acks() == Acks.ACKS_NONE ? Time.SUSPICION : ROUTES_LAST);
    }
    Map<Integer, List<PartitionQueue>> sendable = new HashMap<>();
    for (Iterator<PartitionQueue> each = busy.iterator(); each.hasNext(); ) {
      PartitionQueue queue = each.next();
      Route route = routes.route(queue.partition());
      boolean mayUseRoute = queue.follow(route);
      wakeBy(queue.settle(now, obstacle(queue.partition(), route)));
      if (queue.isIdle()) {
        each.remove();
      } else if (!route.isKnown()) {
        queue.lacksLeader();
        routes.refresh();
      } else if (mayUseRoute && queue.sendableAt(now, 0) <= now) {
        sendable.computeIfAbsent(route.broker(), broker -> new ArrayList<>()).add(queue);
      } else if (mayUseRoute) {
        wakeBy(queue.sendableAt(now, 0));
      }
    }
    sendable.forEach((broker, ready) -> sendTo(broker, ready, now));
    streams.values().removeIf(stream -> stream.failure() != null);
    streams.forEach(
        (broker, stream) -> {
          if (!sendable.containsKey(broker)) {
            stream.rest();
          }
          wakeBy(stream.watch(now));
        });
  }

  /** Once one batch is due, those that are still lingering for the same broker go along. */
  private void sendTo(int broker, List<PartitionQueue> ready, long now) {
    long patience = context.accumulator().isStarved() ? 0 : linger;
    long dueAt = Time.NEVER;
    for (PartitionQueue queue : ready) {
      dueAt = Math.min(dueAt, queue.sendableAt(now, patience));
    }
    if (dueAt > now) {
      wakeBy(dueAt);
      return;
    }
    WriteStream stream;
    try {
      stream = streamTo(broker);
    } catch (QuorumlogException e) {
      for (PartitionQueue queue : ready) {
        queue.stumble(e);
        routes.forget(queue.partition(), broker);
      }
      return;
    }
    if (!stream.offer(now)) {
      return;
    }
    List<PartitionQueue.Attempt> attempts = new ArrayList<>();
    long sizeBytes = 0;
    for (int index = 0; index < ready.size() && sizeBytes < REQUEST_BYTES; index++) {
      PartitionQueue queue = ready.get(index);
      Route route = routes.route(queue.partition());
      PartitionQueue.Attempt attempt = route.broker() == broker ? queue.send(route) : null;
      if (attempt != null) {
        attempts.add(attempt);
        sizeBytes += attempt.bytes().size();
        // To the back, so that full requests take turns among the partitions.
        busy.remove(queue);
        busy.add(queue);
      }
    }
    if (!attempts.isEmpty()) {
      stream.send(attempts, now);
      wakeBy(now);
    }
  }

  private WriteStream streamTo(int broker) {
    WriteStream stream = streams.get(broker);
    if (stream == null) {
      String address = brokers.address(broker);
      if (address == null) {
        throw new QuorumlogException(
            ErrorCode.BROKER_NOT_AVAILABLE, "broker " + broker + " has no gRPC listener", false);
      }
      stream = new WriteStream(broker, address, brokers, routes, context, mailbox);
      streams.put(broker, stream);
    }
    QuorumlogException failure = stream.failure();
    if (failure != null) {
      throw failure;
    }
    return stream;
  }

  private @Nullable QuorumlogException obstacle(TopicPartition partition, Route route) {
    QuorumlogException noIdentity = context.ids() == null ? null : context.ids().failure();
    if (route.isKnown() || (noIdentity != null && context.transactions() != null)) {
      return noIdentity;
    }
    QuorumlogException refusal = routes.refusal(partition.topic());
    Routes.Outage outage = routes.outage();
    return refusal != null || outage == null ? refusal : outage.cause();
  }

  private void wakeBy(long instant) {
    wakeAt = Math.min(wakeAt, instant);
  }

  private void failAll(QuorumlogException cause) {
    context.accumulator().close();
    mailbox.runPosted();
    busy.forEach(queue -> queue.failAll(cause));
  }

  /** Unacknowledged records may still be in gRPC's buffers. */
  private void drainStreams() throws InterruptedException {
    streams.values().forEach(WriteStream::finish);
    long deadline = Time.now() + Math.min(5 * Time.SECOND, context.timeout());
    while (Time.now() < deadline && streams.values().stream().anyMatch(s -> s.failure() == null)) {
      mailbox.awaitUntil(deadline);
      mailbox.runPosted();
    }
  }

  private static QuorumlogException closed(String why, @Nullable Throwable cause) {
    return new QuorumlogException(ErrorCode.REQUEST_TIMED_OUT, why, false, cause);
  }
}
