package dev.quorumlog.broker.service.api;

import static dev.quorumlog.broker.contract.call.Refusals.quote;

import com.google.re2j.Matcher;
import com.google.re2j.Pattern;
import com.google.re2j.PatternSyntaxException;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.v1.ErrorCode;
import java.util.List;

/**
 * A client's regular expression for topics or transactional ids. It is RE2, which matches in linear
 * time.
 */
public final class TopicPattern {
  private static final int MAX_CHARS = 1_000;
  private static final int MAX_EXPANDED_CHARS = 10_000;

  /** A counted repetition, and whether it may be of more than one character. */
  private static final Pattern COUNT = Pattern.compile("(\\)|\\\\E)?\\{(?:\\d*,)?(\\d+),?\\}");

  private final Pattern pattern;

  /** Throws {@link RefusedException} if the expression is malformed or too large. */
  public TopicPattern(String expression) {
    if (expression.length() > MAX_CHARS || expandedChars(expression) > MAX_EXPANDED_CHARS) {
      throw new RefusedException(
          ErrorCode.INVALID_REGULAR_EXPRESSION,
          "A pattern may have %d characters, and %d when multiplied by its counts such as {4}."
              .formatted(MAX_CHARS, MAX_EXPANDED_CHARS));
    }
    try {
      pattern = Pattern.compile(expression);
    } catch (PatternSyntaxException e) {
      throw new RefusedException(
          ErrorCode.INVALID_REGULAR_EXPRESSION,
          "The pattern %s is not an RE2 expression: %s."
              .formatted(quote(expression), e.getDescription()));
    }
  }

  public List<String> select(List<String> topics) {
    return topics.stream().filter(this::matches).toList();
  }

  public boolean matches(String name) {
    return pattern.matches(name);
  }

  /** An upper bound. RE2 writes a counted repetition out in memory, and nested ones multiply. */
  private static double expandedChars(String expression) {
    double ofGroups = 1;
    double ofCharacters = 1;
    Matcher count = COUNT.matcher(expression);
    while (count.find()) {
      double times = Math.max(1, Double.parseDouble(count.group(2)));
      if (count.group(1) == null) {
        ofCharacters = Math.max(ofCharacters, times);
      } else {
        ofGroups *= times;
      }
    }
    return expression.length() * ofGroups * ofCharacters;
  }
}
