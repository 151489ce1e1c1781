package dev.quorumlog.broker.sim;

import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;

/** Seeded chance. */
final class Dice {
  private final SplittableRandom random;

  Dice(long seed) {
    random = new SplittableRandom(seed);
  }

  /** Dice whose throws do not disturb these. */
  Dice fork() {
    return new Dice(random.nextLong());
  }

  long anyLong() {
    return random.nextLong();
  }

  boolean percent(int chance) {
    return random.nextInt(100) < chance;
  }

  /** A number from {@code low} through {@code high}. */
  int between(int low, int high) {
    return low + random.nextInt(high - low + 1);
  }

  /** As {@link #between}, with every order of magnitude as likely as any other. */
  int spread(int low, int high) {
    return (int) (low * StrictMath.pow((double) high / low, random.nextDouble()));
  }

  int oneOf(int... choices) {
    return choices[random.nextInt(choices.length)];
  }

  <T> T pick(List<T> choices) {
    return choices.get(random.nextInt(choices.size()));
  }

  /** Up to {@code count} different choices, in any order. */
  <T> List<T> some(List<T> choices, int count) {
    List<T> left = new ArrayList<>(choices);
    List<T> chosen = new ArrayList<>();
    while (chosen.size() < count && !left.isEmpty()) {
      chosen.add(left.remove(random.nextInt(left.size())));
    }
    return chosen;
  }
}
