package dev.quorumlog.broker.core.controller;

import com.google.common.collect.Iterables;
import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.broker.core.cluster.Peers;
import dev.quorumlog.broker.core.host.Services;
import dev.quorumlog.broker.core.metadata.ClusterMetadata;
import dev.quorumlog.broker.core.metadata.MetadataRows;
import dev.quorumlog.broker.core.metadata.Names;
import dev.quorumlog.broker.core.metadata.RecoveryEpochs;
import dev.quorumlog.broker.core.table.Row;
import dev.quorumlog.internal.AssignedReplica;
import dev.quorumlog.internal.InSyncRecord;
import dev.quorumlog.internal.PartitionRecord;
import dev.quorumlog.internal.ReplicaAnswer;
import dev.quorumlog.internal.ReplicaAnswers;
import dev.quorumlog.internal.ReplicaName;
import dev.quorumlog.internal.ReplicaRequest;
import dev.quorumlog.internal.ReplicaRequests;
import dev.quorumlog.raft.Terms;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;

/** Decides one node's batch of requests: above all, the controller's half of the in-sync rule. */
final class ReplicaDecisions {
  /** A node that has only just started has not yet heard who else is alive. */
  private static final int LISTEN_FIRST_MILLIS = 1000;

  private final Services services;
  private final ClusterMetadata metadata;
  private final Peers peers;

  private final StuckGroups stuckGroups;
  private final Registrar registrar;
  private final Map<GroupId, InSyncRecord> changed = new TreeMap<>();
  private final Set<GroupId> rewritten = new TreeSet<>();

  ReplicaDecisions(Services services, StuckGroups stuckGroups, Registrar registrar) {
    this.registrar = registrar;
    this.services = services;

    this.stuckGroups = stuckGroups;
    metadata = services.metadata();
    peers = services.peers();
  }

  ReplicaAnswers answer(ReplicaRequests requests, List<Row> rows) {
    ReplicaAnswers.Builder answers = ReplicaAnswers.newBuilder();
    Losses reports = new Losses(metadata);
    for (ReplicaRequest request : requests.getRequestsList()) {
      GroupId group = GroupId.of(request.getGroup());
      boolean accepted =
          metadata.exists(group)
              && switch (request.getRequestCase()) {
                case SOUND ->
                    mayLead(group, request.getFrom(), request.getSound().getHandedOverInTerm());
                case CLAIM ->
                    claim(group, request.getFrom(), requests.getBootId(), request.getClaim());
                case SET_IN_SYNC ->
                    setInSync(
                        group, request.getFrom(), requests.getBootId(), request.getSetInSync());
                case MOVED -> moved(group, request.getMoved().getVersion(), rows);
                case STUCK -> stuck(group, request.getFrom(), request.getStuck());
                case MISNAMED ->
                    reassignEpoch(
                        group, request.getFrom(), request.getMisnamed().getVersion(), rows);
                case QUARANTINED ->
                    reports.quarantined(request.getFrom(), request.getQuarantined());
                case REQUEST_NOT_SET -> false;
              };
      answers.addAnswers(ReplicaAnswer.newBuilder().setAccepted(accepted).setInSync(record(group)));
    }
    changed.values().forEach(record -> rows.add(MetadataRows.of(record)));
    reports.addTo(rows);
    return answers.build();
  }

  /**
   * A member of the set may lead only once the leader has gone or has asked it to. Otherwise two
   * replicas that cannot see each other would depose each other for ever.
   */
  private boolean mayLead(GroupId group, ReplicaName candidate, long handedOverInTerm) {
    InSyncRecord record = record(group);
    if (metadata.isInSyncDoubted(group)
        || Terms.generationOf(record.getTerm()) < metadata.partition(group).getGeneration()
        || !record.getMembersList().contains(candidate)) {
      return false;
    }
    long leaderBoot = peers.bootOf(Names.replica(record.getLeader()));
    return !record.hasLeader()
        || record.getLeader().equals(candidate)
        || handedOverInTerm == record.getTerm()
        || (leaderBoot == 0 ? hasListened() : leaderBoot != record.getLeaderBoot());
  }

  private boolean claim(
      GroupId group, ReplicaName candidate, long boot, ReplicaRequest.Claim claim) {
    InSyncRecord record = record(group);
    if (claim.getTerm() <= record.getTerm()
        || Terms.generationOf(claim.getTerm()) != Terms.generationOf(record.getTerm())
        || !mayLead(group, candidate, claim.getHandedOverInTerm())) {
      return false;
    }
    List<ReplicaName> members = new ArrayList<>(record.getMembersList());
    int minimum = metadata.target(group).minCopies();
    for (ReplicaName member : record.getMembersList()) {
      boolean dead =
          !member.equals(candidate) && peers.bootOf(Names.replica(member)) == 0 && hasListened();
      if (dead && (members.size() > minimum || metadata.isLost(Names.replica(member)))) {
        members.remove(member);
      }
    }
    put(group, claim.getTerm(), candidate, boot, members);
    return true;
  }

  private boolean setInSync(
      GroupId group, ReplicaName leader, long boot, ReplicaRequest.SetInSync change) {
    InSyncRecord record = record(group);
    int generation = Terms.generationOf(change.getTerm());
    boolean trusted =
        !metadata.isInSyncDoubted(group)
            || RecoveryEpochs.of(generation) == metadata.cluster().getRecoveryEpoch();
    // A higher term belongs to a leader that a majority elected, on its way into the in-sync rule.
    boolean current =
        change.getTerm() > record.getTerm()
            || (change.getTerm() == record.getTerm()
                && record.getLeader().equals(leader)
                && record.getVersion() == change.getExpectedVersion());
    if (!trusted || !current || generation < metadata.partition(group).getGeneration()) {
      return false;
    }
    put(group, change.getTerm(), leader, boot, change.getMembersList());
    return true;
  }

  private boolean moved(GroupId group, long version, List<Row> rows) {
    PartitionRecord record = metadata.partition(group);
    if (metadata.target(group).version() != version
        || record.getMovedFromCount() == 0
        || !rewritten.add(group)) {
      return false;
    }
    rows.add(MetadataRows.of(record.toBuilder().clearLeaving().clearMovedFrom().build()));
    return true;
  }

  private boolean stuck(GroupId group, ReplicaName from, ReplicaRequest.Stuck stuck) {
    if (stuck.hasEmptyAtVersion()) {
      registrar.sawEmpty(group, Names.replica(from), stuck.getEmptyAtVersion());
    }
    return stuckGroups.add(group);
  }

  /**
   * Gives a broker the assignment epoch of the copy that it has. That copy has forgotten nothing,
   * so its name is safe to use; the version shows that it has not been deleted since it spoke.
   */
  private boolean reassignEpoch(GroupId group, ReplicaName copy, long version, List<Row> rows) {
    if (metadata.target(group).version() != version
        || metadata.isLost(Names.replica(copy))
        || !rewritten.add(group)) {
      return false;
    }
    PartitionRecord.Builder record = metadata.partition(group).toBuilder();
    for (AssignedReplica.Builder assigned :
        Iterables.concat(record.getReplicasBuilderList(), record.getLeavingBuilderList())) {
      if (assigned.getBroker() == copy.getBroker()) {
        if (isToFound(record, assigned.build())) {
          record.setChosen(copy);
        }
        assigned.setAssignmentEpoch(copy.getAssignmentEpoch());
      }
    }
    rows.add(MetadataRows.of(record.setVersion(record.getVersion() + 1).build()));
    return true;
  }

  /** Whether a partition that was added again still waits for that replica to start its history. */
  private boolean isToFound(PartitionRecord.Builder record, AssignedReplica assigned) {
    return record.getRecoveryEpoch() == metadata.cluster().getRecoveryEpoch()
        && record.getChosenTerms().isEmpty()
        && record.getChosen().equals(Names.name(metadata.replicaIn(assigned)));
  }

  private void put(
      GroupId group, long term, ReplicaName leader, long boot, List<ReplicaName> members) {
    changed.put(
        group,
        InSyncRecord.newBuilder()
            .setGroup(group.toName())
            .setTerm(term)
            .setLeader(leader)
            .setLeaderBoot(boot)
            .addAllMembers(members)
            .setVersion(record(group).getVersion() + 1)
            .setRecoveryEpoch(metadata.cluster().getRecoveryEpoch())
            .build());
  }

  private InSyncRecord record(GroupId group) {
    return changed.getOrDefault(group, metadata.inSync(group));
  }

  private boolean hasListened() {
    return services.nowMillis() - peers.startedAt() >= LISTEN_FIRST_MILLIS;
  }
}
