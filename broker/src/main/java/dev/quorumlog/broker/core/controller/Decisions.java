package dev.quorumlog.broker.core.controller;

import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.core.cluster.TimeSlicer;
import dev.quorumlog.broker.core.cluster.Timers;
import dev.quorumlog.broker.core.coordinator.CoordinatorErrors;
import dev.quorumlog.broker.core.coordinator.Term;
import dev.quorumlog.broker.core.table.Row;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.Refusal;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;

/**
 * The controller's queue for one term. It runs one decision at a time, each against metadata that
 * shows all earlier ones, which is what makes a decision a compare-and-set.
 */
final class Decisions {
  /** Reads the metadata, adds the rows to write, and returns the answer. It may throw a refusal. */
  @FunctionalInterface
  interface Decision<R> {
    R decide(List<Row> rows);
  }

  static final Refusal NOT_CONTROLLER =
      Refusals.of(ErrorCode.NOT_CONTROLLER, "This node no longer leads the controller. Try again.");

  static final CoordinatorErrors ERRORS =
      new CoordinatorErrors(
          NOT_CONTROLLER,
          Refusals.of(
              ErrorCode.THROTTLING_QUOTA_EXCEEDED,
              Term.MAX_WAITING_CALLS + " requests already wait for the controller."),
          Decisions::translate);

  private static final int RETRY_MILLIS = 100;

  private record Waiting<R>(Decision<Plan<R>> decision, Reply<R> reply) {}

  private final Term term;
  private final Timers timers;
  private final TimeSlicer slicer;
  private final Deque<Waiting<?>> waiting = new ArrayDeque<>();
  private boolean busy;

  Decisions(Term term, Timers timers, TimeSlicer slicer) {
    this.term = term;
    this.timers = timers;
    this.slicer = slicer;
    term.onEnd(this::refuseWaiting);
  }

  /** Queues a decision. The reply comes once its rows are committed and applied. */
  <R> void submit(Decision<R> decision, Reply<R> reply) {
    submitPlan(rows -> Plan.done(decision.decide(rows)), reply);
  }

  /** Like {@link #submit}, for a decision that is made in steps. */
  <R> void submitPlan(Decision<Plan<R>> decision, Reply<R> reply) {
    if (term.hasEnded()) {
      reply.refuse(NOT_CONTROLLER);
    } else if (waiting.size() >= Term.MAX_WAITING_CALLS) {
      reply.refuse(ERRORS.busy());
    } else {
      waiting.add(new Waiting<>(decision, reply));
      if (!busy) {
        runNextSoon();
      }
    }
  }

  private void refuseWaiting() {
    while (!waiting.isEmpty()) {
      waiting.removeFirst().reply().refuse(NOT_CONTROLLER);
    }
  }

  private void runNextSoon() {
    busy = true;
    timers.soon(
        () -> {
          busy = !waiting.isEmpty();
          if (busy) {
            run(waiting.removeFirst());
          }
        });
  }

  private <R> void run(Waiting<R> next) {
    Reply<R> thenNext = next.reply().andThen(this::runNextSoon);
    List<Row> rows = new ArrayList<>();
    Plan<R> plan;
    try {
      plan = next.decision().decide(rows);
    } catch (RefusedException e) {
      thenNext.refuse(e.refusal());
      return;
    }
    List<Refusal> refused = new ArrayList<>();
    slicer.forEach(
        plan.steps(),
        step -> {
          // Once the term has ended, another controller may be changing the metadata.
          if (!term.hasEnded() && refused.isEmpty()) {
            try {
              step.run();
            } catch (RefusedException e) {
              refused.add(e.refusal());
            }
          }
        },
        () -> {
          if (term.hasEnded() || !refused.isEmpty()) {
            thenNext.refuse(term.hasEnded() ? NOT_CONTROLLER : refused.get(0));
          } else {
            write(next.reply(), plan.answer().get(), rows);
          }
        });
  }

  private <R> void write(Reply<R> reply, R answer, List<Row> rows) {
    Reply<R> thenNext = reply.andThen(this::runNextSoon);
    Reply<R> thenSettle = reply.andThen(this::settle);
    if (rows.isEmpty()) {
      thenNext.done(answer);
    } else {
      term.write(rows, Reply.of(index -> thenNext.done(answer), thenSettle::refuse));
    }
  }

  /** A write that ended unsure may still be applied, so nothing is decided until that is known. */
  private void settle() {
    if (!term.hasEnded()) {
      term.write(
          List.of(),
          Reply.of(index -> runNextSoon(), refusal -> timers.after(RETRY_MILLIS, this::settle)));
    }
  }

  private static Refusal translate(Refusal refusal) {
    return refusal.getMayHaveBeenWritten()
        ? Refusals.uncertain(
            ErrorCode.REQUEST_TIMED_OUT,
            "The controller lost its majority or its leader while it made this change.")
        : NOT_CONTROLLER;
  }
}
