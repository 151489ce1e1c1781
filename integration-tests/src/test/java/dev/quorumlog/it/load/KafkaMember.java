package dev.quorumlog.it.load;

import dev.quorumlog.it.history.Event.Outcome;
import dev.quorumlog.it.history.Event.Partition;
import dev.quorumlog.it.history.Event.Stored;
import dev.quorumlog.it.kit.Cluster;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.CloseOptions;
import org.apache.kafka.clients.consumer.CommitFailedException;
import org.apache.kafka.clients.consumer.GroupProtocol;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.RebalanceInProgressException;
import org.apache.kafka.common.errors.RetriableException;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;

/** Kafka's own consumer. */
final class KafkaMember implements Member {
  private final KafkaConsumer<byte[], byte[]> consumer;

  KafkaMember(
      Cluster cluster,
      String group,
      List<String> topics,
      boolean readCommitted,
      GroupProtocol protocol) {
    var settings = new HashMap<String, Object>();
    settings.put("bootstrap.servers", cluster.kafkaBootstrap());
    settings.put("group.id", group);
    settings.put("group.protocol", protocol.name);
    settings.put("enable.auto.commit", false);
    settings.put("auto.offset.reset", "earliest");
    settings.put("isolation.level", readCommitted ? "read_committed" : "read_uncommitted");
    settings.put("max.poll.records", 10_000);
    if (protocol == GroupProtocol.CLASSIC) {
      settings.put("session.timeout.ms", 10_000);
      settings.put("heartbeat.interval.ms", 1_000);
    }
    settings.put("max.poll.interval.ms", 20_000);
    settings.put("request.timeout.ms", 5_000);
    consumer =
        new KafkaConsumer<>(settings, new ByteArrayDeserializer(), new ByteArrayDeserializer());
    consumer.subscribe(topics);
  }

  @Override
  public List<Stored> poll() {
    var records = new ArrayList<Stored>();
    for (var record : consumer.poll(Duration.ofMillis(200))) {
      var partition = new Partition(record.topic(), record.partition());
      records.add(new Stored(partition, record.offset(), Values.nameOf(record.value())));
    }
    return records;
  }

  @Override
  public Outcome commit(Map<Partition, Long> nextOffsets) {
    var offsets = new HashMap<TopicPartition, OffsetAndMetadata>();
    nextOffsets.forEach(
        (partition, offset) ->
            offsets.put(
                new TopicPartition(partition.topic(), partition.number()),
                new OffsetAndMetadata(offset)));
    try {
      consumer.commitSync(offsets, Duration.ofSeconds(5));
      return Outcome.DONE;
    } catch (CommitFailedException | RebalanceInProgressException | RetriableException e) {
      // The client retries inside the call, so even a refusal may follow a try that was stored.
      return Outcome.UNKNOWN;
    }
  }

  @Override
  public void close() {
    consumer.close(CloseOptions.timeout(Duration.ofSeconds(5)));
  }
}
