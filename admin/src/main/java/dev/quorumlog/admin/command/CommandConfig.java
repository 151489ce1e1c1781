package dev.quorumlog.admin.command;

import dev.quorumlog.broker.contract.settings.InvalidSettingException;
import dev.quorumlog.broker.contract.settings.SettingsFile;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Properties;
import java.util.regex.Pattern;

/** Reads the file of {@code --command-config}: Kafka's client properties, however it was saved. */
public final class CommandConfig {
  private static final Pattern USED =
      Pattern.compile(
          "bootstrap\\.servers|client\\.id|security\\.protocol|sasl\\.(mechanism|jaas\\.config|username|password|oauthbearer\\.token\\.endpoint\\.url)"
              + "|ssl\\.truststore\\.(location|type|password|certificates)|ssl\\.keystore\\.(location|type|password|key|certificate\\.chain)|ssl\\.key\\.password");

  /** Anything else may be part of a secret whose line was broken. */
  private static final Pattern KEY = Pattern.compile("[a-z]+([._-][a-z0-9]+)+|acks|retries");

  private CommandConfig() {}

  /** Takes every key, for Kafka's own client. */
  public static Properties readAll(Path file, Terminal terminal) {
    List<String> warnings = new ArrayList<>();
    Properties properties = new Properties();
    try {
      SettingsFile.read(file, warnings)
          .forEach((key, value) -> properties.put(key, SettingsFile.unquoted(value)));
    } catch (InvalidSettingException e) {
      throw new CommandFailedException(String.valueOf(e.getMessage()));
    }
    warnings.forEach(warning -> terminal.say("Warning: " + warning));
    return properties;
  }

  /** Warns of the keys that our client does not use. */
  public static Properties read(Path file, Terminal terminal) {
    Properties properties = readAll(file, terminal);
    List<String> unused =
        properties.stringPropertyNames().stream()
            .filter(key -> !USED.matcher(key).matches())
            .map(key -> KEY.matcher(key).matches() ? key : "a line that is no setting")
            .distinct()
            .sorted()
            .toList();
    if (!unused.isEmpty()) {
      terminal.say("Warning: ignoring " + String.join(", ", unused) + " in " + file + ".");
    }
    return properties;
  }
}
