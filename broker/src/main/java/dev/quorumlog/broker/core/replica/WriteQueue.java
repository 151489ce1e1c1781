package dev.quorumlog.broker.core.replica;

import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.Refusal;
import java.util.ArrayDeque;
import java.util.Deque;
import org.jspecify.annotations.Nullable;

/**
 * Holds writes, in order, through an election, a handover or a burst, so that clients see a short
 * delay rather than an error. The listeners' memory budget bounds its bytes.
 */
final class WriteQueue {
  private static final int MAX_WAITING = 10_000;
  private static final int RECHECK_MILLIS = 10;

  private record Waiting(long deadline, Reply<Leadership> reply) {}

  private final Replica replica;
  private final Deque<Waiting> waiting = new ArrayDeque<>(1);

  WriteQueue(Replica replica) {
    this.replica = replica;
  }

  void submit(long deadline, Reply<Leadership> reply) {
    if (waiting.size() >= MAX_WAITING) {
      reply.refuse(
          Refusals.of(
              ErrorCode.REQUEST_TIMED_OUT,
              MAX_WAITING + " writes already wait for this partition."));
      return;
    }
    Leadership leadership = replica.leadership();
    if (waiting.isEmpty() && leadership != null && !leadership.isBusy()) {
      reply.done(leadership);
    } else {
      waiting.add(new Waiting(deadline, reply));
      replica.needFlush();
    }
  }

  void flush(long now) {
    while (!waiting.isEmpty()) {
      Leadership leadership = replica.leadership();
      if (leadership != null && !leadership.isBusy()) {
        waiting.removeFirst().reply().done(leadership);
        continue;
      }
      Refusal refusal = refusal(leadership, now >= waiting.getFirst().deadline());
      if (refusal == null) {
        replica.flushAt(now + RECHECK_MILLIS + replica.backlogMillis() / 4);
        return;
      }
      waiting.removeFirst().reply().refuse(refusal);
    }
  }

  void close(Refusal why) {
    while (!waiting.isEmpty()) {
      waiting.removeFirst().reply().refuse(why);
    }
  }

  private @Nullable Refusal refusal(@Nullable Leadership leadership, boolean late) {
    if (leadership != null) {
      Refusal shortage = leadership.leader().isSettled() ? leadership.shortage() : null;
      if (shortage != null || !late) {
        return shortage;
      }
      return Refusals.of(ErrorCode.REQUEST_TIMED_OUT, replica.explain().slow());
    }
    if (replica.isLedElsewhere()) {
      return replica.explain().notLeader();
    }
    if (replica.hasMissedElection()) {
      return replica.explain().noQuorum();
    }
    return late ? replica.explain().notLeader() : null;
  }
}
