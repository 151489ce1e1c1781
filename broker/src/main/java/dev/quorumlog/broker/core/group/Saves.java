package dev.quorumlog.broker.core.group;

import com.google.common.collect.ImmutableList;
import com.google.common.collect.Iterables;
import com.google.common.collect.Sets;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.core.coordinator.Term;
import dev.quorumlog.broker.core.table.Row;
import dev.quorumlog.v1.Refusal;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.function.Function;
import java.util.function.IntConsumer;

/**
 * Writes the rows of a group that runs ahead of them. One write is under way at a time, and it
 * holds every change that is not known to be stored. So the rows always show a state that the group
 * was in, and never a partition's new owner without its release by the old one.
 */
final class Saves {
  private static final int RETRY_MILLIS = 1_000;

  private final Term term;
  private final Function<String, Row> rowOf;
  private final IntConsumer wakeIn;
  private final Runnable onIdle;

  private SortedSet<String> unsaved = new TreeSet<>();
  private SortedSet<String> saving = new TreeSet<>();
  private List<Reply<Long>> waitingForNext = new ArrayList<>();
  private List<Reply<Long>> waiting = new ArrayList<>();
  private boolean retired;

  /**
   * Writes nothing until it is flushed.
   *
   * @param rowOf the row of a key, as it is now
   * @param wakeIn has {@link #flush} called after that many milliseconds
   * @param onIdle runs when a write leaves nothing to be stored
   */
  Saves(Term term, Function<String, Row> rowOf, IntConsumer wakeIn, Runnable onIdle) {
    this.term = term;
    this.rowOf = rowOf;
    this.wakeIn = wakeIn;
    this.onIdle = onIdle;
  }

  void changed(String key) {
    unsaved.add(key);
  }

  boolean isIdle() {
    return unsaved.isEmpty() && saving.isEmpty();
  }

  /** The keys whose rows may not be as the group has them. */
  Set<String> unsureKeys() {
    return Sets.union(unsaved, saving);
  }

  /** Replies once the key's row is stored as it is now. */
  void whenStored(String key, Reply<Long> reply) {
    if (waiting.size() + waitingForNext.size() >= Term.MAX_WAITING_CALLS) {
      reply.refuse(GroupCoordinator.ERRORS.busy());
    } else if (unsaved.contains(key)) {
      waitingForNext.add(reply);
    } else if (saving.contains(key)) {
      waiting.add(reply);
    } else {
      reply.done(0L);
    }
    flush();
  }

  void flush() {
    if (retired || unsaved.isEmpty() || !saving.isEmpty()) {
      return;
    }
    saving = unsaved;
    unsaved = new TreeSet<>();
    waiting = waitingForNext;
    waitingForNext = new ArrayList<>();
    term.write(saving.stream().map(rowOf).toList(), Reply.of(this::stored, this::failed));
  }

  void retire(Refusal refusal) {
    retired = true;
    refuseAll(refusal);
  }

  private void stored(long index) {
    List<Reply<Long>> answered = waiting;
    waiting = new ArrayList<>();
    saving.clear();
    answered.forEach(reply -> reply.done(index));
    flush();
    if (!retired && isIdle()) {
      onIdle.run();
    }
  }

  private void failed(Refusal refusal) {
    unsaved.addAll(saving);
    saving.clear();
    wakeIn.accept(RETRY_MILLIS);
    refuseAll(refusal);
  }

  private void refuseAll(Refusal refusal) {
    List<Reply<Long>> refused = ImmutableList.copyOf(Iterables.concat(waiting, waitingForNext));
    waiting.clear();
    waitingForNext.clear();
    refused.forEach(reply -> reply.refuse(refusal));
  }
}
