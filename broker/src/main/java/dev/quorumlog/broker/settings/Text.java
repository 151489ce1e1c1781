package dev.quorumlog.broker.settings;

import com.google.common.base.CharMatcher;
import com.google.common.base.Splitter;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.stream.IntStream;

/** Cleans what people type, and quotes it back safely. */
final class Text {
  private static final CharMatcher PADDING = CharMatcher.whitespace().or(CharMatcher.is('\uFEFF'));
  private static final int MAX_QUOTED_CHARS = 120;

  private Text() {}

  static String key(String typed) {
    return PADDING.trimFrom(typed).toLowerCase(Locale.ROOT);
  }

  /** Drops padding, and the quotes that people bring from shell and YAML files. */
  static String value(String typed) {
    String value = PADDING.trimFrom(typed);
    boolean quoted =
        value.length() >= 2
            && (value.startsWith("\"") || value.startsWith("'"))
            && value.endsWith(value.substring(0, 1));
    return quoted ? value.substring(1, value.length() - 1) : value;
  }

  static List<String> items(String value) {
    return Splitter.on(',').trimResults().omitEmptyStrings().splitToList(value);
  }

  /** The user's text as part of a one-line message. */
  static String quote(String typed) {
    String shown =
        typed.length() > MAX_QUOTED_CHARS ? typed.substring(0, MAX_QUOTED_CHARS) + "..." : typed;
    return "'" + CharMatcher.javaIsoControl().replaceFrom(shown, '?') + "'";
  }

  /** The name that takes the fewest edits to reach; a name that contains the text comes first. */
  static String nearest(String typed, Collection<String> names) {
    String text =
        typed.substring(0, Math.min(typed.length(), MAX_QUOTED_CHARS)).replaceAll("[-_ ]", ".");
    return Collections.min(
        names,
        Comparator.<String, Boolean>comparing(name -> !name.contains(text))
            .thenComparingInt(name -> edits(text, name)));
  }

  static boolean isSlipFor(String typed, String name) {
    return typed.length() <= MAX_QUOTED_CHARS && edits(typed, name) <= 2;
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
