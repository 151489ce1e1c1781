package dev.quorumlog.client;

import com.google.common.collect.Sets;
import dev.quorumlog.client.GroupCalls.Grant;
import dev.quorumlog.client.Membership.Holding;
import dev.quorumlog.client.Membership.Joining;
import dev.quorumlog.client.Membership.Outside;
import dev.quorumlog.client.Membership.Standing;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.MemberIdentity;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/** The polling thread's side of being in a group: it takes and gives up partitions. */
final class Subscription {
  private final Membership membership;
  private final Assignment assignment;
  private final Runnable beforeRevoking;
  private List<String> topics;
  private RebalanceListener listener;
  private boolean topicsChanged;
  private @Nullable Grant held;

  Subscription(
      Membership membership,
      Assignment assignment,
      Runnable beforeRevoking,
      List<String> topics,
      RebalanceListener listener) {
    this.membership = membership;
    this.assignment = assignment;
    this.beforeRevoking = beforeRevoking;
    this.topics = topics;
    this.listener = listener;
  }

  void change(List<String> newTopics, RebalanceListener newListener) {
    topicsChanged |= !newTopics.equals(topics);
    topics = newTopics;
    listener = newListener;
  }

  void setPolling(boolean polling) {
    membership.setPolling(polling);
  }

  /** The identity under which the partitions were given, so that a late commit is fenced. */
  MemberIdentity member() {
    if (held == null) {
      throw new QuorumlogException(
          ErrorCode.REBALANCE_IN_PROGRESS,
          "the consumer holds no partitions while it joins its group: poll, then commit",
          false);
    }
    return held.member();
  }

  /** Acts on what the group has decided since the last call. */
  void advance() {
    Standing standing = membership.standing();
    if (standing instanceof Joining) {
      return;
    }
    if (standing instanceof Holding holding && !holding.grant().isClassic()) {
      if (topicsChanged || !holding.grant().equals(held)) {
        follow(holding.grant());
      }
      return;
    }
    if (standing instanceof Holding holding && !topicsChanged) {
      if (held == null) {
        held = holding.grant();
        assignment.replace(held.partitions());
        listener.onAssigned(assignment.partitions());
      }
      return;
    }
    letGo(standing);
    if (standing instanceof Outside outside && outside.failure() != null) {
      // Joining again would take the place of the newer consumer with this instance id.
      if (outside.failure().code() != ErrorCode.FENCED_INSTANCE_ID) {
        rejoin();
      }
      throw outside.failure().withOutcome(false);
    }
    rejoin();
  }

  void end() {
    try {
      letGo(membership.standing());
    } finally {
      membership.leave();
    }
  }

  /** Gives up and takes on only the partitions that move. The others are read on as they were. */
  private void follow(Grant grant) {
    Set<TopicPartition> before = assignment.partitions();
    Set<TopicPartition> after =
        new TreeSet<>(Sets.filter(grant.partitions(), each -> topics.contains(each.topic())));
    Set<TopicPartition> revoked = Sets.difference(before, after).immutableCopy();
    if (!revoked.isEmpty()) {
      try {
        beforeRevoking.run();
        listener.onRevoked(revoked);
      } finally {
        assignment.replace(Sets.intersection(before, after));
      }
    }
    boolean changed = held == null || !after.equals(before);
    held = grant;
    topicsChanged = false;
    membership.took(grant, topics);
    if (changed) {
      assignment.replace(after);
      listener.onAssigned(Sets.difference(after, before).immutableCopy());
    }
  }

  private void rejoin() {
    topicsChanged = false;
    membership.join(topics);
  }

  private void letGo(Standing standing) {
    Set<TopicPartition> partitions = assignment.partitions();
    try {
      if (partitions.isEmpty()) {
        return;
      }
      if (standing instanceof Outside) {
        listener.onLost(partitions);
      } else {
        beforeRevoking.run();
        listener.onRevoked(partitions);
      }
    } finally {
      held = null;
      assignment.replace(Set.of());
    }
  }
}
