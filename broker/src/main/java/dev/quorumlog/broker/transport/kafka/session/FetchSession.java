package dev.quorumlog.broker.transport.kafka.session;

import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.message.FetchRequestData;
import org.apache.kafka.common.message.FetchRequestData.FetchPartition;
import org.apache.kafka.common.message.FetchRequestData.FetchTopic;
import org.apache.kafka.common.message.FetchRequestData.ForgottenTopic;
import org.apache.kafka.common.message.FetchResponseData;
import org.apache.kafka.common.message.FetchResponseData.FetchableTopicResponse;
import org.apache.kafka.common.message.FetchResponseData.PartitionData;

/** What one consumer last asked of each partition, and what it was last told. */
final class FetchSession {
  /** A version has either the name or the id, and leaves the other empty. */
  private record Key(String topic, Uuid topicId, int partition) {}

  private record Bounds(long start, long stable, long end) {}

  private final int id;
  private final short version;

  /** In the order of their claim on an answer. */
  private final Map<Key, FetchPartition> asked = new LinkedHashMap<>();

  private final Map<Key, Bounds> told = new HashMap<>();
  private int nextEpoch;
  private long nameChars;

  FetchSession(int id, short version) {
    this.id = id;
    this.version = version;
  }

  int id() {
    return id;
  }

  boolean isOf(short requestVersion) {
    return version == requestVersion;
  }

  boolean expects(int epoch) {
    return epoch == nextEpoch;
  }

  boolean isEmpty() {
    return asked.isEmpty();
  }

  /** About the heap that it holds. */
  int sizeBytes() {
    return (int) Math.min(Integer.MAX_VALUE, 256L * (1 + asked.size()) + 2 * nameChars);
  }

  /** Takes in a request's changes, and makes it name every partition of the session. */
  void complete(FetchRequestData request) {
    nextEpoch = nextEpoch == Integer.MAX_VALUE ? 1 : nextEpoch + 1;
    for (FetchTopic topic : request.topics()) {
      for (FetchPartition partition : topic.partitions()) {
        Key key = new Key(topic.topic(), topic.topicId(), partition.partition());
        nameChars += asked.put(key, partition) == null ? key.topic().length() : 0;
      }
    }
    for (ForgottenTopic topic : request.forgottenTopicsData()) {
      for (int partition : topic.partitions()) {
        Key key = new Key(topic.topic(), topic.topicId(), partition);
        nameChars -= asked.remove(key) == null ? 0 : key.topic().length();
        told.remove(key);
      }
    }
    List<FetchTopic> topics = new ArrayList<>();
    asked.forEach(
        (key, partition) -> {
          FetchTopic last = topics.isEmpty() ? null : topics.get(topics.size() - 1);
          if (last == null
              || !last.topicId().equals(key.topicId())
              || !last.topic().equals(key.topic())) {
            last = new FetchTopic().setTopic(key.topic()).setTopicId(key.topicId());
            topics.add(last);
          }
          last.partitions().add(partition);
        });
    request.setTopics(topics);
  }

  /** Leaves only the news in an answer. The first answer of a session is all news. */
  FetchResponseData abridge(FetchResponseData answer) {
    for (FetchableTopicResponse topic : answer.responses()) {
      topic
          .partitions()
          .removeIf(
              data -> !tell(new Key(topic.topic(), topic.topicId(), data.partitionIndex()), data));
    }
    answer.responses().removeIf(topic -> topic.partitions().isEmpty());
    return answer.setSessionId(id);
  }

  private boolean tell(Key key, PartitionData data) {
    Bounds bounds =
        new Bounds(data.logStartOffset(), data.lastStableOffset(), data.highWatermark());
    boolean hasMoved = !bounds.equals(told.put(key, bounds));
    if (data.records() != null && data.records().sizeInBytes() > 0) {
      // To the back of the line, or a busy partition would keep the others out of every answer.
      asked.put(key, requireNonNull(asked.remove(key)));
      return true;
    }
    return hasMoved || data.errorCode() != 0 || data.preferredReadReplica() >= 0;
  }
}
