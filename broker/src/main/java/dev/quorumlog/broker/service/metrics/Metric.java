package dev.quorumlog.broker.service.metrics;

import com.google.common.collect.ImmutableList;
import java.util.Locale;

/** The table of metrics. Both {@code /metrics} and the reference page come from it. */
public enum Metric {
  BUILD_INFO(Type.GAUGE, "Always 1.", "node", "version"),
  PRODUCED_RECORDS_TOTAL(Type.COUNTER, "Records that this broker appended as leader."),
  PRODUCED_BYTES_TOTAL(Type.COUNTER, "Bytes of the batches that this broker appended as leader."),
  FETCHED_BYTES_TOTAL(Type.COUNTER, "Bytes of the batches that this broker read for consumers."),
  FAILED_BATCHES_TOTAL(
      Type.COUNTER, "Batches that a partition refused or could not confirm.", "error"),
  THROTTLED_REQUESTS_TOTAL(Type.COUNTER, "Requests that took their client past a quota.", "quota"),
  PRODUCE_SECONDS(
      Type.HISTOGRAM, "From a checked produce request to its answer, replication included."),
  COMMIT_SECONDS(Type.HISTOGRAM, "From an offset commit to its answer."),
  FSYNC_SECONDS(Type.HISTOGRAM, "One write to the store with its fsync, shared by all partitions."),
  ELECTIONS_TOTAL(
      Type.COUNTER, "Elections that this broker won, first ones and handovers included."),
  DISCARDED_RECORDS_TOTAL(
      Type.COUNTER, "Records that this broker's replicas gave up after overrides."),
  LEADERS(Type.GAUGE, "Partitions that this broker leads."),
  REPLICAS(Type.GAUGE, "Replicas that this broker holds."),
  DISK_STUCK(Type.GAUGE, "1 while a write to this broker's disk hangs."),
  CONNECTIONS(Type.GAUGE, "Connections that this broker has accepted and holds.", "listener"),
  CLIENT_CONNECTIONS_MAX(
      Type.GAUGE, "The most that its listeners for clients hold together, given ulimit -n."),
  REFUSED_CONNECTIONS_TOTAL(
      Type.COUNTER,
      "Connections closed because of ulimit -n, max.connections or a limit on their address.",
      "listener"),
  HEAP_USED_BYTES(Type.GAUGE, "This broker's heap in use, garbage included."),
  HEAP_MAX_BYTES(Type.GAUGE, "The limit of this broker's heap."),
  GC_SECONDS_TOTAL(Type.COUNTER, "Time that this broker has spent collecting garbage."),
  HAS_CONTROLLER(Type.GAUGE, "1 while the cluster's controller has a leader."),
  PARTITIONS(Type.GAUGE, "Partitions of the cluster's topics."),
  UNDER_REPLICATED_PARTITIONS(Type.GAUGE, "Partitions of the cluster with a replica out of sync."),
  UNDER_MIN_ISR_PARTITIONS(
      Type.GAUGE,
      "Partitions of the cluster with fewer replicas in sync than min.insync.replicas."),
  OFFLINE_PARTITIONS(Type.GAUGE, "Partitions of the cluster with no leader."),
  OFFLINE_OFFSET_PARTITIONS(
      Type.GAUGE,
      "Partitions of committed offsets or of transactions with no leader. Their groups and producers cannot commit."),
  MOVING_PARTITIONS(Type.GAUGE, "Partitions of the cluster that are being moved."),
  UNCLEAN_ELECTIONS(
      Type.GAUGE, "Overrides on record in the cluster. Deleting a topic removes its own."),
  LOST_RECORDS(
      Type.GAUGE, "Records that those overrides are known to have discarded, each counted once."),
  NODE_UP(Type.GAUGE, "1 while that node is live.", "node"),
  NODE_DISK_FREE_BYTES(Type.GAUGE, "Free space on that node's volume.", "node"),
  NODE_DISK_SIZE_BYTES(Type.GAUGE, "The size of that node's volume.", "node"),
  NODE_DISK_FULL(
      Type.GAUGE,
      "1 while that node is below disk.reserve.bytes, and takes no more records.",
      "node"),
  NODE_CERTIFICATE_REMAINING_SECONDS(
      Type.GAUGE,
      "Until that listener's certificate ends, or one that vouches for it.",
      "node",
      "listener"),
  NODE_KEYS_UNUSABLE(
      Type.GAUGE,
      "1 while that listener's key or trust store has changed, and cannot be used.",
      "node",
      "listener"),
  NODE_REFILL_BYTES(Type.GAUGE, "What that node must copy to be in sync.", "node"),
  NODE_DAMAGE_FOUND_TOTAL(
      Type.COUNTER, "Damaged entries that any reader has met on that node.", "node"),
  NODE_DAMAGE_REPAIRED_TOTAL(
      Type.COUNTER, "Those that it has written again, or no longer needs.", "node"),
  NODE_DAMAGE_UNREPAIRED(Type.GAUGE, "Those that are still damaged.", "node"),
  NODE_REPAIR_FETCHED_BYTES_TOTAL(Type.COUNTER, "What that node was sent for its repairs.", "node"),
  NODE_FILE_REPAIRS_TOTAL(
      Type.COUNTER,
      "How often that node's store has mended its own files, such as its index.",
      "node"),
  NODE_SCRUBBED_BYTES_TOTAL(Type.COUNTER, "What that node's scrubber has read.", "node"),
  NODE_SCRUB_UNREADABLE(Type.GAUGE, "Logs and files that its latest pass could not read.", "node"),
  NODE_SCRUB_AGE_SECONDS(
      Type.GAUGE,
      "Since its last whole pass ended, across restarts. Absent before the first.",
      "node"),
  TRANSACTION_PARTITIONS(
      Type.GAUGE, "Partitions that this broker leads and in which a transaction is open."),
  TRANSACTION_OLDEST_SECONDS(
      Type.GAUGE, "How long the oldest of those transactions has held readers back; 0 if none."),
  TRANSACTION_HELD_OFFSETS(
      Type.GAUGE, "Offsets between those partitions' last stable offsets and their ends."),
  GROUP_LAG(
      Type.GAUGE,
      "Offsets between a group's commits and the ends of those partitions; for a share group, those not finished.",
      "group",
      "topic"),
  GROUP_MEMBERS(Type.GAUGE, "The members of a classic, consumer or share group.", "group", "type"),
  GROUP_HELD_UP_SECONDS(
      Type.GAUGE,
      "How long a consumer group has waited for a member to give partitions up.",
      "group"),
  GROUP_LAG_COMPLETE(Type.GAUGE, "0 if some group or partition is missing from the lag."),
  SHARE_LOCKED_RECORDS(Type.GAUGE, "Records that a share group's workers hold.", "group", "topic"),
  SHARE_UNWRITTEN_DEAD_LETTERS(
      Type.GAUGE,
      "Records that wait to be written to a share group's dead-letter topic.",
      "group",
      "topic"),
  SHARE_GIVEN_UP_TOTAL(
      Type.COUNTER,
      "Records that a share group has given up: rejected, exhausted or deleted.",
      "group",
      "topic",
      "cause"),
  REPLICA_SIZE_BYTES(
      Type.GAUGE,
      "With ?partitions=true: the size of this broker's replica.",
      "topic",
      "partition"),
  REPLICA_START_OFFSET(
      Type.GAUGE, "With ?partitions=true: its first offset.", "topic", "partition"),
  REPLICA_END_OFFSET(
      Type.GAUGE,
      "With ?partitions=true: the offset after its last committed record.",
      "topic",
      "partition");

  private enum Type {
    COUNTER,
    GAUGE,
    HISTOGRAM
  }

  private final Type type;
  private final String help;
  private final ImmutableList<String> labels;

  Metric(Type type, String help, String... labels) {
    this.type = type;
    this.help = help;
    this.labels = ImmutableList.copyOf(labels);
  }

  String exposedName() {
    return "quorumlog_" + name().toLowerCase(Locale.ROOT);
  }

  String type() {
    return type.name().toLowerCase(Locale.ROOT);
  }

  String help() {
    return help;
  }

  ImmutableList<String> labels() {
    return labels;
  }
}
