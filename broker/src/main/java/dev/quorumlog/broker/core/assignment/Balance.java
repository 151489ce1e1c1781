package dev.quorumlog.broker.core.assignment;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Comparator;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.TreeSet;

/**
 * Evens out partitions among members. Those that nobody has go to the members with the fewest. Then
 * the member with the most gives one to the subscriber with the fewest, until no such move narrows
 * a gap. So a result that is fed back in stays as it is, which is why a new coordinator moves
 * nothing.
 */
final class Balance {
  private static final Comparator<Load> LIGHTEST_FIRST =
      (one, other) ->
          one.slots.size() == other.slots.size()
              ? Integer.compare(one.member, other.member)
              : Integer.compare(one.slots.size(), other.slots.size());

  /** A partition, and whom it is meant for. */
  static final class Slot {
    final int topic;
    final int index;
    int member = -1;

    /** Its member reads it already, so to move it costs a hand-over. */
    boolean held;

    Slot(int topic, int index) {
      this.topic = topic;
      this.index = index;
    }
  }

  private static final class Load {
    final int member;
    final BitSet topics;

    /** The last is the first to go. */
    final List<Slot> slots = new ArrayList<>();

    Load(int member, BitSet topics) {
      this.member = member;
      this.topics = topics;
    }
  }

  private final Map<Integer, Load> loads = new LinkedHashMap<>();
  private final NavigableSet<Load> byWeight = new TreeSet<>(LIGHTEST_FIRST);

  /** Those not yet found, in this round, to have nothing to give. */
  private final NavigableSet<Load> donors = new TreeSet<>(LIGHTEST_FIRST);

  private final Deque<Slot> orphans = new ArrayDeque<>();
  private boolean movedInRound = true;

  /** Adds a member with the numbers of its topics. All members come before the first partition. */
  void addMember(int member, BitSet topics) {
    loads.put(member, new Load(member, topics));
  }

  /**
   * Adds a partition of a topic that some member has. Those without a member are placed in order.
   */
  void add(Slot slot) {
    Load load = loads.get(slot.member);
    (load == null ? orphans : load.slots).add(slot);
  }

  /** The steps that give each slot its member. */
  Steps steps() {
    Steps steps = new Steps();
    steps.forEach(loads::values, this::enter);
    steps.repeat(() -> orphans.isEmpty() ? Steps.Repeated.DONE : place(orphans.remove()));
    steps.repeat(this::move);
    return steps;
  }

  private int enter(Load load) {
    // By index before topic, so that a newcomer gets some of each topic and not all of one.
    load.slots.sort(
        (one, other) ->
            one.held == other.held
                ? Integer.compare(one.index, other.index)
                : Boolean.compare(other.held, one.held));
    byWeight.add(load);
    return load.slots.size();
  }

  private int place(Slot slot) {
    int cost = 0;
    for (Load load : byWeight) {
      cost++;
      if (load.topics.get(slot.topic)) {
        give(slot, load);
        break;
      }
    }
    return cost;
  }

  private int move() {
    if (donors.isEmpty()) {
      if (!movedInRound || byWeight.isEmpty()) {
        return Steps.Repeated.DONE;
      }
      movedInRound = false;
      donors.addAll(byWeight);
      return donors.size();
    }
    Load donor = donors.pollLast();
    int cost = 0;
    for (Load taker : byWeight) {
      if (taker.slots.size() + 1 >= donor.slots.size()) {
        break;
      }
      cost++;
      int at = taker.topics.intersects(donor.topics) ? donor.slots.size() - 1 : -1;
      for (; at >= 0 && !taker.topics.get(donor.slots.get(at).topic); at--) {
        cost++;
      }
      if (at >= 0) {
        byWeight.remove(donor);
        give(donor.slots.remove(at), taker);
        byWeight.add(donor);
        donors.add(donor);
        movedInRound = true;
        break;
      }
    }
    return cost;
  }

  private void give(Slot slot, Load taker) {
    boolean mayGive = donors.remove(taker);
    byWeight.remove(taker);
    slot.member = taker.member;
    taker.slots.add(slot);
    byWeight.add(taker);
    if (mayGive) {
      donors.add(taker);
    }
  }
}
