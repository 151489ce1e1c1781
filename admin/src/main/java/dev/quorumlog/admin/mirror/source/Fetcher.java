package dev.quorumlog.admin.mirror.source;

import com.google.common.net.HostAndPort;
import dev.quorumlog.admin.command.CommandFailedException;
import dev.quorumlog.admin.command.Problems;
import dev.quorumlog.broker.transport.kafka.wire.MirrorFetch;
import dev.quorumlog.client.QuorumlogException;
import dev.quorumlog.client.TopicPartition;
import dev.quorumlog.records.BatchHeader;
import dev.quorumlog.v1.Isolation;
import dev.quorumlog.v1.PartitionRead;
import dev.quorumlog.v1.ReadResult;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.message.FetchResponseData.FetchableTopicResponse;
import org.apache.kafka.common.message.FetchResponseData.PartitionData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.requests.FetchRequest;
import org.apache.kafka.common.requests.FetchResponse;

/** Reads the source's batches as they are stored. For one thread. */
public final class Fetcher implements AutoCloseable {
  /** The most that is asked for at once. The first batch comes whatever its size. */
  public static final int MAX_BYTES = 4 << 20;

  private static final short LAST_VERSION_BY_NAME = 12;

  /** It is refused unless the topic and its leader are still those that are named here. */
  public record Want(SourceTopic topic, int partition, long offset, int maxBytes) {
    public SourceTopic.Leader leader() {
      return topic.leaders().get(partition);
    }

    TopicPartition name() {
      return new TopicPartition(topic.name(), partition);
    }

    private Uuid topicId() {
      return topic.id().isEmpty() ? Uuid.ZERO_UUID : Uuid.fromString(topic.id());
    }
  }

  private final Source source;
  private final Link link;

  Fetcher(Source source, Link link) {
    this.source = source;
    this.link = link;
  }

  /** Reads one partition from its present leader, or throws its refusal. */
  public ReadResult read(PartitionRead read) {
    SourceTopic topic = source.topics().get(read.getTopic());
    if (topic == null || read.getPartition() >= topic.leaders().size()) {
      throw new CommandFailedException("The source no longer has topic " + read.getTopic() + ".");
    }
    int bytes = read.getMaxBytes() > 0 ? read.getMaxBytes() : MAX_BYTES;
    try {
      var want = new Want(topic, read.getPartition(), read.getOffset(), bytes);
      ReadResult result = fetch(List.of(want), read.getIsolation()).get(0);
      Problems.throwIfRefused(result.getRefusal());
      return result;
    } catch (QuorumlogException e) {
      source.refreshUnlessFresh();
      throw e;
    }
  }

  /**
   * Reads partitions that have one leader, without waiting, and no more in all than one of them
   * wants. Each has its own result, in order.
   */
  public List<ReadResult> fetch(List<Want> wants, Isolation isolation) {
    Map<org.apache.kafka.common.TopicPartition, FetchRequest.PartitionData> asked =
        new LinkedHashMap<>();
    Map<Uuid, String> names = new HashMap<>();
    for (Want want : wants) {
      names.put(want.topicId(), want.topic().name());
      asked.put(
          new org.apache.kafka.common.TopicPartition(want.topic().name(), want.partition()),
          new FetchRequest.PartitionData(
              want.topicId(),
              want.offset(),
              FetchRequest.INVALID_LOG_START_OFFSET,
              want.maxBytes(),
              Optional.of(want.leader().epoch()).filter(epoch -> epoch >= 0)));
    }
    Want first = wants.get(0);
    short version =
        names.containsKey(Uuid.ZERO_UUID) ? LAST_VERSION_BY_NAME : ApiKeys.FETCH.latestVersion();
    var request =
        FetchRequest.Builder.forConsumer(version, 0, 0, asked)
            .setMaxBytes(wants.stream().mapToInt(Want::maxBytes).max().orElseThrow())
            .rackId(MirrorFetch.rackFor(first.topicId()))
            .isolationLevel(
                isolation == Isolation.READ_COMMITTED
                    ? IsolationLevel.READ_COMMITTED
                    : IsolationLevel.READ_UNCOMMITTED);
    HostAndPort leader = source.addressOf(first.leader().broker(), first.name());
    var answer = ((FetchResponse) link.call(leader, request).responseBody()).data();
    if (answer.errorCode() != 0) {
      throw QuorumlogException.of(Failures.refusal(answer.errorCode(), "a fetch"));
    }
    Map<TopicPartition, ReadResult> results = new HashMap<>();
    for (FetchableTopicResponse topic : answer.responses()) {
      String name = topic.topic().isEmpty() ? names.get(topic.topicId()) : topic.topic();
      for (PartitionData data : topic.partitions()) {
        var partition = new TopicPartition(Objects.requireNonNull(name), data.partitionIndex());
        results.put(partition, resultOf(partition, data));
      }
    }
    // A source that throttles this client answers for no partition.
    var throttled = ReadResult.newBuilder().setEndIsLowerBound(true).build();
    return wants.stream().map(want -> results.getOrDefault(want.name(), throttled)).toList();
  }

  private static ReadResult resultOf(TopicPartition partition, PartitionData data) {
    var result = ReadResult.newBuilder();
    if (data.errorCode() != 0) {
      return result.setRefusal(Failures.refusal(data.errorCode(), "to read " + partition)).build();
    }
    result
        .setStartOffset(data.logStartOffset())
        .setStableOffset(data.lastStableOffset())
        .setEndOffset(data.highWatermark())
        .addAllBatches(WireBatches.split((MemoryRecords) FetchResponse.recordsOrFail(data)))
        .setTimeMs(System.currentTimeMillis());
    if (data.abortedTransactions() != null) {
      data.abortedTransactions()
          .forEach(
              aborted ->
                  result
                      .addAbortedTransactionsBuilder()
                      .setProducerId(aborted.producerId())
                      .setFirstOffset(aborted.firstOffset()));
    }
    List<Long> ages = MirrorFetch.agesIn(data);
    for (int i = 0; i < result.getBatchesCount(); i++) {
      // Kafka's retention goes by timestamps.
      long timestamp = BatchHeader.of(result.getBatches(i)).maxTimestamp();
      long byTimestamp = timestamp < 0 ? 0 : Math.max(0, result.getTimeMs() - timestamp);
      result.addAgesMs(i < ages.size() ? ages.get(i) : byTimestamp);
    }
    return result.build();
  }

  @Override
  public void close() {
    link.close();
  }
}
