package dev.quorumlog.admin.mirror;

import dev.quorumlog.admin.copy.Groups;
import dev.quorumlog.admin.copy.Target;
import dev.quorumlog.admin.copy.Tombstones;
import dev.quorumlog.client.TopicPartition;
import dev.quorumlog.v1.CopiedTopic;
import dev.quorumlog.v1.Copy;
import dev.quorumlog.v1.DeleteTopicRequest;
import dev.quorumlog.v1.GroupSummary;
import dev.quorumlog.v1.MissedRange;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** One topic that a running mirror follows. Thread-safe. */
final class MirroredTopic {
  private static final int MISSED_KEPT = 100;

  private final Target target;
  private final Consumer<String> say;
  private final List<Track> tracks = new CopyOnWriteArrayList<>();
  private volatile CopiedTopic copy;
  private volatile Map<String, String> sourceSettings = Map.of();
  private volatile boolean dropped;

  MirroredTopic(Target target, CopiedTopic copy, Consumer<String> say) {
    this.target = target;
    this.copy = copy;
    this.say = say;
  }

  String name() {
    return copy.getTopic();
  }

  CopiedTopic copy() {
    return copy;
  }

  List<Track> tracks() {
    return tracks;
  }

  boolean isFollowed() {
    return !dropped && copy.getCopy().getState() == Copy.State.COPYING;
  }

  /** Whether it has been deleted here, to be copied anew. It waits while that is under way. */
  synchronized boolean isDropped() {
    return dropped;
  }

  boolean isStopped() {
    return copy.getCopy().getState() == Copy.State.STOPPED && !isDropped();
  }

  /** Those in force at the source. */
  Map<String, String> sourceSettings() {
    return sourceSettings;
  }

  boolean isCompacted() {
    return Tombstones.isCompacted(sourceSettings);
  }

  void update(CopiedTopic described, Map<String, String> settings, int partitions) {
    learn(described);
    sourceSettings = settings;
    while (tracks.size() < partitions) {
      tracks.add(new Track(this, new TopicPartition(name(), tracks.size())));
    }
  }

  /** Takes a later state of the same copy, which another process may have stored. */
  synchronized void learn(@Nullable CopiedTopic described) {
    if (described != null
        && described.getTopicId() == copy.getTopicId()
        && described.getCopy().getVersion() >= copy.getCopy().getVersion()) {
      copy = described;
    }
  }

  /** A promotion by another process may have come first. */
  void alter(Consumer<Copy.Builder> change) {
    Consumer<Copy.Builder> whileCopying =
        stored -> {
          if (stored.getState() == Copy.State.COPYING) {
            change.accept(stored);
          }
        };
    learn(target.alter(List.of(copy), whileCopying).get(name()));
  }

  void stop(String reason) {
    alter(stored -> stored.setState(Copy.State.STOPPED).setReason(reason));
  }

  /** Recorded before the log's start moves past them, after which nothing would show it. */
  void miss(int partition, long firstOffset, long lastOffset) {
    var range =
        MissedRange.newBuilder()
            .setPartition(partition)
            .setFirstOffset(firstOffset)
            .setLastOffset(lastOffset)
            .build();
    if (!copy.getCopy().getMissedList().contains(range)) {
      say.accept("Warning: " + Words.missed(name(), range));
      alter(
          stored -> {
            if (!stored.getMissedList().contains(range)) {
              stored.addMissed(range);
            }
            if (stored.getMissedCount() > MISSED_KEPT) {
              stored.removeMissed(0);
            }
          });
    }
  }

  boolean isUnchecked(int partition) {
    return copy.getCopy().getUncheckedPartitionsList().contains(partition);
  }

  void setUnchecked(int partition, boolean unchecked) {
    if (isUnchecked(partition) != unchecked) {
      alter(
          stored -> {
            Set<Integer> all = new TreeSet<>(stored.getUncheckedPartitionsList());
            all.remove(partition);
            stored.clearUncheckedPartitions().addAllUncheckedPartitions(all);
            if (unchecked) {
              stored.addUncheckedPartitions(partition);
            }
          });
    }
  }

  /**
   * No record can be taken out of a log, so a copy that has missed a deletion is made anew. That is
   * not done under a group that reads it here.
   */
  synchronized void settle(TopicPartition partition, Comparison.Difference difference) {
    String found = partition + " differs from the source " + difference + ".";
    Optional<String> reader = difference.leftOver() ? groupReadingIt() : Optional.empty();
    if (!difference.leftOver()) {
      stop(found);
    } else if (reader.isPresent()) {
      stop("%s It must be copied anew, but group %s reads it here.".formatted(found, reader.get()));
    } else if (isFollowed()) {
      // Stopped first, so that it cannot be one that has just been promoted.
      stop(found);
      if (copy.getCopy().getState() == Copy.State.STOPPED) {
        say.accept("Warning: %s Topic %s is copied anew.".formatted(found, name()));
        target
            .admin()
            .deleteTopic(DeleteTopicRequest.newBuilder().setId(copy.getTopicId()).build());
        dropped = true;
      }
    }
  }

  private Optional<String> groupReadingIt() {
    return target.admin().listGroups().getGroupsList().stream()
        .filter(group -> !group.getProtocolType().isEmpty())
        .filter(
            group ->
                new Groups(target.admin())
                    .offsets(group).stream().anyMatch(offset -> offset.topic().equals(name())))
        .map(GroupSummary::getGroup)
        .findFirst();
  }
}
