package dev.quorumlog.broker.contract.env;

import dev.quorumlog.internal.GroupName;

/** Names a Raft group: a partition of a topic, a coordinator's table, or the controller's group. */
public record GroupId(long topic, int partition) implements Comparable<GroupId> {
  public static final GroupId CONTROLLER = new GroupId(0, 0);

  /** The id of the internal topic whose partitions hold committed offsets. */
  public static final long OFFSETS_TOPIC = 1;

  /** The id of the internal topic whose partitions hold transactional ids. */
  public static final long TRANSACTIONS_TOPIC = 2;

  /** The lowest id of a user's topic. */
  public static final long FIRST_USERS_TOPIC = TRANSACTIONS_TOPIC + 1;

  public static GroupId of(GroupName name) {
    return new GroupId(name.getTopic(), name.getPartition());
  }

  public GroupName toName() {
    return GroupName.newBuilder().setTopic(topic).setPartition(partition).build();
  }

  /** Whether the group holds records, rather than a table. */
  public boolean holdsRecords() {
    return topic >= FIRST_USERS_TOPIC;
  }

  @Override
  public int compareTo(GroupId other) {
    return topic != other.topic
        ? Long.compare(topic, other.topic)
        : Integer.compare(partition, other.partition);
  }

  @Override
  public String toString() {
    return Long.toHexString(topic) + "/" + partition;
  }
}
