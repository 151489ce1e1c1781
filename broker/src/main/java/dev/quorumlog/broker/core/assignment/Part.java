package dev.quorumlog.broker.core.assignment;

import dev.quorumlog.v1.PartitionSet;
import dev.quorumlog.v1.TopicPartitions;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;

/** A partition to assign. It has its topic's name too, so that it outlasts the topic. */
public record Part(long topicId, String topic, int index) implements Comparable<Part> {
  /** Clients read by name, so to them a topic that was made again has the same partitions. */
  public static final Comparator<Part> BY_NAME =
      Comparator.comparing(Part::topic).thenComparingInt(Part::index);

  public static List<Part> decode(PartitionSet set) {
    List<Part> parts = new ArrayList<>();
    for (TopicPartitions topic : set.getTopicsList()) {
      for (int index : topic.getPartitionsList()) {
        parts.add(new Part(topic.getTopicId(), topic.getTopic(), index));
      }
    }
    return parts;
  }

  /** The partitions must come in their order. */
  public static PartitionSet encode(Iterable<Part> parts) {
    PartitionSet.Builder set = PartitionSet.newBuilder();
    TopicPartitions.Builder topic = null;
    for (Part part : parts) {
      if (topic == null || topic.getTopicId() != part.topicId) {
        topic = set.addTopicsBuilder().setTopicId(part.topicId).setTopic(part.topic);
      }
      topic.addPartitions(part.index);
    }
    return set.build();
  }

  /** It leaves out the name, which a member need not send. */
  @Override
  public int compareTo(Part other) {
    int order = Long.compare(topicId, other.topicId);
    return order == 0 ? Integer.compare(index, other.index) : order;
  }
}
