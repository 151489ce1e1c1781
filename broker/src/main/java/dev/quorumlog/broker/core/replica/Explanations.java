package dev.quorumlog.broker.core.replica;

import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.broker.core.cluster.Directory;
import dev.quorumlog.broker.core.host.Services;
import dev.quorumlog.broker.core.metadata.ClusterMetadata;
import dev.quorumlog.broker.core.metadata.Names;
import dev.quorumlog.broker.core.metadata.Topic;
import dev.quorumlog.raft.Leader;
import dev.quorumlog.raft.Raft;
import dev.quorumlog.raft.Terms;
import dev.quorumlog.raft.quorum.Quorum;
import dev.quorumlog.raft.quorum.ReplicaId;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.LeaderHint;
import dev.quorumlog.v1.Refusal;
import java.util.Collection;
import java.util.List;
import java.util.function.Predicate;

/** Says why a replica cannot do what it was asked, and what would help. */
public final class Explanations {
  private final Replica replica;
  private final Services services;
  private final ClusterMetadata metadata;

  Explanations(Replica replica) {
    this.replica = replica;
    services = replica.services();
    metadata = services.metadata();
  }

  /** For a node that does not lead a group, whether or not it holds a replica. */
  public static Refusal notLeader(Services services, GroupId group) {
    int leader = services.directory().leaderOf(group);
    Directory.Listing listing = services.directory().get(group);
    return notLeader(services, group, leader, listing == null ? 0 : listing.term());
  }

  public Refusal notLeader() {
    ReplicaId leader = replica.raft().leader();
    return leader == null
        ? notLeader(services, replica.group())
        : notLeader(services, replica.group(), leader.broker(), replica.raft().term());
  }

  private static Refusal notLeader(Services services, GroupId group, int leader, long term) {
    String message =
        "Broker " + services.nodeId() + " does not lead " + services.metadata().label(group);
    if (leader < 0 || leader == services.nodeId()) {
      return Refusals.of(ErrorCode.NOT_LEADER_OR_FOLLOWER, message + " now. Try again.");
    }
    return Refusals.of(ErrorCode.NOT_LEADER_OR_FOLLOWER, message + "; broker " + leader + " does.")
        .toBuilder()
        .setLeader(LeaderHint.newBuilder().setBrokerId(leader).setLeaderEpoch((int) term))
        .build();
  }

  /** For a group whose election has had its chance. */
  Refusal noQuorum() {
    return Refusals.of(
        ErrorCode.NOT_ENOUGH_REPLICAS, label() + " has no leader: " + whyLeaderless());
  }

  String tooFewInSync(Leader leader) {
    return "%s has %s in-sync replica%s and min.insync.replicas is %s. It is waiting for %s."
        .formatted(
            label(),
            leader.isr().size(),
            leader.isr().size() == 1 ? "" : "s",
            replica.target().minCopies(),
            Names.inWords(outOfSync(leader)));
  }

  String cannotShrink(Leader leader) {
    return "%s cannot go on without %s until its leader reaches a controller that has a majority."
        .formatted(label(), Names.inWords(outOfSync(leader)));
  }

  String slow() {
    return "The replicas of " + label() + " did not answer in time.";
  }

  private String whyLeaderless() {
    Raft raft = replica.raft();
    Quorum quorum = raft.membership().quorum();
    Collection<ReplicaId> needed = quorum.voters();
    if (raft.isFenced() && replica.assignment().hasChosen()) {
      needed = List.of(Names.replica(replica.assignment().getChosen()));
    } else if (quorum.usesInSyncSet() && !replica.isInSyncDoubted()) {
      needed = Names.replicas(metadata.inSync(replica.group()).getMembersList());
    }
    List<Integer> lost = brokers(needed, metadata::isLost);
    List<Integer> away =
        brokers(needed, voter -> !metadata.isLost(voter) && services.peers().bootOf(voter) == 0);
    if (!away.isEmpty()) {
      return "it is waiting for "
          + Names.inWords(away)
          + ". If the wait is hopeless, "
          + override();
    }
    if (!lost.isEmpty()) {
      String gone =
          lost.size() == needed.size() ? "every copy that could lead is" : "too many copies are";
      return gone
          + " gone with the disk of "
          + Names.inWords(lost)
          + ". Bring that disk back, or "
          + override();
    }
    if (Terms.isLast(raft.term())) {
      return "it has used up its generation's leader epochs, and the controller must start another.";
    }
    return quorum.usesInSyncSet() && services.directory().leaderOf(GroupId.CONTROLLER) < 0
        ? "with its min.insync.replicas an election needs the controller, which has no majority."
        : "its replicas have yet to elect one. Try again.";
  }

  private String override() {
    Topic topic = metadata.topic(replica.group().topic());
    return "see what `quorumlog partition elect %s %s --unclean --dry-run` would give up."
        .formatted(topic == null ? "TOPIC" : topic.name(), replica.group().partition());
  }

  private List<Integer> outOfSync(Leader leader) {
    return brokers(replica.target().voters(), voter -> !leader.isr().contains(voter));
  }

  private String label() {
    return metadata.label(replica.group());
  }

  private static List<Integer> brokers(Collection<ReplicaId> replicas, Predicate<ReplicaId> which) {
    return replicas.stream().filter(which).map(ReplicaId::broker).distinct().sorted().toList();
  }
}
