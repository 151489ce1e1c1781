package dev.quorumlog.broker.contract.settings;

import com.google.common.base.CharMatcher;
import com.google.common.base.Splitter;
import java.util.Collection;
import java.util.List;
import java.util.Locale;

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
    return Spelling.nearest(text, names, name -> name.contains(text));
  }
}
