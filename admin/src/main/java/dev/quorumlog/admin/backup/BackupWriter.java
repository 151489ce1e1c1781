package dev.quorumlog.admin.backup;

import dev.quorumlog.admin.command.CommandFailedException;
import dev.quorumlog.admin.command.OwnerOnly;
import dev.quorumlog.admin.command.Session;
import dev.quorumlog.admin.copy.Commit;
import dev.quorumlog.admin.copy.Defaults;
import dev.quorumlog.admin.copy.Groups;
import dev.quorumlog.admin.copy.Target;
import dev.quorumlog.client.Admin;
import dev.quorumlog.client.TopicPartition;
import dev.quorumlog.v1.DescribeSettingsRequest;
import dev.quorumlog.v1.GroupSummary;
import dev.quorumlog.v1.GroupType;
import dev.quorumlog.v1.ListGroupsResponse;
import dev.quorumlog.v1.MetadataResponse;
import dev.quorumlog.v1.Setting;
import dev.quorumlog.v1.TopicInfo;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Takes a backup. Committed offsets are read before any log's end, so a restored group may read a
 * record again but never skips one.
 */
record BackupWriter(Session session, Target cluster, Path directory, @Nullable Path since) {
  /** The bytes are those that had to be read from the cluster. */
  record Written(Manifest manifest, long copiedBytes) {}

  Written write() throws IOException {
    Admin admin = session.admin();
    requireEmptyDirectory();
    String createdAt = Instant.now().toString();
    List<GroupSummary> groups = listGroups(admin);
    Map<String, List<Commit>> commits = new TreeMap<>();
    groups.stream()
        .filter(group -> group.getType() != GroupType.GROUP_TYPE_SHARE)
        .forEach(
            group -> commits.put(group.getGroup(), new Groups(admin).commits(group.getGroup())));
    var attached = Attachments.read(session, groups);
    // This waits for the broker's metadata to be current, so it comes before the list of topics.
    List<Setting> settings =
        admin.describeSettings(DescribeSettingsRequest.getDefaultInstance()).getSettingsList();
    MetadataResponse metadata = cluster.refresh();
    if (metadata.getPossiblyStale()) {
      throw new CommandFailedException(
          "CONTROLLER_NOT_AVAILABLE: the list of topics may be out of date, so no backup was taken. See: quorumlog cluster doctor");
    }
    var earlier = new Earlier(since, metadata.getClusterId());
    Map<String, String> inherited = Defaults.of(admin).byTopicKey();
    OwnerOnly.createDirectory(directory);
    List<Manifest.Topic> topics = new ArrayList<>();
    List<LogExport> exports = new ArrayList<>();
    for (TopicInfo info : metadata.getTopicsList()) {
      var topic =
          new Manifest.Topic(
              topics.size(),
              info.getName(),
              info.getId(),
              info.getPartitionsCount(),
              info.getReplicationFactor(),
              new TreeMap<>(info.getConfigsMap()));
      topics.add(topic);
      Map<String, String> inForce = new TreeMap<>(inherited);
      inForce.putAll(topic.configs());
      for (int partition = 0; partition < topic.partitions(); partition++) {
        var place = new Part.Place(directory, topic.number(), partition);
        exports.add(
            new LogExport(
                session, cluster, topic, inForce, place, earlier.find(topic.id(), partition)));
      }
    }
    List<Manifest.Log> logs = SideBySide.run(session.terminal(), List.copyOf(exports));
    Map<String, String> clusterWide = new TreeMap<>();
    settings.stream()
        .filter(BackupWriter::isKept)
        .forEach(setting -> clusterWide.put(setting.getName(), setting.getValue()));
    var manifest =
        new Manifest(
            metadata.getClusterId(),
            createdAt,
            clusterWide,
            inherited,
            topics,
            logs,
            withinLogs(commits, topics, logs),
            Attachments.write(directory, attached));
    manifest.write(directory);
    return new Written(manifest, exports.stream().mapToLong(LogExport::copiedBytes).sum());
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

  private static List<GroupSummary> listGroups(Admin admin) {
    ListGroupsResponse listed = admin.listGroups();
    if (listed.getIncomplete()) {
      throw new CommandFailedException(
          "COORDINATOR_NOT_AVAILABLE: some groups cannot be listed, so no backup was taken. See: quorumlog cluster doctor");
    }
    return listed.getGroupsList();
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
