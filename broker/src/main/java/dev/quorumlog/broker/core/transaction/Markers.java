package dev.quorumlog.broker.core.transaction;

import com.google.common.collect.LinkedListMultimap;
import com.google.common.collect.ListMultimap;
import com.google.common.primitives.Longs;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.broker.core.coordinator.Term;
import dev.quorumlog.internal.Done;
import dev.quorumlog.internal.Marker;
import dev.quorumlog.internal.StoredTransaction;
import dev.quorumlog.internal.StoredTransaction.Ending;
import dev.quorumlog.v1.Refusal;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.SortedMap;
import java.util.SortedSet;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Predicate;

/**
 * Brings each stored decision to its partitions, for as long as that takes, and holds the calls
 * that must wait for it. A partition that is down delays no other.
 */
final class Markers {
  static final int HOLD_MILLIS = 5_000;
  private static final int MIN_PAUSE_MILLIS = 10;
  private static final int MAX_PAUSE_MILLIS = 1_000;

  private record Delivery(TransactionalId id, Marker marker, long sinceMillis) {}

  private record Held(
      TransactionalId id, Predicate<GroupId> awaited, long until, Reply<Done> reply) {
    boolean mayGoOn() {
      return id.unmarked().noneMatch(awaited);
    }
  }

  private final TransactionContext context;
  private final Term term;
  private final Transitions transitions;
  private final ListMultimap<String, Held> held = LinkedListMultimap.create();

  Markers(TransactionContext context, Term term, Transitions transitions) {
    this.context = context;
    this.term = term;
    this.transitions = transitions;
    term.onTick(() -> refuseHeld(context.nowMillis()));
    term.onEnd(() -> refuseHeld(Long.MAX_VALUE));
  }

  /** Sends the markers of the decisions in a row that is stored. */
  void send(TransactionalId id, StoredTransaction stored) {
    for (Ending ending : stored.getEndingsList()) {
      Marker marker = ending.getMarker();
      if (marker.getNumber() > id.markedThrough) {
        id.markedThrough = marker.getNumber();
        route(
            new Delivery(id, marker, context.nowMillis()),
            TransactionalId.groups(ending.getPartitionsList()));
      }
    }
  }

  /** Replies once none of those partitions waits for one of the id's markers. */
  void await(TransactionalId id, Predicate<GroupId> awaited, Reply<Done> reply) {
    Held call = new Held(id, awaited, context.nowMillis() + HOLD_MILLIS, reply);
    if (call.mayGoOn()) {
      reply.done(Done.getDefaultInstance());
    } else if (term.hasEnded() || held.size() >= Term.MAX_WAITING_CALLS) {
      refuse(call);
    } else {
      held.put(id.name, call);
    }
  }

  private void route(Delivery delivery, Collection<GroupId> partitions) {
    if (term.hasEnded()) {
      return;
    }
    List<GroupId> unknown = new ArrayList<>();
    SortedMap<Integer, List<GroupId>> byLeader = new TreeMap<>();
    for (GroupId partition : partitions) {
      if (context.metadata().exists(partition)) {
        byLeader
            .computeIfAbsent(context.leaderOf(partition), first -> new ArrayList<>())
            .add(partition);
      } else {
        unknown.add(partition);
      }
    }
    byLeader.forEach(
        (leader, led) -> {
          if (leader < 0) {
            answered(delivery, led, List.of());
          } else {
            context.mark(leader, delivery.marker(), led, done -> answered(delivery, led, done));
          }
        });
    if (!unknown.isEmpty()) {
      // Each existed when it was added, so its absence after a refresh is final.
      Predicate<GroupId> gone = partition -> !context.metadata().exists(partition);
      context.refreshMetadata(
          Reply.of(
              version -> answered(delivery, unknown, unknown.stream().filter(gone).toList()),
              refusal -> answered(delivery, unknown, List.of())));
    }
  }

  private void answered(Delivery delivery, List<GroupId> asked, List<GroupId> done) {
    if (term.hasEnded()) {
      return;
    }
    if (!done.isEmpty()) {
      transitions.marked(delivery.id(), delivery.marker().getNumber(), done);
      List<Held> calls = held.get(delivery.id().name);
      List<Held> free = calls.stream().filter(Held::mayGoOn).toList();
      calls.removeIf(Held::mayGoOn);
      free.forEach(call -> call.reply().done(Done.getDefaultInstance()));
    }
    if (done.size() < asked.size()) {
      SortedSet<GroupId> left = new TreeSet<>(asked);
      done.forEach(left::remove);
      // It adds a tenth to an outage at most, and asks little of one that lasts.
      long pause = (context.nowMillis() - delivery.sinceMillis()) / 10;
      context
          .timers()
          .after(
              Longs.constrainToRange(pause, MIN_PAUSE_MILLIS, MAX_PAUSE_MILLIS),
              () -> route(delivery, left));
    }
  }

  private void refuseHeld(long dueBy) {
    List<Held> overdue = held.values().stream().takeWhile(call -> call.until() <= dueBy).toList();
    held.values().removeIf(call -> call.until() <= dueBy);
    overdue.forEach(this::refuse);
  }

  /** What the call asked for is stored, and asking again does no harm. */
  private void refuse(Held call) {
    Refusal why =
        term.hasEnded()
            ? TransactionCoordinator.ERRORS.notLeader()
            : transitions.stillEnding(call.id()).refusal();
    call.reply().refuse(why.toBuilder().setMayHaveBeenWritten(true).build());
  }
}
