package dev.quorumlog.admin.command;

import com.google.common.base.CharMatcher;
import com.google.common.base.Splitter;
import com.google.common.collect.ImmutableMap;
import dev.quorumlog.broker.contract.settings.Spelling;
import java.util.Collection;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;

/** Guesses what was meant by arguments that a command does not take. */
final class Hints {
  /** Flags of Kafka's tools whose nearest spelling here would be the wrong advice. */
  private static final ImmutableMap<String, String> KAFKA_FLAGS =
      ImmutableMap.of(
          "--zookeeper", "There is no ZooKeeper. Use --bootstrap-server with a broker's gRPC port.",
          "--broker-list", "Use --bootstrap-server with a broker's gRPC port.",
          "--topic", "Give the topic's name by itself, with no flag before it.");

  private static final Pattern SETTING =
      Pattern.compile("-*([a-zA-Z]+(?:[-._][a-zA-Z]+)+)(?:=(.*))?");

  private Hints() {}

  static String forUnmatched(CommandSpec command, List<String> arguments) {
    String first = arguments.get(0);
    boolean isFlag = first.startsWith("-");
    if (!command.subcommands().isEmpty()
        && (!isFlag || command.subcommands().containsKey(bare(first)))) {
      return "Unknown command '"
          + first
          + "'. Did you mean: "
          + command.qualifiedName()
          + " "
          + nearest(bare(first), command.subcommands().keySet());
    }
    return (isFlag ? "Unknown option '" : "Unexpected argument '")
        + first
        + "'."
        + advice(command, arguments).map(text -> " " + text).orElse("");
  }

  private static Optional<String> advice(CommandSpec command, List<String> arguments) {
    String first = arguments.get(0);
    String name = Splitter.on('=').splitToList(first).get(0);
    if (KAFKA_FLAGS.containsKey(name)) {
      return Optional.ofNullable(KAFKA_FLAGS.get(name));
    }
    List<String> flags =
        command.optionsMap().keySet().stream().filter(flag -> flag.startsWith("--")).toList();
    String asFlag = "--" + bare(name).toLowerCase(Locale.ROOT);
    String flag = nearest(asFlag, flags);
    boolean close = Spelling.isSlipFor(asFlag, flag) || flag.startsWith(asFlag);

    Matcher setting = SETTING.matcher(first);
    Optional<String> settingsFlag =
        command.options().stream()
            .filter(option -> option.type() == Map.class)
            .map(OptionSpec::longestName)
            .findFirst();
    if (!close && setting.matches() && settingsFlag.isPresent()) {
      String value =
          setting.group(2) != null
              ? setting.group(2)
              : arguments.size() > 1 ? arguments.get(1) : "VALUE";
      return Optional.of(
          "If it is a setting, write: %s %s=%s"
              .formatted(settingsFlag.get(), setting.group(1).replaceAll("[-_]", "."), value));
    }
    return close || first.startsWith("-")
        ? Optional.of("Did you mean " + flag + "?")
        : Optional.empty();
  }

  private static String bare(String argument) {
    return CharMatcher.is('-').trimLeadingFrom(argument);
  }

  private static String nearest(String typed, Collection<String> names) {
    return Spelling.nearest(typed, names, name -> name.startsWith(typed));
  }
}
