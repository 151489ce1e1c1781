package dev.quorumlog.admin.copy;

import com.google.common.primitives.Ints;
import dev.quorumlog.broker.contract.settings.InvalidSettingException;
import dev.quorumlog.broker.contract.settings.SettingChecks;
import dev.quorumlog.broker.contract.settings.TopicKeys;
import dev.quorumlog.client.Admin;
import dev.quorumlog.v1.DescribeSettingsRequest;
import dev.quorumlog.v1.Setting;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.stream.Collectors;

/**
 * What a cluster gives a topic that has no setting of its own.
 *
 * @param byTopicKey only the settings that have an effect
 */
public record Defaults(Map<String, String> byTopicKey, int replicationFactor) {
  public static Defaults of(Admin admin) {
    var request = DescribeSettingsRequest.newBuilder().setDetailed(true).build();
    Map<String, String> settings =
        admin.describeSettings(request).getSettingsList().stream()
            .collect(Collectors.toMap(Setting::getName, Setting::getValue));
    // A broker that has yet to be upgraded leaves it empty.
    Integer replicas = Ints.tryParse(settings.getOrDefault("default.replication.factor", ""));
    return new Defaults(byTopicKey(settings), Objects.requireNonNullElse(replicas, 1));
  }

  /** Those of a cluster's settings that topics inherit. */
  public static Map<String, String> byTopicKey(Map<String, String> clusterSettings) {
    Map<String, String> inherited = new TreeMap<>();
    TopicKeys.ON_CLUSTER.forEach(
        (topicKey, clusterKey) -> {
          if (clusterSettings.containsKey(clusterKey)) {
            inherited.put(topicKey, clusterSettings.get(clusterKey));
          }
        });
    return inherited;
  }

  /** A topic's setting as it would be stored, or {@link IllegalArgumentException} with why not. */
  public static String stored(String key, String value) {
    try {
      return SettingChecks.topic(Map.of(key, value)).getOrDefault(key, value);
    } catch (InvalidSettingException e) {
      throw new IllegalArgumentException(e.getMessage(), e);
    }
  }

  /**
   * Whether a topic needs the setting as its own, to behave here as it did where it inherited it.
   */
  public boolean differsFrom(String topicKey, String value) {
    return byTopicKey.containsKey(topicKey) && !value.equals(byTopicKey.get(topicKey));
  }
}
