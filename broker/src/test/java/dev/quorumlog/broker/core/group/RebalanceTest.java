package dev.quorumlog.broker.core.group;

import static dev.quorumlog.broker.core.group.Stage.REBALANCE;
import static dev.quorumlog.broker.core.group.Stage.SESSION;
import static dev.quorumlog.broker.core.group.Stage.at;
import static dev.quorumlog.v1.ErrorCode.FENCED_INSTANCE_ID;
import static dev.quorumlog.v1.ErrorCode.GROUP_MAX_SIZE_REACHED;
import static dev.quorumlog.v1.ErrorCode.ILLEGAL_GENERATION;
import static dev.quorumlog.v1.ErrorCode.INCONSISTENT_GROUP_PROTOCOL;
import static dev.quorumlog.v1.ErrorCode.INVALID_GROUP_ID;
import static dev.quorumlog.v1.ErrorCode.INVALID_SESSION_TIMEOUT;
import static dev.quorumlog.v1.ErrorCode.NONE;
import static dev.quorumlog.v1.ErrorCode.REBALANCE_IN_PROGRESS;
import static dev.quorumlog.v1.ErrorCode.UNKNOWN_MEMBER_ID;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import dev.quorumlog.broker.contract.call.GroupOperations;
import dev.quorumlog.broker.core.group.Stage.Client;
import dev.quorumlog.v1.CommitOffsetsRequest;
import dev.quorumlog.v1.GroupMember;
import dev.quorumlog.v1.MemberIdentity;
import org.junit.jupiter.api.Test;

class RebalanceTest {
  private final Stage stage = new Stage();
  private final Client a = stage.client("a");
  private final Client b = stage.client("b");

  @Test
  void aNewMemberMakesTheOthersJoinAgain() {
    stage.form(a);

    var join = b.join();
    assertThat(join.isPending()).isTrue();
    assertThat(a.heartbeat().error()).isEqualTo(REBALANCE_IN_PROGRESS);

    assertThat(a.join().get().getMembersList())
        .extracting(GroupMember::getClientId)
        .containsExactly("a", "b");
    assertThat(join.get().getMembersList()).isEmpty();
    assertThat(join.get().getGeneration()).isEqualTo(2);

    var sync = b.sync();
    assertThat(sync.isPending()).isTrue();
    assertThat(b.heartbeat().error()).isEqualTo(NONE);
    assertThat(a.assignment()).isEqualTo("a@2");
    assertThat(sync.get().getAssignment().toStringUtf8()).isEqualTo("b@2");
    assertThat(stage.state()).isEqualTo("Stable");
  }

  @Test
  void anEmptyGroupWaitsForMembersThatStartTogether() {
    stage.cluster.set("group.initial.rebalance.delay.ms", 3_000);
    var first = a.join();
    stage.pass(2_000);
    var second = b.join();
    stage.pass(2_900);
    assertThat(first.isPending()).isTrue();

    stage.pass(100);
    assertThat(first.get().getGeneration()).isEqualTo(1);
    assertThat(second.get().getGeneration()).isEqualTo(1);
  }

  @Test
  void aMemberThatAsksForAnIdFirstIsWaitedFor() {
    stage.form(a);
    b.request.setRequireMemberId(true);
    assertThat(b.join().get().getMemberIdRequired()).isTrue();
    assertThat(a.heartbeat().error()).isEqualTo(NONE);

    var join = a.join();
    assertThat(join.isPending()).isTrue();
    assertThat(b.join().get().getGeneration()).isEqualTo(2);
    assertThat(join.get().getMembersCount()).isEqualTo(2);
  }

  @Test
  void anIdThatIsNeverUsedEndsWithItsSession() {
    b.request.setRequireMemberId(true);
    b.join();
    var join = a.join();

    stage.pass(SESSION);
    assertThat(join.get().getMembersCount()).isEqualTo(1);
    assertThat(b.join().error()).isEqualTo(UNKNOWN_MEMBER_ID);
  }

  @Test
  void aSilentMemberIsRemovedAndFenced() {
    stage.form(a, b);
    stage.passWith(SESSION - 100, a);
    assertThat(a.heartbeat().error()).isEqualTo(NONE);

    stage.pass(100);
    assertThat(a.heartbeat().error()).isEqualTo(REBALANCE_IN_PROGRESS);
    assertThat(b.commit(5).error()).isEqualTo(UNKNOWN_MEMBER_ID);
    assertThat(a.join().get().getMembersCount()).isEqualTo(1);
  }

  @Test
  void aMemberThatHeartbeatsButDoesNotJoinIsLeftBehind() {
    stage.form(a, b);
    var join = a.join();
    stage.passWith(REBALANCE - 100, b);
    assertThat(join.isPending()).isTrue();

    stage.pass(100);
    assertThat(join.get().getMembersCount()).isEqualTo(1);
    assertThat(b.heartbeat().error()).isEqualTo(UNKNOWN_MEMBER_ID);
  }

  @Test
  void aLeaderThatNeverAssignsIsReplaced() {
    stage.form(a);
    b.join();
    a.join();
    var sync = b.sync();

    stage.passWith(REBALANCE, a);
    assertThat(sync.error()).isEqualTo(REBALANCE_IN_PROGRESS);
    assertThat(b.join().get().getLeaderId()).isEqualTo(b.identity().getMemberId());
  }

  @Test
  void leavingRebalancesAtOnceAndTheLastLeavesAnEmptyGroup() {
    stage.form(a, b);
    assertThat(a.leave()).isEqualTo(NONE);
    assertThat(b.heartbeat().error()).isEqualTo(REBALANCE_IN_PROGRESS);
    assertThat(a.leave()).isEqualTo(UNKNOWN_MEMBER_ID);

    assertThat(b.leave()).isEqualTo(NONE);
    assertThat(stage.state()).isEqualTo("Empty");
  }

  @Test
  void aFollowerThatJoinsUnchangedGetsItsAnswerAgain() {
    stage.form(a, b);
    assertThat(b.join().get().getGeneration()).isEqualTo(2);
    assertThat(b.assignment()).isEqualTo("b@2");
    assertThat(a.heartbeat().error()).isEqualTo(NONE);
  }

  @Test
  void aFollowerWithNewMetadataStartsARoundAsCooperativeClientsNeed() {
    stage.form(a, b);
    assertThat(b.reading("t", "u").join().isPending()).isTrue();
    assertThat(a.heartbeat().error()).isEqualTo(REBALANCE_IN_PROGRESS);
  }

  @Test
  void aRepeatedJoinTakesThePlaceOfTheFirst() {
    stage.form(a, b);
    var first = a.join();
    var second = a.join();
    assertThat(first.error()).isEqualTo(REBALANCE_IN_PROGRESS);

    b.join();
    assertThat(second.get().getGeneration()).isEqualTo(3);
  }

  @Test
  void theProtocolIsTheFavouriteAmongThoseThatAllKnow() {
    Client c = stage.client("c").offering("other", "sticky", "range");
    stage.form(a.offering("range", "sticky"), b.offering("sticky", "range"), c);
    assertThat(a.joined().getProtocolName()).isEqualTo("sticky");

    assertThat(stage.client("d").offering("other").join().error())
        .isEqualTo(INCONSISTENT_GROUP_PROTOCOL);
    Client worker = stage.client("e");
    worker.request.setProtocolType("connect");
    assertThat(worker.join().error()).isEqualTo(INCONSISTENT_GROUP_PROTOCOL);
    assertThat(stage.state()).isEqualTo("Stable");
  }

  @Test
  void aMemberCommitsUntilTheNextGenerationStarts() {
    stage.form(a);
    b.join();
    assertThat(a.commit(5).error()).isEqualTo(NONE);

    MemberIdentity old = a.identity();
    a.join();
    assertThat(a.commit(6).error()).isEqualTo(REBALANCE_IN_PROGRESS);
    a.sync();
    assertThat(a.commit(7).error()).isEqualTo(NONE);

    var late =
        CommitOffsetsRequest.newBuilder().setGroup("g").setMember(old).addOffsets(at("t", 0, 6));
    assertThat(stage.call(GroupOperations.COMMIT_OFFSETS, late.build()).error())
        .isEqualTo(ILLEGAL_GENERATION);
    assertThat(stage.commit("g", at("t", 0, 1)).error()).isEqualTo(UNKNOWN_MEMBER_ID);
    assertThat(stage.offset("g", "t", 0)).isEqualTo(7);
  }

  @Test
  void aStaticMemberRestartsWithoutARebalanceAndFencesItsOldSelf() {
    stage.form(a.asInstance("one"), b);
    Client again = stage.client("a2").asInstance("one");

    assertThat(again.join().get().getSkipAssignment()).isTrue();
    assertThat(again.assignment()).isEqualTo("a@2");
    assertThat(b.heartbeat().error()).isEqualTo(NONE);
    assertThat(a.heartbeat().error()).isEqualTo(FENCED_INSTANCE_ID);
    assertThat(a.commit(1).error()).isEqualTo(FENCED_INSTANCE_ID);
    assertThat(a.join().error()).isEqualTo(FENCED_INSTANCE_ID);
  }

  @Test
  void aStaticMemberThatComesBackWithOtherTopicsRebalances() {
    stage.form(a, b.asInstance("one"));
    assertThat(stage.client("b2").asInstance("one").reading("t", "u").join().isPending()).isTrue();
    assertThat(a.heartbeat().error()).isEqualTo(REBALANCE_IN_PROGRESS);
  }

  @Test
  void aStaticMemberKeepsItsPlaceUntilItsSessionEnds() {
    a.asInstance("one").request.setSessionTimeoutMs(2 * REBALANCE);
    stage.form(a, b);
    var join = b.reading("u").join();

    stage.pass(REBALANCE);
    assertThat(join.get().getMembersCount()).isEqualTo(2);
    assertThat(join.get().getLeaderId()).isEqualTo(join.get().getMemberId());

    b.sync();
    stage.passWith(REBALANCE, b);
    assertThat(b.join().get().getMembersCount()).isEqualTo(1);
  }

  @Test
  void anOperatorRemovesAStaticMemberByItsInstanceId() {
    stage.form(a.asInstance("one"));
    assertThat(stage.remove(MemberIdentity.newBuilder().setInstanceId("two").build()))
        .isEqualTo(UNKNOWN_MEMBER_ID);
    assertThat(stage.remove(MemberIdentity.newBuilder().setInstanceId("one").build()))
        .isEqualTo(NONE);
    assertThat(stage.state()).isEqualTo("Empty");
  }

  @Test
  void badJoinsAreRefusedAndMakeNoGroup() {
    a.request.setSessionTimeoutMs(1);
    assertThat(a.join().error()).isEqualTo(INVALID_SESSION_TIMEOUT);
    b.request.setGroup("");
    assertThat(b.join().error()).isEqualTo(INVALID_GROUP_ID);
    assertThat(stage.client("c").offering().join().error()).isEqualTo(INCONSISTENT_GROUP_PROTOCOL);
    assertThat(stage.groups()).isEmpty();
  }

  @Test
  void aGroupIsLimitedInMembersAndBytes() {
    stage.form(a);
    b.request.getProtocolsBuilder(0).setMetadata(ByteString.copyFrom(new byte[Limits.GROUP_BYTES]));
    assertThat(b.join().error()).isEqualTo(GROUP_MAX_SIZE_REACHED);

    stage.cluster.set("group.max.size", 1);
    assertThat(stage.client("c").join().error()).isEqualTo(GROUP_MAX_SIZE_REACHED);
    assertThat(a.join().error()).isEqualTo(NONE);
  }

  @Test
  void aPartitionIsLimitedInGroupsUntilIdleOnesGo() {
    a.request.setRequireMemberId(true);
    for (int index = 0; index < Limits.GROUPS; index++) {
      stage.call(GroupOperations.JOIN_GROUP, a.request.setGroup("g" + index).build()).get();
    }
    assertThat(b.join().error()).isEqualTo(GROUP_MAX_SIZE_REACHED);

    stage.pass(OffsetCleanup.IDLE_GROUP_MILLIS + OffsetCleanup.INTERVAL_MILLIS);
    assertThat(b.join().error()).isEqualTo(NONE);
  }
}
