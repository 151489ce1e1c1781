package dev.quorumlog.broker.core.group;

import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.Refusal;
import java.util.ArrayDeque;
import java.util.Deque;

/**
 * Lets calls wait, in order and not for long, until this node's metadata is current. Groups must
 * work without a controller, so a call that has waited in vain goes on and is told so.
 */
final class MetadataCatchUp {
  static final int PATIENCE_MILLIS = 1_000;
  static final Refusal LAGGING =
      Refusals.of(
          ErrorCode.COORDINATOR_NOT_AVAILABLE,
          "The coordinator does not know a topic or partition, and cannot reach the controller to"
              + " ask whether it exists. Try again.");

  /** What a call does after its wait. */
  interface Next {
    void run(boolean current);
  }

  private record Waiter(long number, long sinceMillis, Next next) {}

  private final CoordinatorContext context;
  private final Deque<Waiter> waiters = new ArrayDeque<>();
  private long lastNumber;
  private boolean asking;

  MetadataCatchUp(CoordinatorContext context) {
    this.context = context;
  }

  boolean isFull() {
    return waiters.size() >= Limits.WAITING_CALLS;
  }

  void then(Next next) {
    waiters.add(new Waiter(++lastNumber, context.nowMillis(), next));
    ask();
  }

  void tick() {
    long overdue = context.nowMillis() - PATIENCE_MILLIS;
    while (!waiters.isEmpty() && waiters.getFirst().sinceMillis() <= overdue) {
      waiters.removeFirst().next().run(false);
    }
  }

  void abandon() {
    release(lastNumber, false);
  }

  /** A refresh proves nothing to calls that came after it began; they share the next one. */
  private void ask() {
    if (asking || waiters.isEmpty()) {
      return;
    }
    asking = true;
    long covered = lastNumber;
    context.refreshMetadata(
        Reply.of(version -> answered(covered, true), refusal -> answered(covered, false)));
  }

  private void answered(long covered, boolean current) {
    release(covered, current);
    asking = false;
    ask();
  }

  private void release(long upTo, boolean current) {
    while (!waiters.isEmpty() && waiters.getFirst().number() <= upTo) {
      waiters.removeFirst().next().run(current);
    }
  }
}
