package dev.quorumlog.broker.contract.settings;

import com.google.common.base.CharMatcher;
import com.google.common.collect.ImmutableList;
import com.google.common.primitives.Doubles;
import com.google.common.primitives.Longs;
import dev.quorumlog.v1.Setting.Type;
import java.time.Duration;
import java.time.format.DateTimeParseException;
import java.util.LinkedHashSet;
import java.util.Optional;

/** The values that a setting takes. */
sealed interface ValueType {
  ValueType FLAG = oneOf("true", "false");
  ValueType SECRET = new Secret();

  /** The one spelling that is stored, or empty if the text is not of this type. */
  Optional<String> canonical(String text);

  /** Completes "must be ...". */
  String expected();

  /** The type that Kafka's tools are told. */
  default Type kind() {
    return Type.STRING;
  }

  static ValueType between(long min, long max) {
    return new Whole(min, max);
  }

  static ValueType intFrom(int min) {
    return new Whole(min, Integer.MAX_VALUE);
  }

  static ValueType longFrom(long min) {
    return new Whole(min, Long.MAX_VALUE);
  }

  static ValueType oneOf(String... words) {
    return new OneOf(ImmutableList.copyOf(words));
  }

  static ValueType someOf(String... words) {
    return new SomeOf(new OneOf(ImmutableList.copyOf(words)), false);
  }

  /** As {@link #someOf}, but none will do too. */
  static ValueType anyOf(String... words) {
    return new SomeOf(new OneOf(ImmutableList.copyOf(words)), true);
  }

  record Whole(long min, long max) implements ValueType {
    @Override
    public Optional<String> canonical(String text) {
      return Optional.ofNullable(Longs.tryParse(text.startsWith("+") ? text.substring(1) : text))
          .filter(number -> number >= min && number <= max)
          .map(String::valueOf);
    }

    @Override
    public String expected() {
      if (min == max) {
        return Long.toString(min);
      }
      if (min == Long.MIN_VALUE) {
        return "a whole number";
      }
      return "a whole number from " + min + (max == Long.MAX_VALUE ? " up" : " to " + max);
    }

    @Override
    public Type kind() {
      return max > Integer.MAX_VALUE ? Type.LONG : Type.INT;
    }
  }

  /** Where a group starts to read. */
  record OffsetReset() implements ValueType {
    private static final String BY_DURATION = "by_duration:";

    /** How far back a value of the third form starts; empty for any other text. */
    static Optional<Duration> ageIn(String text) {
      if (!text.startsWith(BY_DURATION)) {
        return Optional.empty();
      }
      try {
        return Optional.of(Duration.parse(text.substring(BY_DURATION.length())))
            .filter(age -> !age.isNegative() && age.toDays() < Integer.MAX_VALUE);
      } catch (DateTimeParseException e) {
        return Optional.empty();
      }
    }

    @Override
    public Optional<String> canonical(String text) {
      return oneOf("earliest", "latest").canonical(text).or(() -> ageIn(text).map(age -> text));
    }

    @Override
    public String expected() {
      return "earliest, latest, or an age such as by_duration:PT12H";
    }
  }

  record Fraction() implements ValueType {
    @Override
    public Optional<String> canonical(String text) {
      return Optional.ofNullable(Doubles.tryParse(text))
          .filter(number -> number >= 0 && number <= 1)
          .map(number -> text);
    }

    @Override
    public String expected() {
      return "a number from 0 to 1";
    }

    @Override
    public Type kind() {
      return Type.DOUBLE;
    }
  }

  record OneOf(ImmutableList<String> words) implements ValueType {
    @Override
    public Optional<String> canonical(String text) {
      return words.stream().filter(text::equalsIgnoreCase).findFirst();
    }

    @Override
    public String expected() {
      return String.join(" or ", words);
    }

    @Override
    public Type kind() {
      return words.contains("false") ? Type.BOOLEAN : Type.STRING;
    }
  }

  record SomeOf(OneOf choices, boolean mayBeEmpty) implements ValueType {
    @Override
    public Optional<String> canonical(String text) {
      var chosen = new LinkedHashSet<String>();
      for (String item : Text.items(text)) {
        Optional<String> word = choices.canonical(item);
        if (word.isEmpty()) {
          return Optional.empty();
        }
        chosen.add(word.get());
      }
      return chosen.isEmpty() && !mayBeEmpty
          ? Optional.empty()
          : Optional.of(String.join(",", chosen));
    }

    @Override
    public String expected() {
      return choices.expected()
          + (choices.words().size() == 2 ? ", or both with a comma" : ", or several with commas");
    }

    @Override
    public Type kind() {
      return Type.LIST;
    }
  }

  /** A list that is stored as it was typed. */
  record Items(Line line) implements ValueType {
    @Override
    public Optional<String> canonical(String text) {
      return line.canonical(text);
    }

    @Override
    public String expected() {
      return line.expected();
    }

    @Override
    public Type kind() {
      return Type.LIST;
    }
  }

  record Line(int maxChars) implements ValueType {
    @Override
    public Optional<String> canonical(String text) {
      return Optional.of(text)
          .filter(
              line ->
                  line.length() <= maxChars && CharMatcher.javaIsoControl().matchesNoneOf(line));
    }

    @Override
    public String expected() {
      return "one line of up to " + maxChars + " characters";
    }
  }

  /** Any text is taken, so that no message has a reason to quote it. */
  record Secret() implements ValueType {
    @Override
    public Optional<String> canonical(String text) {
      return Optional.of(text);
    }

    @Override
    public String expected() {
      return "text, never shown";
    }
  }
}
