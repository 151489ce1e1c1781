package dev.quorumlog.admin;

import dev.quorumlog.client.Consumer;
import dev.quorumlog.client.Position;
import dev.quorumlog.client.QuorumlogException;
import dev.quorumlog.client.RebalanceListener;
import dev.quorumlog.client.TopicPartition;
import dev.quorumlog.v1.ErrorCode;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;

/** Commits what {@code consume} has printed, and carries it through a rebalance where it can. */
final class Commits implements RebalanceListener {
  private final Consumer consumer;
  private final Terminal terminal;
  private final Map<TopicPartition, Position> unstored = new HashMap<>();
  private boolean hasAssignment;

  Commits(Consumer consumer, Terminal terminal) {
    this.consumer = consumer;
    this.terminal = terminal;
  }

  /** False while the group is deciding who reads what. */
  boolean hasAssignment() {
    return hasAssignment;
  }

  void store(Map<TopicPartition, Position> printed) {
    unstored.putAll(printed);
    try {
      requireAllStored();
    } catch (QuorumlogException e) {
      // The next poll joins the group again. Any other failure would have us print without limit
      // what the next run must print again.
      if (!Set.of(
              ErrorCode.REBALANCE_IN_PROGRESS,
              ErrorCode.ILLEGAL_GENERATION,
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
  }

  @Override
  public void onRevoked(Set<TopicPartition> partitions) {
    onLost(partitions);
  }

  @Override
  public void onLost(Set<TopicPartition> partitions) {
    hasAssignment = false;
    if (!unstored.isEmpty()) {
      terminal.say(
          "Warning: the last records that were printed may not be committed, and may come again.");
      unstored.clear();
    }
  }
}
