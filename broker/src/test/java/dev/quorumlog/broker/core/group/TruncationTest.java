package dev.quorumlog.broker.core.group;

import static dev.quorumlog.broker.core.group.Stage.at;
import static dev.quorumlog.v1.ErrorCode.NONE;
import static dev.quorumlog.v1.ErrorCode.UNKNOWN_MEMBER_ID;
import static org.assertj.core.api.Assertions.assertThat;

import dev.quorumlog.broker.core.group.Stage.Client;
import dev.quorumlog.internal.StoredGroup;
import org.junit.jupiter.api.Test;

/** A member that commits no leader epoch may not have heard of an unclean election. */
class TruncationTest {
  private final Stage stage = new Stage();
  private final Client member = stage.client("a");

  @Test
  void aMemberWhoseOffsetMovesBackMustJoinAnewAndThenCommitsInTheNewHistory() {
    stage.form(member);
    member.commit(150).get();
    stage.cluster.cutAt(100);
    stage.pass(100);

    assertThat(member.commit(160).error()).isEqualTo(UNKNOWN_MEMBER_ID);
    assertThat(member.join().error()).isEqualTo(UNKNOWN_MEMBER_ID);
    assertThat(offset()).isEqualTo(100);
    Client again = stage.client("a");
    stage.form(again);
    again.commit(120).get();
    stage.pass(100);
    assertThat(offset()).isEqualTo(120);
    assertThat(again.heartbeat().error()).isEqualTo(NONE);
  }

  @Test
  void aLateCommitMovesBackEvenAfterAFailoverAndARebalance() {
    stage.form(member);
    member.commit(90).get();
    stage.cluster.cutAt(100);
    stage.failOver();
    stage.form(member);
    stage.pass(100);

    member.commit(150).get();
    assertThat(offset()).isEqualTo(100);
    stage.pass(100);
    assertThat(member.heartbeat().error()).isEqualTo(UNKNOWN_MEMBER_ID);
    assertThat(stage.cluster.reports).containsExactly("g@1");
  }

  @Test
  void aMemberThatCommitsEpochsHearsForItselfAndStays() {
    stage.form(member);
    member.commit(at("t", 0, 150).setLeaderEpoch(2)).get();
    stage.cluster.cutAt(100);
    stage.pass(100);
    assertThat(offset()).isEqualTo(100);

    member.commit(at("t", 0, 110).setLeaderEpoch(1_000)).get();
    member.commit(120).get();
    stage.pass(100);
    assertThat(offset()).isEqualTo(120);
    assertThat(member.heartbeat().error()).isEqualTo(NONE);
  }

  @Test
  void formatOneStoresNothingNewAndItsMembersAreNotTakenBackToAnEarlierCut() throws Exception {
    stage.cluster.format = 1;
    stage.cluster.cutAt(100);
    stage.form(member);
    assertThat(StoredGroup.parseFrom(stage.table.rows.get("g/g")).getMembers(0).hasLastCutMs())
        .isFalse();

    stage.failOver();
    member.commit(150).get();
    assertThat(offset()).isEqualTo(150);
  }

  private long offset() {
    return stage.offset("g", "t", 0);
  }
}
