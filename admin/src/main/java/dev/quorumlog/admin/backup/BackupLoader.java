package dev.quorumlog.admin.backup;

import com.google.common.collect.Maps;
import dev.quorumlog.admin.command.CommandFailedException;
import dev.quorumlog.admin.command.Problems;
import dev.quorumlog.admin.command.Session;
import dev.quorumlog.admin.copy.Defaults;
import dev.quorumlog.admin.copy.Groups;
import dev.quorumlog.admin.copy.Opening;
import dev.quorumlog.admin.copy.Target;
import dev.quorumlog.v1.AlterClusterSettingsRequest;
import dev.quorumlog.v1.CopiedTopic;
import dev.quorumlog.v1.Copy;
import dev.quorumlog.v1.GroupSummary;
import dev.quorumlog.v1.NewTopic;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;

/**
 * Restores a verified backup, or what an earlier try has left undone. All that the cluster could
 * refuse is tried before anything changes. The topics stay closed to other writers until the end.
 *
 * @param names what each chosen topic is called here, by its name in the backup
 * @param whole the cluster's settings, users and quotas come too, and it may have no other topics
 */
record BackupLoader(
    Session session,
    Target target,
    Path directory,
    Manifest manifest,
    Map<String, String> names,
    boolean whole,
    @Nullable Integer replicas,
    boolean keepAge) {
  private static final String MINIMUM = "min.insync.replicas";

  void load() throws IOException {
    applySettings(true);
    Defaults defaults = Defaults.of(session.admin());
    List<NewTopic> missing = missingTopics(defaults);
    create(missing, true);
    if (whole) {
      requireIdleGroups();
    }
    if (keepAge) {
      new ExpiryWarning(manifest, defaults.byTopicKey()).say(directory, session.terminal());
    }
    try {
      applySettings(false);
      if (whole) {
        // Before any record, which the rules may have to keep from somebody.
        Attachments.restoreAccess(session, directory, manifest);
      }
      create(missing, false);
      Map<String, CopiedTopic> copies = copies();
      copyLogs(copies);
      restoreGroups();
      Opening.open(target, copies.values())
          .forEach(aborted -> session.terminal().say(aborted.toString()));
    } catch (RuntimeException e) {
      throw new CommandFailedException(
          Problems.describe(e)
              + " The restore is unfinished, and its topics stay read-only. Run the same command"
              + " again to go on where it stopped.");
    }
  }

  private Map<String, CopiedTopic> copies() {
    return names.isEmpty() ? Map.of() : target.copies(names.values());
  }

  private void copyLogs(Map<String, CopiedTopic> copies) {
    target.refresh();
    List<Callable<Manifest.Log>> imports = new ArrayList<>();
    for (Manifest.Log log : manifest.logs()) {
      String name = manifest.topicOf(log).name();
      CopiedTopic copy = copies.get(name);
      if (copy == null) {
        throw new CommandFailedException("Topic " + name + " has been deleted meanwhile.");
      }
      if (copy.getCopy().getState() == Copy.State.COPYING) {
        imports.add(new LogImport(target, directory, copy, log, keepAge));
      }
    }
    SideBySide.run(session.terminal(), imports);
  }

  /** Refuses if a topic is in the way. Those of an unfinished restore of this backup are not. */
  private List<NewTopic> missingTopics(Defaults defaults) {
    target.refresh();
    Map<String, CopiedTopic> copies = copies();
    Set<String> others = new TreeSet<>(whole ? target.topics().keySet() : Set.of());
    List<NewTopic> missing = new ArrayList<>();
    for (Manifest.Topic topic : manifest.chosenTopics()) {
      CopiedTopic copy = copies.get(topic.name());
      if (copy != null
          && copy.getCopy().getState() != Copy.State.OPEN
          && copy.getCopy().getSourceTopicId().equals(identityOf(topic))) {
        others.remove(topic.name());
      } else if (target.topics().containsKey(topic.name())) {
        others.add(topic.name());
      } else {
        missing.add(newTopic(topic, defaults));
      }
    }
    if (!others.isEmpty()) {
      String first = others.iterator().next();
      throw new CommandFailedException(
          whole
              ? "TOPIC_ALREADY_EXISTS: a whole backup restores only into a cluster with no topics, and this one has %s, such as %s. Nothing was changed. --topic restores single topics."
                  .formatted(others.size(), first)
              : "TOPIC_ALREADY_EXISTS: there is a topic %s. Nothing was changed. Delete it, or give the restored one another name with --as."
                  .formatted(first));
    }
    return missing;
  }

  /** The same topic of the same backup, wherever its files are now and whatever it is called. */
  private String identityOf(Manifest.Topic topic) {
    return "topic %s of the backup of %s".formatted(topic.number(), manifest.createdAt());
  }

  private NewTopic newTopic(Manifest.Topic topic, Defaults defaults) {
    var created =
        NewTopic.newBuilder()
            .setName(topic.name())
            .setPartitions(topic.partitions())
            .setReplicationFactor(topic.replicationFactor());
    if (!whole) {
      created.putAllConfigs(
          Maps.filterEntries(
              manifest.inherited(), each -> defaults.differsFrom(each.getKey(), each.getValue())));
      created.removeConfigs(MINIMUM);
    }
    created.putAllConfigs(topic.configs());
    if (replicas != null) {
      created.setReplicationFactor(replicas).removeConfigs(MINIMUM);
    }
    created
        .getCopyBuilder()
        .setKind(Copy.Kind.RESTORE)
        .setSourceCluster(manifest.clusterId())
        .setSource(directory.toString())
        .setSourceTopicId(identityOf(topic));
    return created.build();
  }

  private void create(List<NewTopic> topics, boolean validateOnly) {
    target.create(topics, validateOnly).forEach(each -> Problems.throwIfRefused(each.getRefusal()));
  }

  private void requireIdleGroups() {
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
    if (whole && !manifest.settings().isEmpty()) {
      var request = AlterClusterSettingsRequest.newBuilder().putAllSet(manifest.settings());
      session.admin().alterClusterSettings(request.setValidateOnly(validateOnly).build());
    }
  }

  private void restoreGroups() throws IOException {
    if (whole) {
      Attachments.restoreGroupSettings(session, directory, manifest);
    }
    var groups = new Groups(session.admin());
    manifest.groups().forEach((group, commits) -> warnUnless(groups.commit(group, commits), group));
    Attachments.sharePositions(directory, manifest, names)
        .forEach((group, positions) -> warnUnless(groups.place(group, positions), group));
  }

  private void warnUnless(boolean stored, String group) {
    if (!stored) {
      session
          .terminal()
          .say("Warning: group %s has members, so its offsets are left alone.", group);
    }
  }
}
