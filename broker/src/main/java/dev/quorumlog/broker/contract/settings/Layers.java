package dev.quorumlog.broker.contract.settings;

import com.google.common.base.CharMatcher;
import dev.quorumlog.broker.contract.settings.Problems.Place;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.regex.Pattern;

/** Reads a node's file, its environment and its options, each over the one before. */
final class Layers {
  private static final String PREFIX = "QUORUMLOG_";

  /** The command's own variables, and those that Kubernetes makes for a service of this name. */
  private static final Pattern NOT_A_SETTING =
      Pattern.compile(
          "QUORUMLOG_(BOOTSTRAP|HEAP|JAVA_OPTS|HOME|VERSION|(\\w+_)?(SERVICE_HOST|SERVICE_PORT\\w*|PORT|PORT_\\d+_\\w+))");

  private static final Pattern SECRET =
      Pattern.compile(
          ".*(sasl\\.jaas\\.config|ssl\\.keystore\\.password|ssl\\.key\\.password|ssl\\.keystore\\.key)");

  private record Given(String key, String value, Place place) {}

  private Layers() {}

  /** The checked values, without those that were refused. */
  static Map<String, String> read(
      Optional<Path> file,
      Map<String, String> environment,
      Map<String, String> set,
      Problems problems) {
    List<List<Given>> layers =
        List.of(
            file.map(path -> fromFile(path, problems)).orElse(List.of()),
            fromEnvironment(environment),
            set.entrySet().stream()
                .map(it -> new Given(it.getKey(), it.getValue(), new Place("--set", 0)))
                .toList());
    var latest = new TreeMap<String, Given>();
    layers.forEach(layer -> layer.forEach(given -> latest.put(Text.key(given.key()), given)));
    var typed = new TreeMap<String, String>();
    latest.forEach(
        (key, given) -> {
          typed.put(key, given.value());
          problems.locate(key, given.place());
        });
    var providers = new ConfigProviders(typed, environment, problems);

    var values = new TreeMap<String, String>();
    for (List<Given> layer : layers) {
      var plain = new TreeMap<String, String>();
      for (Given given : layer) {
        String key = Text.key(given.key());
        problems.locate(key, given.place());
        if (ConfigProviders.owns(key)) {
          continue;
        }
        if (!ConfigProviders.isReferredToIn(given.value())) {
          plain.put(given.key(), given.value());
        } else if (given.equals(latest.get(key))) {
          problems.check(
              key, () -> plain.put(key, provided(providers, key, given.value(), problems)));
        }
      }
      values.putAll(SettingChecks.layer(plain, problems));
    }
    problems.endOfReading();
    values.forEach(
        (key, value) -> {
          if (key.endsWith(Setting.KEYSTORE.key()) && !value.isEmpty()) {
            SettingsFile.exposure(Path.of(value)).ifPresent(warning -> problems.warn("", warning));
          }
        });
    return values;
  }

  /** In quotes, so that any which a provided password has of its own are kept. */
  private static String provided(
      ConfigProviders providers, String key, String typed, Problems problems) {
    String value = CharMatcher.whitespace().trimFrom(providers.resolve(key, Text.value(typed)));
    problems.hide(key, value);
    return '"' + value + '"';
  }

  private static List<Given> fromFile(Path file, Problems problems) {
    List<Given> given = new ArrayList<>();
    SettingsFile.lines(file, warning -> problems.warn("", warning))
        .forEach(
            (key, line) ->
                given.add(new Given(key, line.value(), new Place(file.toString(), line.number()))));
    if (given.stream().anyMatch(Layers::holdsSecret)) {
      SettingsFile.exposure(file).ifPresent(warning -> problems.warn("", warning));
    }
    return given;
  }

  private static boolean holdsSecret(Given given) {
    return SECRET.matcher(given.key()).matches()
        && !given.value().isBlank()
        && !ConfigProviders.isReferredToIn(given.value())
        && (!given.key().endsWith(Setting.JAAS.key()) || given.value().contains("="));
  }

  /** As in Kafka's image, two underscores stand for one and three for a dash. */
  private static List<Given> fromEnvironment(Map<String, String> environment) {
    List<Given> given = new ArrayList<>();
    new TreeMap<>(environment)
        .forEach(
            (name, value) -> {
              if (name.startsWith(PREFIX) && !NOT_A_SETTING.matcher(name).matches()) {
                String key = name.substring(PREFIX.length()).replace('_', '.');
                given.add(
                    new Given(
                        key.replace("...", "-").replace("..", "_"), value, new Place(name, 0)));
              }
            });
    return given;
  }
}
