package dev.quorumlog.broker.core.replica;

import dev.quorumlog.broker.core.cluster.Peer;
import dev.quorumlog.broker.core.host.Services;
import dev.quorumlog.internal.NodeInfo;
import dev.quorumlog.raft.Leader;
import dev.quorumlog.raft.Progress;
import dev.quorumlog.raft.quorum.Quorum;
import dev.quorumlog.raft.quorum.ReplicaId;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What full disks mean for a group that this node leads. It does without a full follower while it
 * can. Once it cannot, it takes no records, and so its followers can afford what is left to send.
 */
public final class DiskSpace {
  private DiskSpace() {}

  /** What another live broker can store before it is down to its reserve; negative once it is. */
  public static long roomBytes(Services services, int broker) {
    Peer peer = services.peers().get(broker);
    return peer == null || !peer.isLive()
        ? Long.MAX_VALUE
        : peer.heartbeat().getDiskFreeBytes() - peer.heartbeat().getDiskReserveBytes();
  }

  /** A broker whose full disk keeps the group from taking records, if there is one. */
  public static @Nullable NodeInfo blocker(Replica replica) {
    Services services = replica.services();
    if (services.health().isDiskFull()) {
      return services.peers().self();
    }
    for (ReplicaId voter : replica.raft().membership().quorum().voters()) {
      Peer peer = services.peers().get(voter.broker());
      if (peer != null && isFull(services, peer.id())) {
        return hasEnoughWithRoom(replica) ? null : peer.info();
      }
    }
    return null;
  }

  static boolean isFull(Services services, int broker) {
    Peer peer = services.peers().get(broker);
    return peer != null && peer.isLive() && peer.heartbeat().getDiskFull();
  }

  static boolean isOutOfSpace(Replica replica, Progress follower) {
    Services services = replica.services();
    int broker = follower.replica().broker();
    Peer peer = services.peers().get(broker);
    boolean full = isFull(services, broker);
    long logBytes = full || !follower.isVoter() ? replica.machine().recordBytes() : 0;
    if (peer == null || logBytes == 0) {
      return false;
    }
    long unsent = follower.unsentBytes(logBytes);
    if (unsent == 0) {
      return false;
    }
    if (!follower.isVoter()) {
      return full || unsent > roomBytes(services, broker);
    }
    // An order that frees space commits only behind the writes that were under way, and memory
    // bounds those. A follower that is further behind may use half of its reserve.
    long affordable =
        peer.heartbeat().getDiskFreeBytes() - peer.heartbeat().getDiskReserveBytes() / 2;
    return blocker(replica) == null || (follower.lacksCommitted() && unsent > affordable);
  }

  private static boolean hasEnoughWithRoom(Replica replica) {
    Leader leader = replica.raft().leadership();
    if (leader == null) {
      return false;
    }
    List<ReplicaId> withRoom =
        leader.isr().stream().filter(one -> !isFull(replica.services(), one.broker())).toList();
    Quorum quorum = replica.raft().membership().quorum();
    return withRoom.size() >= replica.target().minCopies()
        && quorum.isElectedBy(withRoom::contains);
  }
}
