package dev.quorumlog.admin.mirror;

import com.google.common.collect.Maps;
import com.google.common.collect.Sets;
import dev.quorumlog.admin.command.CommandFailedException;
import dev.quorumlog.admin.command.Problems;
import dev.quorumlog.admin.copy.Bounds;
import dev.quorumlog.admin.copy.Defaults;
import dev.quorumlog.admin.copy.Target;
import dev.quorumlog.admin.copy.Tombstones;
import dev.quorumlog.admin.mirror.source.Catalog;
import dev.quorumlog.admin.mirror.source.Source;
import dev.quorumlog.admin.mirror.source.SourceTopic;
import dev.quorumlog.client.QuorumlogException;
import dev.quorumlog.client.TopicPartition;
import dev.quorumlog.v1.CopiedTopic;
import dev.quorumlog.v1.Copy;
import dev.quorumlog.v1.CreatedTopic;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.MetadataResponse;
import dev.quorumlog.v1.NewTopic;
import dev.quorumlog.v1.TopicInfo;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Looks at both sides, and says what is to be done about each topic. It changes nothing. */
record Survey(Source source, Target target, Settings settings) {
  /**
   * What the mirror was asked to do.
   *
   * @param takeOver a topic that has the source's records here may be closed and followed
   * @param maxBytesPerSecond 0 for no limit
   */
  record Settings(
      Choice topics,
      Choice groups,
      boolean access,
      @Nullable Integer replicas,
      boolean takeOver,
      long maxBytesPerSecond,
      Duration interval) {}

  enum Step {
    CREATE,
    /** A topic that exists here is closed, and then followed. */
    CLOSE,
    FOLLOW,
    STOPPED,
    PROMOTED,
    BLOCKED
  }

  /** One topic. The note says why it is stopped or blocked. */
  record Item(
      String name, Step step, String note, @Nullable CopiedTopic copy, @Nullable Wanted wanted) {}

  /** The settings are all those in force at the source. */
  record Wanted(SourceTopic topic, Map<String, String> settings, Blueprint blueprint) {
    /** Room for the source's elections, before ours have to be moved up again. */
    private static final int EPOCHS_AHEAD = 1000;

    int firstLeaderEpoch() {
      return topic.highestEpoch() + EPOCHS_AHEAD;
    }

    Copy asCopy(Source source) {
      return Copy.newBuilder()
          .setKind(Copy.Kind.MIRROR)
          .setSourceCluster(source.clusterId())
          .setSource(source.address())
          .setSourceTopicId(topic.id())
          .setFirstLeaderEpoch(firstLeaderEpoch())
          .build();
    }

    NewTopic asNewTopic(Source source) {
      return NewTopic.newBuilder()
          .setName(topic.name())
          .setPartitions(topic.leaders().size())
          .setReplicationFactor(blueprint.replicas())
          .putAllConfigs(blueprint.configs())
          .setCopy(asCopy(source))
          .build();
    }
  }

  static boolean isMirrorOf(Source source, CopiedTopic topic) {
    return topic.getCopy().getKind() == Copy.Kind.MIRROR
        && topic.getCopy().getSourceCluster().equals(source.clusterId());
  }

  /** By name. */
  List<Item> take() {
    source.refresh();
    // This brings the broker's metadata up to date, so it comes before the list of topics.
    Defaults defaults = Defaults.of(target.admin());
    MetadataResponse here = target.refresh();
    if (here.getClusterId().equals(source.clusterId())) {
      throw new CommandFailedException(
          "The source at %s is this very cluster. --bootstrap-server names the one to copy into.",
          source.address());
    }
    Map<String, CopiedTopic> copies = target.copies(List.of());
    Map<String, SourceTopic> there = Maps.filterKeys(source.topics(), settings.topics()::test);
    var inForce = source.catalog().topicSettings(there.keySet());
    Set<String> names = new TreeSet<>(Sets.union(there.keySet(), settings.topics().names()));
    copies.values().stream()
        .filter(copy -> isMirrorOf(source, copy) && settings.topics().test(copy.getTopic()))
        .forEach(copy -> names.add(copy.getTopic()));
    List<Item> items = new ArrayList<>();
    for (String name : names) {
      CopiedTopic copy = copies.get(name);
      SourceTopic topic = there.get(name);
      try {
        Supplier<Map<String, Catalog.Value>> values = inForce.get(name);
        items.add(
            judge(
                name,
                copy,
                () ->
                    topic == null || values == null
                        ? null
                        : wanted(topic, values.get(), defaults, here.getBrokersCount())));
      } catch (QuorumlogException e) {
        if (e.isRetriable()) {
          throw e;
        }
        items.add(new Item(name, Step.BLOCKED, Problems.describe(e), copy, null));
      }
    }
    return withRefusals(items);
  }

  private Wanted wanted(
      SourceTopic topic, Map<String, Catalog.Value> values, Defaults defaults, int brokers) {
    TopicInfo existing = target.topics().get(topic.name());
    int replicas =
        existing != null
            ? existing.getReplicationFactor()
            : Objects.requireNonNullElse(
                settings.replicas(), Blueprint.replicasFor(topic, defaults, brokers));
    return new Wanted(
        topic,
        Map.copyOf(Maps.transformValues(values, Catalog.Value::text)),
        Blueprint.of(topic.name(), values, defaults, replicas));
  }

  private Item judge(String name, @Nullable CopiedTopic copy, Supplier<@Nullable Wanted> look) {
    boolean ours = copy != null && isMirrorOf(source, copy);
    Copy.State state = copy == null ? Copy.State.OPEN : copy.getCopy().getState();
    if (copy != null && ours && state != Copy.State.COPYING && !settings.takeOver()) {
      return state == Copy.State.STOPPED
          ? new Item(name, Step.STOPPED, Words.stopped(copy), copy, null)
          : new Item(name, Step.PROMOTED, "", copy, null);
    }
    Wanted wanted = look.get();
    String obstacle;
    Step step;
    if (wanted == null) {
      step = Step.BLOCKED;
      obstacle =
          "The source has no topic %s, or its user lacks the Describe right on it.".formatted(name);
    } else if (!wanted.topic().readable()) {
      step = Step.BLOCKED;
      obstacle =
          "TOPIC_AUTHORIZATION_FAILED: the source's user lacks the Read right on topic %s."
              .formatted(name);
    } else if (ours && state == Copy.State.COPYING) {
      step = Step.FOLLOW;
      obstacle = "";
    } else {
      TopicInfo existing = target.topics().get(name);
      step = existing == null ? Step.CREATE : Step.CLOSE;
      obstacle = existing == null ? "" : obstacleToClosing(existing, copy, wanted);
    }
    return new Item(name, obstacle.isEmpty() ? step : Step.BLOCKED, obstacle, copy, wanted);
  }

  /** Empty if the topic that exists here can become the mirror. */
  private String obstacleToClosing(TopicInfo existing, @Nullable CopiedTopic copy, Wanted wanted) {
    String name = existing.getName();
    String way = " Delete it here, or leave it out with --topic-pattern.";
    if (existing.getPartitionsCount() > wanted.topic().leaders().size()) {
      return "Topic %s has %s partitions here, and %s at the source.%s"
          .formatted(name, existing.getPartitionsCount(), wanted.topic().leaders().size(), way);
    }
    Map<TopicPartition, Bounds> here = target.bounds(target.partitionsOf(List.of(name)));
    if (!settings.takeOver()) {
      if (copy != null && copy.getCopy().getState() != Copy.State.OPEN) {
        return "Topic %s is being copied here from %s.%s"
            .formatted(name, copy.getCopy().getSource(), way);
      }
      return copy == null && here.values().stream().allMatch(bounds -> bounds.end() == 0)
          ? ""
          : "TOPIC_ALREADY_EXISTS: topic %s already has other records here.%s If they are the source's own, --take-over goes on from them."
              .formatted(name, way);
    }
    try (Sides sides = Sides.of(source, target)) {
      boolean compacted = Tombstones.isCompacted(wanted.settings());
      for (Map.Entry<TopicPartition, Bounds> each : here.entrySet()) {
        TopicPartition partition = each.getKey();
        Bounds there = sides.atSource(partition).bounds();
        Comparison.Difference difference = sides.comparison(partition, compacted).firstDifference();
        if (difference == null && each.getValue().end() > there.end()) {
          difference = Comparison.lone(there.end(), true);
        }
        if (difference != null) {
          return "%s differs from the source %s.%s".formatted(partition, difference, way);
        }
        if (each.getValue().start() < each.getValue().end()
            && each.getValue().end() <= there.start()) {
          return "%s has no offset in common with the source.%s".formatted(partition, way);
        }
      }
    }
    return "";
  }

  /** Asks this cluster whether it would make the new topics. */
  private List<Item> withRefusals(List<Item> items) {
    Map<String, CreatedTopic> tried =
        Maps.uniqueIndex(target.create(newTopics(items), true), CreatedTopic::getName);
    return items.stream()
        .map(
            item -> {
              CreatedTopic answer = tried.get(item.name());
              // A second mirror may just have made it.
              if (answer == null
                  || !answer.hasRefusal()
                  || answer.getRefusal().getCode() == ErrorCode.TOPIC_ALREADY_EXISTS) {
                return item;
              }
              String why =
                  "Topic %s cannot be made here. %s"
                      .formatted(
                          item.name(),
                          Problems.describe(QuorumlogException.of(answer.getRefusal())));
              return new Item(item.name(), Step.BLOCKED, why, null, item.wanted());
            })
        .toList();
  }

  List<NewTopic> newTopics(List<Item> items) {
    return items.stream()
        .filter(item -> item.step() == Step.CREATE)
        .map(item -> Objects.requireNonNull(item.wanted()).asNewTopic(source))
        .toList();
  }
}
