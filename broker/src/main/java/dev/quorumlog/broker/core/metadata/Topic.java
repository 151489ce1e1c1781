package dev.quorumlog.broker.core.metadata;

import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.broker.contract.settings.TopicSettings;
import dev.quorumlog.internal.TopicRecord;
import dev.quorumlog.v1.Copy;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.Refusal;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** A topic, with the settings that are in force for it on this node. */
public record Topic(TopicRecord record, TopicSettings settings) {
  private static final Pattern LEGAL_NAME = Pattern.compile("[a-zA-Z0-9._-]{1,249}");

  /** Refuses a name that a user's topic cannot have. The rules are Kafka's. */
  public static void checkName(String name) {
    if (InternalTopic.isNamed(name)) {
      throw belongsToCluster(name);
    }
    if (!LEGAL_NAME.matcher(name).matches() || name.equals(".") || name.equals("..")) {
      throw new RefusedException(
          ErrorCode.INVALID_TOPIC_EXCEPTION,
          Refusals.quote(name)
              + " cannot name a topic. Use 1 to 249 ASCII letters, digits, '.', '_' and '-'.");
    }
  }

  public static RefusedException belongsToCluster(String name) {
    return new RefusedException(
        ErrorCode.INVALID_TOPIC_EXCEPTION, name + " belongs to the cluster, which looks after it.");
  }

  public long id() {
    return record.getId();
  }

  public String name() {
    return record.getName();
  }

  public int partitions() {
    return record.getPartitions();
  }

  public boolean isInternal() {
    return id() < GroupId.FIRST_USERS_TOPIC;
  }

  /** Whether a mirror or a restore is filling it, and has yet to open it. */
  public boolean isClosed() {
    return record.hasCopy() && record.getCopy().getState() != Copy.State.OPEN;
  }

  /** Why only its mirror or restore may change its logs; null if anybody may. */
  public @Nullable Refusal refusalOfWriters() {
    if (!isClosed()) {
      return null;
    }
    Copy copy = record.getCopy();
    return Refusals.of(
        ErrorCode.POLICY_VIOLATION,
        (copy.getKind() == Copy.Kind.RESTORE
                ? "Topic %s is being restored from %s, and is read-only until `quorumlog backup restore` has ended."
                : "Topic %s is a mirror of %s, and is read-only until `quorumlog mirror promote` opens it.")
            .formatted(name(), Refusals.quote(copy.getSource())));
  }

  /** Refuses unless the topic's administrator has let share groups write to it. */
  public void checkTakesDeadLetters() {
    if (!settings.takesDeadLetters() || !new GroupId(id(), 0).holdsRecords()) {
      throw new RefusedException(
          ErrorCode.INVALID_CONFIG,
          "Topic %s takes no dead letters. Use: quorumlog topic alter %s --config errors.deadletterqueue.group.enable=true"
              .formatted(Refusals.quote(name()), name()));
    }
  }

  public List<GroupId> groups() {
    return IntStream.range(0, partitions()).mapToObj(index -> new GroupId(id(), index)).toList();
  }

  /** The min.insync.replicas where none is set. */
  public static int defaultMinCopies(int replicas) {
    return (replicas + 1) / 2;
  }

  /** The min.insync.replicas in force for a partition with that many replicas. */
  public int minCopies(int replicas) {
    int asked = settings.minInsyncReplicas().orElse(defaultMinCopies(replicas));
    return Math.min(asked, isInternal() ? replicas / 2 + 1 : replicas);
  }
}
