package dev.quorumlog.client;

import java.util.Set;

/**
 * Hears when a group's partitions change hands. It is called inside {@code poll}, {@code
 * unsubscribe} and {@code close}, and may use the consumer. At a rebalance every member gives up
 * all its partitions and is then assigned anew.
 */
public interface RebalanceListener {
  /** Comes before any record of these partitions, so it is the place to seek. May be empty. */
  default void onAssigned(Set<TopicPartition> partitions) {}

  /** Comes while the partitions are still this member's, so it is the place to commit. */
  default void onRevoked(Set<TopicPartition> partitions) {}

  /** The group has dropped this member. Others may be reading, and a commit would be refused. */
  default void onLost(Set<TopicPartition> partitions) {}
}
