package dev.quorumlog.admin.backup;

import dev.quorumlog.admin.command.CommandFailedException;
import dev.quorumlog.admin.command.OwnerOnly;
import dev.quorumlog.admin.command.Session;
import dev.quorumlog.client.Admin;
import dev.quorumlog.client.TopicPartition;
import dev.quorumlog.v1.CommittedOffset;
import dev.quorumlog.v1.DescribeSettingsRequest;
import dev.quorumlog.v1.FetchOffsetsRequest;
import dev.quorumlog.v1.GroupSummary;
import dev.quorumlog.v1.ListGroupsResponse;
import dev.quorumlog.v1.MetadataRequest;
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
import java.util.concurrent.Callable;
import java.util.stream.Stream;

/**
 * Takes a backup. Committed offsets are read before any log's end, so a restored group may read a
 * record again but never skips one.
 */
record BackupWriter(Session session, Path directory) {
  Manifest write() throws IOException {
    Admin admin = session.admin();
    requireEmptyDirectory();
    String createdAt = Instant.now().toString();
    Map<String, List<CommittedOffset>> commits = readCommits(admin);
    // This waits for the broker's metadata to be current, so it comes before the list of topics.
    List<Setting> settings =
        admin.describeSettings(DescribeSettingsRequest.getDefaultInstance()).getSettingsList();
    MetadataResponse metadata =
        admin.metadata(MetadataRequest.newBuilder().setAllTopics(true).build());
    if (metadata.getPossiblyStale()) {
      throw new CommandFailedException(
          "CONTROLLER_NOT_AVAILABLE: the list of topics may be out of date, so no backup was taken. See: quorumlog cluster doctor");
    }
    OwnerOnly.createDirectory(directory);
    List<Manifest.Topic> topics = new ArrayList<>();
    List<Callable<Manifest.Log>> copies = new ArrayList<>();
    for (TopicInfo topic : metadata.getTopicsList()) {
      boolean compacted = isCompacted(topic, settings);
      for (int partition = 0; partition < topic.getPartitionsCount(); partition++) {
        copies.add(new LogExport(session, directory, topic, topics.size(), partition, compacted));
      }
      topics.add(
          new Manifest.Topic(
              topic.getName(),
              topic.getPartitionsCount(),
              topic.getReplicationFactor(),
              new TreeMap<>(topic.getConfigsMap())));
    }
    List<Manifest.Log> logs = SideBySide.run(session.terminal(), copies);
    Map<String, String> clusterWide = new TreeMap<>();
    settings.stream()
        .filter(BackupWriter::isKept)
        .forEach(setting -> clusterWide.put(setting.getName(), setting.getValue()));
    var manifest =
        new Manifest(
            metadata.getClusterId(),
            createdAt,
            clusterWide,
            topics,
            logs,
            withinLogs(commits, topics, logs));
    manifest.write(directory);
    return manifest;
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
            directory + " is not empty. Give each backup a directory of its own.");
      }
    }
  }

  private static Map<String, List<CommittedOffset>> readCommits(Admin admin) {
    ListGroupsResponse listed = admin.listGroups();
    if (listed.getIncomplete()) {
      throw new CommandFailedException(
          "COORDINATOR_NOT_AVAILABLE: some groups cannot be listed, so no backup was taken. See: quorumlog cluster doctor");
    }
    Map<String, List<CommittedOffset>> commits = new TreeMap<>();
    for (GroupSummary group : listed.getGroupsList()) {
      var request = FetchOffsetsRequest.newBuilder().setGroup(group.getGroup()).build();
      commits.put(group.getGroup(), admin.fetchOffsets(request).getOffsetsList());
    }
    return commits;
  }

  private static boolean isCompacted(TopicInfo topic, List<Setting> settings) {
    String inherited =
        settings.stream()
            .filter(setting -> setting.getName().equals("log.cleanup.policy"))
            .map(Setting::getValue)
            .findFirst()
            .orElse("");
    return topic.getConfigsOrDefault("cleanup.policy", inherited).contains("compact");
  }

  /** A client may commit any number. Leader epochs are dropped: the new cluster has its own. */
  private static Map<String, List<Manifest.Commit>> withinLogs(
      Map<String, List<CommittedOffset>> commits,
      List<Manifest.Topic> topics,
      List<Manifest.Log> logs) {
    Map<TopicPartition, Long> ends = new HashMap<>();
    for (Manifest.Log log : logs) {
      ends.put(
          new TopicPartition(topics.get(log.topic()).name(), log.partition()), log.endOffset());
    }
    Map<String, List<Manifest.Commit>> groups = new TreeMap<>();
    for (Map.Entry<String, List<CommittedOffset>> group : commits.entrySet()) {
      for (CommittedOffset each : group.getValue()) {
        Long end = ends.get(new TopicPartition(each.getTopic(), each.getPartition()));
        if (end != null) {
          long offset = Math.min(each.getOffset(), end);
          var commit =
              new Manifest.Commit(each.getTopic(), each.getPartition(), offset, each.getMetadata());
          groups.computeIfAbsent(group.getKey(), first -> new ArrayList<>()).add(commit);
        }
      }
    }
    return groups;
  }
}
