package dev.quorumlog.broker.core.cluster;

import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.internal.Control;
import dev.quorumlog.internal.LeaderReport;
import dev.quorumlog.internal.LeaderReports;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.function.ObjIntConsumer;
import org.jspecify.annotations.Nullable;

/**
 * Who leads each group. Leaders tell every node directly, so this stays true without a controller.
 * A node numbers its reports, and heartbeats say how far each peer has got, so a lost one is sent
 * again.
 */
public final class Directory {
  /**
   * The latest word on a group.
   *
   * @param leader -1 once it has resigned
   * @param isr as the last leader gave it
   * @param clockOffsetMillis at most the log's time minus this node's steady clock; null unless the
   *     leader has told it
   */
  public record Listing(
      long term,
      int leader,
      long boot,
      List<Integer> isr,
      long listedAt,
      @Nullable Long clockOffsetMillis) {}

  private static final int REPORTS_PER_MESSAGE = 2000;
  private static final int RESEND_MILLIS = 1000;

  private final Peers peers;
  private final Outbox outbox;
  private final Timers timers;
  private final Map<GroupId, Listing> listings = new LinkedHashMap<>();
  private final NavigableMap<Long, LeaderReport> ownByNumber = new TreeMap<>();
  private final Map<GroupId, Long> ownNumbers = new LinkedHashMap<>();
  private long lastNumber;
  private boolean unsent;

  public Directory(Peers peers, Outbox outbox, Timers timers) {
    this.peers = peers;
    this.outbox = outbox;
    this.timers = timers;
  }

  public @Nullable Listing get(GroupId group) {
    return listings.get(group);
  }

  /** The node that leads a group and is alive, or -1. */
  public int leaderOf(GroupId group) {
    Listing listing = listings.get(group);
    if (listing == null || listing.leader() < 0) {
      return -1;
    }
    long boot = peers.bootOf(listing.leader());
    boolean alive = boot == 0 ? peers.isLiveSomewhere(listing.leader()) : boot == listing.boot();
    return alive ? listing.leader() : -1;
  }

  /** About when a group that has no leader lost it; at the earliest, when this node started. */
  public long leaderlessSince(GroupId group) {
    Listing listing = listings.get(group);
    if (listing == null) {
      return peers.startedAt();
    }
    Peer peer = peers.get(listing.leader());
    return Math.max(listing.listedAt(), peer == null ? 0 : peer.changedAt);
  }

  /** Tells every node what this one's replica of a group has to say. */
  public void publish(LeaderReport report) {
    GroupId group = GroupId.of(report.getGroup());
    withdraw(group);
    ownByNumber.put(++lastNumber, report);
    ownNumbers.put(group, lastNumber);
    unsent = true;
    list(peers.self().getId(), peers.bootId(), report);
  }

  /** Forgets a group that no longer exists. */
  public void remove(GroupId group) {
    withdraw(group);
    listings.remove(group);
  }

  /** Takes a peer's reports, and passes each on with the peer's id. */
  public void receive(int from, LeaderReports reports, ObjIntConsumer<LeaderReport> then) {
    Peer peer = peers.get(from);
    if (peer == null
        || peer.heartbeat.getBootId() != reports.getBootId()
        || reports.getAfter() > peer.reportsSeen
        || reports.getThrough() <= peer.reportsSeen) {
      return;
    }
    peer.reportsSeen = reports.getThrough();
    for (LeaderReport report : reports.getReportsList()) {
      list(from, reports.getBootId(), report);
      then.accept(report, from);
    }
  }

  /** A peer has beaten, and said how many of this node's reports it has. */
  public void heard(Peer peer) {

    long now = timers.nowMillis();
    if (reportsSeenBy(peer) >= peer.reportsSent) {
      peer.reportsSentAt = now;
    } else if (now - peer.reportsSentAt > RESEND_MILLIS) {
      resend(peer);
    }
    unsent |= peer.reportsSent < lastNumber;
  }

  /** Messages to a peer may have been lost. */
  public void resend(Peer peer) {
    peer.reportsSent = reportsSeenBy(peer);
    peer.reportsSentAt = timers.nowMillis();
    unsent = true;
  }

  public void flush() {
    if (unsent) {
      unsent = false;
      for (Peer peer : peers.all()) {
        // A node whose disk is stuck still has clients, which it must send to the new leaders.
        boolean listens =
            peer.live || (peer.heartbeat.getFailing() && !peer.heartbeat.getStopping());
        while (listens && peer.reportsSent < lastNumber) {
          sendNext(peer);
        }
      }
    }
  }

  private long reportsSeenBy(Peer peer) {
    return peer.heartbeat.getEchoBootId() == peers.bootId() ? peer.heartbeat.getReportsSeen() : 0;
  }

  private void sendNext(Peer peer) {
    LeaderReports.Builder reports =
        LeaderReports.newBuilder()
            .setBootId(peers.bootId())
            .setAfter(peer.reportsSent)
            .setThrough(lastNumber);
    for (Map.Entry<Long, LeaderReport> own :
        ownByNumber.tailMap(peer.reportsSent, false).entrySet()) {
      reports.addReports(own.getValue());
      if (reports.getReportsCount() == REPORTS_PER_MESSAGE) {
        reports.setThrough(own.getKey());
        break;
      }
    }
    peer.reportsSent = reports.getThrough();
    outbox.add(peer.id, Control.newBuilder().setReports(reports));
  }

  private void withdraw(GroupId group) {
    Long number = ownNumbers.remove(group);
    if (number != null) {
      ownByNumber.remove(number);
    }
  }

  private void list(int from, long senderBoot, LeaderReport report) {
    GroupId group = GroupId.of(report.getGroup());
    Listing old = listings.get(group);
    long term = report.getTerm();
    long now = timers.nowMillis();
    if (!report.hasLeader()) {
      // Kept even if it is the first word on that term, which a predecessor's may yet follow.
      if (old == null || term > old.term() || (term == old.term() && old.leader() == from)) {
        listings.put(
            group, new Listing(term, -1, 0, old == null ? List.of() : old.isr(), now, null));
      }
      return;
    }
    int leader = report.getLeader();
    // A former leader's word on its successor serves a node that cannot hear the successor.
    boolean firstHand = leader == from;
    if (old == null || term > old.term() || (firstHand && term == old.term())) {
      long boot = firstHand ? senderBoot : report.getLeaderBootId();
      List<Integer> isr = firstHand || old == null ? report.getIsrList() : old.isr();
      Peer sender = peers.get(from);
      Long clockOffset =
          sender != null && report.hasClockOffsetMs()
              ? report.getClockOffsetMs() + sender.steadyOffsetMillis
              : null;
      listings.put(group, new Listing(term, leader, boot, isr, now, clockOffset));
    }
  }
}
