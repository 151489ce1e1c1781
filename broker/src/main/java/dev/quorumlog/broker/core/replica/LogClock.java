package dev.quorumlog.broker.core.replica;

import dev.quorumlog.broker.core.cluster.Directory;
import dev.quorumlog.broker.core.host.Services;
import dev.quorumlog.broker.core.host.Uptime;
import dev.quorumlog.internal.ClockReading;
import dev.quorumlog.internal.ReplicaRecord;

/**
 * A log's own time, by which its entries are stamped and grow old. It runs on steady clocks alone,
 * so the time since a stamp is never more than has truly passed, whatever any wall clock says.
 *
 * <p>Each leader carries on from its own reading. A follower takes readings from the stamps that it
 * applies and from the leader's report, and all of them are late, never early. Among those of one
 * term the highest is best. One of a newer term replaces them even if it is lower, because that
 * leader's stamps would otherwise look old at once.
 */
public final class LogClock {
  /** Where a new log's time begins. It leaves room below for the ages of restored records. */
  private static final long ORIGIN_MILLIS = 1L << 40;

  /** A gain this small is not worth a write. Losing it only makes the clock late. */
  private static final int UNSAVED_MILLIS = 1000;

  private static final long NO_TERM = -1;

  private final Replica replica;
  private final Services services;
  private final Uptime uptime;
  private final ReplicaStorage storage;
  private long term;
  private long overUptimeMillis;
  private long savedMillis;
  private long reportedTerm = NO_TERM;

  LogClock(Replica replica, Uptime uptime, ReplicaStorage storage, ReplicaRecord record) {
    this.replica = replica;
    this.uptime = uptime;
    this.storage = storage;
    services = replica.services();
    term = record.hasClock() ? record.getClock().getTerm() : NO_TERM;
    overUptimeMillis = record.getClock().getOverUptimeMs();
    savedMillis = overUptimeMillis;
  }

  /** The log's time. Only the leader's may be used. */
  public long nowMillis() {
    return uptime.millis() + overUptimeMillis;
  }

  /** The time to put on something new. */
  public long stampMillis() {
    if (usesWallTime()) {
      observe(term, services.peers().lateTimeMillis());
    }
    return nowMillis();
  }

  /** For ages that only this replica keeps. Unlike the log's time, it never jumps ahead. */
  public long uptimeMillis() {
    return uptime.millis();
  }

  /** Takes a time that the clock of that term's leader has reached. */
  public void observe(long ofTerm, long millis) {
    if (ofTerm < term || (ofTerm == term && millis <= nowMillis())) {
      return;
    }
    boolean first = term == NO_TERM;
    term = ofTerm;
    overUptimeMillis = millis - uptime.millis();
    long gain = overUptimeMillis - savedMillis;
    if (first || gain < 0 || gain > UNSAVED_MILLIS) {
      storage.saveHardState();
    }
  }

  /** The replica leads, and has applied every earlier entry. A log with no stamp gives 0. */
  void lead(long newTerm, long lastStampMillis) {
    long floor = lastStampMillis == 0 ? ORIGIN_MILLIS : lastStampMillis;
    observe(newTerm, term == NO_TERM ? floor : Math.max(lastStampMillis, nowMillis()));
    if (usesWallTime() && services.peers().hasLivePeer()) {
      observe(newTerm, services.peers().earlyTimeMillis());
    }
  }

  /**
   * Takes the leader's report, which tells a new or returning replica how long the log has been
   * idle. It says nothing of another history, so it waits for an entry of that leader's.
   */
  public void followLeader() {
    long current = replica.raft().term();
    if (reportedTerm == current) {
      return;
    }
    Directory.Listing listing = services.directory().get(replica.group());
    Long offset = listing == null || listing.term() != current ? null : listing.clockOffsetMillis();
    if (offset != null
        && replica.raft().log().termAt(replica.machine().appliedIndex()) == current) {
      reportedTerm = current;
      observe(current, services.nowMillis() + offset);
    }
  }

  /** The log has been replaced or rewound, and may get stamps that this clock never saw. */
  void forget() {
    term = NO_TERM;
    reportedTerm = NO_TERM;
    storage.saveHardState();
  }

  void saveTo(ReplicaRecord.Builder record) {
    savedMillis = overUptimeMillis;
    if (term != NO_TERM) {
      record.setClock(ClockReading.newBuilder().setTerm(term).setOverUptimeMs(overUptimeMillis));
    }
  }

  /** A node that knows only format 1 takes stamps for wall time, and would find lower ones old. */
  private boolean usesWallTime() {
    return !services.metadata().hasFormat(2);
  }
}
