package dev.quorumlog.it.chaos;

import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;

/** The faults that a seed stands for, a round at a time. Nothing else influences them. */
final class Plan {
  /** Holds the topic with one replica, so its disk is never destroyed. */
  static final int KEEPER = 1;

  /** A fault, the far end if it is on a link, the wait after it, and a seed for its details. */
  record Strike(Fault fault, int node, int other, Duration then, long seed) {
    @Override
    public String toString() {
      return switch (fault) {
        case POWER_LOSS_EVERYWHERE, FLIPPED_BITS, FLIPPED_BITS_WHILE_DOWN, MOVES ->
            fault.toString();
        case CUT_LINK, ONE_WAY_LINK -> fault + " " + node + " to " + other;
        default -> fault + " on " + node;
      };
    }
  }

  private final Random random;
  private final List<Integer> nodes;

  /** Drawn like cards, so that even a short run meets many kinds. */
  private final List<Fault> deck = new ArrayList<>();

  Plan(long seed, List<Integer> nodes) {
    random = new Random(seed);
    this.nodes = nodes;
  }

  /** Faults that overlap. The cluster is whole before the first, and is repaired after the last. */
  List<Strike> nextRound() {
    var round = new ArrayList<Strike>();
    var healthy = new ArrayList<>(nodes);
    int count = random.nextInt(2, 6);
    while (round.size() < count && !healthy.isEmpty()) {
      Fault fault = draw(round.isEmpty());
      int node = fault == Fault.WIPED_DISK ? KEEPER + random.nextInt(1, 3) : pick(healthy);
      int other = pick(nodes.stream().filter(id -> id != node).toList());
      if (fault.stopsAll()) {
        healthy.clear();
      } else if (fault.disables) {
        healthy.remove(Integer.valueOf(node));
      }
      var then = Duration.ofMillis(random.nextInt(2500));
      round.add(new Strike(fault, node, other, then, random.nextLong()));
    }
    return round;
  }

  /** A copy is destroyed only first in a round, while every other copy is known to be in sync. */
  private Fault draw(boolean first) {
    if (deck.stream().allMatch(Fault::destroysCopy)) {
      deck.clear();
      deck.addAll(List.of(Fault.values()));
      // Each try meets another file, or another state of a move, so these need more.
      deck.addAll(List.of(Fault.FLIPPED_BITS, Fault.MOVES, Fault.MOVES));
      Collections.shuffle(deck, random);
    }
    Fault fault = deck.stream().filter(f -> first || !f.destroysCopy()).findFirst().orElseThrow();
    deck.remove(fault);
    return fault;
  }

  private int pick(List<Integer> ids) {
    return ids.get(random.nextInt(ids.size()));
  }
}
