package dev.quorumlog.broker.core.node;

import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.broker.contract.settings.ClusterSettings;
import dev.quorumlog.broker.contract.settings.SettingValue;
import dev.quorumlog.broker.core.metadata.ClusterMetadata;
import dev.quorumlog.broker.core.metadata.InternalTopic;
import dev.quorumlog.broker.core.metadata.Topic;
import dev.quorumlog.v1.DescribeSettingsRequest;
import dev.quorumlog.v1.DescribeSettingsResponse;
import dev.quorumlog.v1.Setting;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** Describes the settings of a topic, a group or the cluster. */
final class SettingAnswers {
  private static final String MIN_INSYNC_REPLICAS = "min.insync.replicas";

  private SettingAnswers() {}

  static DescribeSettingsResponse describe(
      ClusterMetadata metadata, DescribeSettingsRequest request, boolean synced) {
    ClusterSettings settings = metadata.settings();
    List<SettingValue> values;
    Map<String, Integer> inEffect = new TreeMap<>();
    if (request.getTopic().isEmpty()) {
      values = settings.describe();
      if (request.getDetailed()) {
        putDerivedDefaults(metadata, inEffect);
      }
    } else {
      Topic topic = metadata.topic(request.getTopic());
      if (topic == null) {
        throw new RefusedException(TopicAnswers.missing(request.getTopic(), 0, synced));
      }
      Map<String, String> own = new TreeMap<>(topic.record().getConfigsMap());
      values =
          request.getDetailed() ? settings.describeTopicInFull(own) : settings.describeTopic(own);
      inEffect.put(MIN_INSYNC_REPLICAS, metadata.target(new GroupId(topic.id(), 0)).minCopies());
    }

    return answer(settings, values, inEffect, request.getDetailed(), synced);
  }

  static DescribeSettingsResponse describeGroup(
      ClusterMetadata metadata, String group, boolean synced) {
    return answer(metadata.settings(), metadata.settings(group).describe(), Map.of(), true, synced);
  }

  private static DescribeSettingsResponse answer(
      ClusterSettings settings,
      List<SettingValue> values,
      Map<String, Integer> inEffect,
      boolean detailed,
      boolean synced) {
    DescribeSettingsResponse.Builder response = DescribeSettingsResponse.newBuilder();
    for (SettingValue value : values) {
      Setting.Builder setting = setting(value).setDescription(value.description());
      Integer derived = inEffect.get(value.name());
      if (derived != null) {
        setting.setValue(derived.toString());
      }
      if (detailed) {
        setting.setType(ClusterSettings.typeOf(value.name()));
        settings.synonyms(value).forEach(synonym -> setting.addSynonyms(setting(synonym)));
      }
      response.addSettings(setting);
    }
    return response.setPossiblyStale(!synced).build();
  }

  /** Tools size their own topics by these, and expect numbers. */
  private static void putDerivedDefaults(ClusterMetadata metadata, Map<String, Integer> inEffect) {
    ClusterSettings settings = metadata.settings();
    int replicas = metadata.defaultReplicationFactor();
    inEffect.put("default.replication.factor", replicas);
    inEffect.put(
        MIN_INSYNC_REPLICAS, settings.minInsyncReplicas().orElse(Topic.defaultMinCopies(replicas)));
    inEffect.put(
        "offsets.topic.replication.factor",
        settings.offsetsReplicationFactor().orElse(metadata.usualReplicationFactor()));
    inEffect.put(
        "transaction.state.log.replication.factor",
        InternalTopic.TRANSACTIONS
            .replicationFactor(settings)
            .orElse(metadata.usualReplicationFactor()));
    if (settings.offsetsRetentionMillis().isEmpty()) {
      inEffect.put("offsets.retention.minutes", Integer.MAX_VALUE);
    }
  }

  private static Setting.Builder setting(SettingValue value) {
    return Setting.newBuilder()
        .setName(value.name())
        .setValue(value.value())
        .setSource(Setting.Source.valueOf(value.source().name()));
  }
}
