package dev.quorumlog.it.load;

import dev.quorumlog.client.ConnectionSettings;
import dev.quorumlog.client.Consumer;
import dev.quorumlog.client.OffsetReset;
import dev.quorumlog.client.Position;
import dev.quorumlog.client.QuorumlogException;
import dev.quorumlog.client.TopicPartition;
import dev.quorumlog.it.history.Event.Outcome;
import dev.quorumlog.it.history.Event.Partition;
import dev.quorumlog.it.history.Event.Stored;
import dev.quorumlog.it.kit.Cluster;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** The Java consumer. */
final class GrpcMember implements Member {
  private final Consumer consumer;

  GrpcMember(Cluster cluster, String group, List<String> topics) {
    var connection =
        ConnectionSettings.of(cluster.grpcBootstrap()).withTimeout(Duration.ofSeconds(15));
    consumer =
        Consumer.builder(connection)
            .group(group)
            .autoCommit(false)
            .autoOffsetReset(OffsetReset.EARLIEST)
            .maxPollRecords(10_000)
            .sessionTimeout(Duration.ofSeconds(10))
            .maxPollInterval(Duration.ofSeconds(20))
            .build();
    consumer.subscribe(topics);
  }

  @Override
  public List<Stored> poll() {
    var records = new ArrayList<Stored>();
    try {
      for (var record : consumer.poll(Duration.ofMillis(200))) {
        var partition = new Partition(record.topic(), record.partition());
        String name = Values.nameOf(record.value().toByteArray());
        records.add(new Stored(partition, record.offset(), name));
      }
    } catch (QuorumlogException e) {
      if (!e.isRetriable()) {
        throw e;
      }
    }
    return records;
  }

  @Override
  public Outcome commit(Map<Partition, Long> nextOffsets) {
    var positions = new HashMap<TopicPartition, Position>();
    nextOffsets.forEach(
        (partition, offset) ->
            positions.put(
                new TopicPartition(partition.topic(), partition.number()), Position.at(offset)));
    try {
      consumer.commit(positions);
      return Outcome.DONE;
    } catch (QuorumlogException e) {
      return e.mayHaveBeenWritten() ? Outcome.UNKNOWN : Outcome.REFUSED;
    }
  }

  @Override
  public void close() {
    consumer.close();
  }
}
