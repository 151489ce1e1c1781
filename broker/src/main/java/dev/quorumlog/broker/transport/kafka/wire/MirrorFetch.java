package dev.quorumlog.broker.transport.kafka.wire;

import com.google.common.primitives.Longs;
import java.nio.ByteBuffer;
import java.util.List;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.message.FetchRequestData;
import org.apache.kafka.common.message.FetchResponseData.PartitionData;
import org.apache.kafka.common.protocol.types.RawTaggedField;

/**
 * What a mirror adds to Kafka's Fetch when its source is a cluster of ours. It gets the stored
 * batches with nothing added for clients' sake, and their ages, since retention here does not go by
 * timestamps. Both ends use this class.
 */
public final class MirrorFetch {
  private static final String RACK = "(quorumlog mirror)";

  /** Far above the tags that Kafka uses. */
  private static final int AGES_TAG = 10_000;

  private MirrorFetch() {}

  /** The rack that a mirror names in a fetch of that topic. Kafka is told of none. */
  public static String rackFor(Uuid topicId) {
    return TopicIds.toUuid(TopicIds.fromUuid(topicId)).equals(topicId) ? RACK : "";
  }

  public static boolean isAskedBy(FetchRequestData request) {
    return RACK.equals(request.rackId());
  }

  public static void addAges(PartitionData answer, List<Long> agesMillis) {
    if (!agesMillis.isEmpty()) {
      ByteBuffer bytes = ByteBuffer.allocate(agesMillis.size() * Long.BYTES);
      bytes.asLongBuffer().put(Longs.toArray(agesMillis));
      answer.unknownTaggedFields().add(new RawTaggedField(AGES_TAG, bytes.array()));
    }
  }

  /** One for each batch, or none. */
  public static List<Long> agesIn(PartitionData answer) {
    for (RawTaggedField field : answer.unknownTaggedFields()) {
      if (field.tag() == AGES_TAG) {
        long[] ages = new long[field.size() / Long.BYTES];
        ByteBuffer.wrap(field.data()).asLongBuffer().get(ages);
        return Longs.asList(ages);
      }
    }
    return List.of();
  }
}
