package dev.quorumlog.broker.contract.settings;

import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.regex.PatternSyntaxException;

/**
 * Fills in {@code ${env:NAME}}, {@code ${file:PATH:KEY}} and {@code ${directory:PATH:FILE}}, as
 * Kafka's config providers do. No message repeats what they give.
 */
final class ConfigProviders {
  private static final String KEY = "config.providers";
  private static final String PACKAGE = "org.apache.kafka.common.config.provider.";
  private static final Pattern REFERENCE = Pattern.compile("\\$\\{([^}:]*):(?:([^}:]*):)?([^}]*)}");

  private interface Provider {
    String read(String path, String name);
  }

  private final Map<String, String> settings;
  private final Map<String, String> environment;
  private final Problems problems;
  private final Map<String, Provider> providers = new HashMap<>();

  ConfigProviders(
      Map<String, String> settings, Map<String, String> environment, Problems problems) {
    this.settings = settings;
    this.environment = environment;
    this.problems = problems;
    for (String name : Text.items(Text.key(setting(KEY)))) {
      String key = KEY + "." + name + ".class";
      problems.check(
          settings.containsKey(key) ? key : KEY, () -> providers.put(name, provider(name)));
    }
    for (String key : settings.keySet()) {
      if (key.startsWith(KEY + ".")
          && !key.matches(".*\\.(class|param\\.(allowlist\\.pattern|allowed\\.paths))")) {
        problems.add(
            key,
            "Unknown setting %s. A provider has class, and param.allowlist.pattern or param.allowed.paths."
                .formatted(Text.quote(key)));
      }
    }
  }

  static boolean owns(String key) {
    return key.equals(KEY) || key.startsWith(KEY + ".");
  }

  static boolean isReferredToIn(String value) {
    return REFERENCE.matcher(value).find();
  }

  /** Throws {@link InvalidSettingException} for what a provider does not have. */
  String resolve(String key, String value) {
    return REFERENCE
        .matcher(value)
        .replaceAll(reference -> Matcher.quoteReplacement(read(key, reference)));
  }

  private String read(String key, MatchResult reference) {
    String name = Text.key(reference.group(1));
    Provider provider = providers.get(name);
    if (provider == null) {
      // A password may well look like this, so it stays as it is, as in Kafka.
      problems.warn(
          key,
          Text.quote(key)
              + " seems to refer to a provider that config.providers does not give, and is taken as it is written.");
      return reference.group();
    }
    try {
      return provider.read(
          reference.group(2) == null ? "" : reference.group(2), reference.group(3));
    } catch (InvalidSettingException | InvalidPathException e) {
      throw new InvalidSettingException(
          "%s cannot be read from %s. %s"
              .formatted(key, Text.quote(reference.group()), e.getMessage()));
    }
  }

  private Provider provider(String name) {
    String prefix = KEY + "." + name;
    String type = setting(prefix + ".class");
    List<String> roots = Text.items(setting(prefix + ".param.allowed.paths"));
    return switch (type) {
      case PACKAGE + "EnvVarConfigProvider" -> variables(prefix + ".param.allowlist.pattern");
      case PACKAGE + "FileConfigProvider" ->
          (path, key) -> SettingsFile.property(allowed(roots, Path.of(path)), key);
      case PACKAGE + "DirectoryConfigProvider" ->
          (path, file) -> {
            Path directory = allowed(roots, Path.of(path));
            return SettingsFile.text(allowed(List.of(path), directory.resolve(file)));
          };
      case "" ->
          throw new InvalidSettingException(
              "%s.class is required. Add a line such as %s.class=%sEnvVarConfigProvider"
                  .formatted(prefix, prefix, PACKAGE));
      default ->
          throw new InvalidSettingException(
              "%s.class names a Java plug-in, %s, which cannot run here. Use EnvVarConfigProvider, FileConfigProvider or DirectoryConfigProvider of %s"
                  .formatted(prefix, Text.quote(type), PACKAGE));
    };
  }

  private Provider variables(String allowKey) {
    Pattern allowed;
    try {
      allowed = Pattern.compile(setting(allowKey).isEmpty() ? ".*" : setting(allowKey));
    } catch (PatternSyntaxException e) {
      throw new InvalidSettingException(
          allowKey + " is not a regular expression: " + e.getDescription() + ".");
    }
    return (path, name) -> {
      if (!allowed.matcher(name).matches()) {
        throw new InvalidSettingException(allowKey + " does not allow that variable.");
      }
      String value = environment.get(name);
      if (value == null) {
        throw new InvalidSettingException("Set that environment variable.");
      }
      return value;
    };
  }

  private static Path allowed(List<String> roots, Path path) {
    Path whole = path.toAbsolutePath().normalize();
    if (!roots.isEmpty()
        && roots.stream()
            .noneMatch(root -> whole.startsWith(Path.of(root).toAbsolutePath().normalize()))) {
      throw new InvalidSettingException("It lies outside " + String.join(" and ", roots) + ".");
    }
    return path;
  }

  private String setting(String key) {
    return Text.value(settings.getOrDefault(key, ""));
  }
}
