package dev.quorumlog.client;

import com.google.protobuf.ByteString;
import dev.quorumlog.records.Header;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A committed record. Its key and value are views of the fetch that it came in, and keep that fetch
 * in memory: copy those that you hold for long.
 *
 * @param leaderEpoch of the leader that wrote it
 */
public record ConsumerRecord(
    String topic,
    int partition,
    long offset,
    long timestamp,
    @Nullable ByteString key,
    @Nullable ByteString value,
    List<Header> headers,
    int leaderEpoch) {

  public TopicPartition topicPartition() {
    return new TopicPartition(topic, partition);
  }

  /** What to commit, or to store, once this record has been dealt with. */
  public Position nextPosition() {
    return new Position(offset + 1, leaderEpoch, "");
  }
}
