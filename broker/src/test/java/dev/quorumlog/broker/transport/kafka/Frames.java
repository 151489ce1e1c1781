package dev.quorumlog.broker.transport.kafka;

import com.google.protobuf.ByteString;
import dev.quorumlog.broker.transport.kafka.wire.TopicIds;
import dev.quorumlog.records.Compression;
import java.nio.ByteBuffer;
import java.util.List;
import org.apache.kafka.common.message.FetchRequestData;
import org.apache.kafka.common.message.FetchRequestData.FetchPartition;
import org.apache.kafka.common.message.FetchRequestData.FetchTopic;
import org.apache.kafka.common.message.ProduceRequestData;
import org.apache.kafka.common.message.ProduceRequestData.PartitionProduceData;
import org.apache.kafka.common.message.ProduceRequestData.TopicProduceData;
import org.apache.kafka.common.message.RequestHeaderData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.ApiMessage;
import org.apache.kafka.common.protocol.MessageUtil;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.SimpleRecord;

/** Requests as Kafka's own classes write them. */
final class Frames {
  private Frames() {}

  static byte[] of(ApiMessage request, int version, int correlationId) {
    short headerVersion = ApiKeys.forId(request.apiKey()).requestHeaderVersion((short) version);
    RequestHeaderData header =
        new RequestHeaderData()
            .setRequestApiKey(request.apiKey())
            .setRequestApiVersion((short) version)
            .setCorrelationId(correlationId)
            .setClientId("test");
    ByteBuffer head = MessageUtil.toByteBufferAccessor(header, headerVersion).buffer();
    ByteBuffer body = MessageUtil.toByteBufferAccessor(request, (short) version).buffer();
    int size = head.remaining() + body.remaining();
    return ByteBuffer.allocate(4 + size).putInt(size).put(head).put(body).array();
  }

  static byte[] batch(int valueBytes) {
    return batch(Compression.NONE, List.of(new byte[valueBytes]));
  }

  static byte[] batch(Compression compression, List<byte[]> values) {
    MemoryRecords records =
        MemoryRecords.withRecords(
            org.apache.kafka.common.compress.Compression.of(compression.toString()).build(),
            values.stream()
                .map(value -> new SimpleRecord(1000, null, value))
                .toArray(SimpleRecord[]::new));
    return ByteString.copyFrom(records.buffer()).toByteArray();
  }

  /** The batches go to partitions 0, 1 and so on of topic "t". */
  static ProduceRequestData produce(int acks, byte[]... batches) {
    TopicProduceData topic = new TopicProduceData().setName("t");
    for (byte[] batch : batches) {
      topic
          .partitionData()
          .add(
              new PartitionProduceData()
                  .setIndex(topic.partitionData().size())
                  .setRecords(MemoryRecords.readableRecords(ByteBuffer.wrap(batch))));
    }
    ProduceRequestData request = new ProduceRequestData().setAcks((short) acks);
    request.topicData().add(topic);
    return request;
  }

  static FetchRequestData fetch(int leaderEpoch) {
    FetchPartition partition =
        new FetchPartition().setCurrentLeaderEpoch(leaderEpoch).setPartitionMaxBytes(1 << 20);
    FetchTopic topic =
        new FetchTopic()
            .setTopic("t")
            .setTopicId(TopicIds.toUuid(7))
            .setPartitions(List.of(partition));
    return new FetchRequestData().setMinBytes(1).setMaxWaitMs(500).setTopics(List.of(topic));
  }
}
