package dev.quorumlog.client;

import java.util.Set;

/**
 * Hears when a group's partitions change hands. It is called inside {@code poll}, {@code
 * unsubscribe} and {@code close}, and may use the consumer. Each call names only the partitions
 * that move: the others keep their positions. Until a cluster's upgrade has ended, all of them
 * move.
 */
public interface RebalanceListener {
  /**
   * Comes before any record of these partitions, so it is the place to seek. It ends each change,
   * so it may be empty.
   */
  default void onAssigned(Set<TopicPartition> partitions) {}

  /** Comes while the partitions are still this member's, so it is the place to commit. */
  default void onRevoked(Set<TopicPartition> partitions) {}

  /** The group has dropped this member. Others may be reading, and a commit would be refused. */
  default void onLost(Set<TopicPartition> partitions) {}
}
