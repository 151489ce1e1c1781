package dev.quorumlog.raft;

import static dev.quorumlog.raft.Scenario.A;
import static dev.quorumlog.raft.Scenario.B;
import static dev.quorumlog.raft.Scenario.C;
import static org.assertj.core.api.Assertions.assertThat;

import dev.quorumlog.raft.quorum.ReplicaId;
import org.junit.jupiter.api.Test;

class ElectionTest {
  @Test
  void aDeadLeaderIsReplacedAtOnceByTheNextInOrder() {
    var group = Scenario.of(A, B, C).crash(A);

    assertThat(group.leaders()).containsExactly(B);
    assertThat(group.isCommitted(group.propose(B, "x"))).isTrue();
  }

  @Test
  void aSlowElectionOnBusyNodesGetsNoRivalAndNoRetry() {
    var group = Scenario.of(A, B, C).forgetMessages();
    group.node(B).backlogMillis = 2000;
    group.node(C).backlogMillis = 2000;

    group.holdDisk(C).crash(A).elapse(1900).releaseDisk(C);

    assertThat(group.leaders()).containsExactly(B);
    assertThat(group.sentBy(B, RaftMessage.VoteRequest.class)).hasSize(2);
    assertThat(group.sentBy(C, RaftMessage.VoteRequest.class)).isEmpty();
  }

  @Test
  void aReplicaThatCannotWinNeverRaisesItsTerm() {
    var group = Scenario.of(A, B, C);
    long term = group.raft(A).term();

    group.cut(A, C).elapse(60_000);

    assertThat(group.sentBy(C, RaftMessage.VoteRequest.class))
        .isNotEmpty()
        .allMatch(RaftMessage.VoteRequest::trial);
    assertThat(group.heal().settle().leaders()).containsExactly(A);
    assertThat(group.raft(C).term()).isEqualTo(term);
  }

  @Test
  void aLeaderWithoutAQuorumStepsDown() {
    var group = Scenario.of(A, B, C).crash(B, C);

    assertThat(group.leaders()).isEmpty();
  }

  @Test
  void aLeaderWhoseLiveFollowersNeverAnswerStepsDown() {
    var group = Scenario.of(A, B, C).lose(sent -> sent.to().equals(A));
    group.propose(A, "x");

    assertThat(group.elapse(15_000).raft(A).isLeader()).isFalse();
  }

  @Test
  void aReturningLeaderDeposesNobody() {
    var group = Scenario.of(A, B, C).isolate(A).elapse(15_000);
    long term = group.raft(B).term();

    assertThat(group.heal().settle().leaders()).containsExactly(B);
    assertThat(group.raft(A).term()).isEqualTo(term);
  }

  @Test
  void aReplicaThatLacksACommittedEntryCannotWin() {
    var group = Scenario.of(A, B, C).isolate(B);
    group.propose(A, "x");

    assertThat(group.crash(A).heal().settle().leaders()).containsExactly(C);
    assertThat(group.stored(B)).containsExactly("x");
  }

  @Test
  void aVoteLeavesOnlyOnceItIsOnDisk() {
    var group = Scenario.of(A, B, C).holdDisk(C).crash(A);
    assertThat(group.leaders()).isEmpty();

    assertThat(group.releaseDisk(C).leaders()).containsExactly(B);
    assertThat(group.node(C).disk.state.vote()).isEqualTo(B);
  }

  @Test
  void aVoteIsRememberedThroughARestart() {
    var group = Scenario.of(A, B, C).crash(A).crash(B, C).start(C).forgetMessages();
    long term = group.raft(C).term();

    group.raft(C).receive(A, new RaftMessage.VoteRequest(term, false, true, 100, term));

    assertThat(group.run().sentBy(C, RaftMessage.Vote.class))
        .containsExactly(new RaftMessage.Vote(term, false, false));
  }

  @Test
  void aWipedReplicaHasNoSay() {
    var group = Scenario.of(A, B, C).isolate(C);
    group.propose(A, "x");

    group.crash(A, B).heal().start(new ReplicaId(B.broker(), 99, 0)).elapse(60_000);

    assertThat(group.leaders()).isEmpty();
  }

  @Test
  void leadershipIsHandedOverWithNoTimePassing() {
    var group = Scenario.of(A, B, C);

    assertThat(group.raft(A).leadership().handOverTo(C)).isTrue();

    assertThat(group.run().leaders()).containsExactly(C);
  }

  @Test
  void aHandoverWaitsUntilTheSuccessorHoldsEverything() {
    var group = Scenario.of(A, B, C).holdDisk(C);
    group.propose(A, "x");

    group.raft(A).leadership().handOverTo(C);
    assertThat(group.run().sentBy(A, RaftMessage.TakeOver.class)).isEmpty();

    assertThat(group.releaseDisk(C).leaders()).containsExactly(C);
    assertThat(group.stored(C)).containsExactly("x");
  }

  @Test
  void aHandoverThatFailsIsGivenUp() {
    var group = Scenario.of(A, B, C).lose(sent -> sent.message() instanceof RaftMessage.TakeOver);
    group.raft(A).leadership().handOverTo(C);

    group.settle();

    assertThat(group.isCommitted(group.propose(A, "x"))).isTrue();
  }

  @Test
  void aDeposedLeaderCannotConfirmARead() {
    var group = Scenario.of(A, B, C);
    Leader leader = group.raft(A).leadership();
    long confirmed = leader.startRound();
    group.run();
    assertThat(leader.confirmedRound()).isEqualTo(confirmed);

    group.lose(sent -> sent.to().equals(A) || sent.from().equals(A));
    group.raft(B).resigned(A.broker(), group.raft(A).term());
    group.raft(C).resigned(A.broker(), group.raft(A).term());
    assertThat(group.elapse(200).leaders()).containsExactly(A, B);
    long unconfirmed = leader.startRound();

    group.settle();
    assertThat(leader.confirmedRound()).isLessThan(unconfirmed);
  }
}
