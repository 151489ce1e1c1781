package dev.quorumlog.broker.contract.settings;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.lang.reflect.Field;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.config.TopicConfig;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ClusterSettingsTest {
  @Test
  void aTopicBeatsTheClusterWhichBeatsTheNode() {
    ClusterSettings cluster =
        NodeSettingsTest.with("log.retention.bytes=1", "log.retention.ms=1", "message.max.bytes=1")
            .cluster(SettingChecks.cluster(Map.of("retention.ms", "2", "message.max.bytes", "2")));
    var own = SettingChecks.topic(Map.of("max.message.bytes", "3", "segment.bytes", "1048576"));

    TopicSettings topic = cluster.topic(own);

    assertThat(List.of(topic.retentionBytes(), topic.retentionMillis(), topic.maxMessageBytes()))
        .containsExactly(1L, 2L, 3);
    assertThat(cluster.describeTopic(own))
        .map(value -> value.name() + " " + value.source())
        .contains(
            "retention.bytes NODE",
            "retention.ms CLUSTER",
            "max.message.bytes TOPIC",
            "segment.bytes TOPIC",
            "cleanup.policy DEFAULT");
  }

  @Test
  void valuesAreStoredInOneSpelling() {
    assertThat(
            SettingChecks.topic(
                Map.of(
                    " Cleanup.Policy",
                    "Delete, compact",
                    "message.timestamp.type",
                    "logappendtime",
                    "retention.ms",
                    "+007")))
        .hasToString(
            "{cleanup.policy=delete,compact, message.timestamp.type=LogAppendTime, retention.ms=7}");
  }

  @Test
  void theFinestUnitOfRetentionCounts() {
    assertThat(
            SettingChecks.cluster(Map.of("log.retention.hours", "1", "log.retention.minutes", "2")))
        .hasToString("{log.retention.ms=120000}");
    assertThat(SettingChecks.cluster(Map.of("log.retention.hours", "-1")))
        .hasToString("{log.retention.ms=-1}");
    assertThat(SettingChecks.clusterKey("log.retention.hours")).isEqualTo("log.retention.ms");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      min-insync-replicas|2|Did you mean min.insync.replicas?
      log.retention.hours|2|Did you mean retention.ms?
      num.partitions|2|broker config --set num.partitions
      compression.type|brotli|producer or uncompressed
      remote.storage.enable|true|no tiered storage
      cleanup.policy|shred|delete or compact
      min.insync.replicas|0|from 1
      segment.bytes|big|a whole number
      """)
  void aTopicRefusesWhatItCannotHonour(String key, String value, String cause) {
    assertThatThrownBy(() -> SettingChecks.topic(Map.of(key, value)))
        .isInstanceOf(InvalidSettingException.class)
        .hasMessageContaining(cause);
  }

  @ParameterizedTest
  @CsvSource({
    "cleanup.policy, '', compact",
    "compression.type, lz4, producer",
    "max.compaction.lag.ms, 1000, 9223372036854775807",
    "max.decompressed.message.bytes, 1000, 2147483639",
    "max.message.bytes, 104857600, 67108864",
    "message.timestamp.before.max.ms, 1000, 9223372036854775807",
    "retention.bytes, -2, -1"
  })
  void whatTheFirstReleaseRefusedWaitsForTheUpgrade(String key, String later, String old) {
    NewValues.refuse(SettingChecks.topic(Map.of(key, old)));
    NewValues.refuse(SettingChecks.cluster(Map.of(key, old)));
    for (var checked :
        List.of(
            SettingChecks.topic(Map.of(key, later)), SettingChecks.cluster(Map.of(key, later)))) {
      assertThatThrownBy(() -> NewValues.refuse(checked))
          .hasMessageContaining("Finish the upgrade");
    }
  }

  @Test
  void anEmptyCleanupPolicyKeepsEverything() {
    TopicSettings topic =
        NodeSettingsTest.with()
            .cluster(Map.of())
            .topic(SettingChecks.topic(Map.of("cleanup.policy", "")));

    assertThat(List.of(topic.delete(), topic.compact())).containsOnly(false);
  }

  @Test
  void aNodesOwnSettingCannotBeSetOnTheCluster() {
    assertThatThrownBy(() -> SettingChecks.cluster(Map.of("broker.id", "1")))
        .hasMessageContaining("settings file");
  }

  @Test
  void everyTopicKeyOfKafkaIsKnown() throws IllegalAccessException {
    for (Field field : TopicConfig.class.getFields()) {
      if (field.getName().endsWith("_CONFIG")) {
        String key = (String) field.get(null);
        assertThat(SettingChecks.topicKey(key)).isEqualTo(key);
      }
    }
  }

  @Test
  void everyDefaultIsAValueOfItsType() {
    for (Setting setting : Setting.values()) {
      if (!setting.defaultValue().isEmpty()) {
        assertThat(setting.type().canonical(setting.defaultValue()))
            .contains(setting.defaultValue());
      }
    }
  }
}
