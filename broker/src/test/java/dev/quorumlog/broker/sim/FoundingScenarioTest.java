package dev.quorumlog.broker.sim;

import static org.assertj.core.api.Assertions.assertThat;

import dev.quorumlog.broker.contract.call.AdminOperations;
import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.broker.core.node.FoundingPermit;
import dev.quorumlog.v1.DecommissionRequest;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Only `cluster init` leads to a new cluster, and to one. */
class FoundingScenarioTest {
  @ParameterizedTest
  @ValueSource(ints = {1, 3})
  void nodesOnEmptyDisksWaitUntilTheirOwnAreBack(int brokers) {
    SimCluster cluster = SimCluster.start(Shape.of(brokers, 0));
    List<String> founded = clusterIds(cluster);
    List<Runnable> mounts = cluster.shape.nodeIds().stream().map(cluster::wipe).toList();

    cluster.startAll();
    cluster.runFor(30_000);
    assertThat(clusterIds(cluster)).containsOnly("");

    mounts.forEach(Runnable::run);
    cluster.startAll();
    cluster.awaitReady();
    assertThat(clusterIds(cluster)).isEqualTo(founded);
  }

  @Test
  void initOnEveryVoterFoundsOneCluster() {
    SimCluster cluster =
        new SimCluster(Shape.of(3, 0), new Dice(1), Trace.Detail.NOTHING, System.out);
    assertThat(FoundingPermit.grant(cluster.node(2).disk().store)).isTrue();
    assertThat(FoundingPermit.grant(cluster.node(3).disk().store)).isTrue();

    cluster.startAll();
    cluster.awaitReady();

    assertThat(clusterIds(cluster)).containsOnly(clusterIds(cluster).get(0));
  }

  @Test
  void aWipedFounderRejoinsEvenIfInitIsRunOnItAgain() {
    SimCluster cluster = SimCluster.start(Shape.of(3, 0));
    cluster.runFor(1000);
    List<String> founded = clusterIds(cluster);
    cluster.kill(2, 3);
    cluster.wipe(1);
    assertThat(FoundingPermit.grant(cluster.node(1).disk().store)).isTrue();
    assertThat(FoundingPermit.grant(cluster.node(2).disk().store)).isFalse();

    cluster.start(1);
    cluster.runFor(10_000);
    cluster.startAll();
    cluster.awaitReady();

    assertThat(clusterIds(cluster)).isEqualTo(founded);
  }

  /** Over TLS, a node takes no call from a host that it does not know. The cut stands for that. */
  @Test
  void aNodeThatWasDownIsToldOfAControllerThatJoinedMeanwhile() {
    SimCluster cluster =
        new SimCluster(Shape.of(5, 0), new Dice(1), Trace.Detail.NOTHING, System.out);
    cluster.start(1, 2, 3, 5);
    cluster.awaitReady();
    cluster.runFor(1000);
    cluster.kill(5);
    cluster.start(4);
    cluster.awaitReady();
    cluster.call(
        AdminOperations.DECOMMISSION, DecommissionRequest.newBuilder().setBrokerId(1).build());
    cluster.runFor(10_000);
    // Of the voters 2, 3 and 4, only 4 still reaches both others.
    cluster.cut(2, 3);
    cluster.cut(3, 2);
    int leader = cluster.leaderOf(GroupId.CONTROLLER).id;
    cluster.kill(leader);
    cluster.start(leader);
    cluster.runFor(10_000);
    assertThat(cluster.leaderOf(GroupId.CONTROLLER).id).isEqualTo(4);

    cluster.cut(4, 5);
    cluster.start(5);

    cluster.await("5 dials 4", () -> cluster.node(5).linkTo(cluster.node(4)).isDialled());
  }

  private static List<String> clusterIds(SimCluster cluster) {
    return cluster.nodes().stream().map(node -> node.disk().store.identity().clusterId()).toList();
  }
}
