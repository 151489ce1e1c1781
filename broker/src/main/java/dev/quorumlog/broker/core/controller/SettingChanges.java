package dev.quorumlog.broker.core.controller;

import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.contract.settings.GroupSettings;
import dev.quorumlog.broker.contract.settings.InvalidSettingException;
import dev.quorumlog.broker.contract.settings.NewValues;
import dev.quorumlog.broker.contract.settings.SettingChecks;
import dev.quorumlog.broker.core.metadata.ClusterMetadata;
import dev.quorumlog.broker.core.metadata.MetadataRows;
import dev.quorumlog.broker.core.metadata.Topic;
import dev.quorumlog.broker.core.table.Row;
import dev.quorumlog.v1.AlterClusterSettingsRequest;
import dev.quorumlog.v1.AlterClusterSettingsResponse;
import dev.quorumlog.v1.AlterGroupSettingsRequest;
import dev.quorumlog.v1.AlterGroupSettingsResponse;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.OwnGroupSettings;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.function.UnaryOperator;

/** Checks and merges changes to the settings of a topic, a group or the cluster. */
record SettingChanges(ClusterMetadata metadata) {
  private static final String MIN_INSYNC_REPLICAS = "min.insync.replicas";
  private static final int GROUP_NAME_CHARS = 1_024;
  private static final int GROUPS = 10_000;

  AlterClusterSettingsResponse alterCluster(AlterClusterSettingsRequest request, List<Row> rows) {
    Map<String, String> old =
        request.getReplace() ? new TreeMap<>() : metadata.cluster().getSettingsMap();
    Map<String, String> merged =
        merge(
            old,
            request.getSetMap(),
            request.getUnsetList(),
            SettingChecks::cluster,
            SettingChecks::clusterKey);
    if (!request.getValidateOnly()) {
      rows.add(
          MetadataRows.of(
              metadata.cluster().toBuilder().clearSettings().putAllSettings(merged).build()));
    }
    return AlterClusterSettingsResponse.getDefaultInstance();
  }

  AlterGroupSettingsResponse alterGroup(AlterGroupSettingsRequest request, List<Row> rows) {
    String group = request.getGroup();
    if (group.isEmpty() || group.length() > GROUP_NAME_CHARS) {
      throw RefusedException.invalid("A group id has 1 to " + GROUP_NAME_CHARS + " characters.");
    }
    Map<String, String> old = metadata.ownSettings(group);
    Map<String, String> merged =
        merge(
            request.getReplace() ? new TreeMap<>() : old,
            request.getSetMap(),
            request.getUnsetList(),
            GroupSettings::check,
            GroupSettings::key);
    if (old.isEmpty() && !merged.isEmpty() && metadata.groupSettings().size() >= GROUPS) {
      throw new RefusedException(
          ErrorCode.POLICY_VIOLATION,
          GROUPS + " groups have settings of their own, which is the limit. Unset some.");
    }
    String deadLetters = merged.getOrDefault(GroupSettings.DEAD_LETTER_TOPIC, "");
    if (!deadLetters.isEmpty() && !deadLetters.equals(old.get(GroupSettings.DEAD_LETTER_TOPIC))) {
      Topic topic = metadata.topic(deadLetters);
      if (topic == null) {
        throw new RefusedException(
            ErrorCode.INVALID_CONFIG,
            "There is no topic %s. Create it with errors.deadletterqueue.group.enable=true first."
                .formatted(Refusals.quote(deadLetters)));
      }
      topic.checkTakesDeadLetters();
    }
    if (!request.getValidateOnly()) {
      rows.add(
          MetadataRows.of(
              OwnGroupSettings.newBuilder().setGroup(group).putAllSettings(merged).build()));
    }
    return AlterGroupSettingsResponse.getDefaultInstance();
  }

  Map<String, String> mergeTopic(
      Map<String, String> old, Map<String, String> set, List<String> unset) {
    return merge(old, set, unset, SettingChecks::topic, SettingChecks::topicKey);
  }

  /** Refuses a topic's own minimum that so many replicas could never meet. */
  static void checkMinimum(Map<String, String> configs, int replicas, ErrorCode code) {
    String minimum = configs.get(MIN_INSYNC_REPLICAS);
    if (minimum != null && Integer.parseInt(minimum) > replicas) {
      throw new RefusedException(
          code,
          "min.insync.replicas=%s is more than the replication factor, %s, so no write could ever be acknowledged."
              .formatted(minimum, replicas));
    }
  }

  private Map<String, String> merge(
      Map<String, String> old,
      Map<String, String> set,
      List<String> unset,
      Function<Map<String, String>, ? extends Map<String, String>> check,
      UnaryOperator<String> canonicalKey) {
    try {
      SortedMap<String, String> merged = new TreeMap<>(old);
      unset.stream().map(canonicalKey).forEach(merged::remove);
      merged.putAll(check.apply(new TreeMap<>(set)));
      if (!metadata.hasFormat(2)) {
        NewValues.refuse(merged);
      }
      return check.apply(merged);
    } catch (InvalidSettingException e) {
      throw new RefusedException(ErrorCode.INVALID_CONFIG, String.valueOf(e.getMessage()));
    }
  }
}
