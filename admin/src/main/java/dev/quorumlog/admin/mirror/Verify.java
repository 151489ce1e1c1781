package dev.quorumlog.admin.mirror;

import com.google.common.collect.Maps;
import com.google.common.collect.Sets;
import dev.quorumlog.admin.backup.SideBySide;
import dev.quorumlog.admin.command.CommandFailedException;
import dev.quorumlog.admin.command.Polling;
import dev.quorumlog.admin.command.Problems;
import dev.quorumlog.admin.command.Subcommand;
import dev.quorumlog.admin.copy.Bounds;
import dev.quorumlog.admin.copy.Target;
import dev.quorumlog.admin.copy.Tombstones;
import dev.quorumlog.admin.mirror.source.Catalog;
import dev.quorumlog.admin.mirror.source.Source;
import dev.quorumlog.client.TopicPartition;
import dev.quorumlog.v1.CopiedTopic;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Queue;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

@Command(
    name = "verify",
    description =
        "Compare every batch of the mirrored topics with the source. Exits 1 if any differs.")
final class Verify extends Subcommand implements Callable<Integer> {
  private static final Duration PAUSE = Duration.ofMillis(100);

  /** A mirror that runs moves a copy that is behind within this time. */
  private static final Duration MIRROR_WAIT = Duration.ofSeconds(2);

  /** The last two are null if the sides agree from the start offset up to the end offset. */
  record Result(
      String topic,
      int partition,
      long startOffset,
      long endOffset,
      @Nullable Long differsAt,
      @Nullable String difference) {}

  @Mixin private From from = new From();
  @Mixin private Choice.Topics topics = new Choice.Topics();

  @Override
  public Integer call() {
    Queue<Sides> idle = new ConcurrentLinkedQueue<>();
    try (Source source = from.connect(session());
        var target = new Target(session())) {
      Map<String, CopiedTopic> copies = target.copies(List.of());
      target.refresh();
      Set<String> names = chosen(source, target, copies);
      var settings = source.catalog().topicSettings(names);
      List<TopicPartition> partitions =
          names.stream()
              .flatMap(
                  name -> Objects.requireNonNull(source.topics().get(name)).partitions().stream())
              .toList();
      Map<TopicPartition, Bounds> there = target.patiently(() -> source.bounds(partitions));
      Map<TopicPartition, Bounds> here = awaitCopies(target, names, there);
      Set<String> compacted = new HashSet<>();
      settings.forEach(
          (name, values) -> {
            if (Tombstones.isCompacted(Maps.transformValues(values.get(), Catalog.Value::text))) {
              compacted.add(name);
            }
          });
      List<Callable<Result>> comparisons = new ArrayList<>();
      there.forEach(
          (partition, theirs) ->
              comparisons.add(
                  () -> {
                    Sides sides =
                        Objects.requireNonNullElseGet(idle.poll(), () -> Sides.of(source, target));
                    try {
                      var comparison =
                          sides.comparison(partition, compacted.contains(partition.topic()));
                      return compare(comparison, partition, theirs, here.get(partition));
                    } finally {
                      idle.add(sides);
                    }
                  }));
      return print(SideBySide.run(terminal(), comparisons), names.size());
    } finally {
      idle.forEach(Sides::close);
    }
  }

  /** The mirrored topics, and any that are named. */
  private Set<String> chosen(Source source, Target target, Map<String, CopiedTopic> copies) {
    Choice choice = topics.get();
    Set<String> names = new TreeSet<>(choice.names());
    copies.values().stream()
        .filter(copy -> Survey.isMirrorOf(source, copy) && choice.test(copy.getTopic()))
        .forEach(copy -> names.add(copy.getTopic()));
    if (names.isEmpty()) {
      throw new CommandFailedException("No topic here is a mirror of " + source.address() + ".");
    }
    for (String name : names) {
      if (!source.topics().containsKey(name) || !target.topics().containsKey(name)) {
        throw new CommandFailedException(
            "UNKNOWN_TOPIC_OR_PARTITION: there is no topic %s %s.",
            name, target.topics().containsKey(name) ? "at the source" : "here");
      }
    }
    var others = Sets.difference(Sets.filter(source.topics().keySet(), choice::test), names);
    if (!others.isEmpty()) {
      terminal()
          .say("Warning: these are not mirrored, and so not compared: %s.", Words.some(others));
    }
    return names;
  }

  /** Under live writers the copy is always a moment behind, which is no difference. */
  private Map<TopicPartition, Bounds> awaitCopies(
      Target target, Set<String> names, Map<TopicPartition, Bounds> there) {
    List<TopicPartition> partitions = target.partitionsOf(names);
    Map<TopicPartition, Bounds> here = target.bounds(partitions);
    for (long before = -1; Status.lag(there, here) != before; ) {
      before = Status.lag(there, here);
      here =
          Polling.until(
              () -> target.bounds(partitions),
              now -> Status.lag(there, now) == 0,
              PAUSE,
              MIRROR_WAIT);
    }
    return here;
  }

  private static Result compare(
      Comparison comparison, TopicPartition partition, Bounds there, @Nullable Bounds here) {
    Comparison.Difference found =
        here == null
            ? new Comparison.Difference(there.start(), "only the source has the partition", false)
            : comparison.firstDifference();
    if (found == null && here != null && here.end() < there.end()) {
      found =
          new Comparison.Difference(
              here.end(), "the copy ends here, and the source at " + there.end(), false);
    }
    return new Result(
        partition.topic(),
        partition.partition(),
        Math.min(there.end(), Math.max(there.start(), here == null ? 0 : here.start())),
        there.end(),
        found == null ? null : found.offset(),
        found == null ? null : found.what());
  }

  private int print(List<Result> results, int topicCount) {
    List<Result> differing = results.stream().filter(each -> each.differsAt() != null).toList();
    session()
        .print(
            results,
            () -> {
              differing.forEach(
                  each ->
                      terminal()
                          .print(
                              "%s-%s differs at offset %s: %s."
                                  .formatted(
                                      each.topic(),
                                      each.partition(),
                                      each.differsAt(),
                                      each.difference())));
              terminal()
                  .print(
                      "%s of %s partitions in %s topics are the same on both sides, over %s offsets.",
                      results.size() - differing.size(),
                      results.size(),
                      topicCount,
                      results.stream()
                          .filter(each -> each.differsAt() == null)
                          .mapToLong(each -> each.endOffset() - each.startOffset())
                          .sum());
            });
    return differing.isEmpty() ? 0 : Problems.FAILED;
  }
}
