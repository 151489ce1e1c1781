package dev.quorumlog.broker.contract.settings;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.ImmutableSortedMap;
import java.time.Duration;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Function;

/** The values in force for one group: its own, over the cluster's. */
public final class GroupSettings {
  public static final String DEAD_LETTER_TOPIC = Setting.DEAD_LETTER_TOPIC.otherKey();
  public static final String DEAD_LETTER_COPY = Setting.DEAD_LETTER_COPY.otherKey();

  private static final ImmutableSortedMap<String, Setting> BY_KEY =
      Arrays.stream(Setting.values())
          .filter(setting -> setting.scope() == Setting.Scope.GROUP)
          .collect(
              ImmutableSortedMap.toImmutableSortedMap(
                  Comparator.naturalOrder(), Setting::otherKey, setting -> setting));

  /** Kafka's keys that tune when its assignors run. They are checked, and then dropped. */
  static final ImmutableSortedMap<String, ValueType> IGNORED =
      ImmutableSortedMap.of(
          "consumer.assignment.interval.ms",
          ValueType.intFrom(-1),
          "consumer.assignor.offload.enable",
          ValueType.FLAG,
          "share.assignment.interval.ms",
          ValueType.intFrom(-1),
          "share.assignor.offload.enable",
          ValueType.FLAG);

  private final Function<Setting, SettingValue> values;

  GroupSettings(Function<Setting, SettingValue> values) {
    this.values = values;
  }

  /** A group's own settings as they are stored, or throws {@link InvalidSettingException}. */
  public static ImmutableSortedMap<String, String> check(Map<String, String> typed) {
    var checked = new TreeMap<String, String>();
    typed.forEach(
        (typedKey, text) -> {
          String key = key(typedKey);
          Setting setting = BY_KEY.get(key);
          if (setting == null) {
            SettingChecks.value(key, requireNonNull(IGNORED.get(key)), text);
          } else {
            checked.put(key, SettingChecks.value(key, setting.type(), text));
          }
        });
    return ImmutableSortedMap.copyOfSorted(checked);
  }

  /** The stored name of a group's setting, or throws {@link InvalidSettingException}. */
  public static String key(String typed) {
    String key = Text.key(typed);
    if (BY_KEY.containsKey(key) || IGNORED.containsKey(key)) {
      return key;
    }
    throw new InvalidSettingException(
        key.startsWith("streams.")
            ? Text.quote(typed) + " is for streams groups, which are not supported."
            : "Unknown group setting %s. Did you mean %s?"
                .formatted(Text.quote(typed), Text.nearest(key, BY_KEY.keySet().asList())));
  }

  /** The topics to which a group's or the cluster's unchecked settings would send dead letters. */
  public static List<String> deadLetterTopicsIn(Map<String, String> typed) {
    return valuesIn(typed, DEAD_LETTER_TOPIC).stream().filter(topic -> !topic.isEmpty()).toList();
  }

  /** Whether an unchecked change to a group could send records' contents to a new place. */
  public static boolean mayStartCopying(Map<String, String> set, List<String> unset) {
    List<String> copies = valuesIn(set, DEAD_LETTER_COPY);
    return copies.isEmpty()
        ? !deadLetterTopicsIn(set).isEmpty()
            || unset.stream().map(Text::key).anyMatch(DEAD_LETTER_COPY::equals)
        : !copies.stream().allMatch("false"::equalsIgnoreCase);
  }

  /** However they are quoted, and under the cluster's name for the key too. */
  private static List<String> valuesIn(Map<String, String> typed, String key) {
    return typed.entrySet().stream()
        .filter(setting -> Text.key(setting.getKey()).endsWith(key))
        .map(setting -> setting.getValue().replaceAll("[^\\w.-]", ""))
        .toList();
  }

  static boolean isClusterKey(String key) {
    return BY_KEY.values().stream().anyMatch(setting -> setting.key().equals(key));
  }

  /** Every setting, by name. */
  public List<SettingValue> describe() {
    return BY_KEY.values().stream().map(values).toList();
  }

  public int consumerSessionMillis() {
    return integer(Setting.CONSUMER_SESSION);
  }

  public int consumerHeartbeatMillis() {
    return Math.min(integer(Setting.CONSUMER_HEARTBEAT), consumerSessionMillis() / 3);
  }

  public int shareSessionMillis() {
    return integer(Setting.SHARE_SESSION);
  }

  public int shareHeartbeatMillis() {
    return Math.min(integer(Setting.SHARE_HEARTBEAT), shareSessionMillis() / 3);
  }

  public int lockMillis() {
    return integer(Setting.SHARE_LOCK);
  }

  public int deliveryLimit() {
    return integer(Setting.SHARE_DELIVERY_LIMIT);
  }

  public int maxLocks() {
    return integer(Setting.SHARE_MAX_LOCKS);
  }

  /** Whether anybody has said where the group starts. */
  public boolean hasOffsetReset() {
    return values.apply(Setting.SHARE_OFFSET_RESET).source() != Source.DEFAULT;
  }

  public boolean startsAtEarliest() {
    return text(Setting.SHARE_OFFSET_RESET).equals("earliest");
  }

  /** How old the first record may be, if the group starts by time. */
  public Optional<Duration> startAge() {
    return ValueType.OffsetReset.ageIn(text(Setting.SHARE_OFFSET_RESET));
  }

  public boolean readsCommitted() {
    return text(Setting.SHARE_ISOLATION).equals("read_committed");
  }

  public boolean mayRenew() {
    return Boolean.parseBoolean(text(Setting.SHARE_RENEW));
  }

  /** Empty if there is none. */
  public String deadLetterTopic() {
    return text(Setting.DEAD_LETTER_TOPIC);
  }

  public boolean copiesDeadLetters() {
    return Boolean.parseBoolean(text(Setting.DEAD_LETTER_COPY));
  }

  private String text(Setting setting) {
    return values.apply(setting).value();
  }

  private int integer(Setting setting) {
    return Integer.parseInt(text(setting));
  }
}
