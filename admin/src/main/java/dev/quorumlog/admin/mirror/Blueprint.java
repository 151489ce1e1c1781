package dev.quorumlog.admin.mirror;

import dev.quorumlog.admin.copy.Defaults;
import dev.quorumlog.admin.mirror.source.Catalog;
import dev.quorumlog.admin.mirror.source.SourceTopic;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/**
 * How a topic of the source is to be set up here.
 *
 * @param configs as they are stored
 * @param leftOut what cannot or must not be copied, each in a sentence
 */
record Blueprint(int replicas, Map<String, String> configs, List<String> leftOut) {
  static final String MINIMUM = "min.insync.replicas";
  private static final String UNCLEAN = "unclean.leader.election.enable";

  /** The source's number of replicas, but no fewer than a topic gets here, if there is room. */
  static int replicasFor(SourceTopic topic, Defaults defaults, int brokers) {
    return Math.max(1, Math.min(brokers, Math.max(topic.replicas(), defaults.replicationFactor())));
  }

  static Blueprint of(
      String topic, Map<String, Catalog.Value> inForce, Defaults defaults, int replicas) {
    Map<String, String> configs = new TreeMap<>();
    List<String> leftOut = new ArrayList<>();
    inForce.forEach(
        (key, value) -> {
          if (!value.own() && !defaults.byTopicKey().containsKey(key)) {
            return;
          }
          try {
            String stored = Defaults.stored(key, value.text());
            if (value.own()
                || (defaults.differsFrom(key, stored) && !weakens(key, stored, defaults))) {
              configs.put(key, stored);
            }
          } catch (IllegalArgumentException e) {
            leftOut.add("%s of topic %s is not copied: %s".formatted(key, topic, e.getMessage()));
          }
        });
    if (Integer.parseInt(configs.getOrDefault(MINIMUM, "1")) > replicas) {
      leftOut.add(
          "%s=%s of topic %s is not copied, since it has %s replicas here."
              .formatted(MINIMUM, configs.remove(MINIMUM), topic, replicas));
    }
    return new Blueprint(replicas, configs, leftOut);
  }

  /** Only a topic's own word makes it less durable than topics here are. */
  private static boolean weakens(String key, String inherited, Defaults defaults) {
    return switch (key) {
      case UNCLEAN -> Boolean.parseBoolean(inherited);
      case MINIMUM ->
          Integer.parseInt(inherited)
              < Integer.parseInt(defaults.byTopicKey().getOrDefault(MINIMUM, "1"));
      default -> false;
    };
  }
}
