package dev.quorumlog.broker.contract.settings;

import com.google.common.collect.ImmutableSortedMap;
import java.util.Objects;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads the users in a node's {@code sasl.jaas.config}. No message repeats any of its text. */
final class JaasUsers {
  private static final Pattern START =
      Pattern.compile("\\s*[\\w.$]+[\\s\\h]+(?i:required|requisite|sufficient|optional)\\b");
  private static final Pattern OPTION =
      Pattern.compile(
          "[\\s\\h]*([\\w.@-]+)\\s*=\\s*(?:\"((?:[^\"\\\\]++|\\\\.)*+)\"|'([^']*)'|([^\\s;\"']+))");
  private static final String USER = "user_";

  private JaasUsers() {}

  /** Passwords by name. */
  static ImmutableSortedMap<String, String> parse(String config) {
    ImmutableSortedMap<String, String> users = ofListener(config);
    if (users.isEmpty() && !config.isEmpty()) {
      throw malformed();
    }
    return users;
  }

  /** The same for one listener, where Kafka wants a line for each mechanism, with users or not. */
  static ImmutableSortedMap<String, String> ofListener(String config) {
    if (config.isEmpty()) {
      return ImmutableSortedMap.of();
    }
    Matcher next = START.matcher(config);
    if (!next.lookingAt()) {
      throw new InvalidSettingException(
          "sasl.jaas.config must start with a login module and the word required, as in: ScramLoginModule required;");
    }
    var users = new TreeMap<String, String>();
    int position = next.end();
    while (next.usePattern(OPTION).region(position, config.length()).lookingAt()) {
      position = next.end();
      if (next.group(1).startsWith(USER)) {
        users.put(next.group(1).substring(USER.length()), value(next));
      }
    }
    if (!config.substring(position).matches("\\s*;?\\s*")
        || users.containsValue("")
        || users.containsKey("")
        || users.containsKey("ANONYMOUS")) {
      throw malformed();
    }
    return ImmutableSortedMap.copyOfSorted(users);
  }

  private static String value(Matcher option) {
    return option.group(2) != null
        ? option.group(2).replaceAll("\\\\(.)", "$1")
        : Objects.requireNonNullElse(option.group(3), option.group(4));
  }

  private static InvalidSettingException malformed() {
    return new InvalidSettingException(
        "sasl.jaas.config must give one or more users a password, on one line: PlainLoginModule required user_NAME=\"PASSWORD\";");
  }
}
