package dev.quorumlog.admin.mirror;

import com.google.common.collect.Lists;
import com.google.common.collect.Maps;
import com.google.common.collect.Sets;
import dev.quorumlog.admin.command.Subcommand;
import dev.quorumlog.admin.command.Table;
import dev.quorumlog.admin.copy.Bounds;
import dev.quorumlog.admin.copy.Target;
import dev.quorumlog.admin.mirror.source.Source;
import dev.quorumlog.admin.mirror.source.SourceTopic;
import dev.quorumlog.client.TopicPartition;
import dev.quorumlog.v1.CopiedTopic;
import dev.quorumlog.v1.Copy;
import dev.quorumlog.v1.CopyProgress;
import dev.quorumlog.v1.MissedRange;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

@Command(
    name = "status",
    description = "Show each mirrored topic's state and lag. With --from, the lag is measured now.")
final class Status extends Subcommand implements Runnable {
  /**
   * One topic.
   *
   * @param lagOffsets null if neither the source nor a mirror has said
   * @param reportedMsAgo by a running mirror; null if none has
   */
  record Row(
      String topic,
      String state,
      String source,
      @Nullable Long lagOffsets,
      @Nullable Long reportedMsAgo,
      String problem,
      List<MissedRange> missed) {}

  @Mixin private From from = new From();
  @Mixin private Choice.Topics topics = new Choice.Topics();

  /** The offsets that the source has and the copy lacks. A partition that is not here lacks all. */
  static long lag(Map<TopicPartition, Bounds> there, Map<TopicPartition, Bounds> here) {
    long lag = 0;
    for (Map.Entry<TopicPartition, Bounds> each : there.entrySet()) {
      Bounds copy = here.get(each.getKey());
      long copied = Math.max(each.getValue().start(), copy == null ? 0 : copy.end());
      lag += Math.max(0, each.getValue().end() - copied);
    }
    return lag;
  }

  @Override
  public void run() {
    try (Source source = from.isGiven() ? from.connect(session()) : null;
        var target = new Target(session())) {
      Choice chosen = topics.get();
      List<CopiedTopic> copies =
          target.copies(List.of()).values().stream()
              .filter(copy -> copy.getCopy().getKind() == Copy.Kind.MIRROR)
              .filter(copy -> source == null || Survey.isMirrorOf(source, copy))
              .filter(copy -> chosen.test(copy.getTopic()))
              .toList();
      Map<String, Long> lags = source == null ? Map.of() : measure(source, target, copies);
      Map<String, Row> rows = new TreeMap<>();
      copies.forEach(copy -> rows.put(copy.getTopic(), rowOf(copy, lags.get(copy.getTopic()))));
      if (source != null) {
        for (String name : Sets.filter(source.topics().keySet(), chosen::test)) {
          rows.putIfAbsent(
              name, new Row(name, "unmirrored", source.address(), null, null, "", List.of()));
        }
      }
      print(rows.values());
    }
  }

  /** By topic, for those that are being copied and whose leaders all answer. */
  private static Map<String, Long> measure(Source source, Target target, List<CopiedTopic> copies) {
    List<SourceTopic> followed =
        copies.stream()
            .filter(copy -> copy.getCopy().getState() == Copy.State.COPYING)
            .flatMap(copy -> Stream.ofNullable(source.topics().get(copy.getTopic())))
            .toList();
    target.refresh();
    var here =
        target.knownBounds(target.partitionsOf(Lists.transform(followed, SourceTopic::name)));
    var there =
        source.knownBounds(followed.stream().flatMap(each -> each.partitions().stream()).toList());
    Map<String, Long> lags = new HashMap<>();
    for (SourceTopic topic : followed) {
      if (there.keySet().containsAll(topic.partitions())
          && here.keySet().containsAll(target.partitionsOf(List.of(topic.name())))) {
        lags.put(
            topic.name(),
            lag(
                Maps.toMap(topic.partitions(), each -> Objects.requireNonNull(there.get(each))),
                here));
      }
    }
    return lags;
  }

  private static Row rowOf(CopiedTopic topic, @Nullable Long measured) {
    Copy copy = topic.getCopy();
    CopyProgress reported = topic.getProgress();
    boolean hasReport = topic.hasProgress() && copy.getState() == Copy.State.COPYING;
    return new Row(
        topic.getTopic(),
        switch (copy.getState()) {
          case COPYING -> "mirroring";
          case STOPPED -> "stopped";
          case SEALED -> "promoting";
          case OPEN, UNRECOGNIZED -> "promoted";
        },
        copy.getSource(),
        measured == null && hasReport ? Long.valueOf(reported.getLagOffsets()) : measured,
        hasReport ? reported.getAgeMs() : null,
        copy.getState() == Copy.State.STOPPED ? Words.stopped(topic) : reported.getProblem(),
        copy.getMissedList());
  }

  private void print(Collection<Row> rows) {
    var table = new Table("TOPIC", "STATE", "SOURCE", "LAG", "MIRROR-SEEN");
    for (Row row : rows) {
      Long ago = row.reportedMsAgo();
      table.add(
          row.topic(),
          row.state(),
          row.source(),
          row.lagOffsets(),
          ago == null ? null : ago / 1000 + "s");
    }
    session().print(List.copyOf(rows), table);
    for (Row row : rows) {
      if (!row.problem().isEmpty()) {
        terminal().say("Warning: " + row.problem());
      }
      row.missed().forEach(range -> terminal().say("Warning: " + Words.missed(row.topic(), range)));
    }
  }
}
