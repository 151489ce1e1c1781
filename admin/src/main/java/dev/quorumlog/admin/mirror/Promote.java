package dev.quorumlog.admin.mirror;

import com.google.common.base.Stopwatch;
import com.google.common.collect.Lists;
import com.google.common.collect.Maps;
import com.google.common.collect.Sets;
import com.google.common.util.concurrent.Uninterruptibles;
import dev.quorumlog.admin.command.CommandFailedException;
import dev.quorumlog.admin.command.Problems;
import dev.quorumlog.admin.command.Subcommand;
import dev.quorumlog.admin.command.WrongUsageException;
import dev.quorumlog.admin.copy.Bounds;
import dev.quorumlog.admin.copy.Commit;
import dev.quorumlog.admin.copy.Opening;
import dev.quorumlog.admin.copy.Target;
import dev.quorumlog.admin.mirror.source.Catalog;
import dev.quorumlog.admin.mirror.source.Source;
import dev.quorumlog.client.QuorumlogException;
import dev.quorumlog.client.TopicPartition;
import dev.quorumlog.v1.CopiedTopic;
import dev.quorumlog.v1.Copy;
import dev.quorumlog.v1.CopyProgress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "promote",
    description = "Copy the last records and offsets, and open mirrored topics to writers.")
final class Promote extends Subcommand implements Runnable {
  /** What was opened, and what it may lack. */
  record Result(List<String> promoted, List<Opening.Aborted> aborted, List<String> warnings) {}

  /** What must stand still at the source. */
  private record Snapshot(Map<TopicPartition, Bounds> bounds, Map<String, List<Commit>> offsets) {}

  @Parameters(paramLabel = "TOPIC", description = "The topics to open.")
  private List<String> named = new ArrayList<>();

  @Option(names = "--all-topics", description = "Every topic that mirrors the source.")
  private boolean all;

  @Mixin private From from = new From();
  @Mixin private Choice.Extras extras = new Choice.Extras();

  @Option(
      names = "--quiet-seconds",
      paramLabel = "SECONDS",
      description = "How long the source must be seen to stand still. Default: 2.")
  private double quietSeconds = 2;

  @Option(
      names = "--force",
      description =
          "For a source that is gone: open the topics as they are, and say what may be missing.")
  private boolean force;

  private final List<String> warnings = new ArrayList<>();

  /** By name: the ids of the topics that were copied to the end. */
  private Map<String, Long> finishedIds = Map.of();

  @Override
  public void run() {
    if (all != named.isEmpty()) {
      throw new WrongUsageException("Name the topics to promote, or give --all-topics.");
    }
    if (!(quietSeconds >= 0 && quietSeconds <= 3600)) {
      throw new WrongUsageException("--quiet-seconds must be from 0 to 3600.");
    }
    try (var target = new Target(session());
        Source source = connect()) {
      Set<String> names = choose(source, target.copies(List.of()));
      // One that an earlier promotion has sealed was complete then.
      Set<String> following = namesIn(target, names, Copy.State.COPYING);
      for (String stopped : namesIn(target, names, Copy.State.STOPPED)) {
        object(Words.stopped(Objects.requireNonNull(target.copies(List.of(stopped)).get(stopped))));
      }
      boolean complete =
          following.isEmpty() || (source != null && finish(source, target, following));
      Collection<CopiedTopic> copies = names.isEmpty() ? List.of() : target.copies(names).values();
      if (!complete || !areStillFinished(following, copies)) {
        nameWhatMayBeMissing(target, copies);
      }
      for (CopiedTopic copy : copies) {
        copy.getCopy()
            .getMissedList()
            .forEach(range -> warnings.add(Words.missed(copy.getTopic(), range)));
      }
      var result = new Result(List.copyOf(names), Opening.open(target, copies), warnings);
      session().print(result, () -> print(result));
    }
  }

  /** Null if the promotion is forced and the source cannot be reached. */
  private @Nullable Source connect() {
    if (force && !from.isGiven()) {
      return null;
    }
    try {
      return from.connect(session());
    } catch (QuorumlogException e) {
      if (!force) {
        throw new CommandFailedException(
            "%s Nothing was changed. If the source is gone for good, add --force.",
            Problems.describe(e));
      }
      warnings.add(Problems.describe(e));
      return null;
    }
  }

  /** The closed topics that are meant. */
  private Set<String> choose(@Nullable Source source, Map<String, CopiedTopic> copies) {
    Map<String, CopiedTopic> mirrors =
        Maps.filterValues(
            copies,
            copy ->
                source == null
                    ? copy.getCopy().getKind() == Copy.Kind.MIRROR
                    : Survey.isMirrorOf(source, copy));
    if (source == null && all) {
      mirrors = ofOneSource(mirrors);
    }
    String of = source == null ? "" : " of " + source.address();
    for (String name : named) {
      if (!mirrors.containsKey(name)) {
        throw new CommandFailedException(
            "Topic %s is no mirror%s. Nothing was changed. See: quorumlog mirror status", name, of);
      }
    }
    if (mirrors.isEmpty()) {
      throw new CommandFailedException("No topic here is a mirror%s. Nothing was changed.", of);
    }
    if (source != null && all) {
      Set<String> others = Sets.difference(source.topics().keySet(), mirrors.keySet());
      if (!others.isEmpty()) {
        warnings.add("these topics of the source are not mirrored: " + Words.some(others) + ".");
      }
    }
    Choice choice = Choice.named(named);
    return new TreeSet<>(
        Maps.filterValues(
                mirrors,
                copy ->
                    choice.test(copy.getTopic()) && copy.getCopy().getState() != Copy.State.OPEN)
            .keySet());
  }

  /** A source that is gone cannot say which cluster it was, so its address has to. */
  private Map<String, CopiedTopic> ofOneSource(Map<String, CopiedTopic> mirrors) {
    List<Copy> closed =
        mirrors.values().stream()
            .map(CopiedTopic::getCopy)
            .filter(copy -> copy.getState() != Copy.State.OPEN)
            .toList();
    Set<String> clusters =
        closed.stream()
            .filter(copy -> from.address().isEmpty() || copy.getSource().equals(from.address()))
            .map(Copy::getSourceCluster)
            .collect(Collectors.toSet());
    if (!closed.isEmpty() && clusters.size() != 1) {
      throw new CommandFailedException(
          "The closed topics are mirrors of %s. Give one of those as --from, or name the topics. Nothing was changed.",
          Words.some(new TreeSet<>(Lists.transform(closed, Copy::getSource))));
    }
    return Maps.filterValues(
        mirrors, copy -> closed.isEmpty() || clusters.contains(copy.getCopy().getSourceCluster()));
  }

  private static Set<String> namesIn(Target target, Set<String> names, Copy.State state) {
    return names.isEmpty()
        ? Set.of()
        : new TreeSet<>(
            Maps.filterValues(target.copies(names), copy -> copy.getCopy().getState() == state)
                .keySet());
  }

  /** Copies the rest, and says whether that is known to be all. */
  private boolean finish(Source source, Target target, Set<String> names) {
    var settings =
        new Survey.Settings(
            Choice.named(names), extras.groups(), extras.access(), null, false, 0, Duration.ZERO);
    try (var mirror =
        new Mirror(
            session(), source, target, settings, progress -> terminal().say(progress.text()))) {
      Snapshot before = snapshot(source, target, names);
      Stopwatch quiet = Stopwatch.createStarted();
      mirror.start();
      mirror.catchUp(() -> false);
      finishedIds = mirror.topicIds();
      Uninterruptibles.sleepUninterruptibly(
          Duration.ofMillis(Math.round(quietSeconds * 1000)).minus(quiet.elapsed()));
      source.refresh();
      List<String> objections = objections(before, snapshot(source, target, names));
      objections.addAll(mirror.obstacles().values());
      objections.forEach(this::object);
      mirror
          .liveGroups()
          .forEach(
              group ->
                  warnings.add("group " + group + " has members here, and keeps its own offsets."));
      List<String> extra = mirror.extraRules();
      if (!extra.isEmpty()) {
        warnings.add(
            "these rules allow something here, and the source lacks them: "
                + Words.some(extra)
                + ".");
      }
      return objections.isEmpty();
    } catch (QuorumlogException | CommandFailedException e) {
      if (!force) {
        throw e;
      }
      warnings.add(Problems.describe(e));
      return false;
    }
  }

  /** A mirror that runs beside this command may have stopped a topic, or begun to copy it anew. */
  private boolean areStillFinished(Set<String> names, Collection<CopiedTopic> copies) {
    Set<String> changed = changedSince(finishedIds, names, copies);
    if (!changed.isEmpty()) {
      object(
          "These topics were stopped or deleted meanwhile: %s. See: quorumlog mirror status."
              .formatted(Words.some(changed)));
    }
    return changed.isEmpty();
  }

  /** Those of the names whose copy is stopped, gone, or another than the one that was finished. */
  static Set<String> changedSince(
      Map<String, Long> finishedIds, Set<String> names, Collection<CopiedTopic> copies) {
    Set<String> changed = new TreeSet<>(names);
    for (CopiedTopic copy : copies) {
      if (copy.getCopy().getState() != Copy.State.STOPPED
          && Long.valueOf(copy.getTopicId()).equals(finishedIds.get(copy.getTopic()))) {
        changed.remove(copy.getTopic());
      }
    }
    return changed;
  }

  private Snapshot snapshot(Source source, Target target, Set<String> names) {
    List<TopicPartition> partitions =
        Maps.filterKeys(source.topics(), names::contains).values().stream()
            .flatMap(topic -> topic.partitions().stream())
            .toList();
    Map<String, List<Commit>> offsets = new TreeMap<>();
    for (Catalog.Group group : source.catalog().groups(extras.groups())) {
      List<Commit> its =
          group.commits().stream().filter(each -> names.contains(each.topic())).toList();
      if (!its.isEmpty()) {
        offsets.put(group.name(), its);
        String warning = "group " + group.name() + " still has members at the source.";
        if (group.hasMembers() && !warnings.contains(warning)) {
          warnings.add(warning);
        }
      }
    }
    return new Snapshot(target.patiently(() -> source.bounds(partitions)), offsets);
  }

  private static List<String> objections(Snapshot before, Snapshot after) {
    List<String> objections = new ArrayList<>();
    List<TopicPartition> moved = new ArrayList<>();
    List<String> open = new ArrayList<>();
    after
        .bounds()
        .forEach(
            (partition, bounds) -> {
              Bounds earlier = before.bounds().get(partition);
              if (earlier == null || earlier.end() != bounds.end()) {
                moved.add(partition);
              } else if (bounds.hasOpenTransaction()) {
                open.add(partition + " from offset " + bounds.stable());
              }
            });
    if (!moved.isEmpty()) {
      objections.add(
          "The source is still being written to: " + Words.some(moved) + ". Stop its producers.");
    }
    if (!open.isEmpty()) {
      objections.add(
          "The source has an open transaction in %s. Wait until it ends or times out."
              .formatted(Words.some(open)));
    }
    Set<String> groups =
        Maps.filterEntries(
                after.offsets(),
                each -> !each.getValue().equals(before.offsets().get(each.getKey())))
            .keySet();
    if (!groups.isEmpty()) {
      objections.add(
          "Groups are still committing at the source: " + Words.some(groups) + ". Stop them.");
    }
    return objections;
  }

  private void object(String objection) {
    if (!force) {
      throw new CommandFailedException(objection + " No topic was opened.");
    }
    warnings.add(objection);
  }

  private void nameWhatMayBeMissing(Target target, Collection<CopiedTopic> copies) {
    target.refresh();
    for (CopiedTopic copy : copies) {
      List<String> ends = new ArrayList<>();
      target
          .bounds(target.partitionsOf(List.of(copy.getTopic())))
          .forEach((partition, bounds) -> ends.add(partition + " from offset " + bounds.end()));
      CopyProgress seen = copy.getProgress();
      warnings.add(
          "whatever the source has in %s is missing here.%s"
              .formatted(
                  String.join(", ", ends),
                  copy.hasProgress()
                      ? " %s s ago the mirror knew of %s such offsets."
                          .formatted(seen.getAgeMs() / 1000, seen.getLagOffsets())
                      : ""));
      if (copy.getCopy().getUncheckedPartitionsCount() > 0) {
        warnings.add(
            "topic %s may have keys that the source has deleted, in partitions %s."
                .formatted(
                    copy.getTopic(), Words.some(copy.getCopy().getUncheckedPartitionsList())));
      }
    }
    warnings.add("groups' offsets are as the mirror last saw them, so records may be read again.");
  }

  private void print(Result result) {
    result.warnings().forEach(warning -> terminal().say("Warning: " + warning));
    result.aborted().forEach(aborted -> terminal().print(aborted.toString()));
    terminal()
        .print(
            result.promoted().isEmpty()
                ? "The topics are already open."
                : "Promoted %s topics, which now take writes: %s."
                    .formatted(result.promoted().size(), Words.some(result.promoted())));
  }
}
