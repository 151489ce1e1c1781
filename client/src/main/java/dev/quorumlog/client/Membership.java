package dev.quorumlog.client;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.quorumlog.client.GroupCalls.Grant;
import dev.quorumlog.v1.ErrorCode;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The thread that keeps a consumer in its group. It joins only when the polling thread says that it
 * has let go of its partitions, then heartbeats until it is told to join again. It speaks the
 * consumer protocol, in which assignments change without a join, or the classic one until the
 * cluster has been upgraded.
 */
final class Membership {
  private static final Logger LOG = LoggerFactory.getLogger(Membership.class);

  private static final long LONGEST_HEARTBEAT_INTERVAL = Time.SECOND;
  private static final int HEARTBEATS_BETWEEN_TOPIC_CHECKS = 3;

  /** Where the member stands, as the polling thread needs to know it. */
  sealed interface Standing {}

  /** A join has been asked for and has not ended. */
  record Joining() implements Standing {}

  record Holding(Grant grant) implements Standing {}

  /** The partitions must be given up, and can still be committed. */
  record Rebalancing() implements Standing {}

  /** The member has no partitions, and is out until it joins again. */
  record Outside(@Nullable QuorumlogException failure) implements Standing {}

  private final Brokers brokers;
  private final GroupCalls.Settings settings;
  private final GroupCalls calls;
  private final HeartbeatCalls heartbeats;
  private final Mailbox mailbox;
  private final Thread thread = new Thread(this::run, "quorumlog-group-member");
  private Standing standing = new Outside(null);
  private @Nullable List<String> joinRequest;
  private boolean hasNews;
  private volatile List<String> wanted = List.of();
  private volatile int takenSerial;
  private volatile long awaySince = Time.NEVER;

  Membership(Brokers brokers, GroupCalls.Settings settings, Mailbox mailbox) {
    this.brokers = brokers;
    this.settings = settings;
    this.calls = new GroupCalls(brokers, settings);
    this.heartbeats = new HeartbeatCalls(brokers, settings);
    this.mailbox = mailbox;
    thread.setDaemon(true);
    thread.start();
  }

  synchronized Standing standing() {
    return standing;
  }

  /** The caller holds no partitions, and is not {@link Joining} already. */
  synchronized void join(List<String> topics) {
    standing = new Joining();
    joinRequest = topics;
    wanted = topics;
    notifyAll();
  }

  /** The caller reads no more than this grant of the coordinator's, and wants these topics. */
  synchronized void took(Grant grant, List<String> topics) {
    hasNews |= grant.serial() != takenSerial || !topics.equals(wanted);
    takenSerial = grant.serial();
    wanted = topics;
    notifyAll();
  }

  /** Says whether the application is inside {@code poll}, or busy with what it got. */
  void setPolling(boolean polling) {
    awaySince = polling ? Time.NEVER : Time.now();
  }

  /** Ends the thread and leaves the group. */
  void leave() {
    thread.interrupt();
    Uninterruptibles.joinUninterruptibly(thread);
    leaveQuietly();
  }

  private void run() {
    try {
      while (true) {
        Grant grant = joinPatiently(takeJoinRequest());
        if (grant != null && grant.isClassic()) {
          report(new Holding(grant));
          heartbeatWhileMember(grant);
        } else if (grant != null) {
          followAssignments(grant);
        }
      }
    } catch (InterruptedException leaving) {
      LOG.debug("Leaving group {}", settings.group());
    }
  }

  private @Nullable Grant joinPatiently(List<String> topics) {
    long failingSince = Time.NEVER;
    for (int failures = 1; !thread.isInterrupted(); failures++) {
      try {
        Grant grant = heartbeats.join(topics);
        if (grant == null) {
          return calls.join(topics);
        }
        quietly(calls::leave);
        return grant;
      } catch (IllegalArgumentException e) {
        String detail = "a member of '" + settings.group() + "' sent bad data: " + e.getMessage();
        report(
            new Outside(
                new QuorumlogException(ErrorCode.INCONSISTENT_GROUP_PROTOCOL, detail, false)));
        return null;
      } catch (QuorumlogException e) {
        if (e.code() == ErrorCode.UNKNOWN_MEMBER_ID) {
          calls.forgetMemberId();
        }
        failingSince = isOvertaken(e) ? Time.NEVER : Math.min(failingSince, Time.now());
        boolean mayPass =
            e.isRetriable()
                && brokers.channels().hasReachedABroker()
                && Time.now() - failingSince < brokers.timeout();
        if (!isOvertaken(e) && !mayPass) {
          report(new Outside(e.withOutcome(false)));
          return null;
        }
        try {
          Futures.pause(Time.backoff(failures));
        } catch (QuorumlogException leaving) {
          return null;
        }
      }
    }
    return null;
  }

  /** Goes on through a rebalance, while the application finishes its records and commits. */
  private void heartbeatWhileMember(Grant grant) throws InterruptedException {
    long interval = Math.min(LONGEST_HEARTBEAT_INTERVAL, Time.nanos(settings.sessionTimeout()) / 3);
    for (int heartbeat = 1; !awaitJoinRequest(interval); heartbeat++) {
      if (hasStoppedPolling()) {
        reportUnlessJoining(new Outside(null));
        leaveQuietly();
        return;
      }
      try {
        calls.heartbeat(grant.member());
        if (heartbeat % HEARTBEATS_BETWEEN_TOPIC_CHECKS == 0 && calls.assignmentIsOutdated()) {
          reportUnlessJoining(new Rebalancing());
        }
      } catch (QuorumlogException e) {
        if (e.code() == ErrorCode.REBALANCE_IN_PROGRESS) {
          reportUnlessJoining(new Rebalancing());
        } else if (!e.isRetriable()) {
          reportUnlessJoining(new Outside(isOvertaken(e) ? null : e));
          return;
        }
      }
    }
  }

  private void followAssignments(Grant first) throws InterruptedException {
    Grant grant = first;
    Grant reported = null;
    while (!hasStoppedPolling()) {
      // An application may take an empty first assignment to mean that there is nothing to read.
      if (reported == null && heartbeats.awaitsEverything()) {
        takenSerial = grant.serial();
      } else if (!grant.equals(reported)) {
        reported = grant;
        report(new Holding(grant));
      }
      awaitNews(heartbeats.interval());
      try {
        grant = heartbeats.heartbeat(wanted, takenSerial);
      } catch (QuorumlogException e) {
        // A broker may hear of the upgrade's end later than the one that took the join.
        if (!e.isRetriable()
            && e.code() != ErrorCode.UNSUPPORTED_VERSION
            && !thread.isInterrupted()) {
          report(new Outside(isOvertaken(e) ? null : e));
          return;
        }
      }
    }
    report(new Outside(null));
    leaveQuietly();
  }

  private boolean hasStoppedPolling() {
    boolean stopped = Time.now() - awaySince > Time.nanos(settings.maxPollInterval());
    if (stopped) {
      LOG.warn(
          "Leaving group {}: poll was not called for {}",
          settings.group(),
          Time.describe(Time.nanos(settings.maxPollInterval())));
    }
    return stopped;
  }

  private synchronized void awaitNews(long interval) throws InterruptedException {
    long deadline = Time.now() + interval;
    while (!hasNews && Time.now() < deadline) {
      TimeUnit.NANOSECONDS.timedWait(this, deadline - Time.now());
    }
    hasNews = false;
  }

  private synchronized boolean awaitJoinRequest(long interval) throws InterruptedException {
    long deadline = Time.now() + interval;
    while (joinRequest == null && Time.now() < deadline) {
      TimeUnit.NANOSECONDS.timedWait(this, deadline - Time.now());
    }
    return joinRequest != null;
  }

  private synchronized List<String> takeJoinRequest() throws InterruptedException {
    while (joinRequest == null) {
      wait();
    }
    List<String> topics = joinRequest;
    joinRequest = null;
    return topics;
  }

  private void leaveQuietly() {
    quietly(heartbeats::leave);
    quietly(calls::leave);
  }

  private void quietly(Runnable leave) {
    try {
      leave.run();
    } catch (QuorumlogException e) {
      LOG.debug("Group {} will notice by itself that this member is gone", settings.group(), e);
    }
  }

  private synchronized void report(Standing news) {
    standing = news;
    mailbox.ring();
  }

  /** News of the old generation must not hide that the polling thread has moved on from it. */
  private synchronized void reportUnlessJoining(Standing news) {
    if (!(standing instanceof Joining)) {
      report(news);
    }
  }

  /** The group has moved on, and joining again is the remedy. */
  private static boolean isOvertaken(QuorumlogException failure) {
    return switch (failure.code()) {
      case REBALANCE_IN_PROGRESS, ILLEGAL_GENERATION, UNKNOWN_MEMBER_ID, FENCED_MEMBER_EPOCH ->
          true;
      default -> false;
    };
  }
}
