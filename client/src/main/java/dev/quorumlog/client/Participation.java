package dev.quorumlog.client;

import dev.quorumlog.v1.MemberIdentity;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Who chooses a consumer's partitions, and what it commits, on the thread that polls. */
final class Participation {
  private final Brokers brokers;
  private final Mailbox mailbox;
  private final Assignment assignment;
  private final GroupCalls.@Nullable Settings group;
  private final @Nullable Committer committer;
  final AutoCommit autoCommit;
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
    autoCommit =
        new AutoCommit(
            commitsUnasked && group != null, commitInterval, () -> commit(assignment.positions()));
  }

  GroupCalls.Settings requireGroup() {
    if (group == null) {
      throw noGroup();
    }
    return group;
  }

  void subscribe(Collection<String> topics, RebalanceListener listener) {
    GroupCalls.Settings settings = requireGroup();
    if (topics.isEmpty()) {
      throw new IllegalArgumentException("subscribe needs at least one topic");
    }
    List<String> sorted = List.copyOf(new TreeSet<>(topics));
    if (subscription != null) {
      subscription.change(sorted, listener);
    } else if (assignment.cursors().isEmpty()) {
      Membership membership = new Membership(brokers, settings, mailbox);
      subscription = new Subscription(membership, assignment, autoCommit::flush, sorted, listener);
    } else {
      throw new IllegalStateException("partitions are assigned by hand: unsubscribe first");
    }
  }

  void assign(Collection<TopicPartition> partitions) {
    if (subscription != null) {
      throw new IllegalStateException(
          "the group assigns this consumer's partitions: unsubscribe first");
    }
    autoCommit.flush();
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
    if (committer == null) {
      throw noGroup();
    }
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

  /** Waits for the commits under way, and gives up all partitions. */
  void end() {
    if (committer != null) {
      Futures.await(committer.drained());
    }
    unsubscribe();
  }

  private static IllegalStateException noGroup() {
    return new IllegalStateException("this needs a group: name one when building the consumer");
  }
}
