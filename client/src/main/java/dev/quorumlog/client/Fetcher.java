package dev.quorumlog.client;

import dev.quorumlog.client.TopicRoutes.Route;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.Isolation;
import dev.quorumlog.v1.ReadRequest;
import dev.quorumlog.v1.ReadResponse;
import dev.quorumlog.v1.ReadResult;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.ObjLongConsumer;

/** Keeps one fetch going to each broker, ahead of the application, on the thread that polls. */
final class Fetcher {
  private static final int MAX_WAIT_MILLIS = 500;
  private static final int ANSWER_BYTES = 8 * 1024 * 1024;
  private static final int MIN_PARTITION_BYTES = 1024 * 1024;

  /** No fetch starts while this much is waiting to be handed out. */
  private static final long PREFETCH_BYTES = 8 * 1024 * 1024;

  private static final long OVERDUE = MAX_WAIT_MILLIS * Time.MILLISECOND + Time.SUSPICION;
  private static final long SILENCE_LIMIT = 30 * Time.SECOND;
  private static final long ROUTES_LAST = 10 * Time.SECOND;

  /** One partition's part in a fetch. */
  private record Read(Cursor cursor, int version) {
    boolean isWanted() {
      return cursor.version() == version;
    }
  }

  private record Fetch(long sentAt, List<Read> reads, CompletableFuture<ReadResponse> answer) {}

  private final Brokers brokers;
  private final Routes routes;
  private final Mailbox mailbox;
  private final OffsetReset policy;
  private final Isolation isolation;
  private final ObjLongConsumer<TopicPartition> onTruncation;
  private final java.util.function.Consumer<MissedOffsets> onMissed;
  private final Map<Integer, Fetch> fetches = new HashMap<>();
  private final Set<Cursor> beingFetched = new HashSet<>();
  private int turn;

  Fetcher(
      Brokers brokers,
      Routes routes,
      Mailbox mailbox,
      OffsetReset policy,
      Isolation isolation,
      ObjLongConsumer<TopicPartition> onTruncation,
      java.util.function.Consumer<MissedOffsets> onMissed) {
    this.brokers = brokers;
    this.routes = routes;
    this.mailbox = mailbox;
    this.policy = policy;
    this.isolation = isolation;
    this.onTruncation = onTruncation;
    this.onMissed = onMissed;
  }

  /** Starts the fetches that can start, and returns when to be called again at the latest. */
  long advance(Collection<Cursor> cursors, long now) {
    routes.refreshIfOlderThan(ROUTES_LAST);
    long wakeAt = watch(now);
    long bufferedBytes = 0;
    Map<Integer, List<Cursor>> wanted = new HashMap<>();
    for (Cursor cursor : cursors) {
      bufferedBytes += cursor.bufferedBytes();
      if (cursor.isPaused()
          || cursor.start() != Cursor.Start.KNOWN
          || beingFetched.contains(cursor)) {
        continue;
      }
      TopicRoutes topic = routes.topic(cursor.partition().topic());
      Route route = routes.route(cursor.partition());
      if (topic == null || !route.isKnown()) {
        routes.refresh();
      } else if (!cursor.bindTo(topic.id())) {
        cursor.reset(policy, recreated(cursor));
        wakeAt = now;
      } else if (cursor.retryAt() > now) {
        wakeAt = Math.min(wakeAt, cursor.retryAt());
      } else if (!fetches.containsKey(route.broker())) {
        wanted.computeIfAbsent(route.broker(), broker -> new ArrayList<>()).add(cursor);
      }
    }
    if (bufferedBytes < PREFETCH_BYTES && !wanted.isEmpty()) {
      wanted.forEach((broker, ready) -> fetch(broker, ready, now));
      wakeAt = Math.min(wakeAt, now + OVERDUE);
    }
    return wakeAt;
  }

  /** Drops fetches that are of no more use, and asks about brokers that are late. */
  private long watch(long now) {
    long wakeAt = Time.NEVER;
    for (int broker : List.copyOf(fetches.keySet())) {
      Fetch fetch = fetches.get(broker);
      if (fetch == null || fetch.answer().isDone()) {
        continue;
      }
      boolean overdue = now - fetch.sentAt() >= OVERDUE;
      if (fetch.reads().stream().noneMatch(Read::isWanted)
          || (overdue && hasMoved(fetch, broker))) {
        end(broker, fetch);
        fetch.answer().cancel(false);
      } else if (overdue) {
        routes.suspect(broker);
        wakeAt = Math.min(wakeAt, now + Time.SUSPICION);
      } else {
        wakeAt = Math.min(wakeAt, fetch.sentAt() + OVERDUE);
      }
    }
    return wakeAt;
  }

  private boolean hasMoved(Fetch fetch, int broker) {
    return fetch.reads().stream()
        .map(read -> routes.route(read.cursor().partition()))
        .anyMatch(route -> route.isKnown() && route.broker() != broker);
  }

  private void fetch(int broker, List<Cursor> cursors, long now) {
    String address = brokers.address(broker);
    if (address == null) {
      cursors.forEach(cursor -> routes.forget(cursor.partition(), broker));
      return;
    }
    // An answer fills up from the front, so the partitions take turns there.
    Collections.rotate(cursors, turn++);
    ReadRequest.Builder request =
        ReadRequest.newBuilder().setMaxWaitMs(MAX_WAIT_MILLIS).setMaxBytes(ANSWER_BYTES);
    int share = Math.max(MIN_PARTITION_BYTES, ANSWER_BYTES / cursors.size());
    List<Read> reads = new ArrayList<>();
    for (Cursor cursor : cursors) {
      request.addReads(cursor.nextRead().setIsolation(isolation).setMaxBytes(share));
      reads.add(new Read(cursor, cursor.version()));
      beingFetched.add(cursor);
    }
    Fetch fetch =
        new Fetch(
            now,
            reads,
            brokers.channels().call(address, FetchMethod.FETCH, request.build(), SILENCE_LIMIT));
    fetches.put(broker, fetch);
    Futures.when(
        fetch.answer(),
        answer -> mailbox.post(() -> answered(broker, fetch, answer)),
        failure -> mailbox.post(() -> failed(broker, address, fetch, failure)));
  }

  /** Returns false if the fetch had already been dropped. */
  private boolean end(int broker, Fetch fetch) {
    if (!fetches.remove(broker, fetch)) {
      return false;
    }
    fetch.reads().forEach(read -> beingFetched.remove(read.cursor()));
    return true;
  }

  private void failed(int broker, String address, Fetch fetch, QuorumlogException failure) {
    if (!end(broker, fetch)) {
      return;
    }
    brokers.shun(address);
    if (failure.code() == ErrorCode.REQUEST_TIMED_OUT) {
      brokers.channels().reconnect(address);
    }
    for (Read read : fetch.reads()) {
      routes.forget(read.cursor().partition(), broker);
      if (!failure.isRetriable() && read.isWanted()) {
        read.cursor().fail(failure);
      }
    }
  }

  private void answered(int broker, Fetch fetch, ReadResponse answer) {
    if (!end(broker, fetch)) {
      return;
    }
    for (int index = 0; index < fetch.reads().size(); index++) {
      Read read = fetch.reads().get(index);
      ReadResult result = answer.getResults(index);
      if (!read.isWanted()) {
        continue;
      }
      if (result.getRefusal().getCode() != ErrorCode.NONE) {
        refused(broker, read.cursor(), result);
        continue;
      }
      if (result.hasLastEpoch()) {
        read.cursor().learnEpoch(result.getLastEpoch());
      }
      read.cursor().buffer(result.getBatchesList());
      if (result.getEndIsLowerBound()) {
        // A survivor answered. There may be a leader by now that has more.
        routes.suspect(broker);
      }
    }
  }

  private void refused(int broker, Cursor cursor, ReadResult result) {
    QuorumlogException refusal = QuorumlogException.of(result.getRefusal());
    boolean truncated = refusal.code() == ErrorCode.LOG_TRUNCATED;
    if (refusal.isRetriable() || refusal.isUnknownTopic()) {
      if (!routes.redirect(cursor.partition(), broker, result.getRefusal())) {
        cursor.backOff();
      }
    } else if (!truncated && refusal.code() != ErrorCode.OFFSET_OUT_OF_RANGE) {
      cursor.fail(refusal);
    } else if (cursor.hasFetchedAhead()) {
      // The refusal is about the prefetched offset. The application's own may still be good.
      cursor.dropFetched();
    } else if (truncated) {
      if (policy == OffsetReset.NONE) {
        cursor.reset(policy, refusal);
      } else {
        int epoch = result.hasLastEpoch() ? result.getLastEpoch() : Position.NO_EPOCH;
        cursor.seek(new Position(result.getTruncatedAt(), epoch, ""));
      }
      mailbox.post(() -> onTruncation.accept(cursor.partition(), result.getTruncatedAt()));
    } else {
      long offset = cursor.position().offset();
      boolean missed = offset < result.getStartOffset() && policy != OffsetReset.NONE;
      if (missed && policy == OffsetReset.EARLIEST) {
        // A lookup might find a later start, and so pass over offsets that nobody is told of.
        cursor.seek(Position.at(result.getStartOffset()));
      } else {
        cursor.reset(policy, refusal);
      }
      if (missed) {
        var offsets = new MissedOffsets(cursor.partition(), offset, result.getStartOffset());
        mailbox.post(() -> onMissed.accept(offsets));
      }
    }
  }

  private static QuorumlogException recreated(Cursor cursor) {
    return new QuorumlogException(
        ErrorCode.OFFSET_OUT_OF_RANGE,
        "the topic of " + cursor.partition() + " was deleted and created again: seek to go on",
        false);
  }
}
