package dev.quorumlog.it.load;

import static java.util.stream.Collectors.toMap;

import com.google.common.util.concurrent.Futures;
import com.google.common.util.concurrent.UncheckedExecutionException;
import dev.quorumlog.it.history.Event;
import dev.quorumlog.it.history.Event.Partition;
import dev.quorumlog.it.history.History;
import dev.quorumlog.it.kit.Cluster;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.ListOffsetsOptions;
import org.apache.kafka.clients.admin.ListOffsetsResult;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.TopicPartition;

/** Follows the last stable offsets of some partitions. */
final class StableWatch extends Loop {
  private final Admin admin;
  private final History history;
  private final List<Partition> partitions;
  private final Map<Partition, Long> settledAt = new ConcurrentHashMap<>();

  StableWatch(Cluster cluster, History history, List<Partition> partitions) {
    super("stable-offsets", Duration.ofMillis(500));
    this.history = history;
    this.partitions = partitions;
    admin = Admin.create(Map.of("bootstrap.servers", cluster.kafkaBootstrap()));
  }

  /** The partitions that have not been seen with no open transaction since this time. */
  List<Partition> unsettledSince(long micros) {
    return partitions.stream().filter(p -> settledAt.getOrDefault(p, -1L) < micros).toList();
  }

  @Override
  void step() {
    long start = history.nowMicros();
    ListOffsetsResult ends = latest(IsolationLevel.READ_UNCOMMITTED);
    ListOffsetsResult stables = latest(IsolationLevel.READ_COMMITTED);
    for (Partition partition : partitions) {
      try {
        long end = Futures.getUnchecked(ends.partitionResult(of(partition))).offset();
        long stable = Futures.getUnchecked(stables.partitionResult(of(partition))).offset();
        history.add(new Event.Stable(partition, stable, end, history.nowMicros()));
        if (stable >= end) {
          settledAt.put(partition, start);
        }
      } catch (UncheckedExecutionException unanswered) {
        // A question with no answer shows nothing.
      }
    }
  }

  private ListOffsetsResult latest(IsolationLevel level) {
    return admin.listOffsets(
        partitions.stream().collect(toMap(StableWatch::of, partition -> OffsetSpec.latest())),
        new ListOffsetsOptions(level).timeoutMs(3_000));
  }

  private static TopicPartition of(Partition partition) {
    return new TopicPartition(partition.topic(), partition.number());
  }

  @Override
  void end() {
    admin.close(Duration.ZERO);
  }
}
