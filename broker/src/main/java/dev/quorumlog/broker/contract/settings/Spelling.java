package dev.quorumlog.broker.contract.settings;

import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.function.Predicate;
import java.util.stream.IntStream;

/** Finds the name that a mistyped key, flag or command was meant to be. */
public final class Spelling {
  private Spelling() {}

  /** The name that takes the fewest edits to reach, among the likely ones if there are any. */
  public static String nearest(String typed, Collection<String> names, Predicate<String> likely) {
    return Collections.min(
        names,
        Comparator.<String, Boolean>comparing(name -> !likely.test(name))
            .thenComparingInt(name -> edits(typed, name)));
  }

  public static boolean isSlipFor(String typed, String name) {
    return Math.abs(typed.length() - name.length()) <= 2 && edits(typed, name) <= 2;
  }

  private static int edits(String from, String to) {
    int[] row = IntStream.rangeClosed(0, to.length()).toArray();
    for (int i = 1; i <= from.length(); i++) {
      int diagonal = row[0];
      row[0] = i;
      for (int j = 1; j <= to.length(); j++) {
        int replace = diagonal + (from.charAt(i - 1) == to.charAt(j - 1) ? 0 : 1);
        diagonal = row[j];
        row[j] = Math.min(replace, Math.min(row[j], row[j - 1]) + 1);
      }
    }
    return row[to.length()];
  }
}
