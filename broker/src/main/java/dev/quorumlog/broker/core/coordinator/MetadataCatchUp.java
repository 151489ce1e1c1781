package dev.quorumlog.broker.core.coordinator;

import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.v1.Refusal;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.function.Consumer;

/**
 * Lets calls wait, in order and not for long, until this node's metadata is current. Coordinators
 * must work without a controller, so a call that has waited in vain goes on and is told so.
 */
public final class MetadataCatchUp {
  public static final int PATIENCE_MILLIS = 1_000;
  public static final Refusal LAGGING =
      CoordinatorErrors.unavailable(
          "The coordinator does not know a topic or partition, and cannot reach the controller to"
              + " ask whether it exists. Try again.");

  private record Waiter(long number, long sinceMillis, Consumer<Boolean> next) {}

  private final Term term;
  private final Consumer<Reply<Long>> refresh;
  private final Deque<Waiter> waiters = new ArrayDeque<>();
  private long lastNumber;
  private boolean asking;

  MetadataCatchUp(Term term, Consumer<Reply<Long>> refresh) {
    this.term = term;
    this.refresh = refresh;
    term.onTick(this::releaseOverdue);
    term.onEnd(() -> release(lastNumber, false));
  }

  boolean isFull() {
    return waiters.size() >= Term.MAX_WAITING_CALLS;
  }

  void then(Consumer<Boolean> next) {
    if (isFull()) {
      throw new RefusedException(term.errors.busy());
    }
    waiters.add(new Waiter(++lastNumber, term.nowMillis.getAsLong(), next));
    ask();
  }

  private void releaseOverdue() {
    long overdue = term.nowMillis.getAsLong() - PATIENCE_MILLIS;
    while (!waiters.isEmpty() && waiters.getFirst().sinceMillis() <= overdue) {
      waiters.removeFirst().next().accept(false);
    }
  }

  /** A refresh proves nothing to calls that came after it began; they share the next one. */
  private void ask() {
    if (asking || waiters.isEmpty()) {
      return;
    }
    asking = true;
    long covered = lastNumber;
    refresh.accept(
        Reply.of(version -> answered(covered, true), refusal -> answered(covered, false)));
  }

  private void answered(long covered, boolean current) {
    release(covered, current);
    asking = false;
    ask();
  }

  private void release(long upTo, boolean current) {
    while (!waiters.isEmpty() && waiters.getFirst().number() <= upTo) {
      waiters.removeFirst().next().accept(current);
    }
  }
}
