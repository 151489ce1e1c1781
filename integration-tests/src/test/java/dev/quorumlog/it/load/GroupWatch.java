package dev.quorumlog.it.load;

import static java.util.concurrent.TimeUnit.SECONDS;

import dev.quorumlog.it.history.Event;
import dev.quorumlog.it.history.Event.Partition;
import dev.quorumlog.it.history.History;
import dev.quorumlog.it.kit.Cluster;
import dev.quorumlog.it.kit.Node;
import dev.quorumlog.v1.FetchOffsetsRequest;
import dev.quorumlog.v1.TopicPartition;
import io.grpc.StatusRuntimeException;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** Follows a group: how far its members have read, and what each broker says it has committed. */
final class GroupWatch extends Loop {
  private final Cluster cluster;
  private final History history;
  private final List<Partition> partitions;
  private final Map<Partition, Long> readTo = new ConcurrentHashMap<>();
  private final Map<Partition, Long> committedTo = new ConcurrentHashMap<>();
  private int turn;

  GroupWatch(String group, Cluster cluster, History history, List<Partition> partitions) {
    super(group, Duration.ofMillis(300));
    this.cluster = cluster;
    this.history = history;
    this.partitions = partitions;
  }

  void read(Partition partition, long nextOffset) {
    readTo.merge(partition, nextOffset, Math::max);
  }

  boolean hasRead(Partition partition, long endOffset) {
    return !partitions.contains(partition) || readTo.getOrDefault(partition, 0L) >= endOffset;
  }

  Map<Partition, Long> readSoFar() {
    return new HashMap<>(readTo);
  }

  /** The partitions whose committed offset is not yet past these. */
  List<String> stuckAt(Map<Partition, Long> offsets) {
    return partitions.stream()
        .filter(p -> committedTo.getOrDefault(p, 0L) <= offsets.getOrDefault(p, 0L))
        .map(partition -> "group " + name + " on " + partition)
        .toList();
  }

  @Override
  void step() {
    var request = FetchOffsetsRequest.newBuilder().setGroup(name);
    for (Partition partition : partitions) {
      request.addPartitions(
          TopicPartition.newBuilder().setTopic(partition.topic()).setPartition(partition.number()));
    }
    List<Node> brokers = cluster.brokers();
    Node asked = brokers.get(turn++ % brokers.size());
    long start = history.nowMicros();
    try {
      var answer = asked.groups().withDeadlineAfter(3, SECONDS).fetchOffsets(request.build());
      long end = history.nowMicros();
      for (var committed : answer.getOffsetsList()) {
        var partition = new Partition(committed.getTopic(), committed.getPartition());
        history.add(new Event.Committed(name, partition, committed.getOffset(), start, end));
        committedTo.put(partition, committed.getOffset());
      }
    } catch (StatusRuntimeException unanswered) {
      // A question with no answer shows nothing.
    }
  }

  @Override
  void end() {}
}
