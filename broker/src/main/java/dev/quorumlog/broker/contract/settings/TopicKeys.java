package dev.quorumlog.broker.contract.settings;

import static com.google.common.collect.ImmutableSortedMap.toImmutableSortedMap;

import com.google.common.collect.ImmutableSortedMap;
import java.util.Arrays;
import java.util.Comparator;

/** The topic settings that have an effect, for commands that carry topics between clusters. */
public final class TopicKeys {
  /** The cluster-wide key of each, by its key on a topic. */
  public static final ImmutableSortedMap<String, String> ON_CLUSTER =
      Arrays.stream(Setting.values())
          .filter(setting -> setting.scope() == Setting.Scope.TOPIC)
          .collect(
              toImmutableSortedMap(Comparator.naturalOrder(), Setting::otherKey, Setting::key));

  private TopicKeys() {}
}
