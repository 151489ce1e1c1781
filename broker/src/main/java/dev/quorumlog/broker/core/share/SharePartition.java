package dev.quorumlog.broker.core.share;

import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.contract.settings.GroupSettings;
import dev.quorumlog.broker.core.metadata.Topic;
import dev.quorumlog.broker.core.share.Unfinished.Lock;
import dev.quorumlog.broker.core.table.Row;
import dev.quorumlog.internal.Acquired;
import dev.quorumlog.v1.OffsetRun;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** One partition of one share group, for a term of its coordinator: it hands records to waiters. */
final class SharePartition {
  private static final int RETRY_MILLIS = 100;

  final ShareKey key;
  final Progress progress;
  final Lookahead lookahead;
  final DeadLetters deadLetters;

  /** In the order of their arrival, so that every worker gets its turn. */
  final Set<Acquisition> waiters = new LinkedHashSet<>();

  private final SharePartitions all;
  private final ShareHost host;
  private long leaderEpoch;
  private long storedChanges;

  /** Nothing is delivered before this change, which chose the first offset, is stored. */
  private long beginningChange;

  private boolean beginning;
  private long retryMillis;

  SharePartition(SharePartitions all, ShareKey key) {
    this.all = all;
    this.key = key;
    host = all.host;
    progress = new Progress(key, all.rows, host::wallMillis);
    lookahead = new Lookahead(host, key, progress, this::serve);
    deadLetters = new DeadLetters(all, this);
  }

  GroupSettings settings() {
    return host.metadata().settings(key.group());
  }

  boolean isStored() {
    return storedChanges == progress.changes();
  }

  void stored(long changes, List<Row> written) {
    boolean begins = storedChanges < beginningChange;
    storedChanges = Math.max(storedChanges, changes);
    progress.stored(written);
    if (begins) {
      serve();
    }
  }

  /** Whether it may soon have records, although it has none now. */
  boolean isLooking() {
    return beginning || storedChanges < beginningChange || lookahead.isLooking();
  }

  /** Whether it needs no ticks. */
  boolean isAtRest() {
    return waiters.isEmpty()
        && isStored()
        && !lookahead.isWanted()
        && !beginning
        && progress.isAtRest();
  }

  /** Moves the group. Locks and delivery counts go; what it has given up stays listed. */
  void place(Topic topic, long offset, List<OffsetRun> earlier) {
    progress.place(offset, earlier, host.epochOfGeneration(key.log()), topic.partitions());
    beginningChange = progress.changes();
    lookahead.placed();
    all.wake(this);
  }

  void forget() {
    progress.forget();
    lookahead.doubt();
    all.wake(this);
  }

  /** Locks what it can for a call. */
  Optional<Acquired> acquire(Demand demand, Lock lock) {
    if (!canDeliver()) {
      return Optional.empty();
    }
    var acquired = progress.acquire(demand, lock, lookahead.batches, settings());
    lookahead.advance();
    return acquired.getRunsCount() == 0 ? Optional.empty() : Optional.of(acquired.build());
  }

  /** Does whatever has become possible. Every event ends here. */
  void serve() {
    if (all.term.hasEnded()) {
      return;
    }
    all.wake(this);
    if (!waiters.isEmpty()) {
      lookahead.want();
    }
    if (progress.hasBegun()) {
      lookahead.advance();
      deadLetters.advance();
    } else {
      begin();
    }
    // With many partitions and many workers, most events must cost nothing for each worker.
    if (!waiters.isEmpty() && hasWork()) {
      for (Acquisition waiter : List.copyOf(waiters)) {
        waiter.offer();
        if (!hasWork()) {
          break;
        }
      }
    }
  }

  void tick() {
    long now = host.nowMillis();
    progress.takeBack(lock -> isCutOff(lock.leaderEpoch()));
    progress.release(lock -> lock.untilMillis() <= now, settings());
    long epoch = host.leaderEpoch(key.log());
    if (epoch != leaderEpoch) {
      leaderEpoch = epoch;
      List.copyOf(waiters).forEach(waiter -> waiter.endIfCutOff(this));
    }
    serve();
  }

  /** Whether a worker that came through the leader of that epoch can no longer acknowledge. */
  boolean isCutOff(int epoch) {
    return epoch >= 0 && epoch < host.leaderEpoch(key.log());
  }

  private boolean hasWork() {
    return canDeliver() && progress.hasWork(lookahead.batches, settings());
  }

  private boolean canDeliver() {
    return lookahead.isTrusted() && storedChanges >= beginningChange && host.hasLeader(key.log());
  }

  private void begin() {
    Topic topic = host.metadata().topic(key.log().topic());
    Optional<Acquisition> asker = waiters.stream().filter(Acquisition::isFromMember).findFirst();
    if (beginning
        || topic == null
        || asker.isEmpty()
        || host.nowMillis() < retryMillis
        || !host.hasLeader(key.log())) {
      return;
    }
    beginning = true;
    long era = progress.era();
    boolean atEarliest =
        all.wasAddedLater(key) || (asker.get().isFromBeginning() && !settings().hasOffsetReset());
    Reply<Long> found =
        Reply.of(
            offset -> {
              if (era == progress.era() && !all.term.hasEnded()) {
                place(topic, offset, List.of());
                all.store(List.of(this), Reply.ignored());
              }
            },
            refusal -> retryMillis = host.nowMillis() + RETRY_MILLIS);
    Beginning.find(host, key, topic, atEarliest, found.andThen(() -> beginning = false));
  }
}
