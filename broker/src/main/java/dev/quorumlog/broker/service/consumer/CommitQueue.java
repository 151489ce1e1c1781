package dev.quorumlog.broker.service.consumer;

import dev.quorumlog.broker.contract.call.GroupOperations;
import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.service.api.Failures;
import dev.quorumlog.broker.service.api.LoopCalls;
import dev.quorumlog.v1.CommitOffsetsRequest;
import dev.quorumlog.v1.CommitOffsetsResponse;
import dev.quorumlog.v1.ErrorCode;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;

/** Sends a hosted consumer's commits one at a time, so that a retry never overtakes a later one. */
final class CommitQueue {
  private static final int MAX_WAITING = 16;
  private static final int PATIENCE_MILLIS = 15_000;

  private record Commit(
      CommitOffsetsRequest request, long giveUpMillis, Reply<CommitOffsetsResponse> reply) {}

  private final LoopCalls calls;
  private final Deque<Commit> waiting = new ArrayDeque<>();
  private final List<Runnable> whenIdle = new ArrayList<>();
  private final long committer = ThreadLocalRandom.current().nextLong() | 1;
  private long lastSequence;

  CommitQueue(LoopCalls calls) {
    this.calls = calls;
  }

  void add(CommitOffsetsRequest request, Reply<CommitOffsetsResponse> reply) {
    if (waiting.size() >= MAX_WAITING) {
      reply.refuse(
          Refusals.of(
              ErrorCode.THROTTLING_QUOTA_EXCEEDED,
              "This consumer has " + MAX_WAITING + " commits waiting. Try again."));
      return;
    }
    CommitOffsetsRequest numbered =
        request.toBuilder().setCommitter(committer).setSequence(++lastSequence).build();
    waiting.add(new Commit(numbered, LoopCalls.nowMillis() + PATIENCE_MILLIS, reply));
    if (waiting.size() == 1) {
      send(false);
    }
  }

  /** Runs a task once no commit waits. */
  void afterAll(Runnable task) {
    if (waiting.isEmpty()) {
      task.run();
    } else {
      whenIdle.add(task);
    }
  }

  private void send(boolean mayBeWritten) {
    Commit commit = waiting.getFirst();
    calls.call(
        GroupOperations.COMMIT_OFFSETS,
        commit.request(),
        answer -> next(() -> commit.reply().done(answer)),
        refusal -> {
          boolean unsure = mayBeWritten || refusal.getMayHaveBeenWritten();
          if (Failures.mayPass(refusal) && LoopCalls.nowMillis() < commit.giveUpMillis()) {
            calls.after(LoopCalls.RETRY_MILLIS, () -> send(unsure));
          } else {
            next(
                () ->
                    commit
                        .reply()
                        .refuse(refusal.toBuilder().setMayHaveBeenWritten(unsure).build()));
          }
        });
  }

  private void next(Runnable answer) {
    waiting.removeFirst();
    if (!waiting.isEmpty()) {
      send(false);
    }
    answer.run();
    while (waiting.isEmpty() && !whenIdle.isEmpty()) {
      whenIdle.remove(0).run();
    }
  }
}
