package dev.quorumlog.client;

import static com.google.common.base.Preconditions.checkArgument;
import static com.google.common.base.Preconditions.checkState;

import dev.quorumlog.v1.CommitOffsetsInTransactionRequest;
import dev.quorumlog.v1.MemberIdentity;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Who chooses a consumer's partitions, and what it commits, on the thread that polls. */
final class Participation {
  private static final Logger LOG = LoggerFactory.getLogger(Consumer.class);
  private static final String NO_GROUP = "this needs a group: name one when building the consumer";

  private final Brokers brokers;
  private final Mailbox mailbox;
  private final Assignment assignment;
  private final GroupCalls.@Nullable Settings group;
  private final @Nullable Committer committer;
  private final long autoCommitInterval;

  /** {@link Time#NEVER} if this consumer commits only when asked. */
  private long autoCommitDueAt;

  private @Nullable Subscription subscription;

  Participation(
      Brokers brokers,
      Mailbox mailbox,
      Assignment assignment,
      GroupCalls.@Nullable Settings group,
      boolean commitsUnasked,
      Duration commitInterval) {
    this.brokers = brokers;
    this.mailbox = mailbox;
    this.assignment = assignment;
    this.group = group;
    committer = group == null ? null : new Committer(brokers, group.group());
    autoCommitInterval = Time.nanos(commitInterval);
    autoCommitDueAt =
        commitsUnasked && group != null ? Time.now() + autoCommitInterval : Time.NEVER;
  }

  GroupCalls.Settings requireGroup() {
    checkState(group != null, NO_GROUP);
    return group;
  }

  void subscribe(Collection<String> topics, RebalanceListener listener) {
    GroupCalls.Settings settings = requireGroup();
    checkArgument(!topics.isEmpty(), "subscribe needs at least one topic");
    List<String> sorted = List.copyOf(new TreeSet<>(topics));
    if (subscription != null) {
      subscription.change(sorted, listener);
    } else if (assignment.cursors().isEmpty()) {
      Membership membership = new Membership(brokers, settings, mailbox);
      subscription =
          new Subscription(membership, assignment, this::autoCommitNow, sorted, listener);
    } else {
      throw new IllegalStateException("partitions are assigned by hand: unsubscribe first");
    }
  }

  void assign(Collection<TopicPartition> partitions) {
    checkState(
        subscription == null, "the group assigns this consumer's partitions: unsubscribe first");
    autoCommitNow();
    assignment.replace(partitions);
  }

  void unsubscribe() {
    if (subscription == null) {
      assign(Set.of());
      return;
    }
    try {
      subscription.end();
    } finally {
      subscription = null;
    }
  }

  boolean isSubscribed() {
    return subscription != null;
  }

  void advance() {
    if (subscription != null) {
      subscription.advance();
    }
  }

  void setPolling(boolean polling) {
    if (subscription != null) {
      subscription.setPolling(polling);
    }
  }

  CompletableFuture<Boolean> commit(Map<TopicPartition, Position> positions) {
    checkState(committer != null, NO_GROUP);
    if (positions.isEmpty()) {
      return committer.drained();
    }
    try {
      MemberIdentity member = subscription == null ? null : subscription.member();
      return committer.commit(member, positions);
    } catch (QuorumlogException e) {
      return CompletableFuture.failedFuture(e);
    }
  }

  /** What a transaction needs to commit these positions for this member. */
  CommitOffsetsInTransactionRequest.Builder inTransaction(Map<TopicPartition, Position> positions) {
    var request = CommitOffsetsInTransactionRequest.newBuilder().setGroup(requireGroup().group());
    checkState(
        autoCommitDueAt == Time.NEVER,
        "build the consumer with autoCommit(false): its own commits would outlive an abort");
    if (subscription != null) {
      request.setMember(subscription.member());
    }
    positions.forEach(
        (partition, position) -> request.addOffsets(Committer.encode(partition, position)));
    return request;
  }

  long autoCommitDueAt() {
    return autoCommitDueAt;
  }

  void autoCommitIfDue(long now) {
    if (now >= autoCommitDueAt) {
      autoCommitDueAt = now + autoCommitInterval;
      Futures.when(commit(assignment.positions()), done -> {}, Participation::autoCommitFailed);
    }
  }

  /** Waits for the commits under way, and gives up all partitions. */
  void end() {
    if (committer != null) {
      Futures.await(committer.drained());
    }
    unsubscribe();
  }

  /** Commits and waits, as before partitions are given up. */
  private void autoCommitNow() {
    if (autoCommitDueAt != Time.NEVER) {
      try {
        Futures.await(commit(assignment.positions()));
      } catch (QuorumlogException e) {
        autoCommitFailed(e);
      }
    }
  }

  private static void autoCommitFailed(QuorumlogException failure) {
    LOG.warn("An automatic commit failed, so records may be read again: {}", failure.getMessage());
  }
}
