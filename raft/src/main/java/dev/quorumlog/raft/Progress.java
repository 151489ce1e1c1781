package dev.quorumlog.raft;

import dev.quorumlog.raft.RaftMessage.Accepted;
import dev.quorumlog.raft.RaftMessage.Append;
import dev.quorumlog.raft.RaftMessage.Rejected;
import dev.quorumlog.raft.SendWindow.Traffic;
import dev.quorumlog.raft.quorum.ReplicaId;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A leader's replication to one follower. It probes until the logs are known to agree, then
 * pipelines entries, or sends a snapshot if those are gone.
 */
public final class Progress {
  static final int MESSAGE_BYTES = 1 << 20;

  private static final int MAX_IN_FLIGHT_BYTES = 8 << 20;
  private static final int FIRST_PROBE_MILLIS = 100;
  private static final int RETRY_MILLIS = 2000;
  private static final int SNAPSHOT_RETRY_MILLIS = 10_000;

  /** A follower on a live node that answers nothing for this long no longer makes up a quorum. */
  private static final int SILENCE_MILLIS = 10_000;

  private static final long NEVER = Long.MAX_VALUE;

  private record InFlight(long lastIndex, long totalBytes, long weightBytes, Traffic traffic) {}

  private final Raft raft;
  private final Leader leader;
  private final RaftHost host;
  private final RaftLog log;
  private final ReplicaId replica;
  private final CatchUpClock catchUp = new CatchUpClock();
  private final Deque<InFlight> inFlight = new ArrayDeque<>(2);
  private boolean voter;
  private long boot;
  private boolean inSync;
  private boolean paused;
  private boolean probing = true;
  private @Nullable SnapshotTransfer snapshot;
  private long matchIndex;
  private long matchBytes = -1;
  private long nextIndex;
  private long inFlightBytes;
  private boolean loading;
  private boolean pingWanted;
  private long sentCommit;
  private long storedCommit;
  private long commitDueAt = NEVER;
  private long sentRound;
  private long answeredRound;
  private int probeMillis = FIRST_PROBE_MILLIS;

  /** When to ask again, if an answer is owed. */
  private long retryAt = NEVER;

  private long silentSince = NEVER;

  Progress(Raft raft, Leader leader, ReplicaId replica) {
    this.raft = raft;
    this.leader = leader;
    this.replica = replica;
    host = raft.host();
    log = raft.log();
    nextIndex = log.lastIndex() + 1;
    boot = host.bootOf(replica);
  }

  public ReplicaId replica() {
    return replica;
  }

  /** Whether it is live and has caught up lately. */
  public boolean isInSync() {
    return inSync;
  }

  /** {@link Position#totalBytes} of what it is known to hold; -1 if that is unknown. */
  public long matchBytes() {
    return snapshot != null ? snapshot.sentThroughBytes() : matchBytes;
  }

  /** Whether it is being sent no entries, for want of space on its disk. */
  public boolean isPaused() {
    return paused && isLive();
  }

  /** Whether some committed entry has not been sent to it. */
  public boolean lacksCommitted() {
    return nextIndex <= raft.commitIndex();
  }

  /** About how much of a log of that size is yet to be sent to it; -1 if that is unknown. */
  public long unsentBytes(long logBytes) {
    long through;
    if (nextIndex > log.lastIndex()) {
      return 0;
    } else if (snapshot != null || nextIndex <= log.base().index() + 1) {
      return Math.max(0, logBytes - (snapshot == null ? 0 : snapshot.sentBytes()));
    } else if (nextIndex >= log.tailIndex()) {
      Entry next = log.entry(nextIndex);
      int own = next.kind() == Entry.Kind.RECORDS ? next.payload().size() : 0;
      through = next.position().totalBytes() - own;
    } else {
      through = inFlight.isEmpty() ? matchBytes : inFlight.getLast().totalBytes();
    }
    return through < 0 ? -1 : Math.min(logBytes, log.lastPosition().totalBytes() - through);
  }

  /** When it last held the whole log; below 0 if it never has. */
  public long caughtUpAt() {
    return catchUp.caughtUpAt();
  }

  public long matchIndex() {
    return matchIndex;
  }

  long answeredRound() {
    return answeredRound;
  }

  public boolean isVoter() {
    return voter;
  }

  void setVoter(boolean isVoter) {
    voter = isVoter;
  }

  boolean isLive() {
    return boot != 0;
  }

  boolean isResponsive(long now) {
    return isLive() && (silentSince == NEVER || now - silentSince < SILENCE_MILLIS);
  }

  /** Whether it held the whole log no longer ago than this. */
  boolean caughtUpWithin(long now, long millis) {
    return isLive() && !paused && (matchIndex == log.lastIndex() || catchUp.isWithin(now, millis));
  }

  void review(long now, long lagMillis) {
    inSync = caughtUpWithin(now, lagMillis);
  }

  void beforeAppend(long now) {
    if (matchIndex == log.lastIndex() && matchIndex > 0) {
      catchUp.advance(matchIndex, matchIndex, now);
    }
  }

  /** Starts afresh if the follower's process has gone or been replaced. */
  void checkBoot() {
    long current = host.bootOf(replica);
    if (current != boot) {
      boot = current;
      probe();
      matchIndex = 0;
      storedCommit = 0;
      nextIndex = log.lastIndex() + 1;
      inSync = false;
      silentSince = NEVER;
      catchUp.reset();
    }
  }

  /** Stops trusting that what was sent has arrived, and asks. */
  void probe() {
    close();
    probing = true;
    retryAt = NEVER;
    probeMillis = FIRST_PROBE_MILLIS;
  }

  void ping() {
    if (probing && snapshot == null) {
      retryAt = NEVER;
    } else {
      pingWanted = true;
    }
  }

  void close() {
    while (!inFlight.isEmpty()) {
      release(inFlight.removeFirst());
    }
    if (snapshot != null) {
      snapshot.close();
      snapshot = null;
    }
  }

  void receive(RaftMessage message) {
    long now = host.nowMillis();
    silentSince = NEVER;
    if (message instanceof Accepted accepted) {
      accepted(accepted, now);
    } else if (message instanceof Rejected rejected) {
      rejected(rejected);
    } else if (message instanceof RaftMessage.SnapshotPartStored stored && snapshot != null) {
      snapshot.stored(stored);
      retryAt = NEVER;
    }
  }

  void flush(long now, long sendThrough, long round) {
    if (!isLive()) {
      return;
    }
    if (now >= retryAt) {
      int backoff = probing ? Math.min(RETRY_MILLIS, probeMillis * 2) : FIRST_PROBE_MILLIS;
      probe();
      probeMillis = backoff;
    }
    checkSpace();
    if (paused && nextIndex <= log.base().index()) {
      // A learner keeps its place in a snapshot. A voter's wait must not hold up compaction.
      if (voter || snapshot == null) {
        probe();
      }
      return;
    }
    if (snapshot == null && nextIndex <= log.base().index() && retryAt == NEVER) {
      // Only a follower that asks gets a snapshot. One that does not exist yet, or is of an older
      // generation, would ignore it while it held the window that all groups share.
      probe();
      nextIndex = log.base().index() + 1;
    }
    if (snapshot != null) {
      if (!paused && snapshot.flush(diskTraffic())) {
        expectAnswer(now, SNAPSHOT_RETRY_MILLIS);
      }
    } else if (!probing) {
      replicate(now, sendThrough, round);
    } else if (retryAt == NEVER) {
      sendProbe(now, sendThrough, round);
    }
    if (retryAt != NEVER) {
      host.flushAt(retryAt);
    }
  }

  private void checkSpace() {
    boolean outOfSpace = nextIndex <= log.lastIndex() && host.window().isOutOfSpace(this);
    if (outOfSpace != paused) {
      paused = outOfSpace;
      catchUp.reset();
      leader.reviewSoon();
    }
  }

  private void accepted(Accepted accepted, long now) {
    answeredRound = Math.max(answeredRound, accepted.round());
    storedCommit = Math.max(storedCommit, accepted.storedCommitIndex());
    matchIndex = Math.max(matchIndex, accepted.matchIndex());
    while (!inFlight.isEmpty() && inFlight.getFirst().lastIndex() <= matchIndex) {
      matchBytes = inFlight.getFirst().totalBytes();
      release(inFlight.removeFirst());
    }
    if (matchIndex == log.lastIndex()) {
      matchBytes = log.lastPosition().totalBytes();
    }
    catchUp.advance(matchIndex, log.lastIndex(), now);
    if (snapshot != null) {
      if (!snapshot.isCompletedBy(matchIndex)) {
        return;
      }
      matchBytes = snapshot.sentThroughBytes();
      probe();
      nextIndex = matchIndex + 1;
    }
    if (probing && matchIndex < nextIndex - 1) {
      return;
    }
    probing = false;
    nextIndex = Math.max(nextIndex, matchIndex + 1);
    boolean owed = !inFlight.isEmpty() || storedCommit < sentCommit || answeredRound < sentRound;
    retryAt = owed ? now + RETRY_MILLIS : NEVER;
  }

  private void rejected(Rejected rejected) {
    long previous = rejected.previousIndex();
    boolean current =
        probing
            ? previous == nextIndex - 1 || previous == Follower.AFTER_HISTORY
            : previous > matchIndex;
    if (!current || snapshot != null) {
      return;
    }
    switch (rejected.need()) {
      case HISTORY ->
          host.send(replica, new RaftMessage.History(raft.term(), log.terms(), log.lastIndex()));
      case SNAPSHOT -> startSnapshot();
      case EARLIER_ENTRIES -> {
        long limit = Math.min(rejected.hintIndex(), log.lastIndex());
        nextIndex = Math.max(matchIndex, log.terms().lastIndexUpTo(rejected.hintTerm(), limit)) + 1;
        if (nextIndex <= log.base().index()) {
          startSnapshot();
        } else {
          probe();
        }
      }
    }
  }

  private void startSnapshot() {
    probe();
    snapshot = new SnapshotTransfer(raft, replica, leader.nextTransferId());
  }

  private void sendProbe(long now, long sendThrough, long round) {
    // A new leader's own first entry rides along, which saves a round trip in every failover.
    boolean opening =
        nextIndex == leader.firstIndex()
            && nextIndex <= sendThrough
            && nextIndex >= log.tailIndex();
    send(opening ? List.of(log.entry(nextIndex)) : List.of(), round);
    expectAnswer(now, probeMillis);
  }

  private void replicate(long now, long sendThrough, long round) {
    if (nextIndex <= log.base().index()) {
      return;
    }
    while (nextIndex <= sendThrough && !paused && !loading && inFlightBytes < MAX_IN_FLIGHT_BYTES) {
      boolean inMemory = log.intactEntry(nextIndex) != null;
      Traffic traffic = inMemory ? Traffic.LIVE : diskTraffic();
      if (!host.window().admits(replica.broker(), traffic)) {
        break;
      }
      if (inMemory) {
        sendEntries(log.slice(nextIndex, sendThrough, MESSAGE_BYTES), traffic, round);
      } else {
        load(traffic);
      }
    }
    if (sentCommit < Math.min(raft.commitIndex(), nextIndex - 1)) {
      commitDueAt = Math.min(commitDueAt, now + host.commitDelayMillis());
    }
    if (pingWanted || now >= commitDueAt || (voter && sentRound < round)) {
      send(List.of(), round);
      expectAnswer(now, RETRY_MILLIS);
    } else if (commitDueAt != NEVER) {
      host.flushAt(commitDueAt);
    }
  }

  private void load(Traffic traffic) {
    long first = nextIndex;
    loading = true;
    host.window().take(replica.broker(), traffic, MESSAGE_BYTES);
    host.storage()
        .load(
            first,
            Math.max(first, log.tailIndex() - 1),
            MESSAGE_BYTES,
            entries -> {
              loading = false;
              host.window().release(replica.broker(), traffic, MESSAGE_BYTES);
              host.needFlush();
              // Below the base, entries may have been deleted or compacted since they were read.
              boolean wanted = !probing && nextIndex == first && first > log.base().index();
              if (raft.isIn(leader)
                  && leader.find(replica) == this
                  && wanted
                  && !entries.isEmpty()) {
                sendEntries(entries, traffic, sentRound);
              }
            });
  }

  private void sendEntries(List<Entry> entries, Traffic traffic, long round) {
    long weight = 0;
    for (Entry entry : entries) {
      weight += entry.weightBytes();
    }
    Entry last = entries.get(entries.size() - 1);
    send(entries, round);
    nextIndex = last.index() + 1;
    inFlight.add(new InFlight(last.index(), last.position().totalBytes(), weight, traffic));
    inFlightBytes += weight;
    host.window().take(replica.broker(), traffic, weight);
    host.window().sent(replica.broker(), traffic, weight);
    expectAnswer(host.nowMillis(), RETRY_MILLIS);
  }

  private void send(List<Entry> entries, long round) {
    long previous = nextIndex - 1;
    long commit = raft.commitIndex();
    host.send(
        replica, new Append(raft.term(), previous, log.termAt(previous), entries, commit, round));
    sentCommit = Math.min(commit, previous + entries.size());
    sentRound = round;
    commitDueAt = NEVER;
    pingWanted = false;
  }

  private void expectAnswer(long now, int withinMillis) {
    retryAt = Math.min(retryAt, now + withinMillis + host.backlogMillis());
    silentSince = Math.min(silentSince, now);
  }

  private void release(InFlight sent) {
    inFlightBytes -= sent.weightBytes();
    host.window().release(replica.broker(), sent.traffic(), sent.weightBytes());
  }

  private Traffic diskTraffic() {
    return voter ? Traffic.CATCH_UP : Traffic.MOVE;
  }
}
