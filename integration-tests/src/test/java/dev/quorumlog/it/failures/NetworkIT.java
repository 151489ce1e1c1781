package dev.quorumlog.it.failures;

import static dev.quorumlog.v1.Acks.ACKS_ALL;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.quorumlog.it.history.Event.Partition;
import dev.quorumlog.it.kit.Cluster;
import dev.quorumlog.it.kit.NeedsMachine;
import dev.quorumlog.it.kit.Node;
import dev.quorumlog.it.kit.Patience;
import dev.quorumlog.it.kit.Slow;
import dev.quorumlog.it.kit.TestClusters;
import dev.quorumlog.it.load.ClientKind;
import dev.quorumlog.it.load.Leaders;
import dev.quorumlog.it.load.Ledger;
import dev.quorumlog.it.load.Logs;
import dev.quorumlog.it.load.Workload;
import dev.quorumlog.v1.DeleteRecordsRequest;
import dev.quorumlog.v1.DescribeGroupRequest;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Cut links and wrong clocks. Leaders do not move back here, so that any election shows. */
@NeedsMachine
class NetworkIT {
  @RegisterExtension
  static final TestClusters CLUSTERS =
      TestClusters.sharing(
          Cluster.brokers(3)
              .proxied()
              .onMachines()
              .set("auto.leader.rebalance.enable", false)
              .set("log.retention.check.interval.ms", 500));

  private final Cluster cluster = CLUSTERS.shared();

  @AfterEach
  void heal() {
    cluster.links().heal();
    cluster.nodes().forEach(node -> node.machine().offsetClock(Duration.ZERO));
  }

  @Slow
  @Test
  void aLeaderThatWasCutOffLosesNothingAndDeposesNobody() {
    cluster.createTopic("cut-off", "1:2:3");
    try (var load = Workload.onEveryListener(cluster, "cut-off")) {
      load.awaitProgress();
      Node old = cluster.leader("cut-off", 0);
      cluster.links().isolate(old.id());
      load.produce(ClientKind.GRPC, ACKS_ALL).produce(ClientKind.KAFKA, ACKS_ALL);
      load.awaitProgress();
      List<Integer> epochs = Leaders.epochs(cluster, "cut-off");
      Patience.throughout(
          Duration.ofSeconds(15), () -> assertThat(cluster.leader("cut-off", 0)).isNotSameAs(old));

      cluster.links().heal();
      cluster.awaitInSync("cut-off");
      load.verify();
      assertThat(Leaders.epochs(cluster, "cut-off")).isEqualTo(epochs);
    }
  }

  @Slow
  @Test
  void oneCutLinkLeavesOneStableLeader() {
    settlesOnOneLeader("link", () -> cluster.links().cut(1, 2));
  }

  @Slow
  @Test
  void aLinkThatWorksOneWayLeavesOneStableLeader() {
    settlesOnOneLeader("one-way", () -> cluster.links().cutOneWay(1, 2));
  }

  @Slow
  @Test
  void aLeaderThatCanSendButNotHearIsReplaced() {
    settlesOnOneLeader(
        "deaf",
        () -> {
          cluster.links().cutOneWay(2, 1);
          cluster.links().cutOneWay(3, 1);
        });
  }

  @Slow
  @Test
  void aDeleteThatACutLinkHeldTakesNothingOnceItsClientWasAnswered() {
    cluster.awaitReady().createTopic("held", "1:2:3");
    var ledger = new Ledger(cluster, "held");
    ledger.append(10);
    Node forwarder = cluster.node(2);
    // A harmless delete first, which proves the way and leaves no connection to be made.
    var delete = DeleteRecordsRequest.newBuilder().setTopic("held");
    forwarder.admin().deleteRecords(delete.setBeforeOffset(0).build());

    cluster.links().cutOneWay(2, 1);
    assertThatThrownBy(() -> forwarder.admin().deleteRecords(delete.setBeforeOffset(-1).build()))
        .hasMessageContaining("broke before it answered");
    cluster.links().heal();

    Patience.throughout(Patience.SEVERAL_ELECTIONS, () -> ledger.append(1));
    ledger.verify();
  }

  /** Under both quorum rules, with a leader at each end of the cut and one beside it. */
  private void settlesOnOneLeader(String name, Runnable cut) {
    String majority = name + "-majority";
    String inSync = name + "-in-sync";
    cluster.awaitReady();
    cluster.createTopic(majority, "1:2:3,2:1:3,3:1:2", "min.insync.replicas=2");
    cluster.createTopic(inSync, "1:2:3,2:1:3,3:1:2", "min.insync.replicas=1");
    try (var load = new Workload(cluster, majority, inSync).produce(ClientKind.GRPC, ACKS_ALL)) {
      load.awaitWrites();
      cut.run();
      Patience.throughout(Patience.SEVERAL_ELECTIONS, load::awaitWrites);
      List<List<Integer>> settled = epochs(majority, inSync);
      Patience.throughout(Patience.SEVERAL_ELECTIONS.multipliedBy(2), load::awaitWrites);
      assertThat(epochs(majority, inSync)).isEqualTo(settled);
      for (int partition = 0; partition < 3; partition++) {
        // Each waits until exactly one broker names itself.
        cluster.leader(majority, partition);
        cluster.leader(inSync, partition);
      }
      cluster.links().heal();
      load.verify();
    }
  }

  private List<List<Integer>> epochs(String... topics) {
    return Stream.of(topics).map(topic -> Leaders.epochs(cluster, topic)).toList();
  }

  @Test
  void aClockThatStepsADayCausesNoElectionEvictionOrDeletion() {
    cluster.awaitReady().createTopic("clock", "1:2:3,2:3:1,3:1:2", "retention.ms=3600000");
    cluster.createTopic("stamped", "1:2:3,2:3:1,3:1:2");
    try (var load = new Workload(cluster, "clock")) {
      load.produce(ClientKind.GRPC, ACKS_ALL).consume(ClientKind.GRPC, "clock").awaitProgress();
      var group = DescribeGroupRequest.newBuilder().setGroup("clock").build();
      var before = cluster.node(1).groups().describeGroup(group);
      List<Integer> epochs = Leaders.epochs(cluster, "clock");
      Node stepped = cluster.node(before.getCoordinator());

      for (int days : new int[] {1, -1}) {
        stepped.machine().offsetClock(Duration.ofDays(days));
        assertThat(Duration.ofMillis(wallClock(stepped) - System.currentTimeMillis()))
            .isCloseTo(Duration.ofDays(days), Duration.ofHours(1));
        Patience.throughout(Duration.ofSeconds(2), load::awaitProgress);
      }
      assertThat(cluster.node(1).groups().describeGroup(group)).isEqualTo(before);
      assertThat(Leaders.epochs(cluster, "clock")).isEqualTo(epochs);
      load.verify();
    }
  }

  /** A plain record with no timestamp gets the broker's time. */
  private long wallClock(Node node) {
    var partition = new Partition("stamped", node.id() - 1);
    long offset = new Ledger(cluster, partition).attempt(node, ACKS_ALL).offset();
    return node.log()
        .fetch(Logs.request(partition).setOffset(offset).build())
        .getRecords(0)
        .getTimestamp();
  }
}
