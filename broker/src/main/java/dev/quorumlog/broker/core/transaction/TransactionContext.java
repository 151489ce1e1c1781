package dev.quorumlog.broker.core.transaction;

import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.broker.core.cluster.Timers;
import dev.quorumlog.broker.core.coordinator.CoordinatorContext;
import dev.quorumlog.broker.core.metadata.ClusterMetadata;
import dev.quorumlog.internal.Marker;
import java.util.List;
import java.util.function.Consumer;

/** What a transaction coordinator knows of its node and of the cluster, and how it reaches them. */
public interface TransactionContext extends CoordinatorContext {
  /** The Raft term of the transactions partition. */
  long term();

  /** It may lag a little. */
  ClusterMetadata metadata();

  Timers timers();

  /** Gives the offsets partition of a consumer group, and has those made if there are none. */
  void locateGroup(String group, Reply<GroupId> reply);

  /** The node that is thought to lead a partition; negative if there is none. */
  int leaderOf(GroupId partition);

  /** Sends a marker to partitions that one node leads, and gives those that have it for good. */
  void mark(int node, Marker marker, List<GroupId> partitions, Consumer<List<GroupId>> then);
}
