package dev.quorumlog.broker.sim;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.quorumlog.broker.contract.call.AdminOperations;
import dev.quorumlog.broker.contract.call.LogOperations;
import dev.quorumlog.broker.contract.call.PeerOperations;
import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.broker.core.metadata.ClusterMetadata;
import dev.quorumlog.internal.Done;
import dev.quorumlog.internal.Password;
import dev.quorumlog.internal.QuarantineRecord;
import dev.quorumlog.internal.UserChange;
import dev.quorumlog.internal.UserChanges;
import dev.quorumlog.internal.UserRecord;
import dev.quorumlog.v1.Acks;
import dev.quorumlog.v1.AclRule;
import dev.quorumlog.v1.ChangeRightsRequest;
import dev.quorumlog.v1.DecommissionRequest;
import dev.quorumlog.v1.Grant;
import dev.quorumlog.v1.LostRange;
import dev.quorumlog.v1.MetadataRequest;
import dev.quorumlog.v1.ReadLossesRequest;
import dev.quorumlog.v1.ScrubRequest;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** What only one node has is handed on: a leaving one's quarantine, a returning one's users. */
@ExtendWith(SilentNodes.class)
class HandOnScenarioTest {
  private static final int CONTROLLER = 101;

  private SimCluster cluster;

  @Test
  void aQuarantineMovesOffABrokerThatIsDecommissioned() {
    SimPartition log = withFiftyRecordsThatOnlyOneHas();
    cluster.start(1);
    cluster.awaitReady();
    cluster.await("a report", () -> log.losses().get(0).getRangesCount() > 0);

    decommission(false);

    assertExportedWithoutOne(log);
  }

  @Test
  void aDamagedBatchIsStillNamedOnceItsQuarantineHasMoved() {
    SimPartition log = withFiftyRecordsThatOnlyOneHas();
    cluster.start(1);
    cluster.awaitReady();
    cluster.await("a report", () -> log.losses().get(0).getRangesCount() > 0);
    long slot = log.losses().get(0).getRanges(0).getQuarantineId();
    var store = cluster.node(1).disk().store;
    assertThat(store.damage(slot, store.heads(slot, 1, Long.MAX_VALUE, 1).get(0).index())).isTrue();

    decommission(false);
    cluster.wipe(1);
    cluster.runFor(3000);

    LostRange moved = log.losses().get(0).getRanges(0);
    assertThat(moved.getBrokerId()).isNotEqualTo(1);
    var export = ReadLossesRequest.newBuilder().setTopic("t").setRange(moved).setPassDamage(true);
    assertThat(cluster.call(2, AdminOperations.READ_LOSSES, export.build()).getDamaged())
        .isEqualTo(LostRange.newBuilder().setFirstOffset(10).setLastOffset(59).build());
  }

  @Test
  void aQuarantineMovesIfTheOnlyOtherCopyIsDamaged() {
    cluster = SimCluster.start(Shape.of(4, 1));
    SimPartition log = withFiftyRecordsThatTwoLacks(1, 3);
    cluster.start(1);
    cluster.start(3);
    cluster.awaitReady();
    cluster.await("both reports", () -> lots(log).size() == 2);
    long slot =
        lots(log).stream().filter(lot -> lot.getBroker() == 3).findFirst().orElseThrow().getSlot();
    var store = cluster.node(3).disk().store;
    assertThat(store.damage(slot, store.heads(slot, 1, Long.MAX_VALUE, 1).get(0).index())).isTrue();
    cluster.call(3, AdminOperations.SCRUB, ScrubRequest.newBuilder().setBrokerId(3).build());
    cluster.runFor(10_000);

    decommission(false);

    assertExportedWithoutOne(log);
  }

  @Test
  void aBrokerThatHasLeftAnswersNothingFromTheMetadataThatItHad() {
    withFiftyRecordsThatOnlyOneHas();
    cluster.start(1);
    cluster.awaitReady();
    decommission(false);
    cluster.runFor(1000);

    assertThatThrownBy(
            () -> cluster.call(1, LogOperations.METADATA, MetadataRequest.getDefaultInstance()))
        .hasMessageContaining("Node 1 was decommissioned");
  }

  @Test
  void aQuarantineThatTheDecommissionItselfCausesMovesToo() {
    SimPartition log = withFiftyRecordsThatOnlyOneHas();
    // Broker 1 will hear of the election only from the controller, when its copy is taken away.
    cluster.cut(2, 1);
    cluster.cut(3, 1);
    cluster.start(1);
    cluster.awaitReady();
    cluster.time.afterMillis(10_000, cluster::heal);

    decommission(false);

    assertExportedWithoutOne(log);
  }

  @Test
  void aBrokerThatIsDownLeavesOnlyIfItsQuarantineIsGivenUp() {
    SimPartition log = withFiftyRecordsThatOnlyOneHas();
    cluster.start(1);
    cluster.awaitReady();
    cluster.await("a report", () -> log.losses().get(0).getRangesCount() > 0);
    log.moveTo(List.of(2, 3));
    cluster.kill(1);
    cluster.runFor(3000);

    assertThatThrownBy(() -> decommission(false))
        .hasMessageContainingAll("t-0", "--discard-quarantine");
    decommission(true);
  }

  @Test
  void aNodeThatMissedARecoveryBringsBackTheChangesToUsersThatItUndid() {
    cluster = SimCluster.start(Shape.of(3, 0));
    cluster.runFor(1000);
    for (String user : List.of("gone", "kept", "both")) {
      change(1, to(user).setCreate(Password.newBuilder().setStamp(1)));
      change(1, to(user).setGrant(right("a")));
    }
    cluster.runFor(1000);
    cluster.kill(3);
    change(1, to("gone").setDelete(Done.getDefaultInstance()));
    change(1, to("both").setRevoke(right("a")));
    change(1, to("both").setReplace(Password.newBuilder().setStamp(2)));
    change(1, to("new").setCreate(Password.newBuilder().setStamp(3)));
    cluster.runFor(1000);
    cluster.kill(1, 2);
    cluster.start(3);
    cluster.runFor(5000);

    var report = cluster.recover(3);
    assertThat(report.getUsersInDoubtList()).containsExactly("both", "gone", "kept");
    assertThat(report.getUnheardNodesList()).containsExactly(1, 2);
    change(3, to("both").setGrant(right("b")));
    cluster.start(2);
    cluster.runFor(5000);

    ClusterMetadata metadata = metadata(3);
    assertThat(metadata.userNames()).containsExactly("both", "kept", "new");
    assertThat(metadata.user("both").getGrantsList())
        .extracting(Grant::getName)
        .containsExactly("b");
    assertThat(metadata.user("both").getPassword().getStamp()).isEqualTo(2);

    // A second node with the same news must not undo what has been done since.
    change(3, to("new").setDelete(Done.getDefaultInstance()));
    change(3, to("both").setGrant(right("a")));
    cluster.start(1);
    cluster.runFor(5000);
    assertThat(metadata.userNames()).containsExactly("both", "kept");
    assertThat(metadata.user("both").getGrantsCount()).isEqualTo(2);
  }

  @Test
  void aDenyThatARecoveryUndidComesBackBesideALaterRule() {
    String name = "CN=a/b,O=c";
    var allow = AclRule.newBuilder().setName("a").build();
    var deny = AclRule.newBuilder().setName("b").setDeny(true).build();
    cluster = SimCluster.start(Shape.of(3, 0));
    cluster.runFor(1000);
    cluster.kill(3);
    addRule(1, name, deny);
    cluster.kill(1, 2);
    cluster.start(3);
    cluster.runFor(5000);
    cluster.recover(3);
    addRule(3, name, allow);
    cluster.start(2);
    cluster.runFor(5000);

    assertThat(metadata(3).user(name).getRulesList()).containsExactlyInAnyOrder(allow, deny);
  }

  private void addRule(int node, String user, AclRule rule) {
    var change = to(user).setMerge(UserRecord.newBuilder().addRules(rule));
    cluster.call(
        node, PeerOperations.CHANGE_USERS, UserChanges.newBuilder().addChanges(change).build());
    cluster.runFor(1000);
  }

  private SimPartition withFiftyRecordsThatOnlyOneHas() {
    cluster = SimCluster.start(Shape.of(3, 1));
    return withFiftyRecordsThatTwoLacks(1);
  }

  private SimPartition withFiftyRecordsThatTwoLacks(int... holders) {
    List<Integer> replicas =
        IntStream.concat(IntStream.of(holders), IntStream.of(2)).boxed().toList();
    SimPartition log = cluster.createTopic("t", replicas, Map.of("min.insync.replicas", "1"));
    log.write(Acks.ACKS_ALL, 10);
    cluster.runFor(1000);
    cluster.kill(2);
    cluster.runFor(1000);
    log.write(Acks.ACKS_ALL, 50);
    cluster.runFor(1000);
    cluster.kill(holders);
    cluster.start(2);
    cluster.runFor(5000);
    log.electUnclean(false);
    log.write(Acks.ACKS_LEADER, 1);
    return log;
  }

  private List<QuarantineRecord> lots(SimPartition log) {
    return metadata(CONTROLLER).losses(log.group()).stream()
        .flatMap(loss -> loss.getQuarantinesList().stream())
        .toList();
  }

  private void decommission(boolean discard) {
    cluster.node(1).allowRefusalToRun();
    cluster.call(
        2,
        AdminOperations.DECOMMISSION,
        DecommissionRequest.newBuilder().setBrokerId(1).setDiscardQuarantine(discard).build());
    cluster.await("broker 1 has left", () -> metadata(CONTROLLER).node(1).getRemoved());
  }

  private void assertExportedWithoutOne(SimPartition log) {
    cluster.wipe(1);
    cluster.runFor(3000);
    LostRange range = log.losses().get(0).getRanges(0);
    assertThat(log.export(range)).hasSize(50);
  }

  private ClusterMetadata metadata(int node) {
    return cluster.node(node).replica(GroupId.CONTROLLER).services().metadata();
  }

  private void change(int node, UserChange.Builder change) {
    cluster.call(node, PeerOperations.CHANGE_USER, change.build());
  }

  private static UserChange.Builder to(String user) {
    return UserChange.newBuilder().setUser(user);
  }

  private static ChangeRightsRequest.Builder right(String topic) {
    return ChangeRightsRequest.newBuilder().addGrants(Grant.newBuilder().setName(topic));
  }
}
