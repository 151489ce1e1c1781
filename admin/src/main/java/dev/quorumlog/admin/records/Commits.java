package dev.quorumlog.admin.records;

import com.google.common.collect.Maps;
import dev.quorumlog.admin.command.Terminal;
import dev.quorumlog.client.Consumer;
import dev.quorumlog.client.ConsumerRecord;
import dev.quorumlog.client.Position;
import dev.quorumlog.client.QuorumlogException;
import dev.quorumlog.client.RebalanceListener;
import dev.quorumlog.client.TopicPartition;
import dev.quorumlog.v1.ErrorCode;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;

/** Commits what {@code consume} has printed, and carries it through a rebalance where it can. */
final class Commits implements RebalanceListener {
  private final Consumer consumer;
  private final Terminal terminal;
  private final Map<TopicPartition, Position> unstored = new HashMap<>();
  private final Map<TopicPartition, Long> reached = new HashMap<>();

  /** Where the consumer's position is past a record that was not printed. */
  private final Set<TopicPartition> cutShort = new HashSet<>();

  private boolean hasAssignment;

  Commits(Consumer consumer, Terminal terminal) {
    this.consumer = consumer;
    this.terminal = terminal;
  }

  /** False while the group is deciding who reads what. */
  boolean hasAssignment() {
    return hasAssignment;
  }

  /** A position can also move with no record: to where reading starts, or over a gap. */
  void store(List<ConsumerRecord> polled, List<ConsumerRecord> printed) {
    Map<TopicPartition, Position> positions = new HashMap<>();
    printed.forEach(record -> positions.put(record.topicPartition(), record.nextPosition()));
    for (ConsumerRecord record : polled) {
      Position last = positions.get(record.topicPartition());
      if (last == null || record.offset() >= last.offset()) {
        cutShort.add(record.topicPartition());
      }
    }
    positions.putAll(Maps.filterKeys(consumer.positions(), each -> !cutShort.contains(each)));
    positions.forEach(
        (partition, position) -> {
          if (!Objects.equals(reached.put(partition, position.offset()), position.offset())) {
            unstored.put(partition, position);
          }
        });
    try {
      requireAllStored();
    } catch (QuorumlogException e) {
      // The next poll joins the group again. Any other failure would have us print without limit
      // what the next run must print again.
      if (!Set.of(
              ErrorCode.REBALANCE_IN_PROGRESS,
              ErrorCode.ILLEGAL_GENERATION,
              ErrorCode.STALE_MEMBER_EPOCH,
              ErrorCode.UNKNOWN_MEMBER_ID)
          .contains(e.code())) {
        throw e;
      }
    }
  }

  void requireAllStored() {
    if (!unstored.isEmpty()) {
      consumer.commit(Map.copyOf(unstored));
      unstored.clear();
    }
  }

  @Override
  public void onAssigned(Set<TopicPartition> partitions) {
    hasAssignment = true;
    reached.keySet().removeAll(partitions);
    cutShort.removeAll(partitions);
  }

  @Override
  public void onRevoked(Set<TopicPartition> partitions) {
    onLost(partitions);
  }

  @Override
  public void onLost(Set<TopicPartition> partitions) {
    hasAssignment = false;
    if (unstored.keySet().removeAll(partitions)) {
      terminal.say(
          "Warning: the last records that were printed may not be committed, and may come again.");
    }
  }
}
