package dev.quorumlog.broker.transport.kafka;

import com.google.common.collect.ImmutableMap;
import org.apache.kafka.common.message.ApiVersionsResponseData;
import org.apache.kafka.common.message.ApiVersionsResponseData.FinalizedFeatureKey;
import org.apache.kafka.common.message.ApiVersionsResponseData.SupportedFeatureKey;

/**
 * Kafka's features, by which clients choose a protocol. A level never changes: until an upgrade has
 * ended, it is the feature's calls that are refused, with that reason.
 */
final class Features {
  private static final ImmutableMap<String, Integer> LEVELS =
      ImmutableMap.<String, Integer>builder()
          .put("group.version", 1)
          .put("share.version", 1)
          .put("transaction.version", 2)
          .buildOrThrow();

  private Features() {}

  static ApiVersionsResponseData addTo(ApiVersionsResponseData answer) {
    LEVELS.forEach(
        (name, level) -> {
          short only = level.shortValue();
          answer
              .supportedFeatures()
              .add(new SupportedFeatureKey().setName(name).setMinVersion(only).setMaxVersion(only));
          answer
              .finalizedFeatures()
              .add(
                  new FinalizedFeatureKey()
                      .setName(name)
                      .setMinVersionLevel(only)
                      .setMaxVersionLevel(only));
        });
    return answer.setFinalizedFeaturesEpoch(1);
  }
}
