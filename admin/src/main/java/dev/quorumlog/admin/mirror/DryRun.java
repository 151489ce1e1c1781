package dev.quorumlog.admin.mirror;

import com.google.common.base.Ascii;
import dev.quorumlog.admin.command.CommandFailedException;
import dev.quorumlog.admin.command.Problems;
import dev.quorumlog.admin.command.Session;
import dev.quorumlog.admin.command.Table;
import dev.quorumlog.admin.command.Terminal;
import dev.quorumlog.admin.copy.Target;
import dev.quorumlog.admin.mirror.Survey.Item;
import dev.quorumlog.admin.mirror.Survey.Step;
import dev.quorumlog.admin.mirror.source.Catalog;
import dev.quorumlog.admin.mirror.source.Source;
import dev.quorumlog.client.TopicPartition;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Says what a mirror would copy, how much that is, and what blocks it. */
record DryRun(Session session, Survey survey) {
  /** The size is that of the whole topic at the source; null if the source does not say. */
  record Topic(
      String name,
      String step,
      int partitions,
      int replicas,
      long offsetsToCopy,
      @Nullable Long sizeBytes,
      Map<String, String> configs) {}

  record Plan(
      List<Topic> topics,
      List<String> groups,
      int aclRules,
      int quotas,
      List<String> notCopied,
      List<String> blockers) {}

  /** Gives the exit code. */
  int print() {
    Source source = survey.source();
    List<Item> items = survey.take();
    List<String> notCopied = new ArrayList<>();
    List<String> blockers = new ArrayList<>();
    Map<TopicPartition, Long> sizes = source.catalog().sizes(source.brokerIds());
    List<Topic> topics = new ArrayList<>();
    for (Item item : items) {
      Survey.Wanted wanted = item.wanted();
      if (!item.note().isEmpty()) {
        blockers.add(item.note());
      }
      if (wanted != null) {
        notCopied.addAll(wanted.blueprint().leftOut());
        topics.add(describe(item.step(), wanted, sizes));
      }
    }
    AccessMirror.Found access = AccessMirror.Found.NOTHING;
    try {
      if (survey.settings().access()) {
        access = AccessMirror.read(source.catalog());
        notCopied.addAll(access.leftOut());
      }
    } catch (CommandFailedException e) {
      blockers.add(Problems.describe(e));
    }
    List<String> groups =
        source.catalog().groups(survey.settings().groups()).stream()
            .filter(
                group ->
                    group.commits().stream()
                        .anyMatch(commit -> survey.settings().topics().test(commit.topic())))
            .map(Catalog.Group::name)
            .toList();
    var plan =
        new Plan(
            topics, groups, access.rules().size(), access.quotas().size(), notCopied, blockers);
    session.print(plan, () -> printText(plan));
    return blockers.isEmpty() ? 0 : Problems.FAILED;
  }

  private Topic describe(Step step, Survey.Wanted wanted, Map<TopicPartition, Long> sizes) {
    Target target = survey.target();
    List<TopicPartition> partitions = wanted.topic().partitions();
    var there = target.patiently(() -> survey.source().bounds(partitions));
    var here = target.knownBounds(target.partitionsOf(List.of(wanted.topic().name())));
    return new Topic(
        wanted.topic().name(),
        Ascii.toLowerCase(step.name()),
        partitions.size(),
        wanted.blueprint().replicas(),
        Status.lag(there, here),
        sizes.isEmpty()
            ? null
            : partitions.stream().mapToLong(each -> sizes.getOrDefault(each, 0L)).sum(),
        wanted.blueprint().configs());
  }

  private void printText(Plan plan) {
    Terminal terminal = session.terminal();
    var table = new Table("TOPIC", "STEP", "PARTITIONS", "REPLICAS", "OFFSETS", "SIZE", "SETTINGS");
    for (Topic topic : plan.topics()) {
      Long size = topic.sizeBytes();
      table.add(
          topic.name(),
          topic.step(),
          topic.partitions(),
          topic.replicas(),
          topic.offsetsToCopy(),
          size == null ? null : Table.size(size),
          Table.commas(topic.configs().entrySet()));
    }
    table.printTo(terminal);
    terminal.print(
        "It would copy %s offsets of %s topics, the offsets of %s groups, %s ACL rules and %s quotas.",
        plan.topics().stream().mapToLong(Topic::offsetsToCopy).sum(),
        plan.topics().size(),
        plan.groups().size(),
        plan.aclRules(),
        plan.quotas());
    plan.notCopied().forEach(note -> terminal.print(Terminal.plain("Warning: " + note)));
    plan.blockers().forEach(note -> terminal.print(Terminal.plain("Blocked: " + note)));
  }
}
