package dev.quorumlog.broker.contract.settings;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.ImmutableList;
import com.google.common.collect.ImmutableMap;
import com.google.common.collect.Maps;
import dev.quorumlog.broker.contract.settings.Setting.Scope;
import dev.quorumlog.records.Compression;
import dev.quorumlog.v1.Setting.Type;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * The cluster's overrides, over one node's own values, over the defaults. Overrides are in the form
 * that {@link SettingChecks} returns; a key that only a newer release knows is passed over.
 */
public final class ClusterSettings {
  private static final String NO_EFFECT = "Kept for Kafka's tools. It has no effect.";

  private final Map<Setting, SettingValue> values = new EnumMap<>(Setting.class);
  private final Map<String, String> local;
  private final Map<String, String> overrides;
  private final TopicSettings plainTopic;

  ClusterSettings(Map<String, String> local, Map<String, String> overrides) {
    this.local = local;
    this.overrides = overrides;
    for (Setting setting : Setting.values()) {
      if (setting.scope() != Scope.NODE) {
        var value =
            new SettingValue(
                setting.key(), setting.defaultValue(), Source.DEFAULT, setting.description());
        values.put(
            setting,
            setting.isOnlyForTopics()
                ? value
                : override(
                    setting,
                    override(setting, value, local, Source.NODE),
                    overrides,
                    Source.CLUSTER));
      }
    }
    plainTopic = resolve(ImmutableMap.of());
  }

  public int numPartitions() {
    return integer(Setting.NUM_PARTITIONS);
  }

  public OptionalInt defaultReplicationFactor() {
    return optional(text(Setting.DEFAULT_REPLICATION_FACTOR));
  }

  public OptionalInt minInsyncReplicas() {
    return plainTopic.minInsyncReplicas();
  }

  public long replicaLagMillis() {
    return number(Setting.REPLICA_LAG);
  }

  public int offsetsPartitions() {
    return integer(Setting.OFFSETS_PARTITIONS);
  }

  public OptionalInt offsetsReplicationFactor() {
    return optional(text(Setting.OFFSETS_REPLICATION_FACTOR));
  }

  public int transactionsPartitions() {
    return integer(Setting.TRANSACTIONS_PARTITIONS);
  }

  public OptionalInt transactionsReplicationFactor() {
    return optional(text(Setting.TRANSACTIONS_REPLICATION_FACTOR));
  }

  public int transactionMaxTimeoutMillis() {
    return integer(Setting.TRANSACTION_MAX_TIMEOUT);
  }

  public int transactionalIdExpiryMillis() {
    return integer(Setting.TRANSACTIONAL_ID_EXPIRY);
  }

  public OptionalLong offsetsRetentionMillis() {
    OptionalInt minutes = optional(text(Setting.OFFSETS_RETENTION));
    return minutes.isPresent()
        ? OptionalLong.of(minutes.getAsInt() * 60_000L)
        : OptionalLong.empty();
  }

  public long retentionCheckMillis() {
    return number(Setting.RETENTION_CHECK);
  }

  public boolean autoCreateTopics() {
    return Boolean.parseBoolean(text(Setting.AUTO_CREATE_TOPICS));
  }

  public boolean autoLeaderRebalance() {
    return Boolean.parseBoolean(text(Setting.AUTO_LEADER_REBALANCE));
  }

  public boolean readsFromNearestRack() {
    return !text(Setting.REPLICA_SELECTOR).isEmpty();
  }

  public long quarantineMaxBytes() {
    return number(Setting.QUARANTINE_MAX);
  }

  public long moveBytesPerSecond() {
    return number(Setting.MOVE_RATE);
  }

  /** 0 if no pass starts by itself. */
  public long scrubBytesPerSecond() {
    return number(Setting.SCRUB_RATE);
  }

  /** The rate of a pass that an operator asks for without naming one. */
  public long askedScrubBytesPerSecond() {
    long rate = scrubBytesPerSecond();
    return rate > 0 ? rate : Long.parseLong(Setting.SCRUB_RATE.defaultValue());
  }

  public long producerExpiryMillis() {
    return number(Setting.PRODUCER_EXPIRY);
  }

  public int groupMinSessionTimeoutMillis() {
    return integer(Setting.GROUP_MIN_SESSION);
  }

  public int groupMaxSessionTimeoutMillis() {
    return integer(Setting.GROUP_MAX_SESSION);
  }

  public int groupInitialRebalanceDelayMillis() {
    return integer(Setting.GROUP_INITIAL_DELAY);
  }

  public int groupMaxSize() {
    return integer(Setting.GROUP_MAX_SIZE);
  }

  public int shareGroupMaxSize() {
    return integer(Setting.SHARE_MAX_SIZE);
  }

  public int offsetMetadataMaxBytes() {
    return integer(Setting.OFFSET_METADATA_MAX);
  }

  /** The values in force for a topic that has these settings of its own. */
  public TopicSettings topic(Map<String, String> topicOverrides) {
    return topicOverrides.isEmpty() ? plainTopic : resolve(topicOverrides);
  }

  /** The values in force for a group that has these settings of its own. */
  public GroupSettings group(Map<String, String> groupOverrides) {
    return new GroupSettings(setting -> inherited(setting, groupOverrides, Source.GROUP));
  }

  /** Every cluster-wide setting, by name. */
  public List<SettingValue> describe() {
    return ImmutableList.sortedCopyOf(
        Comparator.comparing(SettingValue::name),
        Maps.filterKeys(values, setting -> !setting.isOnlyForTopics()).values());
  }

  /** Every topic setting that has an effect, and any other that the topic holds, by name. */
  public List<SettingValue> describeTopic(Map<String, String> topicOverrides) {
    var described = new TreeMap<String, SettingValue>();
    topicOverrides.forEach(
        (key, value) -> described.put(key, new SettingValue(key, value, Source.TOPIC, NO_EFFECT)));
    for (Setting setting : values.keySet()) {
      if (setting.scope() == Scope.TOPIC) {
        described.put(setting.otherKey(), onTopic(setting, topicOverrides));
      }
    }
    return ImmutableList.copyOf(described.values());
  }

  /** As {@link #describeTopic}, with Kafka's default for each of its keys that has no effect. */
  public List<SettingValue> describeTopicInFull(Map<String, String> topicOverrides) {
    var described = new TreeMap<String, SettingValue>();
    KafkaKeys.TOPIC_TUNING.forEach(
        (key, tuning) -> {
          if (tuning.defaultValue() != null) {
            described.put(
                key, new SettingValue(key, tuning.defaultValue(), Source.DEFAULT, NO_EFFECT));
          }
        });
    String remote = "remote.storage.enable";
    described.put(remote, new SettingValue(remote, "false", Source.DEFAULT, NO_EFFECT));
    describeTopic(topicOverrides).forEach(value -> described.put(value.name(), value));
    return ImmutableList.copyOf(described.values());
  }

  /** The type of a setting that one of these descriptions holds. */
  public static Type typeOf(String name) {
    KafkaKeys.Tuning tuning = KafkaKeys.TOPIC_TUNING.get(name);
    if (tuning != null) {
      return tuning.type().kind();
    }
    return Setting.named(name)
        .map(Setting::type)
        .or(() -> Optional.ofNullable(KafkaKeys.TOPIC_FIXED.get(name)).map(KafkaKeys.Fixed::type))
        .map(ValueType::kind)
        .orElse(Type.UNKNOWN);
  }

  /** Each place that gives a value for a setting, under its name there, strongest first. */
  public List<SettingValue> synonyms(SettingValue value) {
    List<SettingValue> synonyms = new ArrayList<>();
    if (value.source() == Source.TOPIC || value.source() == Source.GROUP) {
      synonyms.add(value);
    }
    Setting.named(value.name())
        .filter(setting -> !setting.isOnlyForTopics())
        .ifPresent(
            setting -> {
              String key = setting.key();
              var unset = new SettingValue(key, setting.defaultValue(), Source.DEFAULT, "");
              Stream.of(
                      override(setting, unset, overrides, Source.CLUSTER),
                      override(setting, unset, local, Source.NODE))
                  .filter(given -> given.source() != Source.DEFAULT)
                  .forEach(synonyms::add);
              if (setting == Setting.RETENTION_MILLIS) {
                // Kafka gives this default in its coarsest unit.
                long hours = Duration.ofMillis(Long.parseLong(unset.value())).toHours();
                synonyms.add(
                    new SettingValue(
                        "log.retention.hours", Long.toString(hours), Source.DEFAULT, ""));
              } else if (!setting.defaultValue().isEmpty()) {
                synonyms.add(unset);
              }
            });
    return synonyms;
  }

  private TopicSettings resolve(Map<String, String> topicOverrides) {
    Function<Setting, String> text = setting -> onTopic(setting, topicOverrides).value();
    List<String> policies = Text.items(text.apply(Setting.CLEANUP_POLICY));
    Optional<Compression> compression =
        switch (text.apply(Setting.COMPRESSION)) {
          case "producer" -> Optional.empty();
          case "uncompressed" -> Optional.of(Compression.NONE);
          default -> Optional.of(Compression.named(text.apply(Setting.COMPRESSION)));
        };
    int level =
        switch (compression.orElse(Compression.NONE)) {
          case GZIP -> Integer.parseInt(text.apply(Setting.GZIP_LEVEL));
          case LZ4 -> Integer.parseInt(text.apply(Setting.LZ4_LEVEL));
          case ZSTD -> Integer.parseInt(text.apply(Setting.ZSTD_LEVEL));
          case NONE, SNAPPY -> 0;
        };
    return new TopicSettings(
        optional(text.apply(Setting.MIN_INSYNC_REPLICAS)),
        Boolean.parseBoolean(text.apply(Setting.UNCLEAN_ELECTION)),
        Long.parseLong(text.apply(Setting.RETENTION_MILLIS)),
        Long.parseLong(text.apply(Setting.RETENTION_BYTES)),
        Math.min(
            TopicSettings.MAX_BATCH_BYTES, Integer.parseInt(text.apply(Setting.MAX_MESSAGE_BYTES))),
        policies.contains("delete"),
        policies.contains("compact"),
        Long.parseLong(text.apply(Setting.DELETE_RETENTION)),
        Long.parseLong(text.apply(Setting.MIN_COMPACTION_LAG)),
        Long.parseLong(text.apply(Setting.MAX_COMPACTION_LAG)),
        text.apply(Setting.TIMESTAMP_TYPE).equals("LogAppendTime"),
        Long.parseLong(text.apply(Setting.TIMESTAMP_AFTER_MAX)),
        Long.parseLong(text.apply(Setting.TIMESTAMP_BEFORE_MAX)),
        compression,
        level,
        Integer.parseInt(text.apply(Setting.MAX_RECORD_BYTES)),
        Double.parseDouble(text.apply(Setting.MIN_DIRTY_RATIO)),
        Boolean.parseBoolean(text.apply(Setting.TAKES_DEAD_LETTERS)));
  }

  private SettingValue onTopic(Setting setting, Map<String, String> topicOverrides) {
    return inherited(setting, topicOverrides, Source.TOPIC);
  }

  private SettingValue inherited(Setting setting, Map<String, String> own, Source source) {
    SettingValue inherited = requireNonNull(values.get(setting));
    var renamed =
        new SettingValue(
            setting.otherKey(), inherited.value(), inherited.source(), inherited.description());
    return override(setting, renamed, own, source);
  }

  private static SettingValue override(
      Setting setting, SettingValue weaker, Map<String, String> layer, Source source) {
    String value = layer.get(weaker.name());
    // Only a setting with no fixed default is unset by an empty value.
    return value == null || (value.isEmpty() && setting.defaultValue().isEmpty())
        ? weaker
        : new SettingValue(weaker.name(), value, source, weaker.description());
  }

  private String text(Setting setting) {
    return requireNonNull(values.get(setting)).value();
  }

  private int integer(Setting setting) {
    return Integer.parseInt(text(setting));
  }

  private long number(Setting setting) {
    return Long.parseLong(text(setting));
  }

  private static OptionalInt optional(String text) {
    return text.isEmpty() ? OptionalInt.empty() : OptionalInt.of(Integer.parseInt(text));
  }
}
