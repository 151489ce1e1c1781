package dev.quorumlog.broker.core.metadata;

import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.broker.contract.settings.ClusterSettings;
import java.util.Arrays;
import java.util.OptionalInt;

/** A topic whose partitions are the tables of one kind of coordinator. It is made on first use. */
public enum InternalTopic {
  OFFSETS(GroupId.OFFSETS_TOPIC, "__consumer_offsets", "committed offsets", "group describe"),
  TRANSACTIONS(
      GroupId.TRANSACTIONS_TOPIC, "__transaction_state", "transactions", "transaction list");

  private final long id;
  private final String topicName;
  private final String contents;
  private final String command;

  InternalTopic(long id, String topicName, String contents, String command) {
    this.id = id;
    this.topicName = topicName;
    this.contents = contents;
    this.command = command;
  }

  /** The one with that topic id, which must be the id of one. */
  public static InternalTopic of(long id) {
    return Arrays.stream(values()).filter(topic -> topic.id == id).findFirst().orElseThrow();
  }

  public static boolean isNamed(String name) {
    return Arrays.stream(values()).anyMatch(topic -> topic.topicName.equals(name));
  }

  public long id() {
    return id;
  }

  public String topicName() {
    return topicName;
  }

  /** What it holds, for a message. */
  public String contents() {
    return contents;
  }

  /** Why its partitions cannot be read or written as a log. */
  public String holdsNoRecords() {
    return "%s holds no records. `quorumlog %s` shows %s.".formatted(topicName, command, contents);
  }

  public int partitions(ClusterSettings settings) {
    return this == OFFSETS ? settings.offsetsPartitions() : settings.transactionsPartitions();
  }

  /** Unless they have a setting of their own, transactions get as many copies as offsets. */
  public OptionalInt replicationFactor(ClusterSettings settings) {
    OptionalInt own = settings.transactionsReplicationFactor();
    return this == TRANSACTIONS && own.isPresent() ? own : settings.offsetsReplicationFactor();
  }
}
