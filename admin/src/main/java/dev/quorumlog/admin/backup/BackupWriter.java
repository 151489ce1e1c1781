package dev.quorumlog.admin.backup;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.quorumlog.admin.command.CommandFailedException;
import dev.quorumlog.admin.command.OwnerOnly;
import dev.quorumlog.admin.command.Session;
import dev.quorumlog.admin.copy.Bounds;
import dev.quorumlog.admin.copy.Commit;
import dev.quorumlog.admin.copy.Defaults;
import dev.quorumlog.admin.copy.Target;
import dev.quorumlog.client.Admin;
import dev.quorumlog.client.TopicPartition;
import dev.quorumlog.v1.Setting;
import dev.quorumlog.v1.TopicInfo;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.Callable;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Takes a backup: finds a {@link Cut}, and copies each partition up to it. */
final class BackupWriter {
  private static final int MAX_CUTS = 10;

  /** The bytes are those that had to be read from the cluster. */
  record Written(Manifest manifest, long copiedBytes) {}

  private record Key(long topicId, int partition) {}

  private final Session session;
  private final Target cluster;
  private final Path directory;
  private final @Nullable Path since;

  /** By id, in the order of their numbers. One that is deleted between two cuts keeps its own. */
  private final Map<Long, Manifest.Topic> topicsById = new LinkedHashMap<>();

  private Map<Key, LogExport> exports = new LinkedHashMap<>();

  BackupWriter(Session session, Target cluster, Path directory, @Nullable Path since) {
    this.session = session;
    this.cluster = cluster;
    this.directory = directory;
    this.since = since;
  }

  Written write() throws IOException {
    Admin admin = session.admin();
    requireEmptyDirectory();
    String createdAt = Instant.now().toString();
    var attached = Attachments.read(session, CutSearch.listGroups(admin));
    Cut cut = CutSearch.find(session, cluster);
    var earlier = new Earlier(since, cut.metadata().getClusterId());
    Map<String, String> inherited = Defaults.of(admin).byTopicKey();
    OwnerOnly.createDirectory(directory);
    List<Manifest.Log> logs = copyTo(cut, earlier, inherited);
    for (int cuts = 1; exports.values().stream().anyMatch(LogExport::needsLaterCut); cuts++) {
      if (cuts == MAX_CUTS) {
        throw new CommandFailedException(
            "Compaction overtook the backup %s times, so it is unfinished. Raise min.compaction.lag.ms of the busiest compacted topics.",
            MAX_CUTS);
      }
      cut = CutSearch.find(session, cluster);
      logs = copyTo(cut, earlier, inherited);
    }
    List<Manifest.Topic> topics = List.copyOf(topicsById.values());
    Map<String, String> clusterWide = new TreeMap<>();
    cut.settings().stream()
        .filter(BackupWriter::isKept)
        .forEach(setting -> clusterWide.put(setting.getName(), setting.getValue()));
    var manifest =
        new Manifest(
            cut.metadata().getClusterId(),
            createdAt,
            clusterWide,
            inherited,
            topics,
            logs,
            withinLogs(cut.commits(), topics, logs),
            Attachments.write(directory, attached));
    manifest.write(directory);
    return new Written(manifest, exports.values().stream().mapToLong(LogExport::copiedBytes).sum());
  }

  /** Each partition goes on from where the cut before has left it. */
  private List<Manifest.Log> copyTo(Cut cut, Earlier earlier, Map<String, String> inherited)
      throws IOException {
    Map<Key, LogExport> before = exports;
    exports = new LinkedHashMap<>();
    List<Callable<Manifest.Log>> copies = new ArrayList<>();
    for (TopicInfo info : cut.metadata().getTopicsList()) {
      Manifest.Topic topic = enter(info);
      Map<String, String> inForce = new TreeMap<>(inherited);
      inForce.putAll(topic.configs());
      for (int partition = 0; partition < topic.partitions(); partition++) {
        var key = new Key(topic.id(), partition);
        var place = new Part.Place(directory, topic.number(), partition);
        LogExport export =
            requireNonNullElse(
                before.remove(key),
                new LogExport(session, cluster, topic, place, earlier.find(topic.id(), partition)));
        exports.put(key, export);
        Bounds at = requireNonNull(cut.bounds().get(new TopicPartition(topic.name(), partition)));
        copies.add(() -> export.copyTo(at.end(), inForce));
      }
    }
    for (LogExport deleted : before.values()) {
      deleted.discard();
    }
    return SideBySide.run(session.terminal(), copies);
  }

  private Manifest.Topic enter(TopicInfo info) {
    Manifest.Topic known = topicsById.get(info.getId());
    var topic =
        new Manifest.Topic(
            known == null ? topicsById.size() : known.number(),
            info.getName(),
            info.getId(),
            info.getPartitionsCount(),
            info.getReplicationFactor(),
            new TreeMap<>(info.getConfigsMap()));
    topicsById.put(info.getId(), topic);
    return topic;
  }

  /**
   * What a node's file says of deleting records is kept too. Without it, new nodes would apply
   * their seven days to topics that were compacted or kept for ever.
   */
  private static boolean isKept(Setting setting) {
    return setting.getSource() == Setting.Source.CLUSTER
        || (setting.getSource() == Setting.Source.NODE
            && setting
                .getName()
                .matches("log\\.(retention\\.(ms|bytes)|cleanup\\.policy|cleaner\\..*\\.ms)"));
  }

  private void requireEmptyDirectory() throws IOException {
    if (!Files.exists(directory)) {
      return;
    }
    if (!Files.isDirectory(directory)) {
      throw new CommandFailedException(directory + " is a file, not a directory.");
    }
    try (Stream<Path> entries = Files.list(directory)) {
      if (entries.anyMatch(entry -> !entry.endsWith("lost+found"))) {
        throw new CommandFailedException(
            directory
                + " is not empty. Give each backup a directory of its own; --since names an earlier one.");
      }
    }
  }

  private static Map<String, List<Commit>> withinLogs(
      Map<String, List<Commit>> commits, List<Manifest.Topic> topics, List<Manifest.Log> logs) {
    Map<TopicPartition, Long> ends = new HashMap<>();
    for (Manifest.Log log : logs) {
      ends.put(
          new TopicPartition(topics.get(log.topic()).name(), log.partition()), log.endOffset());
    }
    Map<String, List<Commit>> groups = new TreeMap<>();
    for (Map.Entry<String, List<Commit>> group : commits.entrySet()) {
      for (Commit each : group.getValue()) {
        Long end = ends.get(each.topicPartition());
        if (end != null) {
          Commit commit = each.within(end);
          groups.computeIfAbsent(group.getKey(), first -> new ArrayList<>()).add(commit);
        }
      }
    }
    return groups;
  }
}
