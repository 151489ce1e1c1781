package dev.quorumlog.broker.controller;

import dev.quorumlog.broker.call.Refusals;
import dev.quorumlog.broker.call.RefusedException;
import dev.quorumlog.broker.call.Reply;
import dev.quorumlog.broker.cluster.Timers;
import dev.quorumlog.broker.table.Row;
import dev.quorumlog.broker.table.TableLeader;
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

  private static final int MAX_WAITING = 10_000;
  private static final int RETRY_MILLIS = 100;

  private record Waiting<R>(Decision<R> decision, Reply<R> reply) {}

  private final TableLeader table;
  private final Timers timers;
  private final Deque<Waiting<?>> waiting = new ArrayDeque<>();
  private boolean busy;
  private boolean ended;

  Decisions(TableLeader table, Timers timers) {
    this.table = table;
    this.timers = timers;
  }

  TableLeader table() {
    return table;
  }

  boolean hasEnded() {
    return ended;
  }

  /** Queues a decision. The reply comes once its rows are committed and applied. */
  <R> void submit(Decision<R> decision, Reply<R> reply) {
    if (ended) {
      reply.refuse(NOT_CONTROLLER);
    } else if (waiting.size() >= MAX_WAITING) {
      reply.refuse(
          Refusals.of(
              ErrorCode.THROTTLING_QUOTA_EXCEEDED,
              MAX_WAITING + " requests already wait for the controller."));
    } else {
      waiting.add(new Waiting<>(decision, reply));
      if (!busy) {
        runNextSoon();
      }
    }
  }

  void end() {
    ended = true;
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
    List<Row> rows = new ArrayList<>();
    R answer;
    try {
      answer = next.decision().decide(rows);
    } catch (RefusedException e) {
      next.reply().refuse(e.refusal());
      runNextSoon();
      return;
    }
    Reply<Long> written =
        Reply.of(
            index -> {
              next.reply().done(answer);
              runNextSoon();
            },
            refusal -> {
              next.reply().refuse(translate(refusal));
              settle();
            });
    if (rows.isEmpty()) {
      written.done(0L);
    } else {
      table.write(rows, written);
    }
  }

  /** A write that ended unsure may still be applied, so nothing is decided until that is known. */
  private void settle() {
    if (!ended) {
      table.write(
          List.of(),
          Reply.of(index -> runNextSoon(), refusal -> timers.after(RETRY_MILLIS, this::settle)));
    }
  }

  static Refusal translate(Refusal refusal) {
    return refusal.getMayHaveBeenWritten()
        ? Refusals.uncertain(
            ErrorCode.REQUEST_TIMED_OUT,
            "The controller lost its majority or its leader while it made this change.")
        : NOT_CONTROLLER;
  }
}
