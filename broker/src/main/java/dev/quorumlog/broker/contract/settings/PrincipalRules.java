package dev.quorumlog.broker.contract.settings;

import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.regex.PatternSyntaxException;

/** Kafka's {@code ssl.principal.mapping.rules}: they turn a certificate's subject into a user. */
public final class PrincipalRules {
  private static final String PART = "(?:\\\\.|[^\\\\/])*+";
  private static final Pattern RULE =
      Pattern.compile(
          "\\s*(?:DEFAULT|RULE:(?<subjects>%s)/(?<name>%s)/(?<case>[LU]?))\\s*(?:,|$)"
              .formatted(PART, PART));
  private static final Rule WHOLE_SUBJECT = new Rule(Pattern.compile("(?s).+"), "$0", "");

  static final PrincipalRules DEFAULT = new PrincipalRules(List.of(WHOLE_SUBJECT));

  private record Rule(Pattern subjects, String replacement, String letterCase) {
    String apply(String subject) {
      String name = subjects.matcher(subject).replaceAll(replacement);
      return switch (letterCase) {
        case "L" -> name.toLowerCase(Locale.ROOT);
        case "U" -> name.toUpperCase(Locale.ROOT);
        default -> name;
      };
    }
  }

  private final List<Rule> rules;

  private PrincipalRules(List<Rule> rules) {
    this.rules = rules;
  }

  static PrincipalRules parse(String text) {
    List<Rule> rules = new ArrayList<>();
    Matcher next = RULE.matcher(text);
    for (int position = 0; position < text.length(); position = next.end()) {
      if (!next.region(position, text.length()).lookingAt()) {
        throw bad(
            text.substring(position),
            "write RULE:PATTERN/NAME/ with an optional L or U, or DEFAULT, with commas between");
      }
      rules.add(next.group("subjects") == null ? WHOLE_SUBJECT : rule(next));
    }
    return rules.isEmpty() ? DEFAULT : new PrincipalRules(rules);
  }

  /** What the first rule that matches makes of a subject in the form of RFC 2253. */
  public Optional<String> userOf(String subject) {
    return rules.stream()
        .filter(rule -> rule.subjects().matcher(subject).matches())
        .findFirst()
        .map(rule -> rule.apply(subject));
  }

  private static Rule rule(Matcher found) {
    try {
      Pattern subjects = Pattern.compile(found.group("subjects"));
      // With an empty alternative it matches at once, and so tries the groups that the name uses.
      var unused = Pattern.compile("|" + subjects).matcher("").replaceFirst(found.group("name"));
      return new Rule(subjects, found.group("name"), found.group("case"));
    } catch (PatternSyntaxException e) {
      throw bad(found.group(), "its pattern is not a regular expression: " + e.getDescription());
    } catch (IllegalArgumentException | IndexOutOfBoundsException e) {
      throw bad(found.group(), "its name uses a group that its pattern does not have");
    }
  }

  private static InvalidSettingException bad(String rule, String reason) {
    return new InvalidSettingException(
        "ssl.principal.mapping.rules cannot hold " + Text.quote(rule) + ": " + reason + ".");
  }
}
