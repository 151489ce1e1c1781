package dev.quorumlog.raft;

import static dev.quorumlog.raft.Scenario.A;
import static dev.quorumlog.raft.Scenario.B;
import static dev.quorumlog.raft.Scenario.C;
import static dev.quorumlog.raft.Scenario.D;
import static org.assertj.core.api.Assertions.assertThat;

import dev.quorumlog.raft.quorum.ReplicaId;
import org.junit.jupiter.api.Test;

class InSyncRuleTest {
  private final Scenario group = Scenario.withMinimum(1, A, B, C);

  @Test
  void aCommitNeedsEveryMember() {
    Entry write = group.holdDisk(C).propose(A, "x");
    assertThat(group.isCommitted(write)).isFalse();

    assertThat(group.releaseDisk(C).isCommitted(write)).isTrue();
  }

  @Test
  void theLastMemberKeepsWriting() {
    group.crash(A, B).settle();

    assertThat(group.isCommitted(group.propose(C, "x"))).isTrue();
    assertThat(group.controller.members).containsExactly(C);
  }

  @Test
  void aDeadMemberCountsUntilTheControllerDropsIt() {
    group.controller.down = true;
    Entry write = group.crash(C).propose(A, "x");
    assertThat(group.elapse(60_000).isCommitted(write)).isFalse();

    group.controller.down = false;
    assertThat(group.settle().isCommitted(write)).isTrue();
  }

  @Test
  void aReplicaThatIsBehindDoesNotJoin() {
    group.crash(C).propose(A, "x");

    group.start(C).crash(C).propose(A, "y");
    group.lose(sent -> sent.message() instanceof RaftMessage.Append a && !a.entries().isEmpty());
    group.start(C).settle();

    assertThat(group.controller.members).containsExactly(A, B);
  }

  @Test
  void aNewReplicaJoinsOnlyOnceItKnowsThatItVotes() {
    group.start(D).lose(sent -> sent.to().equals(D) && votes(D));

    group.steerTo(1, A, B, C, D).elapse(500);
    assertThat(votes(D)).isTrue();
    assertThat(group.controller.members).containsExactly(A, B, C);

    group.heal().settle();
    assertThat(group.controller.members).containsExactly(A, B, C, D);
  }

  @Test
  void aNewcomerCountsWhileTheAnswerIsUnknown() {
    group.crash(C);
    group.controller.losesAnswers = true;
    group.start(C).settle();
    assertThat(group.controller.members).containsExactly(A, B, C);

    Entry write = group.crash(C).propose(A, "x");
    assertThat(group.elapse(60_000).isCommitted(write)).isFalse();

    group.controller.losesAnswers = false;
    assertThat(group.settle().isCommitted(write)).isTrue();
  }

  @Test
  void aReplicaOutsideTheSetNeverLeads() {
    group.crash(C).propose(A, "x");

    assertThat(group.crash(A, B).start(C).elapse(60_000).leaders()).isEmpty();
    assertThat(group.start(B).settle().settle().leaders()).containsExactly(B);
    assertThat(group.stored(C)).containsExactly("x");
  }

  @Test
  void twoReplicasThatCannotSeeEachOtherDoNotDeposeEachOther() {
    long term = group.raft(A).term();

    assertThat(group.cut(A, B).elapse(60_000).leaders()).containsExactly(A);
    assertThat(group.raft(B).term()).isEqualTo(term);
  }

  @Test
  void aRestartedLeaderClaimsANewTerm() {
    long term = group.raft(A).term();

    group.crash(A, B, C).start(A).settle();

    assertThat(group.leaders()).containsExactly(A);
    assertThat(group.raft(A).term()).isGreaterThan(term);
  }

  @Test
  void theSetNeverFallsBelowTheMinimum() {
    var four = Scenario.withMinimum(2, A, B, C, D).crash(B, C, D);

    Entry write = four.propose(A, "x");

    assertThat(four.elapse(60_000).isCommitted(write)).isFalse();
    assertThat(four.controller.members).hasSize(2);
  }

  private boolean votes(ReplicaId replica) {
    return group.raft(A).membership().quorum().voters().contains(replica);
  }
}
