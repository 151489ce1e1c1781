package dev.quorumlog.client;

import dev.quorumlog.v1.CommitOffsetsRequest;
import dev.quorumlog.v1.CommitOffsetsResponse;
import dev.quorumlog.v1.CommittedOffset;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.GroupsGrpc;
import dev.quorumlog.v1.MemberIdentity;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ThreadLocalRandom;
import org.jspecify.annotations.Nullable;

/**
 * Numbers a consumer's commits and sends them one at a time, so that a retry cannot undo a later
 * commit. Those that wait are merged, so at most one waits for each generation. Thread-safe.
 */
final class Committer {
  private final Brokers brokers;
  private final String group;
  private final long id = ThreadLocalRandom.current().nextLong() | 1;

  /** The first is in flight. */
  private final Deque<Commit> queue = new ArrayDeque<>();

  private long lastSequence;

  /** Keeps a try from outside the group, once given up on, from replacing what others commit. */
  private volatile long revision;

  Committer(Brokers brokers, String group) {
    this.brokers = brokers;
    this.group = group;
  }

  /** Commits as {@code member}, or from outside the group if that is null. */
  CompletableFuture<Boolean> commit(
      @Nullable MemberIdentity member, Map<TopicPartition, Position> positions) {
    Commit commit;
    boolean isFirst;
    synchronized (this) {
      isFirst = queue.isEmpty();
      if (queue.size() < 2 || !Objects.equals(queue.getLast().member, member)) {
        queue.add(new Commit(member, ++lastSequence));
      }
      commit = queue.getLast();
      commit.positions.putAll(positions);
    }
    if (isFirst) {
      send(commit, Time.now() + brokers.timeout(), 1);
    }
    return commit.done.copy();
  }

  /** Completes, without failing, once every commit so far has an outcome. */
  synchronized CompletableFuture<Boolean> drained() {
    return queue.isEmpty()
        ? CompletableFuture.completedFuture(true)
        : queue.getLast().done.exceptionally(failure -> false);
  }

  private void send(Commit commit, long deadline, int round) {
    CommitOffsetsRequest.Builder request =
        CommitOffsetsRequest.newBuilder()
            .setGroup(group)
            .setCommitter(id)
            .setSequence(commit.sequence);
    if (commit.member != null) {
      request.setMember(commit.member);
    } else {
      request.setRevision(revision);
    }
    commit.positions.forEach(
        (partition, position) -> request.addOffsets(encode(partition, position)));
    Futures.when(
        brokers.call(
            GroupsGrpc.getCommitOffsetsMethod(),
            request.build(),
            Retry.REPEATABLE_WRITE,
            deadline - Time.now()),
        response -> {
          revision = response.getRevision();
          QuorumlogException refusal = firstRefusal(response);
          long pause = Time.backoff(round);
          if (refusal != null && refusal.isRetriable() && Time.now() + 2 * pause < deadline) {
            commit.uncertain |= refusal.mayHaveBeenWritten();
            Time.after(pause, () -> send(commit, deadline, round + 1));
          } else {
            finish(commit, refusal);
          }
        },
        failure -> finish(commit, failure));
  }

  private void finish(Commit commit, @Nullable QuorumlogException failure) {
    Commit next;
    synchronized (this) {
      queue.remove();
      next = queue.peek();
    }
    if (failure == null) {
      commit.done.complete(true);
    } else {
      commit.done.completeExceptionally(
          failure.withOutcome(commit.uncertain || failure.mayHaveBeenWritten()));
    }
    if (next != null) {
      send(next, Time.now() + brokers.timeout(), 1);
    }
  }

  static @Nullable QuorumlogException firstRefusal(CommitOffsetsResponse response) {
    return response.getResultsList().stream()
        .filter(result -> result.getCode() != ErrorCode.NONE)
        .findFirst()
        .map(QuorumlogException::of)
        .orElse(null);
  }

  static CommittedOffset encode(TopicPartition partition, Position position) {
    CommittedOffset.Builder offset =
        CommittedOffset.newBuilder()
            .setTopic(partition.topic())
            .setPartition(partition.partition())
            .setOffset(position.offset())
            .setMetadata(position.metadata());
    if (position.leaderEpoch() != Position.NO_EPOCH) {
      offset.setLeaderEpoch(position.leaderEpoch());
    }
    return offset.build();
  }

  private static final class Commit {
    private final @Nullable MemberIdentity member;
    private final long sequence;
    private final Map<TopicPartition, Position> positions = new TreeMap<>();
    private final CompletableFuture<Boolean> done = new CompletableFuture<>();
    private boolean uncertain;

    Commit(@Nullable MemberIdentity member, long sequence) {
      this.member = member;
      this.sequence = sequence;
    }
  }
}
