package dev.quorumlog.broker.core.partition.read;

import dev.quorumlog.broker.core.cluster.Directory;
import dev.quorumlog.broker.core.metadata.ClusterMetadata;
import dev.quorumlog.broker.core.replica.MissedOverride;
import dev.quorumlog.broker.core.replica.Replica;
import dev.quorumlog.internal.NodeRecord;
import dev.quorumlog.raft.Leader;
import dev.quorumlog.raft.Progress;
import dev.quorumlog.raft.RaftLog;
import dev.quorumlog.raft.quorum.ReplicaId;
import dev.quorumlog.v1.PartitionRead;
import java.util.List;
import java.util.OptionalInt;

/** Lets a reader that names its rack read from a follower there. */
final class NearestRack {
  private NearestRack() {}

  /** A follower of the release before format 2 would send the reader straight back. */
  static boolean isAskedFor(Replica replica, PartitionRead read) {
    ClusterMetadata metadata = replica.services().metadata();
    return !read.getRack().isEmpty()
        && !read.getWithAges()
        && metadata.settings().readsFromNearestRack()
        && metadata.hasFormat(2);
  }

  /** Whether a copy follows a live leader that counts it as in sync, and so is nearly current. */
  static boolean mayServe(Replica replica) {
    ReplicaId leader = replica.raft().leader();
    Directory.Listing listing = replica.services().directory().get(replica.group());
    return leader != null
        && !replica.raft().isLeader()
        && replica.services().peers().bootOf(leader) != 0
        && listing != null
        && listing.term() == replica.raft().term()
        && listing.isr().contains(replica.services().nodeId())
        && !MissedOverride.discardsCommitted(replica)
        && !replica.applier().hasMetUnknown();
  }

  /** On the leader: a follower in the reader's rack that has all before its offset. */
  static OptionalInt choose(Replica replica, PartitionRead read) {
    Leader leader = replica.raft().leadership();
    if (!isAskedFor(replica, read)
        || leader == null
        || isIn(replica, replica.services().nodeId(), read.getRack())) {
      return OptionalInt.empty();
    }
    List<Integer> near =
        leader.followers().stream()
            .filter(follower -> isIn(replica, follower.replica().broker(), read.getRack()))
            .filter(follower -> leader.isr().contains(follower.replica()))
            .filter(follower -> replica.services().peers().bootOf(follower.replica()) != 0)
            .filter(follower -> reaches(replica, follower, read.getOffset()))
            .map(follower -> follower.replica().broker())
            .toList();
    return near.isEmpty()
        ? OptionalInt.empty()
        : OptionalInt.of(near.get(read.getPartition() % near.size()));
  }

  private static boolean reaches(Replica replica, Progress follower, long offset) {
    RaftLog log = replica.raft().log();
    long match = follower.matchIndex();
    return match >= replica.raft().commitIndex()
        || (match >= log.tailIndex() && log.entry(match).position().endOffset() >= offset);
  }

  private static boolean isIn(Replica replica, int broker, String rack) {
    NodeRecord node = replica.services().metadata().node(broker);
    return node != null && node.getInfo().getRack().equals(rack);
  }
}
