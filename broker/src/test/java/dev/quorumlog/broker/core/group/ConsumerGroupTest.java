package dev.quorumlog.broker.core.group;

import static dev.quorumlog.broker.core.group.NewMember.settle;
import static org.assertj.core.api.Assertions.assertThat;

import dev.quorumlog.broker.contract.call.GroupOperations;
import dev.quorumlog.broker.contract.call.PeerOperations;
import dev.quorumlog.broker.core.assignment.Part;
import dev.quorumlog.internal.ListHostedGroupsRequest;
import dev.quorumlog.records.MemberEpochs;
import dev.quorumlog.v1.DeleteGroupRequest;
import dev.quorumlog.v1.DescribeGroupResponse;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.GroupSummary;
import dev.quorumlog.v1.GroupType;
import dev.quorumlog.v1.PatternTopics;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** Groups whose coordinator assigns. */
class ConsumerGroupTest {
  private final Stage stage = new Stage();
  private final NewMember a = new NewMember(stage, "a");
  private final NewMember b = new NewMember(stage, "b");
  private final NewMember c = new NewMember(stage, "c");

  @Test
  void aPartitionGoesToItsNextOwnerOnlyOnceTheLastHasGivenItUp() {
    settle(a);
    b.follow();
    a.heartbeat();
    assertThat(a.told).hasSize(2);

    a.heartbeat();
    b.follow();
    assertThat(b.owned).isEmpty();
    assertThat(stage.state()).isEqualTo("Reconciling");
    assertThat(b.intervalMillis).as("one that waits asks often").isEqualTo(100);

    a.obey();
    a.heartbeat();
    b.follow();
    assertThat(b.indexes()).containsExactly(2, 3);
    assertThat(b.intervalMillis).isEqualTo(1_000);
    assertThat(stage.state()).isEqualTo("Stable");
  }

  @Test
  void aMemberWhosePartitionsStayHearsNothingOfARebalance() {
    settle(a, b);
    int epoch = a.epoch;

    for (int round = 0; round < 4; round++) {
      c.follow();
      b.follow();
      assertThat(a.heartbeat().hasAssignment()).isFalse();
    }

    assertThat(c.owned).hasSize(1);
    assertThat(a.epoch).isEqualTo(epoch);
  }

  @Test
  void aCommitThatRacesARiseOfTheEpochCountsForEachPartitionHeldSinceThen() {
    settle(a);
    int first = a.epoch;
    b.follow();
    a.heartbeat();
    assertThat(a.epoch).isGreaterThan(first);
    assertThat(a.commit(first, 3, 5).error()).as("still giving it up").isEqualTo(ErrorCode.NONE);

    settle(a, b);
    assertThat(a.commit(first, 0, 6).error()).isEqualTo(ErrorCode.NONE);
    assertThat(a.commit(first, 3, 7).error()).isEqualTo(ErrorCode.STALE_MEMBER_EPOCH);

    b.leave(MemberEpochs.LEAVE).get();
    settle(a);
    stage.failOver();
    assertThat(a.commit(first, 3, 8).error())
        .as("b had it")
        .isEqualTo(ErrorCode.STALE_MEMBER_EPOCH);
    assertThat(a.commit(first, 0, 9).error()).isEqualTo(ErrorCode.NONE);
    assertThat(a.commit(a.epoch + 1, 0, 10).error()).isEqualTo(ErrorCode.STALE_MEMBER_EPOCH);
    assertThat(b.commit(b.epoch, 3, 11).error()).isEqualTo(ErrorCode.UNKNOWN_MEMBER_ID);
    assertThat(stage.offset("g", "t", 3)).isEqualTo(5);
    assertThat(stage.offset("g", "t", 0)).isEqualTo(9);
  }

  @Test
  void aFailoverChangesNothingEvenIfTheNewCoordinatorHasNotHeardOfTheTopic() {
    settle(a, b, c);
    DescribeGroupResponse before = stage.describe().get();
    long writes = stage.table.writes;

    stage.cluster.controller = FakeContext.Controller.REFUSES;
    stage.cluster.forget("t");
    stage.failOver();
    settle(a, b, c);
    assertThat(stage.describe().get()).isEqualTo(before);

    stage.cluster.controller = FakeContext.Controller.ANSWERS;
    stage.pass(2_000);
    settle(a, b, c);
    assertThat(stage.describe().get()).isEqualTo(before);
    assertThat(stage.table.writes).isEqualTo(writes);
  }

  @Test
  void nobodyHearsOfAPartitionBeforeItsReleaseIsStored() {
    settle(a);
    b.follow();
    a.follow();
    stage.holdTable();
    var release = a.send(a.request());
    stage.table.refuseAll(ErrorCode.NOT_ENOUGH_REPLICAS);
    assertThat(release.error()).isEqualTo(ErrorCode.COORDINATOR_NOT_AVAILABLE);
    var gain = b.send(b.request());
    assertThat(gain.isPending()).isTrue();

    stage.releaseTable();
    b.hear(gain.get());
    stage.failOver();

    assertThat(b.told).hasSize(2);
    assertThat(stage.state()).as("a's release was stored with b's gain").isEqualTo("Stable");
  }

  @Test
  void aLostAnswerIsGivenAgainAndALateHeartbeatReleasesNothing() {
    settle(a, b);
    b.leave(MemberEpochs.LEAVE).get();
    var late = a.request().setOwned(Part.encode(a.owned));
    a.send(late).get();
    settle(a);
    assertThat(a.owned).hasSize(4);

    c.follow();
    a.send(late).get();
    a.heartbeat();
    assertThat(a.send(late).error()).isEqualTo(ErrorCode.FENCED_MEMBER_EPOCH);
    a.send(a.joinRequest).get();
    settle(c);
    assertThat(c.owned).isEmpty();
  }

  @Test
  void aTopicThatIsMadeAgainHasNoSecondReaderOfAPartition() {
    settle(a);
    stage.cluster.deleteTopic("t");
    stage.cluster.createTopic("t", 4);
    settle(b);
    assertThat(b.owned).as("a still reads all four, by the topic's name").isEmpty();
    stage.failOver();
    settle(b);
    assertThat(b.owned).isEmpty();

    settle(a, b);
    long id = stage.cluster.topic("t").id();
    assertThat(a.owned).extracting(Part::topicId).containsExactly(id, id);
    assertThat(b.owned).extracting(Part::topicId).containsExactly(id, id);
  }

  @Test
  void aMemberIsNotAskedForPartitionsThatItIsStillTakingOn() {
    a.heartbeat();
    b.follow();
    a.heartbeat();
    assertThat(a.told).hasSize(4);

    stage.pass(5_000);
    a.heartbeat();
    assertThat(a.told).hasSize(2);
  }

  @Test
  void aMemberThatIsSilentOrKeepsAPartitionTooLongIsRemoved() {
    settle(a, b);
    c.follow();
    for (int second = 0; second < 46; second++) {
      stage.pass(1_000);
      settle(a, c);
    }
    assertThat(b.send(b.request()).error()).isEqualTo(ErrorCode.UNKNOWN_MEMBER_ID);
    assertThat(c.owned).hasSize(2);

    NewMember d = new NewMember(stage, "d");
    c.leave(MemberEpochs.LEAVE).get();
    settle(a);
    for (int second = 0; second < Stage.REBALANCE / 1_000; second++) {
      d.follow();
      a.heartbeat();
      GroupSummary listed =
          stage
              .call(PeerOperations.LIST_HOSTED_GROUPS, ListHostedGroupsRequest.getDefaultInstance())
              .get()
              .getGroups(0);
      assertThat(listed.getHeldUpMs()).isEqualTo(second * 1_000L);
      assertThat(listed.getHeldUpBy().getMemberId()).isEqualTo(second == 0 ? "" : "a");
      stage.pass(1_000);
    }
    settle(d);
    assertThat(a.send(a.request()).error()).isEqualTo(ErrorCode.UNKNOWN_MEMBER_ID);
    assertThat(d.owned).hasSize(4);
  }

  @Test
  void aStaticMemberGetsItsPartitionsBackAndDisturbsNobody() {
    settle(a.asInstance("one"), b);
    int epoch = b.epoch;
    c.asInstance("one");
    assertThat(c.send(c.request()).error()).isEqualTo(ErrorCode.UNRELEASED_INSTANCE_ID);

    a.leave(MemberEpochs.AWAY).get();
    stage.failOver();
    settle(b, c);

    assertThat(c.owned).isEqualTo(a.owned);
    assertThat(b.epoch).isEqualTo(epoch);
    assertThat(a.commit(a.epoch, 0, 1).error()).isEqualTo(ErrorCode.FENCED_INSTANCE_ID);

    NewMember next = new NewMember(stage, "next").asInstance("one");
    next.joinRequest.setTakeOver(true);
    next.follow();
    assertThat(next.owned).isEqualTo(a.owned);
    assertThat(c.send(c.request()).error()).isEqualTo(ErrorCode.FENCED_INSTANCE_ID);
    assertThat(stage.table.rows.keySet()).containsExactly("g/g", "m/1/g/b", "m/1/g/next");
  }

  @Test
  void membersFollowTopicsThatComeGrowAndGo() {
    a.joinRequest.getTopicsBuilder().addNames("u");
    settle(a);
    stage.cluster.createTopic("u", 2);
    settle(a);
    assertThat(a.owned).hasSize(6);

    stage.cluster.deleteTopic("t");
    stage.cluster.createTopic("u", 3);
    stage.failOver();
    settle(a);
    assertThat(a.owned)
        .hasSize(3)
        .allMatch(part -> part.topicId() == stage.cluster.topic("u").id());
  }

  @Test
  void aPatternIsMatchedAgainWhenTheTopicsChange() {
    a.joinRequest.clearTopics().setPattern("t.*");
    PatternTopics asked = a.heartbeat().getToMatch();
    assertThat(asked.getNamesList()).containsExactly("t");
    a.send(a.request().setMatched(asked)).get();
    settle(a);
    assertThat(a.owned).hasSize(4);
    assertThat(a.heartbeat().hasToMatch()).isFalse();

    stage.cluster.createTopic("t2", 1);
    assertThat(a.heartbeat().getToMatch().getNamesList()).containsExactly("t", "t2");
  }

  @Test
  void aMemberFromBeforeAnUncleanElectionIsRemovedWhenItsOffsetMovesBack() {
    settle(a);
    a.commit(a.epoch, 0, 50).get();
    stage.cluster.cutAt(20);
    stage.pass(300);

    assertThat(a.send(a.request()).error()).isEqualTo(ErrorCode.UNKNOWN_MEMBER_ID);
    assertThat(stage.offset("g", "t", 0)).isEqualTo(20);
  }

  @Test
  void aGroupIsDeletedOnlyWhenItIsEmptyAndLeavesNoRow() {
    settle(a);
    a.commit(a.epoch, 0, 1).get();
    var delete = DeleteGroupRequest.newBuilder().setGroup("g").build();
    assertThat(stage.call(GroupOperations.DELETE_GROUP, delete).error())
        .isEqualTo(ErrorCode.NON_EMPTY_GROUP);
    assertThat(stage.commit("g", Stage.at("t", 0, 2)).error())
        .isEqualTo(ErrorCode.UNKNOWN_MEMBER_ID);

    a.leave(MemberEpochs.LEAVE).get();
    stage.commit("g", Stage.at("t", 0, 2)).get();
    stage.call(GroupOperations.DELETE_GROUP, delete).get();
    assertThat(stage.table.rows).isEmpty();
  }

  @Test
  void badJoinsAreRefusedByName() {
    assertThat(a.send(a.request().setAssignor("sticky")).error())
        .isEqualTo(ErrorCode.UNSUPPORTED_ASSIGNOR);
    assertThat(a.send(a.request().clearTopics()).error()).isEqualTo(ErrorCode.INVALID_REQUEST);
    assertThat(a.send(a.request().clearType()).error()).isEqualTo(ErrorCode.INVALID_REQUEST);
    assertThat(a.send(a.request().setSessionTimeoutMs(1)).error())
        .isEqualTo(ErrorCode.INVALID_SESSION_TIMEOUT);
    assertThat(stage.groups()).isEmpty();

    stage.cluster.set("group.max.size", 1);
    a.follow();
    assertThat(b.send(b.request()).error()).isEqualTo(ErrorCode.GROUP_MAX_SIZE_REACHED);
    assertThat(b.send(b.request().setType(GroupType.GROUP_TYPE_SHARE)).error())
        .isEqualTo(ErrorCode.GROUP_ID_NOT_FOUND);
  }

  @Test
  void oneJoinToAThousandMembersWritesOnlyTheRowsOfThoseThatItConcerns() {
    stage.cluster.createTopic("t", 10_000);
    NewMember[] all =
        IntStream.range(0, 1_000)
            .mapToObj(index -> new NewMember(stage, "m" + index))
            .toArray(NewMember[]::new);
    for (int round = 0; round < 3; round++) {
      settle(all);
      stage.pass(1_000);
    }
    assertThat(all).allMatch(member -> member.owned.size() == 10);
    long writes = stage.table.writes;

    for (int round = 0; round < 2; round++) {
      a.follow();
      stage.pass(1_000);
      settle(all);
    }
    settle(a);

    assertThat(a.owned).hasSize(9);
    assertThat(stage.table.writes - writes).isLessThan(25);
  }
}
