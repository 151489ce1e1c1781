package dev.quorumlog.broker.transport.http;

import com.google.re2j.Pattern;
import com.google.re2j.PatternSyntaxException;
import java.util.List;

/** A client's regular expression for topics. It is RE2, which matches in linear time. */
final class TopicPattern {
  private static final int MAX_CHARS = 500;

  private final Pattern pattern;

  TopicPattern(String expression) {
    // RE2 expands a counted repetition in memory, and nested ones multiply.
    if (expression.length() > MAX_CHARS || expression.contains("{")) {
      throw Fields.invalid(
          "topic_pattern may have " + MAX_CHARS + " characters, and no counted repetition {n}.");
    }
    try {
      pattern = Pattern.compile(expression);
    } catch (PatternSyntaxException e) {
      throw Fields.invalid("topic_pattern is not an RE2 expression: " + e.getDescription() + ".");
    }
  }

  List<String> select(List<String> topics) {
    return topics.stream().filter(pattern::matches).toList();
  }
}
