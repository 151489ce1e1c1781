package dev.quorumlog.admin.backup;

import com.google.common.collect.Lists;
import dev.quorumlog.admin.command.CommandFailedException;
import dev.quorumlog.admin.command.Problems;
import dev.quorumlog.admin.command.Session;
import dev.quorumlog.v1.AlterClusterSettingsRequest;
import dev.quorumlog.v1.CommitOffsetsRequest;
import dev.quorumlog.v1.CommitOffsetsResponse;
import dev.quorumlog.v1.CreateTopicsRequest;
import dev.quorumlog.v1.CreateTopicsResponse;
import dev.quorumlog.v1.DescribeSettingsRequest;
import dev.quorumlog.v1.GroupSummary;
import dev.quorumlog.v1.MetadataRequest;
import dev.quorumlog.v1.Setting;
import dev.quorumlog.v1.TopicInfo;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Restores a verified backup. All that the cluster could refuse is tried before anything changes.
 */
record BackupLoader(
    Session session,
    Path directory,
    Manifest manifest,
    @Nullable Integer replicas,
    boolean keepAge) {
  private static final int PARTITIONS_IN_CALL = 5000;
  private static final int TOPICS_NAMED = 20;
  private static final String MINIMUM = "min.insync.replicas";

  void load() throws IOException {
    applySettings(true);
    requireUnused();
    createTopics(true);
    if (keepAge) {
      new ExpiryWarning(manifest, clusterSettings()).say(directory, session.terminal());
    }
    try {
      applySettings(false);
      createTopics(false);
      List<Callable<Manifest.Log>> copies = new ArrayList<>();
      for (Manifest.Log log : manifest.logs()) {
        copies.add(new LogImport(session, directory, manifest.partitionOf(log), log, keepAge));
      }
      SideBySide.run(session.terminal(), copies);
      manifest.groups().forEach(this::commit);
    } catch (RuntimeException e) {
      throw new CommandFailedException(Problems.describe(e) + " " + whatIsLeft());
    }
  }

  /** The topics are not deleted here, since another writer may have reached one. */
  private String whatIsLeft() {
    List<String> names = manifest.topics().stream().map(Manifest.Topic::name).toList();
    return ("The restore is unfinished, and leaves topics that may lack records: %s. Delete each"
            + " with `quorumlog topic delete NAME`, and then restore again.")
        .formatted(
            names.size() > TOPICS_NAMED
                ? "all of the backup's that `quorumlog topic list` shows"
                : String.join(", ", names));
  }

  private Map<String, String> clusterSettings() {
    var described = session.admin().describeSettings(DescribeSettingsRequest.getDefaultInstance());
    return described.getSettingsList().stream()
        .collect(Collectors.toMap(Setting::getName, Setting::getValue));
  }

  private void requireUnused() {
    var everything = MetadataRequest.newBuilder().setAllTopics(true).build();
    List<TopicInfo> topics = session.admin().metadata(everything).getTopicsList();
    if (!topics.isEmpty()) {
      throw new CommandFailedException(
          "TOPIC_ALREADY_EXISTS: a backup restores only into a cluster with no topics, and this one has %s, such as %s. Nothing was changed. If an unfinished restore left them, delete each with `quorumlog topic delete NAME`.",
          topics.size(), topics.get(0).getName());
    }
    for (GroupSummary group : session.admin().listGroups().getGroupsList()) {
      if (manifest.groups().containsKey(group.getGroup()) && !group.getState().equals("Empty")) {
        throw new CommandFailedException(
            "NON_EMPTY_GROUP: group "
                + group.getGroup()
                + " has members. Stop them first. Nothing was changed.");
      }
    }
  }

  private void applySettings(boolean validateOnly) {
    if (!manifest.settings().isEmpty()) {
      var request = AlterClusterSettingsRequest.newBuilder().putAllSet(manifest.settings());
      session.admin().alterClusterSettings(request.setValidateOnly(validateOnly).build());
    }
  }

  private void createTopics(boolean validateOnly) {
    var request = CreateTopicsRequest.newBuilder().setValidateOnly(validateOnly);
    int partitions = 0;
    for (Manifest.Topic topic : manifest.topics()) {
      if (partitions + topic.partitions() > PARTITIONS_IN_CALL) {
        send(request);
        partitions = 0;
      }
      var created =
          request
              .addTopicsBuilder()
              .setName(topic.name())
              .setPartitions(topic.partitions())
              .setReplicationFactor(topic.replicationFactor())
              .putAllConfigs(topic.configs());
      if (replicas != null) {
        created.setReplicationFactor(replicas).removeConfigs(MINIMUM);
      }
      partitions += topic.partitions();
    }
    send(request);
  }

  private void send(CreateTopicsRequest.Builder request) {
    if (request.getTopicsCount() > 0) {
      CreateTopicsResponse created = session.admin().createTopics(request.build());
      created.getTopicsList().forEach(topic -> Problems.throwIfRefused(topic.getRefusal()));
      request.clearTopics();
    }
  }

  private void commit(String group, List<Manifest.Commit> commits) {
    for (List<Manifest.Commit> some : Lists.partition(commits, PARTITIONS_IN_CALL)) {
      var request = CommitOffsetsRequest.newBuilder().setGroup(group);
      some.forEach(
          commit ->
              request
                  .addOffsetsBuilder()
                  .setTopic(commit.topic())
                  .setPartition(commit.partition())
                  .setOffset(commit.offset())
                  .setMetadata(commit.metadata()));
      CommitOffsetsResponse answer = session.admin().commitOffsets(request.build());
      answer.getResultsList().forEach(Problems::throwIfRefused);
    }
  }
}
