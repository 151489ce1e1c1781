package dev.quorumlog.broker.contract.settings;

import com.google.common.collect.ImmutableMap;
import com.google.common.collect.ImmutableSortedMap;
import dev.quorumlog.broker.contract.settings.KafkaKeys.Fixed;
import dev.quorumlog.broker.contract.settings.Setting.Scope;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;

/**
 * Turns keys and values as people type them into the one form that is stored. Every method throws
 * {@link InvalidSettingException} for what cannot be used.
 */
public final class SettingChecks {
  /** Kafka's coarser names for log.retention.ms, finest first: the finest that is given counts. */
  static final ImmutableMap<String, Long> RETENTION_UNITS_MILLIS =
      ImmutableMap.of("log.retention.minutes", 60_000L, "log.retention.hours", 3_600_000L);

  private SettingChecks() {}

  /** Checks a topic's own settings. */
  public static ImmutableSortedMap<String, String> topic(Map<String, String> typed) {
    var checked = new TreeMap<String, String>();
    new TreeMap<>(typed)
        .forEach(
            (typedKey, value) -> {
              String key = topicKey(typedKey);
              putOnce(checked, key, topicValue(key, value));
            });
    return ImmutableSortedMap.copyOfSorted(checked);
  }

  /** Checks cluster-wide settings. Kafka's keys that have no meaning here are left out. */
  public static ImmutableSortedMap<String, String> cluster(Map<String, String> typed) {
    typed.keySet().forEach(SettingChecks::clusterKey);
    var problems = new Problems();
    ImmutableSortedMap<String, String> checked = layer(typed, problems);
    problems.throwIfAny();
    return checked;
  }

  /** The stored name of a topic's setting. */
  public static String topicKey(String typed) {
    String key = Text.key(typed);
    List<String> known = topicKeys();
    if (known.contains(key)) {
      return key;
    }
    Optional<Setting> setting = onBroker(key);
    if (setting.isPresent() && setting.get().scope() != Scope.TOPIC) {
      throw new InvalidSettingException(
          key + " cannot be set on a topic. " + whereToSet(setting.get()));
    }
    throw new InvalidSettingException(
        "Unknown topic setting "
            + Text.quote(typed)
            + ". Did you mean "
            + setting.map(Setting::otherKey).orElseGet(() -> Text.nearest(key, known))
            + "?");
  }

  /** The stored name of a cluster-wide setting. */
  public static String clusterKey(String typed) {
    String key = Text.key(typed);
    Optional<Setting> setting = onBroker(key);
    if (ListenerKey.parse(key).isPresent() || ConfigProviders.owns(key)) {
      throw new InvalidSettingException(
          Text.quote(key)
              + " cannot be set for the whole cluster. Put it in the node's settings file; a key or trust store is read again when its file changes.");
    }
    if (setting.isEmpty()) {
      requireKafkaKey(key);
      return key;
    }
    if (setting.get().scope() == Scope.NODE) {
      throw new InvalidSettingException(
          key + " cannot be set for the whole cluster. " + whereToSet(setting.get()));
    }
    if (setting.get().isOnlyForTopics()) {
      throw new InvalidSettingException(key + " can only be set on a topic.");
    }
    return setting.get().key();
  }

  /** Checks one layer of a node's settings. An empty value stays, to unset a lower layer's. */
  static ImmutableSortedMap<String, String> layer(Map<String, String> typed, Problems problems) {
    var checked = new TreeMap<String, String>();
    var coarse = new TreeMap<String, String>();
    new TreeMap<>(typed)
        .forEach(
            (typedKey, value) -> {
              String key = Text.key(typedKey);
              problems.check(
                  key,
                  () -> {
                    if (RETENTION_UNITS_MILLIS.containsKey(key)) {
                      putOnce(coarse, key, value(key, ValueType.intFrom(-1), value));
                    } else {
                      put(checked, key, value, problems);
                    }
                  });
            });
    RETENTION_UNITS_MILLIS.forEach(
        (key, unitMillis) -> {
          String count = coarse.get(key);
          if (count != null) {
            long millis = Math.max(-1, Long.parseLong(count) * unitMillis);
            checked.putIfAbsent(Setting.RETENTION_MILLIS.key(), Long.toString(millis));
          }
        });
    return ImmutableSortedMap.copyOfSorted(checked);
  }

  private static void put(
      Map<String, String> checked, String key, String typed, Problems problems) {
    Optional<ListenerKey> ofListener = ListenerKey.parse(key);
    String plainKey = ofListener.map(ListenerKey::key).orElse(key);
    KafkaKeys.refuseKerberos(key, Text.value(typed));
    Setting setting = Setting.named(plainKey).orElse(null);
    if (setting == null) {
      checkKafkaKey(key, plainKey, typed).ifPresent(warning -> problems.warn(key, warning));
    } else if (setting == Setting.REPLICA_SELECTOR
        && !Text.value(typed).matches("(org\\.apache\\.kafka\\..*)?")) {
      problems.warn(
          key, KafkaKeys.plugIn(key, Text.value(typed)) + " Consumers read from leaders.");
    } else if (ofListener.isPresent() && !ListenerKey.mayDiffer(setting)) {
      throw new InvalidSettingException(
          plainKey + " is the same for all listeners. Remove what stands before it.");
    } else if (ofListener.filter(ListenerKey::hasStrayMechanism).isPresent()) {
      throw new InvalidSettingException(
          plainKey + " is for the whole listener. Remove the mechanism's name before it.");
    } else {
      boolean unset = Text.value(typed).isEmpty() && setting.defaultValue().isEmpty();
      String value = unset ? "" : value(key, setting.type(), typed);
      putOnce(checked, ofListener.isPresent() ? key : setting.key(), value);
    }
  }

  /** Refuses a key that is not in the table, or takes it, with a warning if that changes much. */
  private static Optional<String> checkKafkaKey(String key, String plainKey, String typed) {
    String text = Text.value(typed);
    if (KafkaKeys.PROTECTIVE_PLUG_INS.contains(plainKey)) {
      // Kafka's own classes do what is built in here.
      if (text.isEmpty() || text.startsWith("org.apache.kafka.common.security.")) {
        return Optional.empty();
      }
      throw new InvalidSettingException(
          KafkaKeys.plugIn(key, text)
              + " Remove the line once you can do without what it enforces.");
    }
    requireKafkaKey(plainKey);
    Fixed fixed = KafkaKeys.BROKER_FIXED.get(plainKey);
    if (fixed != null) {
      fixedValue(key, fixed, typed);
      return Optional.empty();
    }
    return Optional.of(
        plainKey.endsWith(".reporters") && !text.isEmpty()
            ? KafkaKeys.plugIn(key, text) + " Remove the line, and scrape /metrics instead."
            : Text.quote(key) + " is a Kafka setting that has no meaning here, and is ignored.");
  }

  private static Optional<Setting> onBroker(String key) {
    return RETENTION_UNITS_MILLIS.containsKey(key)
        ? Optional.of(Setting.RETENTION_MILLIS)
        : Setting.named(key);
  }

  private static void requireKafkaKey(String key) {
    if (KafkaKeys.isIgnoredOnBroker(key) || KafkaKeys.BROKER_FIXED.containsKey(key)) {
      return;
    }

    var known = new ArrayList<String>();
    for (Setting setting : Setting.values()) {
      known.add(setting.key());
      known.add(setting.otherKey());
    }
    known.addAll(RETENTION_UNITS_MILLIS.keySet());
    String nearest = Text.nearest(key, known);
    Optional<String> refusal = KafkaKeys.refusalOnBroker(key);
    if (refusal.isPresent() && !Spelling.isSlipFor(key, nearest)) {
      throw new InvalidSettingException(
          Text.quote(key) + " is not supported: " + refusal.get() + ".");
    }
    throw new InvalidSettingException(
        "Unknown setting " + Text.quote(key) + ". Did you mean " + nearest + "?");
  }

  private static List<String> topicKeys() {
    var keys = new ArrayList<String>();
    for (Setting setting : Setting.values()) {
      if (setting.scope() == Scope.TOPIC) {
        keys.add(setting.otherKey());
      }
    }
    keys.addAll(KafkaKeys.TOPIC_TUNING.keySet());
    keys.addAll(KafkaKeys.TOPIC_FIXED.keySet());
    return keys;
  }

  private static String topicValue(String key, String typed) {
    Fixed fixed = KafkaKeys.TOPIC_FIXED.get(key);
    if (fixed != null) {
      return fixedValue(key, fixed, typed);
    }
    KafkaKeys.Tuning tuning = KafkaKeys.TOPIC_TUNING.get(key);
    return value(
        key, tuning != null ? tuning.type() : Setting.named(key).orElseThrow().type(), typed);
  }

  static String value(String key, ValueType type, String typed) {
    String text = Text.value(typed);
    return type.canonical(text)
        .orElseThrow(
            () ->
                new InvalidSettingException(
                    key + " must be " + type.expected() + ", not " + Text.quote(text) + "."));
  }

  private static String fixedValue(String key, Fixed fixed, String typed) {
    String text = Text.value(typed);
    return fixed
        .type()
        .canonical(text)
        .orElseThrow(
            () ->
                new InvalidSettingException(
                    "%s can only be %s, not %s: %s."
                        .formatted(
                            key, fixed.type().expected(), Text.quote(text), fixed.reason())));
  }

  private static void putOnce(Map<String, String> checked, String key, String value) {
    String earlier = checked.put(key, value);
    if (earlier != null && !earlier.equals(value)) {
      if (Setting.named(ListenerKey.parse(key).map(ListenerKey::key).orElse(key))
          .filter(setting -> setting.type().equals(ValueType.SECRET))
          .isPresent()) {
        throw new InvalidSettingException(
            key + " is given twice, with different values. Keep one.");
      }
      throw new InvalidSettingException(
          "%s is given under two names, as %s and as %s. Keep one."
              .formatted(key, Text.quote(earlier), Text.quote(value)));
    }
  }

  private static String whereToSet(Setting setting) {
    return setting.scope() == Scope.NODE
        ? "Put it in the node's settings file."
        : "Use: quorumlog broker config --set " + setting.key() + "=VALUE";
  }
}
