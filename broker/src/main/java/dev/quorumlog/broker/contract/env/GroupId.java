package dev.quorumlog.broker.contract.env;

import dev.quorumlog.internal.GroupName;

/** Names a Raft group: a partition of a topic, an offset group, or the controller's group. */
public record GroupId(long topic, int partition) implements Comparable<GroupId> {
  public static final GroupId CONTROLLER = new GroupId(0, 0);

  /** The id of the internal topic whose partitions hold committed offsets. */
  public static final long OFFSETS_TOPIC = 1;

  public static GroupId of(GroupName name) {
    return new GroupId(name.getTopic(), name.getPartition());
  }

  public GroupName toName() {
    return GroupName.newBuilder().setTopic(topic).setPartition(partition).build();
  }

  /** Whether the group holds records, rather than a table. */
  public boolean holdsRecords() {
    return topic > OFFSETS_TOPIC;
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
