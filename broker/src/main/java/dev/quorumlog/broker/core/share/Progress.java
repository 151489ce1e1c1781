package dev.quorumlog.broker.core.share;

import static java.util.Objects.requireNonNull;

import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.contract.settings.GroupSettings;
import dev.quorumlog.broker.core.share.Unfinished.Lock;
import dev.quorumlog.broker.core.share.Unfinished.Run;
import dev.quorumlog.broker.core.table.Row;
import dev.quorumlog.internal.Acquired;
import dev.quorumlog.internal.Outline;
import dev.quorumlog.internal.Settlement;
import dev.quorumlog.internal.StoredSharePartition;
import dev.quorumlog.v1.Acknowledgement;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.GivenUp;
import dev.quorumlog.v1.GivenUp.Cause;
import dev.quorumlog.v1.OffsetRun;
import dev.quorumlog.v1.ShareProgress;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.OptionalLong;
import java.util.function.LongSupplier;
import java.util.function.Predicate;

/**
 * What one share group has done in one partition, as the coordinator has decided it. That runs
 * ahead of the rows, so whoever is told of a change must first wait for {@link #rows} to be stored.
 */
final class Progress {
  private static final int RUNS_IN_ANSWER = 100;

  /** So many of a record's last deliveries are made alone. */
  private static final int LONE_DELIVERIES = 2;

  private final ShareKey key;
  private final LongSupplier wallMillis;
  private final GivenUpList givenUp;
  private final Unfinished unfinished;

  /** Without its runs. */
  private final StoredSharePartition.Builder state;

  private boolean begun;
  private long changes;
  private long era;

  Progress(ShareKey key, ShareRows rows, LongSupplier wallMillis) {
    this.key = key;
    this.wallMillis = wallMillis;
    givenUp = new GivenUpList(key, rows);
    begun = rows.positions().containsKey(key);
    state =
        rows.positions().getOrDefault(key, StoredSharePartition.getDefaultInstance()).toBuilder();
    unfinished = new Unfinished(state.getUnfinishedList());
    state.clearUnfinished();
  }

  boolean hasBegun() {
    return begun;
  }

  /** Rises with each change that must be stored. */
  long changes() {
    return changes;
  }

  /** Rises whenever offsets may come to mean other records, or the same ones anew. */
  long era() {
    return era;
  }

  long nextOffset() {
    return state.getNextOffset();
  }

  int lastEpoch() {
    return state.getLastEpoch();
  }

  int topicPartitions() {
    return state.getTopicPartitions();
  }

  List<Run> doomed() {
    return unfinished.where(Run::isDoomed);
  }

  /** Whether time alone will change nothing. */
  boolean isAtRest() {
    return unfinished.count(run -> !run.isAvailable()) == 0;
  }

  /** Starts at an offset, with these earlier records still to do. */
  void place(long offset, List<OffsetRun> earlier, int epoch, int partitionsOfTopic) {
    cutAt(0, epoch);
    earlier.forEach(
        run ->
            unfinished.put(
                new Run(run.getFirstOffset(), run.getLastOffset(), run.getDeliveryCount(), null)));
    state.setNextOffset(offset);
    if (!begun) {
      state.setTopicPartitions(partitionsOfTopic);
    }
    begun = true;
  }

  void forget() {
    cutAt(0, 0);
    state.clear();
    givenUp.clear();
    begun = false;
  }

  /** From that offset on the log holds other records than those that were delivered. */
  void cutAt(long offset, int epoch) {
    unfinished.removeFrom(offset);
    state.setNextOffset(Math.min(offset, nextOffset())).setLastEpoch(epoch);
    era++;
    changes++;
  }

  /** Gives up what lies below the log's start, but for what a worker has in hand. */
  void startAt(long start, int epoch, boolean counts) {
    for (Run run : unfinished.where(run -> run.first() < start && run.isAvailable())) {
      giveUp(run.within(0, start - 1).doomed(Cause.DELETED), "");
    }
    if (nextOffset() < start) {
      if (counts) {
        giveUp(new Run(nextOffset(), start - 1, 0, null, Cause.DELETED), "");
      }
      state.setNextOffset(start).setLastEpoch(epoch);
      changes++;
    }
  }

  /** Goes past the batches at the front that hold nothing to deliver. */
  void skipEmpty(Deque<Outline.Batch> ahead) {
    while (!ahead.isEmpty() && ahead.getFirst().getSizeBytes() == 0) {
      Outline.Batch batch = ahead.removeFirst();
      state.setNextOffset(batch.getLastOffset() + 1).setLastEpoch(batch.getLeaderEpoch());
    }
  }

  boolean hasWork(Deque<Outline.Batch> ahead, GroupSettings settings) {
    return unfinished.count(Run::isAvailable) > 0 || (!ahead.isEmpty() && room(settings) > 0);
  }

  /**
   * Locks records: first those to be delivered again, then new ones. A record that is near its
   * limit goes alone, and its worker gets no more meanwhile, so that a record which kills its
   * workers takes no other with it.
   */
  Acquired.Builder acquire(
      Demand demand, Lock lock, Deque<Outline.Batch> ahead, GroupSettings settings) {
    var acquired =
        Acquired.newBuilder().setTopicId(key.log().topic()).setPartition(key.log().partition());
    int suspectFrom = Math.max(1, settings.deliveryLimit() - LONE_DELIVERIES);
    Predicate<Lock> own = held -> held.memberId().equals(lock.memberId());
    if (unfinished.count(run -> run.deliveries() > suspectFrom && run.isHeld(own)) > 0) {
      return acquired;
    }
    for (Run run : unfinished.where(Run::isAvailable)) {
      boolean suspect = run.deliveries() >= suspectFrom;
      if (demand.records <= 0 || acquired.getRunsCount() == RUNS_IN_ANSWER) {
        break;
      } else if (!suspect || !demand.hasAny) {
        Run taken = run.within(0, run.first() + (suspect ? 0 : demand.records - 1));
        demand.take(suspect ? demand.records : taken.size(), 0);
        lock(taken.lockedBy(lock), acquired);
      }
    }
    int room = room(settings);
    while (!ahead.isEmpty() && room > 0 && demand.hasRoomFor(ahead.getFirst().getSizeBytes())) {
      Outline.Batch batch = ahead.getFirst();
      long first = Math.max(nextOffset(), batch.getFirstOffset());
      long left = batch.getLastOffset() - first + 1;
      if (demand.wholeBatches && demand.hasAny && left > room) {
        break;
      }
      int count = (int) Math.min(left, demand.wholeBatches ? room : Math.min(room, demand.records));
      lock(new Run(first, first + count - 1, 1, lock), acquired);
      acquired.setSizeBytes(acquired.getSizeBytes() + batch.getSizeBytes());
      demand.take(count, batch.getSizeBytes());
      room -= count;
      state.setNextOffset(first + count).setLastEpoch(batch.getLeaderEpoch());
      if (count == left) {
        ahead.removeFirst();
        skipEmpty(ahead);
      }
    }
    return acquired.setLastEpoch(lastEpoch());
  }

  /** Takes acknowledgements, all or none. */
  void settle(Settlement settlement, long renewedUntilMillis, GroupSettings settings) {
    check(settlement, settings);
    for (Settlement.Run named : settlement.getRunsList()) {
      for (Run run : unfinished.between(named.getFirstOffset(), named.getLastOffset())) {
        Lock lock = requireNonNull(run.lock());
        switch (named.getType()) {
          case ACCEPT -> {
            unfinished.remove(run);
            changes++;
          }
          case RELEASE -> release(run, settings);
          case REJECT -> doom(run.doomed(Cause.REJECTED), settings);
          case RENEW ->
              unfinished.put(
                  run.lockedBy(
                      new Lock(
                          lock.id(), lock.memberId(), lock.leaderEpoch(), renewedUntilMillis)));
          default -> unfinished.put(run.returned());
        }
      }
    }
  }

  /** Ends some locks, as deliveries that failed. */
  void release(Predicate<Lock> which, GroupSettings settings) {
    unfinished.where(run -> run.isHeld(which)).forEach(run -> release(run, settings));
  }

  /** Ends some locks, as deliveries that do not count. */
  void takeBack(Predicate<Lock> which) {
    unfinished.where(run -> run.isHeld(which)).forEach(run -> unfinished.put(run.returned()));
  }

  /** Finishes doomed records, which went to that dead-letter topic unless it is empty. */
  void giveUp(Run run, String deadLetterTopic) {
    unfinished.remove(run);
    long count = run.last() - run.first() + 1;
    switch (run.cause()) {
      case REJECTED -> state.setRejected(state.getRejected() + count);
      case EXHAUSTED -> state.setExhausted(state.getExhausted() + count);
      default -> state.setDeleted(state.getDeleted() + count);
    }
    givenUp.add(
        GivenUp.newBuilder()
            .setOffsets(run.offsets())
            .setCause(run.cause())
            .setTimeMs(wallMillis.getAsLong())
            .setDeadLetterTopic(deadLetterTopic)
            .build());
    changes++;
  }

  /** What to write so that the table agrees with this. */
  List<Row> rows() {
    List<Row> rows = new ArrayList<>(givenUp.changes());
    rows.add(
        ShareRows.position(
            key, begun ? state.clone().addAllUnfinished(unfinished.encode()).build() : null));
    return rows;
  }

  void stored(List<Row> written) {
    givenUp.stored(written);
  }

  ShareProgress.Builder describe(String topic, OptionalLong endOffset) {
    List<Run> runs = unfinished.all();
    var described =
        ShareProgress.newBuilder()
            .setTopicId(key.log().topic())
            .setLocked(unfinished.count(run -> run.lock() != null))
            .setAwaitingDeadLetter(unfinished.count(Run::isDoomed))
            .setRejected(state.getRejected())
            .setExhausted(state.getExhausted())
            .setDeleted(state.getDeleted());
    described
        .getPositionBuilder()
        .setTopic(topic)
        .setPartition(key.log().partition())
        .setStartOffset(runs.isEmpty() ? nextOffset() : runs.get(0).first())
        .setNextOffset(nextOffset())
        .addAllUnfinished(runs.stream().map(Run::offsets).toList());
    endOffset.ifPresent(
        end ->
            described
                .setEndOffset(end)
                .setLag(Math.max(0, end - nextOffset()) + unfinished.count(any -> true)));
    return described;
  }

  private int room(GroupSettings settings) {
    return settings.maxLocks() - unfinished.count(any -> true);
  }

  private void lock(Run run, Acquired.Builder acquired) {
    unfinished.put(run);
    int count = acquired.getRunsCount();
    OffsetRun.Builder before = count == 0 ? null : acquired.getRunsBuilder(count - 1);
    if (before != null
        && before.getLastOffset() + 1 == run.first()
        && before.getDeliveryCount() == run.deliveries()) {
      before.setLastOffset(run.last());
    } else {
      acquired.addRuns(run.offsets());
    }
  }

  private void check(Settlement settlement, GroupSettings settings) {
    long after = -1;
    for (Settlement.Run named : settlement.getRunsList()) {
      long first = named.getFirstOffset();
      long last = named.getLastOffset();
      if (first <= after || last < first || last == Long.MAX_VALUE) {
        throw RefusedException.invalid("Acknowledged offsets must rise, from 0 up.");
      }
      after = last;
      Acknowledgement.Type type = named.getType();
      if (type == Acknowledgement.Type.UNSPECIFIED || type == Acknowledgement.Type.UNRECOGNIZED) {
        throw RefusedException.invalid(
            "An acknowledgement's type is ACCEPT, RELEASE, REJECT, RENEW or RETURN.");
      }
      if (type == Acknowledgement.Type.RENEW && !settings.mayRenew()) {
        throw new RefusedException(
            ErrorCode.INVALID_RECORD_STATE, "The group has share.renew.acknowledge.enable=false.");
      }
      long expected = first;
      for (Run run : unfinished.between(first, last)) {
        if (run.first() == expected && run.isHeld(lock -> lock.id() == settlement.getLockId())) {
          expected = run.last() + 1;
        }
      }
      if (expected <= last) {
        throw new RefusedException(
            ErrorCode.INVALID_RECORD_STATE,
            "Offset %d is not locked for this worker: the lock has ended, or it is acknowledged already."
                .formatted(expected));
      }
    }
  }

  private void release(Run run, GroupSettings settings) {
    if (run.deliveries() >= settings.deliveryLimit()) {
      doom(run.doomed(Cause.EXHAUSTED), settings);
    } else {
      unfinished.put(run.released());
      changes++;
    }
  }

  private void doom(Run run, GroupSettings settings) {
    if (settings.deadLetterTopic().isEmpty()) {
      giveUp(run, "");
    } else {
      unfinished.put(run);
      changes++;
    }
  }
}
