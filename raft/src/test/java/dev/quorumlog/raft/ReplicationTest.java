package dev.quorumlog.raft;

import static dev.quorumlog.raft.Scenario.A;
import static dev.quorumlog.raft.Scenario.B;
import static dev.quorumlog.raft.Scenario.C;
import static org.assertj.core.api.Assertions.assertThat;

import dev.quorumlog.raft.quorum.ReplicaId;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class ReplicationTest {
  @Test
  void aCopyCountsOnlyOnceItIsOnDisk() {
    var group = Scenario.of(A, B, C).isolate(C).holdDisk(B);

    Entry write = group.propose(A, "x");
    assertThat(group.isCommitted(write)).isFalse();

    assertThat(group.releaseDisk(B).isCommitted(write)).isTrue();
  }

  @Test
  void theLeadersOwnCopyCountsOnlyOnceItIsOnDisk() {
    var group = Scenario.of(A, B, C).isolate(C).holdDisk(A);

    Entry write = group.propose(A, "x");
    assertThat(group.stored(B)).containsExactly("x");
    assertThat(group.isCommitted(write)).isFalse();

    assertThat(group.releaseDisk(A).isCommitted(write)).isTrue();
  }

  @Test
  void aMinimumAboveTheMajorityWaitsForItsCopies() {
    var group = Scenario.withMinimum(3, A, B, C).holdDisk(C);
    Leader leader = group.raft(A).leadership();

    Entry write = group.propose(A, "x");
    assertThat(leader.heldIndex(2)).isEqualTo(write.index());
    assertThat(leader.heldIndex(3)).isLessThan(write.index());

    group.releaseDisk(C);
    assertThat(leader.heldIndex(3)).isEqualTo(write.index());
  }

  @Test
  void anOlderTermsEntryIsNotCommittedByCount() {
    var group = Scenario.of(A, B, C).lose(sent -> sent.to().equals(A));
    Entry old = group.propose(A, "x");
    group.crash(A, B, C).lose(sent -> sent.message() instanceof RaftMessage.Append);
    assertThat(group.start(A, B).elapse(1000).leaders()).containsExactly(A);

    group.raft(A).receive(B, new RaftMessage.Accepted(group.raft(A).term(), old.index(), 0, 0));

    assertThat(group.run().isCommitted(old)).isFalse();
    assertThat(group.heal().settle().isCommitted(old)).isTrue();
  }

  @Test
  void aSyncThatEndsAfterATruncationVouchesForNothing() {
    var group = Scenario.of(A, B, C).lose(sent -> sent.from().equals(A)).holdDisk(A);
    Entry doomed = group.propose(A, "doomed");
    int stepsOfTheOldWrite = group.node(A).disk.unsyncedSteps();
    group.isolate(A).settle().heal().settle();
    assertThat(group.raft(A).log().termAt(doomed.index())).isGreaterThan(doomed.term());

    group.node(A).disk.sync(stepsOfTheOldWrite);

    assertThat(group.raft(A).log().durableIndex()).isLessThan(doomed.index());
  }

  @Test
  void aLongDivergentTailIsFoundWithOneRejection() {
    var group = Scenario.of(A, B, C).lose(sent -> sent.from().equals(A));
    IntStream.range(0, 300).forEach(i -> group.propose(A, "doomed" + i));
    group.crash(A).heal();
    IntStream.range(0, 200).forEach(i -> group.propose(B, "kept" + i));

    group.forgetMessages().start(A);

    assertThat(group.stored(A)).hasSize(200).isEqualTo(group.stored(B));
    assertThat(group.sentBy(A, RaftMessage.Rejected.class)).hasSize(1);
  }

  @Test
  void entriesAreSentWithoutWaitingForAnswers() {
    var group = Scenario.of(A, B).holdDisk(B);

    IntStream.range(0, 20).forEach(i -> group.propose(A, "x" + i));

    assertThat(group.raft(B).log().lastIndex()).isEqualTo(group.raft(A).log().lastIndex());
  }

  @Test
  void aFullWindowStopsSendingToThatFollowerAlone() {
    var group = Scenario.of(A, B, C).holdDisk(C);
    group.node(A).windowBytes = 1000;

    List<Entry> writes = IntStream.range(0, 50).mapToObj(i -> group.propose(A, "x")).toList();

    assertThat(writes).allMatch(group::isCommitted);
    assertThat(group.node(A).bytesInFlightTo(C)).isLessThan(1000 + writes.get(0).weightBytes());
    assertThat(group.releaseDisk(C).stored(C)).hasSize(50);
    assertThat(group.node(A).bytesInFlightTo(C)).isZero();
  }

  @Test
  void aLostEntryIsSentAgain() {
    var group = Scenario.of(A, B).lose(sent -> true);
    Entry write = group.propose(A, "x");

    assertThat(group.heal().settle().isCommitted(write)).isTrue();
  }

  @Test
  void entriesThatLeftMemoryAreReadFromDisk() {
    var group = Scenario.of(A, B, C).crash(C);
    group.propose(A, "x");
    group.raft(A).log().evictThrough(group.propose(A, "y").index());

    assertThat(group.start(C).stored(C)).containsExactly("x", "y");
    assertThat(group.node(C).disk.snapshotsInstalled).isZero();
  }

  @Test
  void aFollowerBehindTheBaseGetsASnapshotAndThenEntries() {
    var group = Scenario.of(A, B, C).crash(C);
    group.propose(A, "trimmed");
    group.trim(A).propose(A, "kept");

    group.start(C);

    assertThat(group.node(C).disk.snapshotsInstalled).isOne();
    assertThat(group.raft(C).log().base()).isEqualTo(group.raft(A).log().base());
    assertThat(group.stored(C)).containsExactly("kept");
  }

  @Test
  void aFollowerKeepsItsLogUntilTheWholeSnapshotHasCome() {
    var group = Scenario.of(A, B, C);
    group.propose(A, "old");
    group.crash(C).propose(A, "trimmed");
    group.trim(A);

    group.lose(sent -> sent.message() instanceof RaftMessage.SnapshotPart p && p.sequence() == 1);
    assertThat(group.start(C).settle().stored(C)).containsExactly("old");

    group.heal().elapse(15_000);
    assertThat(group.raft(C).commitIndex()).isEqualTo(group.raft(A).commitIndex());
  }

  @Test
  void aFollowerThatDoesNotAnswerIsSentNoSnapshot() {
    var group = Scenario.of(A, B, C).lose(sent -> sent.to().equals(C));
    group.crash(C).start(C).propose(A, "trimmed");

    group.trim(A).elapse(30_000);
    assertThat(group.sentBy(A, RaftMessage.SnapshotPart.class)).isEmpty();
    assertThat(group.node(A).bytesInFlightTo(C)).isZero();

    assertThat(group.heal().settle().node(C).disk.snapshotsInstalled).isOne();
  }

  @Test
  void anIdleGroupSendsNothingAndSetsNoTimer() {
    var group = Scenario.of(A, B, C);
    Entry write = group.propose(A, "x");

    group.settle().forgetMessages().elapse(3_600_000);

    for (ReplicaId replica : List.of(A, B, C)) {
      assertThat(group.sentBy(replica, RaftMessage.class)).isEmpty();
      assertThat(group.node(replica).wakeAt).isEqualTo(Long.MAX_VALUE);
      assertThat(group.node(replica).disk.state.commitIndex()).isEqualTo(write.index());
    }
  }

  @Test
  void aFollowerThatStaysBehindLeavesTheInSyncSetAndComesBack() {
    var group = Scenario.of(A, B, C).holdDisk(C);
    group.propose(A, "x");
    Leader leader = group.raft(A).leadership();

    group.elapse(Scenario.LAG_MILLIS - 500);
    assertThat(leader.isr()).containsExactly(A, B, C);
    group.elapse(1000);
    assertThat(leader.isr()).containsExactly(A, B);

    group.releaseDisk(C).settle();
    assertThat(leader.isr()).containsExactly(A, B, C);
  }
}
