package dev.quorumlog.client;

import static com.google.common.base.Preconditions.checkArgument;

import java.util.Comparator;

/** One partition of a topic. Partitions sort by topic and then by number. */
public record TopicPartition(String topic, int partition) implements Comparable<TopicPartition> {
  private static final Comparator<TopicPartition> ORDER =
      Comparator.comparing(TopicPartition::topic).thenComparingInt(TopicPartition::partition);

  public TopicPartition {
    checkArgument(partition >= 0, "partitions count from 0, so there is no %s", partition);
  }

  @Override
  public int compareTo(TopicPartition other) {
    return ORDER.compare(this, other);
  }

  @Override
  public String toString() {
    return topic + "-" + partition;
  }
}
