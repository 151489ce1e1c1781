package dev.quorumlog.broker.contract.settings;

import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A key of the form {@code listener.name.LISTENER.[MECHANISM.]KEY}.
 *
 * @param mechanism empty if it is for all
 */
record ListenerKey(String listener, String mechanism, String key) {
  private static final Pattern FORM =
      Pattern.compile(
          "listener\\.name\\.([\\w-]+)\\.(?:(plain|scram-sha-\\d+|oauthbearer|gssapi)\\.)?(.+)");
  private static final Pattern FOR_A_LISTENER =
      Pattern.compile(
          "(ssl|sasl)\\..+|connections\\.max\\.reauth\\.ms|max\\.connections|max\\.connection\\.creation\\.rate");

  static Optional<ListenerKey> parse(String key) {
    Matcher parts = FORM.matcher(key);
    return parts.matches()
        ? Optional.of(
            new ListenerKey(
                parts.group(1), parts.group(2) == null ? "" : parts.group(2), parts.group(3)))
        : Optional.empty();
  }

  /** Whether listeners may differ in a setting. */
  static boolean mayDiffer(Setting setting) {
    return FOR_A_LISTENER.matcher(setting.key()).matches();
  }

  /** Whether it names a mechanism for a setting that no mechanism has by itself. */
  boolean hasStrayMechanism() {
    return !mechanism.isEmpty()
        && !key.matches("sasl\\.jaas\\.config|connections\\.max\\.reauth\\.ms")
        && !key.startsWith("sasl." + mechanism + ".");
  }
}
