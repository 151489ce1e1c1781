package dev.quorumlog.broker.core.controller;

import com.google.common.collect.ImmutableList;
import dev.quorumlog.broker.core.cluster.Peer;
import dev.quorumlog.broker.core.host.Services;
import dev.quorumlog.broker.core.metadata.ClusterMetadata;
import dev.quorumlog.internal.NodeRecord;
import dev.quorumlog.raft.Membership;
import dev.quorumlog.raft.Target;
import dev.quorumlog.raft.quorum.Quorum;
import dev.quorumlog.raft.quorum.ReplicaId;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** Chooses who votes in the controller's group. Every other node follows it as a learner. */
public final class ControllerVoters {
  /** A voter that has been down this long gives its vote to a live node, if there is one. */
  private static final int ABSENCE_MILLIS = 60_000;

  private ControllerVoters() {}

  public static Target target(Services services, Membership membership) {
    ClusterMetadata metadata = services.metadata();
    Quorum quorum =
        membership.quorum() instanceof Quorum.Joint joint ? joint.incoming() : membership.quorum();
    Map<Integer, ReplicaId> everyone = new TreeMap<>();
    List<Integer> holders = quorum.voters().stream().map(ReplicaId::broker).toList();
    List<Integer> candidates = new ArrayList<>();
    for (ReplicaId founder : quorum.voters()) {
      if (metadata.node(founder.broker()) == null) {
        everyone.put(founder.broker(), founder);
        candidates.add(founder.broker());
      }
    }
    for (NodeRecord node : metadata.nodes()) {
      int id = node.getInfo().getId();
      everyone.put(id, new ReplicaId(id, node.getInfo().getIncarnation(), 0));
      boolean present = holders.contains(id) || services.peers().isLive(id);
      if (node.getInfo().getController() && !node.getDecommissioning() && present) {
        candidates.add(id);
      }
    }
    // After `cluster recover`, a mere broker may vote until a node with the controller role can.
    List<Integer> voterIds =
        candidates.isEmpty()
            ? holders
            : candidates.stream()
                .sorted(
                    Comparator.comparing((Integer id) -> isLongGone(services, id))
                        .thenComparing(id -> !holders.contains(id))
                        .thenComparing(id -> id))
                .limit(
                    Math.max(
                        metadata.cluster().getControllerSeats(),
                        metadata.cluster().getControllerSeats() == 0 ? holders.size() : 1))
                .toList();
    ImmutableList.Builder<ReplicaId> voters = ImmutableList.builder();
    ImmutableList.Builder<ReplicaId> observers = ImmutableList.builder();
    everyone.forEach((id, replica) -> (voterIds.contains(id) ? voters : observers).add(replica));
    return new Target(
        voters.build(), observers.build(), 1, false, metadata.settings().replicaLagMillis(), 0);
  }

  private static boolean isLongGone(Services services, int id) {
    Peer peer = services.peers().get(id);
    return peer != null
        && !peer.isLive()
        && services.nowMillis() - peer.changedAt() > ABSENCE_MILLIS;
  }
}
