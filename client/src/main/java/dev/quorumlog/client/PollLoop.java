package dev.quorumlog.client;

import static com.google.common.base.Preconditions.checkState;

import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;

/** Drives the parts of a {@link Consumer} on the application's thread, until there are records. */
final class PollLoop {
  private final AtomicBoolean woken = new AtomicBoolean();
  private final Mailbox mailbox;
  private final Assignment assignment;
  private final Fetcher fetcher;
  private final OffsetLookups lookups;
  private final Participation participation;
  private final int maxPollRecords;

  PollLoop(
      Mailbox mailbox,
      Assignment assignment,
      Fetcher fetcher,
      OffsetLookups lookups,
      Participation participation,
      int maxPollRecords) {
    this.mailbox = mailbox;
    this.assignment = assignment;
    this.fetcher = fetcher;
    this.lookups = lookups;
    this.participation = participation;
    this.maxPollRecords = maxPollRecords;
  }

  List<ConsumerRecord> poll(Duration timeout) {
    checkState(
        participation.isSubscribed() || !assignment.cursors().isEmpty(),
        "subscribe or assign before polling");
    long deadline = Time.now() + Time.nanos(timeout);
    participation.setPolling(true);
    try {
      while (!woken.getAndSet(false)) {
        mailbox.runPosted();
        participation.advance();
        long now = Time.now();
        assignment.checkBrokers(now);
        assignment.checkTopics(!participation.isSubscribed());
        // Before the draining: only records that an earlier poll returned count as dealt with.
        participation.autoCommitIfDue(now);
        List<ConsumerRecord> records = assignment.drain(maxPollRecords);
        long wakeAt =
            Math.min(
                fetcher.advance(assignment.cursors(), now),
                lookups.advance(assignment.cursors(), now));
        if (!records.isEmpty() || now >= deadline) {
          return records;
        }
        await(Math.min(Math.min(wakeAt, deadline), participation.autoCommitDueAt()));
      }
      return List.of();
    } finally {
      participation.setPolling(false);
    }
  }

  /** Thread-safe. */
  void wakeup() {
    woken.set(true);
    mailbox.ring();
  }

  private void await(long instant) {
    try {
      mailbox.awaitUntil(instant);
    } catch (InterruptedException e) {
      throw Futures.interrupted().withOutcome(false);
    }
  }
}
