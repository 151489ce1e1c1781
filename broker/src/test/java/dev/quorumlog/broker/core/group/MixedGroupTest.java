package dev.quorumlog.broker.core.group;

import static dev.quorumlog.broker.core.group.NewMember.settle;
import static org.assertj.core.api.Assertions.assertThat;

import dev.quorumlog.broker.contract.call.GroupOperations;
import dev.quorumlog.records.ConsumerProtocol;
import dev.quorumlog.records.ConsumerProtocol.Assignment;
import dev.quorumlog.records.ConsumerProtocol.Subscription;
import dev.quorumlog.records.MemberEpochs;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.GroupType;
import dev.quorumlog.v1.SyncGroupRequest;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.junit.jupiter.api.Test;

/** A live group changes from the classic protocol to the consumer protocol, and back. */
class MixedGroupTest {
  private final Stage stage = new Stage();
  private final Stage.Client a = stage.client("a");
  private final Stage.Client b = stage.client("b");
  private final NewMember fresh = new NewMember(stage, "fresh");

  @Test
  void theCoordinatorChangesWhileAGroupIsHalfClassicAndHalfNew() {
    formClassic();
    a.commit(7).get();
    fresh.follow();
    stage.failOver();

    assertThat(a.heartbeat().error()).as("its partitions stay").isEqualTo(ErrorCode.NONE);
    assertThat(b.heartbeat().error()).isEqualTo(ErrorCode.REBALANCE_IN_PROGRESS);
    settle(fresh);
    assertThat(fresh.owned).as("b still reads").isEmpty();
    assertThat(b.commit(Stage.at("t", 3, 9)).error()).isEqualTo(ErrorCode.NONE);

    stage.failOver();
    assertThat(b.heartbeat().error()).isEqualTo(ErrorCode.REBALANCE_IN_PROGRESS);
    b.join();
    stage.failOver();
    assertThat(partitionsOf(b)).containsExactly(2);
    settle(fresh);
    assertThat(fresh.indexes()).containsExactly(3);
    assertThat(partitionsOf(a)).containsExactly(0, 1);
    assertThat(stage.state()).isEqualTo("Stable");
    assertThat(stage.describe().get().getType()).isEqualTo(GroupType.GROUP_TYPE_CONSUMER);
    assertThat(stage.offset("g", "t", 0)).isEqualTo(7);
  }

  @Test
  void theGroupIsClassicAgainOnceTheLastNewMemberHasLeft() {
    formClassic();
    fresh.follow();
    b.join();
    settle(fresh);

    fresh.leave(MemberEpochs.LEAVE).get();
    assertThat(stage.table.rows.keySet()).containsExactly("g/g");
    stage.failOver();

    assertThat(stage.describe().get().getType()).isEqualTo(GroupType.GROUP_TYPE_CLASSIC);
    for (Stage.Client member : List.of(a, b)) {
      assertThat(member.heartbeat().error()).isEqualTo(ErrorCode.REBALANCE_IN_PROGRESS);
      assertThat(member.commit(1).error()).isEqualTo(ErrorCode.NONE);
    }
    int highest = b.joined().getGeneration();
    a.join();
    b.join();
    assertThat(a.joined().getMembersCount()).isEqualTo(2);
    assertThat(a.joined().getGeneration()).isGreaterThan(highest);
  }

  @Test
  void aCooperativeMemberKeepsAPartitionUntilItJoinsWithoutIt() {
    settle(fresh);
    a.offering("cooperative-sticky").join();
    settle(fresh);
    assertThat(a.heartbeat().error()).isEqualTo(ErrorCode.REBALANCE_IN_PROGRESS);
    a.join();
    assertThat(partitionsOf(a)).containsExactly(2, 3);

    NewMember second = new NewMember(stage, "second");
    NewMember third = new NewMember(stage, "third");
    settle(second, third, fresh);
    owning(a, 2, 3).join();
    assertThat(partitionsOf(a)).containsExactly(2);
    settle(second, third, fresh);
    assertThat(second.owned.size() + third.owned.size()).isEqualTo(1);

    owning(a, 2).join();
    settle(second, third, fresh);
    assertThat(second.owned.size() + third.owned.size()).isEqualTo(2);
  }

  @Test
  void whatACooperativeMemberIsStillGivingUpIsNotFreeAfterTheChange() {
    owning(a, 0, 1, 2, 3).join();
    assign(Map.of(a, List.of(0, 1)));

    settle(fresh);
    assertThat(fresh.owned).isEmpty();
    assertThat(a.heartbeat().error()).isEqualTo(ErrorCode.REBALANCE_IN_PROGRESS);
    owning(a, 0, 1).join();
    settle(fresh);
    assertThat(fresh.indexes()).containsExactly(2, 3);
  }

  @Test
  void aChangeInMidRebalanceSendsTheClassicMembersRoundAgain() {
    formClassic();
    var waiting = a.join();
    fresh.follow();

    assertThat(waiting.error()).isEqualTo(ErrorCode.REBALANCE_IN_PROGRESS);
    assertThat(b.heartbeat().error()).isEqualTo(ErrorCode.REBALANCE_IN_PROGRESS);
    a.join().get();
    b.join().get();
    settle(fresh);
    assertThat(stage.state()).isEqualTo("Stable");
  }

  @Test
  void aStaticMemberChangesProtocolAndKeepsItsPartitions() {
    b.asInstance("b");
    formClassic();

    fresh.asInstance("b").follow();
    assertThat(fresh.indexes()).containsExactly(2, 3);
    assertThat(a.heartbeat().error()).isEqualTo(ErrorCode.NONE);
    assertThat(b.heartbeat().error()).isEqualTo(ErrorCode.FENCED_INSTANCE_ID);
  }

  @Test
  void aGroupOfOthersThanConsumersIsLeftAsItIs() {
    a.request.setProtocolType("connect");
    stage.form(a);

    assertThat(fresh.send(fresh.request()).error()).isEqualTo(ErrorCode.GROUP_ID_NOT_FOUND);
    assertThat(a.heartbeat().error()).isEqualTo(ErrorCode.NONE);

    a.leave();
    settle(fresh);
    b.request.setProtocolType("connect");
    assertThat(b.join().error()).isEqualTo(ErrorCode.INCONSISTENT_GROUP_PROTOCOL);
    fresh.leave(MemberEpochs.LEAVE).get();
    assertThat(b.join().get().getLeaderId()).isEqualTo(b.joined().getMemberId());
  }

  @Test
  void theChangeWaitsForMetadataThatNamesWhatTheClassicMembersHold() {
    formClassic();
    stage.cluster.forget("t");
    stage.cluster.controller = FakeContext.Controller.REFUSES;
    assertThat(fresh.send(fresh.request()).error()).isEqualTo(ErrorCode.COORDINATOR_NOT_AVAILABLE);

    stage.cluster.controller = FakeContext.Controller.ANSWERS;
    settle(fresh);
    assertThat(fresh.owned).isEmpty();
  }

  private void formClassic() {
    a.join();
    b.join();
    a.join();
    assign(Map.of(a, List.of(0, 1), b, List.of(2, 3)));
    b.sync().get();
  }

  private void assign(Map<Stage.Client, List<Integer>> shares) {
    var sync = SyncGroupRequest.newBuilder().setGroup("g").setMember(a.identity());
    shares.forEach(
        (member, share) ->
            sync.putAssignments(
                member.identity().getMemberId(),
                ConsumerProtocol.encode(Assignment.of(Map.of("t", share)))));
    stage.call(GroupOperations.SYNC_GROUP, sync.build()).get();
  }

  private static Stage.Client owning(Stage.Client member, Integer... partitions) {
    var owned = new TreeMap<>(Map.of("t", List.of(partitions)));
    member
        .request
        .getProtocolsBuilder(0)
        .setMetadata(
            ConsumerProtocol.encode(new Subscription(List.of("t"), null, owned, -1, null)));
    return member;
  }

  private static List<Integer> partitionsOf(Stage.Client member) {
    return ConsumerProtocol.decodeAssignment(member.sync().get().getAssignment())
        .partitions()
        .getOrDefault("t", List.of());
  }
}
