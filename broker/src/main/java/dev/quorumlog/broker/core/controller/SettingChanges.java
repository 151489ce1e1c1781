package dev.quorumlog.broker.core.controller;

import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.contract.settings.InvalidSettingException;
import dev.quorumlog.broker.contract.settings.NewValues;
import dev.quorumlog.broker.contract.settings.SettingChecks;
import dev.quorumlog.broker.core.metadata.ClusterMetadata;
import dev.quorumlog.broker.core.metadata.MetadataRows;
import dev.quorumlog.broker.core.table.Row;
import dev.quorumlog.v1.AlterClusterSettingsRequest;
import dev.quorumlog.v1.AlterClusterSettingsResponse;
import dev.quorumlog.v1.ErrorCode;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.function.UnaryOperator;

/** Checks and merges changes to the settings of a topic or of the cluster. */
record SettingChanges(ClusterMetadata metadata) {
  private static final String MIN_INSYNC_REPLICAS = "min.insync.replicas";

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
