package dev.quorumlog.raft;

import static dev.quorumlog.raft.Scenario.A;
import static dev.quorumlog.raft.Scenario.B;
import static dev.quorumlog.raft.Scenario.C;
import static dev.quorumlog.raft.Scenario.D;
import static dev.quorumlog.raft.Scenario.E;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.ImmutableList;
import com.google.common.collect.ImmutableSortedSet;
import com.google.common.collect.Iterables;
import dev.quorumlog.raft.quorum.Quorum;
import dev.quorumlog.raft.quorum.ReplicaId;
import java.util.List;
import org.junit.jupiter.api.Test;

class MembershipTest {
  @Test
  void aNewReplicaIsALearnerUntilItHasCaughtUp() {
    var group = Scenario.of(A, B, C).start(D).holdDisk(D).steerTo(3, A, B, C, D).settle();
    assertThat(group.raft(A).membership().learners()).containsExactly(D);

    group.releaseDisk(D).settle();

    assertThat(group.raft(A).membership().quorum()).isEqualTo(majority(A, B, C, D));
    assertThat(group.raft(A).leadership().hasReachedTarget()).isTrue();
  }

  @Test
  void aLearnersCopyCommitsNothing() {
    var group = Scenario.of(A, B);
    group.target =
        new Target(group.target.voters(), ImmutableList.of(C), 2, false, Scenario.LAG_MILLIS, 1);
    group.start(C).settle().holdDisk(B);

    Entry write = group.propose(A, "x");

    assertThat(group.stored(C)).containsExactly("x");
    assertThat(group.isCommitted(write)).isFalse();
    assertThat(group.crash(A).releaseDisk(B).elapse(60_000).leaders()).isEmpty();
  }

  @Test
  void whileJointACommitNeedsBothQuorums() {
    var group = Scenario.of(A, B, C).start(D, E);
    group.lose(sent -> group.raft(A).membership().isJoint() && sent.to().broker() > C.broker());
    group.holdDisk(D).holdDisk(E).steerTo(2, A, D, E).releaseDisk(D).releaseDisk(E);
    group.elapse(100);
    assertThat(group.raft(A).membership().isJoint()).isTrue();
    group.lose(sent -> sent.to().broker() > B.broker());

    Entry write = group.propose(A, "x");
    assertThat(group.stored(B)).containsExactly("x");
    assertThat(group.isCommitted(write)).isFalse();

    assertThat(group.heal().settle().isCommitted(write)).isTrue();
    assertThat(group.raft(A).membership().quorum()).isEqualTo(majority(A, D, E));
  }

  @Test
  void aMoveEndsOnlyOnceTheNewVotersHoldTheMinimumOfCopies() {
    var group = Scenario.withMinimum(3, A, B, C).start(D);
    group.lose(
        sent -> sent.to().equals(D) && group.raft(A).membership().quorum().voters().contains(D));

    group.steerTo(3, A, B, D).settle();
    assertThat(group.raft(A).membership().quorum()).isEqualTo(majority(A, B, D));
    assertThat(group.raft(A).leadership().hasReachedTarget()).isFalse();

    assertThat(group.heal().settle().raft(A).leadership().hasReachedTarget()).isTrue();
  }

  @Test
  void aLeaderThatIsToLeaveHandsOverFirst() {
    var group = Scenario.of(A, B, C);
    group.propose(A, "x");

    group.start(D).steerTo(2, B, C, D).settle();

    ReplicaId leader = Iterables.getOnlyElement(group.leaders());
    assertThat(group.raft(leader).membership().members()).containsExactly(B, C, D);
    assertThat(group.stored(D)).containsExactly("x");
  }

  @Test
  void aWipedReplicaRefillsAndReplacesItsOldName() {
    ReplicaId newC = new ReplicaId(C.broker(), 99, 0);
    var group = Scenario.of(A, B, C);
    group.propose(A, "x");

    group.crash(C).start(newC).steerTo(2, A, B, newC).settle();

    assertThat(group.raft(A).membership().members()).containsExactly(A, B, newC);
    assertThat(group.stored(newC)).containsExactly("x");
  }

  @Test
  void aMoveEndsAlthoughTheNextTargetAsksForMoreCopies() {
    var group = Scenario.withMinimum(1, A, B).start(C);
    group.lose(sent -> group.raft(A).membership().isJoint()).steerTo(1, A, C);
    assertThat(group.raft(A).membership().isJoint()).isTrue();

    group.steerTo(3, A, B, C, D, E).start(D, E).heal().settle().settle();

    assertThat(group.raft(A).membership().quorum()).isEqualTo(majority(A, B, C, D, E));
  }

  @Test
  void theRuleChangesInBothDirections() {
    var group = Scenario.of(A, B, C).steerTo(1, A, B, C).settle().crash(B, C);
    assertThat(group.isCommitted(group.propose(A, "alone"))).isTrue();

    group.start(B, C).steerTo(2, A, B, C).settle();

    assertThat(group.raft(A).membership().quorum()).isEqualTo(majority(A, B, C));
    assertThat(group.crash(B, C).leaders()).isEmpty();
  }

  @Test
  void anOverrideOutranksTheOldMajorityAndQuarantinesWhatItAloneHeld() {
    var group = Scenario.of(A, B, C);
    group.propose(A, "shared");
    group.isolate(C).propose(A, "lost");

    group.raft(C).override(1);
    group.settle().propose(C, "new");
    group.heal().settle().settle();

    assertThat(group.leaders()).containsExactly(C);
    assertThat(group.stored(A)).containsExactly("shared", "new");
    assertThat(Scenario.values(group.node(A).disk.quarantined)).containsExactly("lost");
    assertThat(group.raft(C).membership().quorum()).isEqualTo(majority(A, B, C));
  }

  @Test
  void aFencedMajorityElectsNobody() {
    var group = Scenario.of(A, B, C);

    List.of(A, B, C).forEach(replica -> group.raft(replica).fence(1));

    assertThat(group.elapse(60_000).leaders()).isEmpty();
  }

  private static Quorum majority(ReplicaId... voters) {
    return new Quorum.Majority(ImmutableSortedSet.copyOf(voters));
  }
}
