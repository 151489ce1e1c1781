package dev.quorumlog.broker.service.api;

import dev.quorumlog.v1.CommittedOffset;
import dev.quorumlog.v1.OffsetQuery;
import dev.quorumlog.v1.TopicPartition;

/** Starts the messages that name one partition. */
public final class Partitions {
  private Partitions() {}

  public static TopicPartition of(String topic, int index) {
    return TopicPartition.newBuilder().setTopic(topic).setPartition(index).build();
  }

  public static OffsetQuery.Builder query(TopicPartition of, OffsetQuery.Kind kind) {
    return OffsetQuery.newBuilder()
        .setTopic(of.getTopic())
        .setPartition(of.getPartition())
        .setKind(kind);
  }

  public static CommittedOffset.Builder position(TopicPartition in, long offset) {
    return CommittedOffset.newBuilder()
        .setTopic(in.getTopic())
        .setPartition(in.getPartition())
        .setOffset(offset);
  }
}
