package dev.quorumlog.broker.service.consumer;

import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.service.api.Failures;
import dev.quorumlog.broker.service.api.LoopCalls;
import dev.quorumlog.broker.service.api.Pacing;
import dev.quorumlog.broker.service.consumer.HostedConsumer.Page;
import dev.quorumlog.broker.service.quota.Meter;
import dev.quorumlog.broker.service.quota.Quotas.Flow;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.FetchResponse;
import dev.quorumlog.v1.OffsetQuery;
import dev.quorumlog.v1.Refusal;
import dev.quorumlog.v1.TopicPartition;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import org.jspecify.annotations.Nullable;

/**
 * Reads a hosted consumer's partitions, only while a poll waits. Each idle partition has a waiting
 * fetch that only wakes the reader and is thrown away; records are then fetched one partition at a
 * time. So a consumer holds one poll's worth of records however many partitions it has.
 */
final class Reading {
  private static final int WAKE_UP_MILLIS = 5_000;
  private static final int RECORDS_IN_FETCH = 10_000;

  private final LoopCalls calls;
  private final HostedConsumer.Options options;
  private final Locator locator;
  private final Skips skips = new Skips();
  private final Runnable passedGap;

  /** The partition that was served longest ago comes first. */
  private final Map<TopicPartition, Cursor> cursors = new LinkedHashMap<>();

  private @Nullable Poll poll;
  private boolean paused;
  private boolean awaitsQuota;

  private static final class Poll {
    final CompletableFuture<List<Page>> answer = new CompletableFuture<>();
    final Map<Cursor, FetchResponse> fetched = new LinkedHashMap<>();
    @Nullable Future<?> timer;
    long roomBytes;
    boolean fetching;
    boolean due;
  }

  Reading(LoopCalls calls, HostedConsumer.Options options, Runnable passedGap) {
    this.passedGap = passedGap;
    this.calls = calls;
    this.options = options;
    locator = new Locator(calls, options);
  }

  Collection<Cursor> cursors() {
    return cursors.values();
  }

  @Nullable Cursor cursor(TopicPartition partition) {
    return cursors.get(partition);
  }

  /** The cursors that only a gap parts from what the client has committed, each given once. */
  List<Cursor> takeGaps() {
    return cursors.values().stream().filter(skips::takeGap).toList();
  }

  /** Starts over with these partitions. Runs {@code placed} before it reads any of them. */
  void reset(List<TopicPartition> partitions, Runnable placed) {
    paused = false;
    cursors.clear();
    skips.clear();
    partitions.forEach(partition -> cursors.put(partition, new Cursor(partition)));
    locate(List.copyOf(cursors.values()), placed);
  }

  /** Hands out nothing more until the next {@link #reset}. */
  void pause() {
    paused = true;
  }

  void replace(List<Cursor> replacements, Runnable placed) {
    replacements.forEach(cursor -> cursors.put(cursor.partition, cursor));
    replacements.forEach(skips::forget);
    locate(replacements, placed);
  }

  CompletableFuture<List<Page>> poll(int maxBytes, long waitMillis) {
    finish();
    Poll started = new Poll();
    started.roomBytes = maxBytes;
    poll = started;
    started.timer =
        calls.timer(
            waitMillis,
            () -> {
              started.due = true;
              step();
            });
    step();
    return started.answer;
  }

  /** Ends the poll that waits, if there is one, without moving any cursor. */
  void fail(Refusal refusal) {
    Poll failed = takePoll();
    if (failed != null) {
      failed.answer.completeExceptionally(new RefusedException(refusal));
    }
  }

  /** Ends the poll that waits, if there is one, with no records. */
  void finish() {
    Poll ended = takePoll();
    if (ended != null) {
      ended.answer.complete(List.of());
    }
  }

  private void step() {
    Poll current = poll;
    if (current == null || current.fetching) {
      return;
    }
    if (current.answer.isCancelled()) {
      finish();
      return;
    }
    current.fetched.keySet().removeIf(cursor -> paused || !isCurrent(cursor));
    List<Cursor> idle =
        cursors.values().stream()
            .filter(cursor -> !paused && !cursor.busy && !current.fetched.containsKey(cursor))
            .toList();
    Optional<Cursor> ready = idle.stream().filter(cursor -> cursor.hasRecords).findFirst();
    Meter meter = Pacing.meter(calls.api(), calls.caller(), Flow.FETCH);
    int debtMillis = meter.debtMillis();
    if (ready.isPresent() && current.roomBytes > 0 && debtMillis == 0) {
      fetch(current, ready.get(), meter);
    } else if (!current.fetched.isEmpty() || current.due) {
      deliver(current);
    } else if (debtMillis > 0) {
      awaitQuota(debtMillis);
    } else {
      idle.stream().filter(cursor -> cursor.offset != Cursor.UNKNOWN).forEach(this::awaitRecords);
      List<Cursor> lost = idle.stream().filter(cursor -> cursor.offset == Cursor.UNKNOWN).toList();
      if (!lost.isEmpty()) {
        locate(lost, () -> {});
      }
    }
  }

  private void awaitQuota(int millis) {
    if (!awaitsQuota) {
      awaitsQuota = true;
      calls.after(
          Math.min(millis, LoopCalls.RETRY_MILLIS),
          () -> {
            awaitsQuota = false;
            step();
          });
    }
  }

  private void fetch(Poll current, Cursor cursor, Meter meter) {
    current.fetching = true;
    var fetch =
        cursor
            .fetch(options.isolation())
            .setMaxBytes(meter.fit((int) current.roomBytes))
            .setMaxRecords(RECORDS_IN_FETCH);
    calls.when(
        calls.api().fetch(calls.caller(), fetch.build()),
        fetched -> {
          current.fetching = false;
          int bytes = fetched.getSerializedSize();
          if (fetched.getRecordsCount() == 0) {
            cursor.hasRecords = false;
            skipGap(cursor, fetch.getOffset(), fetched);
          } else {
            // Only the first record of a poll may exceed its size.
            if (current.fetched.isEmpty() || bytes <= current.roomBytes) {
              current.fetched.put(cursor, fetched);
              meter.charge(bytes);
            }
            current.roomBytes -= bytes;
          }
          step();
        },
        refusal -> {
          current.fetching = false;
          refused(cursor, refusal);
        });
  }

  private void deliver(Poll current) {
    takePoll();
    List<Page> pages = new ArrayList<>();
    current.fetched.forEach(
        (cursor, fetched) -> {
          cursor.advance(fetched);
          skips.advanced(cursor, fetched);
          cursors.remove(cursor.partition);
          cursors.put(cursor.partition, cursor);
          pages.add(new Page(cursor.partition, fetched.getRecordsList(), skips.takeMissed(cursor)));
        });
    current.answer.complete(pages);
  }

  private void awaitRecords(Cursor cursor) {
    cursor.busy = true;
    var fetch =
        cursor
            .fetch(options.isolation())
            .setMaxRecords(1)
            .setMaxBytes(1)
            .setMaxWaitMs(WAKE_UP_MILLIS);
    calls.when(
        calls.api().fetch(calls.caller(), fetch.build()),
        fetched -> {
          cursor.busy = false;
          cursor.hasRecords = fetched.getRecordsCount() > 0;
          if (!cursor.hasRecords) {
            skipGap(cursor, fetch.getOffset(), fetched);
          }
          step();
        },
        refusal -> refused(cursor, refusal));
  }

  /** Compaction can leave batches that hold no record, and a read at the end brings an epoch. */
  private void skipGap(Cursor cursor, long from, FetchResponse empty) {
    if (isCurrent(cursor)
        && cursor.offset == from
        && (empty.getNextOffset() > from || empty.hasLastEpoch())) {
      cursor.advance(empty);
      skips.advanced(cursor, empty);
      passedGap.run();
    }
  }

  private void refused(Cursor cursor, Refusal refusal) {
    ErrorCode code = refusal.getCode();
    cursor.hasRecords = false;
    if (code == ErrorCode.LOG_TRUNCATED) {
      cursor.lookUp(OffsetQuery.Kind.END_OF_EPOCH);
    } else if (code == ErrorCode.OFFSET_OUT_OF_RANGE && options.reset() != null) {
      if (isCurrent(cursor)) {
        skips.outOfRange(cursor);
      }
      cursor.reset(options.reset());
    } else if (code == ErrorCode.UNKNOWN_TOPIC_OR_PARTITION) {
      // A topic that comes back under this name has other offsets.
      skips.forget(cursor);
      cursor.lookUp(null);
    } else if (isCurrent(cursor) && !Failures.mayPass(refusal)) {
      fail(refusal);
    }
    rest(List.of(cursor));
    step();
  }

  private void locate(List<Cursor> lost, Runnable placed) {
    lost.forEach(cursor -> cursor.busy = true);
    locator.locate(
        lost,
        refusal -> {
          lost.forEach(cursor -> cursor.busy = false);
          lost.stream().filter(this::isCurrent).forEach(skips::located);
          List<Cursor> unplaced =
              lost.stream()
                  .filter(each -> each.offset == Cursor.UNKNOWN && isCurrent(each))
                  .toList();
          rest(unplaced);
          placed.run();
          ErrorCode code = refusal.getCode();
          if (!unplaced.isEmpty()
              && code != ErrorCode.NONE
              && code != ErrorCode.UNKNOWN_TOPIC_OR_PARTITION
              && !Failures.mayPass(refusal)) {
            fail(refusal);
          }
          step();
        });
  }

  private void rest(List<Cursor> resting) {
    if (resting.isEmpty()) {
      return;
    }
    resting.forEach(cursor -> cursor.busy = true);
    calls.after(
        LoopCalls.RETRY_MILLIS,
        () -> {
          resting.forEach(cursor -> cursor.busy = false);
          step();
        });
  }

  private boolean isCurrent(Cursor cursor) {
    return cursor.equals(cursors.get(cursor.partition));
  }

  private @Nullable Poll takePoll() {
    Poll taken = poll;
    poll = null;
    if (taken != null && taken.timer != null) {
      taken.timer.cancel(false);
    }
    return taken;
  }
}
