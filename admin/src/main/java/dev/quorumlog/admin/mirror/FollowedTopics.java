package dev.quorumlog.admin.mirror;

import dev.quorumlog.admin.command.Problems;
import dev.quorumlog.admin.copy.Target;
import dev.quorumlog.admin.mirror.Survey.Item;
import dev.quorumlog.admin.mirror.Survey.Step;
import dev.quorumlog.admin.mirror.Survey.Wanted;
import dev.quorumlog.client.QuorumlogException;
import dev.quorumlog.v1.AlterCopiesRequest;
import dev.quorumlog.v1.AlterTopicRequest;
import dev.quorumlog.v1.CopiedTopic;
import dev.quorumlog.v1.Copy;
import dev.quorumlog.v1.CreatedTopic;
import dev.quorumlog.v1.MetadataRequest;
import dev.quorumlog.v1.TopicInfo;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.function.Consumer;
import java.util.stream.Stream;

/**
 * Makes the topics here what a survey has found they should be, and keeps those that are followed.
 */
final class FollowedTopics {
  private final Survey survey;
  private final Target target;
  private final Consumer<String> say;
  private final Map<String, MirroredTopic> followed = new ConcurrentSkipListMap<>();
  private volatile Map<String, String> lastObstacles = Map.of();
  private volatile Map<String, Long> ids = Map.of();

  FollowedTopics(Survey survey, Consumer<String> say) {
    this.survey = survey;
    this.say = say;
    target = survey.target();
  }

  /** By name. Any thread may look. */
  Map<String, MirroredTopic> followed() {
    return followed;
  }

  /** The partitions that are being copied. */
  Stream<Track> tracks() {
    return followed.values().stream()
        .filter(MirroredTopic::isFollowed)
        .flatMap(topic -> topic.tracks().stream());
  }

  /** By topic: why it is stopped or cannot be followed. */
  Map<String, String> obstacles() {
    Map<String, String> all = new TreeMap<>(lastObstacles);
    followed.values().stream()
        .filter(MirroredTopic::isStopped)
        .forEach(topic -> all.put(topic.name(), Words.stopped(topic.copy())));
    return all;
  }

  /** By name: the ids of the source's mirrors here, followed or not. */
  Map<String, Long> ids() {
    return ids;
  }

  void apply(List<Item> items) {
    Map<String, Long> mirrors = new HashMap<>();
    Map<String, String> obstacles = new TreeMap<>();
    List<CreatedTopic> created = target.create(survey.newTopics(items), false);
    List<Item> closing = items.stream().filter(item -> item.step() == Step.CLOSE).toList();
    closing.forEach(item -> attempt(item, obstacles, () -> close(item)));
    Map<String, CopiedTopic> fresh = Map.of();
    if (!created.isEmpty() || !closing.isEmpty()) {
      fresh = target.copies(List.of());
      target.refresh();
    }
    Set<String> kept = new HashSet<>();
    for (Item item : items) {
      CopiedTopic copy = fresh.getOrDefault(item.name(), item.copy());
      Wanted wanted = item.wanted();
      if (copy != null && Survey.isMirrorOf(survey.source(), copy)) {
        mirrors.put(item.name(), copy.getTopicId());
      }
      if (item.step() == Step.BLOCKED || item.step() == Step.STOPPED) {
        obstacles.put(item.name(), item.note());
      } else if (item.step() == Step.PROMOTED || wanted == null) {
        continue;
      } else if (copy == null || !Survey.isMirrorOf(survey.source(), copy)) {
        obstacles.putIfAbsent(item.name(), "Topic " + item.name() + " could not be made here.");
      } else {
        kept.add(item.name());
        attempt(item, obstacles, () -> follow(copy, wanted));
      }
    }
    followed.keySet().retainAll(kept);
    lastObstacles = obstacles;
    ids = mirrors;
  }

  private static void attempt(Item item, Map<String, String> obstacles, Runnable step) {
    try {
      step.run();
    } catch (QuorumlogException e) {
      obstacles.put(item.name(), "Topic %s: %s".formatted(item.name(), Problems.describe(e)));
    }
  }

  private void close(Item item) {
    Copy before = item.copy() == null ? Copy.getDefaultInstance() : item.copy().getCopy();
    Copy closed = Objects.requireNonNull(item.wanted()).asCopy(survey.source());
    var request = AlterCopiesRequest.newBuilder();
    request
        .addTopicsBuilder()
        .setTopic(item.name())
        .setTopicId(Objects.requireNonNull(target.topics().get(item.name())).getId())
        .setCopy(
            closed.toBuilder()
                .setVersion(before.getVersion())
                .setFirstLeaderEpoch(
                    Math.max(closed.getFirstLeaderEpoch(), before.getFirstLeaderEpoch())));
    target.admin().alterCopies(request.build());
  }

  private void follow(CopiedTopic copy, Wanted wanted) {
    MirroredTopic topic =
        followed.compute(
            copy.getTopic(),
            (name, known) ->
                known != null && known.copy().getTopicId() == copy.getTopicId()
                    ? known
                    : new MirroredTopic(target, copy, say));
    if (!wanted.topic().id().equals(copy.getCopy().getSourceTopicId())) {
      topic.stop(Words.MADE_AGAIN);
      return;
    }
    TopicInfo here = describe(copy);
    int partitions = wanted.topic().leaders().size();
    // Its partitions are followed even if the change is refused.
    topic.update(copy, wanted.settings(), Math.min(partitions, here.getPartitionsCount()));
    alter(here, wanted);
    topic.update(copy, wanted.settings(), partitions);
    if (wanted.topic().highestEpoch() >= copy.getCopy().getFirstLeaderEpoch()) {
      topic.alter(stored -> stored.setFirstLeaderEpoch(wanted.firstLeaderEpoch()));
    }
  }

  /** A second mirror may have made the topic since the survey listed them. */
  private TopicInfo describe(CopiedTopic copy) {
    TopicInfo known = target.topics().get(copy.getTopic());
    if (known == null || known.getId() != copy.getTopicId()) {
      var byId = MetadataRequest.newBuilder().addTopicIds(copy.getTopicId()).build();
      known = target.admin().metadata(byId).getTopics(0);
      Problems.throwIfRefused(known.getRefusal());
    }
    return known;
  }

  private void alter(TopicInfo here, Wanted wanted) {
    Map<String, String> configs = new TreeMap<>(wanted.blueprint().configs());
    // An operator here may have asked for more copies than the source did.
    if (here.containsConfigs(Blueprint.MINIMUM)) {
      configs.putIfAbsent(Blueprint.MINIMUM, here.getConfigsOrThrow(Blueprint.MINIMUM));
    }
    var request = AlterTopicRequest.newBuilder().setName(here.getName());
    if (wanted.topic().leaders().size() > here.getPartitionsCount()) {
      request.setPartitions(wanted.topic().leaders().size());
    }
    if (request.hasPartitions() || !configs.equals(here.getConfigsMap())) {
      target.admin().alterTopic(request.putAllSet(configs).setReplace(true).build());
    }
  }
}
