package dev.quorumlog.admin.copy;

import dev.quorumlog.client.TopicPartition;
import dev.quorumlog.v1.CommittedOffset;
import dev.quorumlog.v1.SharePosition;

/** A group's offset. It has no leader epoch, since the target has epochs of its own. */
public record Commit(String topic, int partition, long offset, String metadata) {
  static Commit of(CommittedOffset each) {
    return new Commit(each.getTopic(), each.getPartition(), each.getOffset(), each.getMetadata());
  }

  public TopicPartition topicPartition() {
    return new TopicPartition(topic, partition);
  }

  CommittedOffset asOffset() {
    return CommittedOffset.newBuilder()
        .setTopic(topic)
        .setPartition(partition)
        .setOffset(offset)
        .setMetadata(metadata)
        .build();
  }

  public SharePosition asPosition() {
    return SharePosition.newBuilder()
        .setTopic(topic)
        .setPartition(partition)
        .setStartOffset(offset)
        .build();
  }

  /** A client may commit any number, and one past the end would have it skip what comes later. */
  public Commit within(long endOffset) {
    return new Commit(topic, partition, Math.min(offset, endOffset), metadata);
  }
}
