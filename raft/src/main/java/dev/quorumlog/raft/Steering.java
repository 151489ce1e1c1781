package dev.quorumlog.raft;

import com.google.common.collect.ImmutableSortedSet;
import dev.quorumlog.raft.quorum.Quorum;
import dev.quorumlog.raft.quorum.ReplicaId;
import java.util.SortedSet;
import java.util.TreeSet;

/**
 * Takes one step from a committed membership toward the target: new replicas become learners, then
 * those that have caught up enter a joint quorum, then the outgoing half is dropped.
 */
final class Steering {
  private final Raft raft;
  private final Leader leader;
  private final InSyncSet inSyncSet;
  private final Membership membership;
  private final Target target;

  Steering(Raft raft, Leader leader, InSyncSet inSyncSet) {
    this.raft = raft;
    this.leader = leader;
    this.inSyncSet = inSyncSet;
    membership = raft.membership();
    target = raft.host().target();
  }

  void step() {
    Quorum quorum = membership.quorum();
    if (quorum instanceof Quorum.Joint joint) {
      leaveJoint(joint);
      return;
    }
    if (target.voters().isEmpty() || target.version() < membership.targetVersion()) {
      return;
    }
    if (!learnersBeside(quorum).equals(membership.learners())
        || target.version() != membership.targetVersion()) {
      change(quorum);
      return;
    }
    ImmutableSortedSet<ReplicaId> voters = nextVoters();
    Quorum next = target.inSyncRule() ? new Quorum.InSync(voters) : new Quorum.Majority(voters);
    if (!next.equals(quorum) && couldCommit(next)) {
      change(new Quorum.Joint(quorum, next));
    }
  }

  private void leaveJoint(Quorum.Joint joint) {
    Quorum incoming = joint.incoming();
    if (!incoming.voters().contains(raft.self())) {
      // A leader never removes itself; its successor finishes the change.
      if (!raft.host().canElectSuccessor()) {
        leader.reviewLater();
        return;
      }
      for (ReplicaId voter : incoming.voters()) {
        if (leader.handOverTo(voter)) {
          return;
        }
      }
      // None of them can take over, so turn back.
      if (incoming.voters().stream().noneMatch(this::isCaughtUp) && leader.isSettled()) {
        finish(joint.outgoing());
      }
      return;
    }
    finish(incoming);
  }

  private void finish(Quorum quorum) {
    if (!quorum.usesInSyncSet() || quorum.voters().containsAll(inSyncSet.counted())) {
      leader.changeMembership(
          new Membership(quorum, learnersBeside(quorum), membership.targetVersion()));
    }
  }

  private void change(Quorum quorum) {
    leader.changeMembership(new Membership(quorum, learnersBeside(quorum), target.version()));
  }

  private ImmutableSortedSet<ReplicaId> learnersBeside(Quorum quorum) {
    SortedSet<ReplicaId> learners = new TreeSet<>(target.voters());
    learners.addAll(target.observers());
    learners.removeAll(quorum.voters());
    return ImmutableSortedSet.copyOf(learners);
  }

  /** Voters leave only once the whole target can vote, or their own broker has a new replica. */
  private ImmutableSortedSet<ReplicaId> nextVoters() {
    SortedSet<ReplicaId> voters = new TreeSet<>(membership.quorum().voters());
    for (ReplicaId wanted : target.voters()) {
      if (!voters.contains(wanted) && isCaughtUp(wanted)) {
        voters.removeIf(voter -> voter.broker() == wanted.broker());
        voters.add(wanted);
      }
    }
    return ImmutableSortedSet.copyOf(
        voters.containsAll(target.voters()) ? target.voters() : voters);
  }

  /** A joint quorum whose incoming half is down would stop a group that was working. */
  private boolean couldCommit(Quorum next) {
    if (!next.usesInSyncSet()) {
      return next.isElectedBy(this::isCaughtUp);
    }
    boolean recorded = membership.quorum().usesInSyncSet() || !inSyncSet.isChanging();
    return recorded
        && !inSyncSet.accepted().isEmpty()
        && next.voters().stream().filter(this::isCaughtUp).count() >= target.minCopies();
  }

  private boolean isCaughtUp(ReplicaId replica) {
    Progress follower = leader.find(replica);
    if (follower == null) {
      return replica.equals(raft.self());
    }
    return follower.caughtUpWithin(raft.host().nowMillis(), InSyncSet.NEARLY_CAUGHT_UP_MILLIS);
  }
}
