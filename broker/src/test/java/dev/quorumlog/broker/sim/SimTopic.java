package dev.quorumlog.broker.sim;

import dev.quorumlog.broker.contract.env.GroupId;
import java.util.Arrays;
import java.util.Map;

/** What the workload has asked of a topic, which decides what may happen to its records. */
final class SimTopic {
  final String name;
  final long id;
  final int partitions;

  /** The lowest min.insync.replicas that may ever have been in force. */
  int lowestMinimum;

  int replicas;
  boolean compacted;
  boolean hasRetention;
  boolean mayBeDeleted;
  boolean deletes = true;

  /** The lowest that may ever have been in force; likewise delete.retention.ms. */
  long retentionMillis = 604_800_000;

  long tombstoneMillis = 86_400_000;

  private boolean hasSizeLimit;
  private final boolean[] mayBeOverridden;
  private final long[] deletedBelow;

  SimTopic(String name, long id, int partitions, int replicas, Map<String, String> configs) {
    this.name = name;
    this.id = id;
    this.partitions = partitions;
    this.replicas = replicas;
    mayBeOverridden = new boolean[partitions];
    deletedBelow = new long[partitions];
    lowestMinimum = (replicas + 1) / 2;
    String minimum = configs.get("min.insync.replicas");
    if (minimum != null) {
      lowestMinimum = Integer.parseInt(minimum);
    }
    mayBeSet(configs);
  }

  /** Notes settings that may take effect. */
  void mayBeSet(Map<String, String> configs) {
    configs.forEach(
        (key, value) -> {
          switch (key) {
            case "min.insync.replicas" -> mayHaveMinimum(Integer.parseInt(value));
            case "cleanup.policy" -> {
              compacted |= value.contains("compact");
              deletes = value.contains("delete");
            }
            case "retention.ms" -> {
              hasRetention = true;
              if (Long.parseLong(value) >= 0) {
                retentionMillis = Math.min(retentionMillis, Long.parseLong(value));
              }
            }
            case "retention.bytes" -> {
              hasRetention = true;
              hasSizeLimit = true;
            }
            case "delete.retention.ms" ->
                tombstoneMillis = Math.min(tombstoneMillis, Long.parseLong(value));
            case "unclean.leader.election.enable" -> {
              if (Boolean.parseBoolean(value)) {
                Arrays.fill(mayBeOverridden, true);
              }
            }
            default -> {}
          }
        });
  }

  void mayHaveMinimum(int minimum) {
    lowestMinimum = Math.min(lowestMinimum, minimum);
  }

  void allowOverride(int partition) {
    mayBeOverridden[partition] = true;
  }

  boolean mayBeOverridden(int partition) {
    return mayBeOverridden[partition];
  }

  void allowDeletionBelow(int partition, long offset) {
    deletedBelow[partition] = Math.max(deletedBelow[partition], offset);
  }

  /** Whether nothing but age can explain that the partition starts there. */
  boolean onlyAgeDeletes(int partition, long startOffset) {
    return !hasSizeLimit && startOffset > deletedBelow[partition];
  }

  /** The highest that the partition's first offset may be. */
  long highestStart(int partition) {
    return hasRetention ? Long.MAX_VALUE : deletedBelow[partition];
  }

  GroupId group(int partition) {
    return new GroupId(id, partition);
  }

  @Override
  public String toString() {
    return name;
  }
}
