package dev.quorumlog.admin.mirror.source;

import dev.quorumlog.client.TopicPartition;
import java.util.List;
import java.util.stream.IntStream;

/**
 * A topic as the source last described it.
 *
 * @param id empty from a Kafka before 2.8
 * @param readable whether the source's user may fetch from it, or the source does not say
 */
public record SourceTopic(
    String name, String id, int replicas, boolean readable, List<Leader> leaders) {
  /** Either is -1 where there is none. */
  public record Leader(int broker, int epoch) {}

  public List<TopicPartition> partitions() {
    return IntStream.range(0, leaders.size()).mapToObj(i -> new TopicPartition(name, i)).toList();
  }

  public int highestEpoch() {
    return leaders.stream().mapToInt(Leader::epoch).max().orElse(0);
  }
}
