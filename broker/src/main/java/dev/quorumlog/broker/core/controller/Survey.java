package dev.quorumlog.broker.core.controller;

import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.broker.core.metadata.ClusterMetadata;
import dev.quorumlog.broker.core.metadata.Names;
import dev.quorumlog.internal.Inspection;
import dev.quorumlog.internal.PartitionRecord;
import dev.quorumlog.raft.Membership;
import dev.quorumlog.raft.Terms;
import dev.quorumlog.raft.quorum.Quorum;
import dev.quorumlog.raft.quorum.ReplicaId;
import dev.quorumlog.v1.UncleanElection;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.function.Predicate;

/** What the reachable replicas of one group said of their logs, and what follows from it. */
public record Survey(ClusterMetadata metadata, GroupId group, List<Inspection> replicas) {
  private static final Comparator<Inspection> BY_LOG =
      Comparator.comparingLong(Inspection::getLastTerm).thenComparingLong(Inspection::getLastIndex);

  /** The most complete log, by Raft's comparison, and then the least damaged. There must be one. */
  public Inspection best() {
    return replicas.stream()
        .max(BY_LOG.thenComparingInt(log -> -log.getDamagedEntries()))
        .orElseThrow();
  }

  public boolean hasLeader() {
    return replicas.stream().anyMatch(Inspection::getHasLeader);
  }

  /** The highest generation that any of them has heard of. */
  public int highestGeneration() {
    return replicas.stream()
        .mapToInt(replica -> Terms.generationOf(replica.getTerm()))
        .max()
        .orElse(0);
  }

  public Quorum quorum() {
    return quorumOf(best());
  }

  /** Whether these replicas can elect a leader by themselves, given time. */
  public boolean canElect() {
    SortedSet<ReplicaId> able = namesOf(replica -> !replica.getFenced());
    // The longest log may be a learner's, whose membership no candidate has heard of.
    Optional<Quorum> ofCandidate =
        replicas.stream()
            .filter(
                replica -> quorumOf(replica).voters().contains(Names.replica(replica.getReplica())))
            .max(BY_LOG)
            .map(Survey::quorumOf);
    return !best().getFenced()
        && !Terms.isLast(best().getTerm())
        && elects(quorum(), able)
        && ofCandidate.filter(quorum -> elects(quorum, able)).isPresent()
        && replicas.stream().anyMatch(replica -> couldWin(replica, able));
  }

  /** In a joint quorum, the only replica that may lead can be behind one whose vote it needs. */
  private boolean couldWin(Inspection candidate, SortedSet<ReplicaId> able) {
    ReplicaId name = Names.replica(candidate.getReplica());
    Quorum quorum = quorumOf(candidate);
    SortedSet<ReplicaId> votes = namesOf(voter -> BY_LOG.compare(voter, candidate) <= 0);
    return able.contains(name)
        && quorum.voters().contains(name)
        && (!quorum.usesInSyncSet() || inSync().contains(name))
        && quorum.isElectedBy(voter -> able.contains(voter) && votes.contains(voter));
  }

  private boolean elects(Quorum quorum, SortedSet<ReplicaId> able) {
    return quorum.isElectedBy(able::contains)
        && (!quorum.usesInSyncSet()
            || inSync().stream().filter(quorum.voters()::contains).anyMatch(able::contains));
  }

  private static Quorum quorumOf(Inspection replica) {
    return Membership.decode(replica.getMembership()).quorum();
  }

  /** Whether they must hold every committed entry between them, so that no override is needed. */
  boolean isLossless() {
    return Terms.generationOf(best().getLastTerm()) >= metadata.partition(group).getGeneration()
        && quorum().isMetBy(reached()::contains, inSync());
  }

  /** The other replicas that may hold something, and can still say so. */
  SortedSet<ReplicaId> others() {
    SortedSet<ReplicaId> others = known();
    others.remove(Names.replica(best().getReplica()));
    others.removeIf(metadata::isLost);
    return others;
  }

  /** The election that the best replica would win. */
  UncleanElection.Builder describe() {
    Inspection best = best();
    SortedSet<ReplicaId> away = others();
    away.removeAll(reached());
    boolean lossless = isLossless();
    return UncleanElection.newBuilder()
        .setTopic(metadata.requireTopic("", group.topic()).name())
        .setPartition(group.partition())
        .setLeader(best.getReplica().getBroker())
        .setCutOffset(best.getEndOffset())
        .setAtRiskFrom(lossless ? best.getEndOffset() : best.getCommittedEndOffset())
        .addAllAwaitedBrokers(brokers(away))
        .addAllWipedBrokers(brokers(known().stream().filter(metadata::isLost).toList()))
        .setRestartedEmpty(best.getLastIndex() == 0 && !lossless)
        .setLossless(lossless);
  }

  private SortedSet<ReplicaId> known() {
    PartitionRecord record = metadata.partition(group);
    SortedSet<ReplicaId> known = new TreeSet<>(quorum().voters());
    record.getReplicasList().forEach(assigned -> known.add(metadata.replicaIn(assigned)));
    record.getLeavingList().forEach(assigned -> known.add(metadata.replicaIn(assigned)));
    return known;
  }

  private SortedSet<ReplicaId> reached() {
    return namesOf(any -> true);
  }

  private SortedSet<ReplicaId> namesOf(Predicate<Inspection> which) {
    return Names.replicas(replicas.stream().filter(which).map(Inspection::getReplica).toList());
  }

  /** The set that may lead; empty where the controller's record of it cannot be relied on. */
  private Collection<ReplicaId> inSync() {
    boolean current =
        Terms.generationOf(metadata.inSync(group).getTerm())
            == Terms.generationOf(best().getLastTerm());
    return current && !metadata.isInSyncDoubted(group)
        ? Names.replicas(metadata.inSync(group).getMembersList())
        : List.of();
  }

  private static List<Integer> brokers(Collection<ReplicaId> replicas) {
    return replicas.stream().map(ReplicaId::broker).distinct().toList();
  }
}
