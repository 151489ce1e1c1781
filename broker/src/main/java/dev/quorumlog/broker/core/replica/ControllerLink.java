package dev.quorumlog.broker.core.replica;

import com.google.common.collect.ImmutableSortedSet;
import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.broker.core.host.ControllerRequests;
import dev.quorumlog.broker.core.metadata.ClusterMetadata;
import dev.quorumlog.broker.core.metadata.Names;
import dev.quorumlog.broker.core.metadata.Topic;
import dev.quorumlog.internal.Answer;
import dev.quorumlog.internal.AssignedReplica;
import dev.quorumlog.internal.InSyncRecord;
import dev.quorumlog.internal.PartitionRecord;
import dev.quorumlog.internal.ReplicaRequest;
import dev.quorumlog.raft.Arbiter;
import dev.quorumlog.raft.Leader;
import dev.quorumlog.raft.Raft;
import dev.quorumlog.raft.Terms;
import dev.quorumlog.raft.quorum.Quorum;
import dev.quorumlog.raft.quorum.ReplicaId;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * What one replica asks of the controller: grants, its assignment epoch, the end of a move, and
 * rescue.
 */
final class ControllerLink implements Arbiter {
  private static final int REPEAT_MILLIS = 1000;

  private final Replica replica;
  private final ControllerRequests controller;
  private long askAgainAt;
  private @Nullable MoveCheck moveCheck;

  ControllerLink(Replica replica, ControllerRequests controller) {
    this.replica = replica;
    this.controller = controller;
  }

  @Override
  public void sound(long handedOverInTerm, Consumer<Answer> then) {
    ask(
        request().setSound(ReplicaRequest.Sound.newBuilder().setHandedOverInTerm(handedOverInTerm)),
        then);
  }

  @Override
  public void claim(long term, long handedOverInTerm, Consumer<Answer> then) {
    ask(
        request()
            .setClaim(
                ReplicaRequest.Claim.newBuilder()
                    .setTerm(term)
                    .setHandedOverInTerm(handedOverInTerm)),
        then);
  }

  @Override
  public void setInSync(
      long term,
      long expectedVersion,
      ImmutableSortedSet<ReplicaId> members,
      Consumer<Answer> then) {
    ask(
        request()
            .setSetInSync(
                ReplicaRequest.SetInSync.newBuilder()
                    .setTerm(term)
                    .setExpectedVersion(expectedVersion)
                    .addAllMembers(Names.names(members))),
        then);
  }

  /** Tells the controller, again and again until it acts, of anything that waits for it. */
  void flush(long now) {
    if (replica.group().equals(GroupId.CONTROLLER)) {
      return;
    }
    Leader leader = replica.raft().leadership();
    PartitionRecord record = replica.assignment();
    if (isMisnamed(record)) {
      if (isDue(now)) {
        long version = replica.target().version();
        tell(request().setMisnamed(ReplicaRequest.Misnamed.newBuilder().setVersion(version)));
      }
    } else if (leader != null && !replica.isInSyncDoubted()) {
      if (record.getMovedFromCount() > 0
          && leader.hasReachedTarget()
          && mayLetCopiesGo(leader)
          && isDue(now)) {
        long version = replica.target().version();
        tell(request().setMoved(ReplicaRequest.Moved.newBuilder().setVersion(version)));
      }
    } else if (leader != null || replica.raft().leader() == null) {
      long from = leader != null ? now : stuckFrom();
      if (from > now) {
        replica.flushAt(from);
      } else if (isDue(now)) {
        ReplicaRequest.Stuck.Builder stuck = ReplicaRequest.Stuck.newBuilder();
        if (replica.raft().log().lastIndex() == 0) {
          stuck.setEmptyAtVersion(replica.target().version());
        }
        tell(request().setStuck(stuck));
      }
    }
  }

  private boolean mayLetCopiesGo(Leader leader) {
    if (!replica.group().holdsRecords() || replica.assignment().getLeavingCount() == 0) {
      return true;
    }
    if (moveCheck == null || !moveCheck.isCurrent()) {
      moveCheck = new MoveCheck(replica, leader);
    }
    return moveCheck.hasPassed();
  }

  private boolean isMisnamed(PartitionRecord record) {
    ReplicaId self = replica.raft().self();
    AssignedReplica assigned = Names.assignedTo(self.broker(), record);
    return assigned != null && assigned.getAssignmentEpoch() != self.assignmentEpoch();
  }

  /** When a replica with no leader should stop hoping for an election. */
  private long stuckFrom() {
    Raft raft = replica.raft();
    ClusterMetadata metadata = replica.services().metadata();
    Quorum quorum = raft.membership().quorum();
    InSyncRecord inSync = metadata.inSync(replica.group());
    boolean hopeless =
        raft.isFenced()
            || Terms.isLast(raft.term())
            || replica.isInSyncDoubted()
            || !quorum.isElectedBy(voter -> !metadata.isLost(voter))
            // Only the controller, which sees every log, can tell whether such a group can elect.
            || (raft.membership().isJoint() && quorum.voters().stream().anyMatch(metadata::isLost))
            || (quorum.usesInSyncSet()
                && Names.replicas(inSync.getMembersList()).stream()
                    .filter(quorum.voters()::contains)
                    .allMatch(metadata::isLost));
    if (hopeless) {
      return replica.leaderState().leaderlessSince() + REPEAT_MILLIS;
    }
    Topic topic = metadata.topic(replica.group().topic());
    return topic != null && !topic.isInternal() && topic.settings().uncleanLeaderElection()
        ? replica.leaderState().leaderlessSince() + metadata.settings().replicaLagMillis()
        : Long.MAX_VALUE;
  }

  private boolean isDue(long now) {
    boolean due = now >= askAgainAt;
    if (due) {
      askAgainAt = now + REPEAT_MILLIS;
    }
    replica.flushAt(askAgainAt);
    return due;
  }

  private ReplicaRequest.Builder request() {
    return ReplicaRequest.newBuilder()
        .setGroup(replica.groupName())
        .setFrom(Names.name(replica.raft().self()));
  }

  private void tell(ReplicaRequest.Builder request) {
    controller.send(request.build(), answer -> {});
  }

  private void ask(ReplicaRequest.Builder request, Consumer<Answer> then) {
    controller.send(
        request.build(),
        answer -> {
          InSyncRecord record = answer.getInSync();
          then.accept(
              new Answer(
                  answer.getAccepted(),
                  record.getTerm(),
                  Names.replicas(record.getMembersList()),
                  record.getVersion()));
          replica.needFlush();
        });
  }
}
