package dev.quorumlog.it.failures;

import static dev.quorumlog.v1.Acks.ACKS_ALL;
import static dev.quorumlog.v1.Acks.ACKS_LEADER;
import static org.assertj.core.api.Assertions.assertThat;

import dev.quorumlog.it.kit.Cli;
import dev.quorumlog.it.kit.Cluster;
import dev.quorumlog.it.kit.Damage;
import dev.quorumlog.it.kit.NeedsMachine;
import dev.quorumlog.it.kit.Node;
import dev.quorumlog.it.kit.Patience;
import dev.quorumlog.it.kit.Slow;
import dev.quorumlog.it.kit.TestClusters;
import dev.quorumlog.it.load.Answer;
import dev.quorumlog.it.load.ClientKind;
import dev.quorumlog.it.load.Leaders;
import dev.quorumlog.it.load.Ledger;
import dev.quorumlog.it.load.Workload;
import java.time.Duration;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Disks that lose power, fill, fail or hang under a running broker. */
@NeedsMachine
class FailingDiskIT {
  @RegisterExtension
  static final TestClusters CLUSTERS =
      TestClusters.sharing(Cluster.brokers(3).onMachines().set("store.memory.bytes", 16 << 20));

  private final Cluster cluster = CLUSTERS.shared();
  private final Random random = new Random(6);

  @AfterEach
  void repairDisks() {
    cluster.nodes().forEach(node -> node.machine().repairDisk());
  }

  @Test
  void powerLossOnAllThreeUnderLoadLosesNothingAcknowledged() {
    cluster.createTopic("power", 3, 3);
    losePowerJustAfterAcknowledgements();
    try (var load = Workload.onEveryListener(cluster, "power")) {
      load.awaitProgress();
      cluster.losePowerWhileSyncing(random, 1, 2, 3);
      cluster.start(3);
      cluster.start(1, 2);
      load.verify();
    }
    assertThat(cluster.nodes()).allMatch(node -> Damage.setAside(node).isEmpty());
  }

  /** Shows a missing sync as LOST records, where load would show it as clients that are stuck. */
  private void losePowerJustAfterAcknowledgements() {
    cluster.createTopic("acknowledged", 1, 3);
    var ledger = new Ledger(cluster, "acknowledged");
    ledger.append(10);
    // A start flushes the journal, so that the topic itself outlives even a broker that never
    // syncs.
    cluster.kill(1, 2, 3);
    cluster.startAll();
    ledger.append(10);
    ledger.append(2, 100_000);

    cluster.kill(1, 2, 3);
    cluster.nodes().forEach(node -> node.machine().dropAllUnsynced());
    cluster.startAll().awaitInSync("acknowledged");
    ledger.verify();
  }

  @Slow
  @Test
  void powerLossInARecycledWalLosesNothingAcknowledged() {
    cluster.createTopic("filler", 1, 3);
    cluster.createTopic("recycled", 3, 3);
    var filler = new Ledger(cluster, "filler");
    try (var load = new Workload(cluster, "recycled").produce(ClientKind.GRPC, ACKS_ALL)) {
      for (int round = 0; round < 3; round++) {
        // Several WAL files' worth, so that writes now go over an old one.
        for (int megabyte = 0; megabyte < 18; megabyte++) {
          filler.append(100, 10_000);
        }
        load.awaitWrites();
        cluster.losePowerWhileSyncing(random, 1, 2, 3);
        cluster.startAll();
      }
      load.verify();
    }
    filler.verify();
    assertThat(cluster.nodes()).allMatch(node -> Damage.setAside(node).isEmpty());
  }

  @Slow
  @Test
  void afterPowerLossAConsumerNeverSawARecordThatIsGone() {
    cluster.createTopic("acks-one", 3, 3);
    try (var load = new Workload(cluster, "acks-one")) {
      load.produce(ClientKind.GRPC, ACKS_LEADER).produce(ClientKind.KAFKA, ACKS_LEADER);
      load.consume(ClientKind.GRPC, "one-grpc").consume(ClientKind.KAFKA, "one-kafka");
      for (int last = 1; last <= 3; last++) {
        load.awaitProgress();
        cluster.losePowerWhileSyncing(random, 1, 2, 3);
        cluster.start(last % 3 + 1, (last + 1) % 3 + 1);
        load.awaitWrites();
        cluster.startAll();
      }
      load.verify();
    }
  }

  @Test
  void aFullDiskRefusesOnlyProduceAndWritesResumeWithoutARestart() {
    Cli cli = cluster.cli();
    cluster.createTopic("full", "1:2:3");
    cluster.createTopic("expendable", 1, 3);
    var ledger = new Ledger(cluster, "full");
    ledger.append(10);
    List<Long> processes = cluster.nodes().stream().map(Node::pid).toList();

    cluster.nodes().forEach(node -> node.machine().leaveFree(50 << 20));
    Answer refusal =
        Patience.await("a refusal")
            .until(
                () -> ledger.attempt(cluster.node(1), ACKS_ALL),
                answer -> answer.error().equals("KAFKA_STORAGE_ERROR"));
    assertThat(refusal.message())
        .containsPattern("(?i)broker [123]")
        .contains(cluster.directory().toString());
    assertThat(ledger.peek(cluster.node(2))).isGreaterThanOrEqualTo(10);
    cli.run("consume", "full", "--group", "reader", "--from-beginning", "--max-messages", "5")
        .succeeded();
    assertThat(cli.run("group", "describe", "reader").succeeded().out())
        .containsPattern("full\\s+0\\s+5\\s");
    cli.run("topic", "alter", "expendable", "--config", "retention.ms=1000").succeeded();
    cli.run("topic", "delete", "expendable").succeeded();

    repairDisks();
    ledger.append(10);
    ledger.verify();
    assertThat(cluster.nodes()).allMatch(Node::isRunning).map(Node::pid).isEqualTo(processes);
  }

  @Test
  void aFailedSyncIsNotAcknowledgedOrRetriedAndTheBrokerSaysWhy() {
    cluster.createTopic("only-copy", "1");
    cluster.createTopic("three-copies", "1:2:3");
    var alone = new Ledger(cluster, "only-copy");
    var replicated = new Ledger(cluster, "three-copies");
    alone.append(10);
    replicated.append(10);

    Node a = cluster.node(1);
    a.machine().failNextSync();
    assertThat(alone.attempt(a, ACKS_ALL)).matches(answer -> !answer.isDone());
    a.awaitExit();
    assertThat(a.machine().failedSyncs()).isEqualTo(1);
    assertThat(a.machine().retriedSyncs()).isZero();
    assertThat(a.output()).contains("Input/output error");
    replicated.append(10);

    cluster.losePower(random, 1);
    cluster.startAll();
    alone.append(10);
    alone.verify();
    replicated.verify();
  }

  @Slow
  @Test
  void whenTheLeadersSyncHangsWritesResumeElsewhere() {
    cluster.createTopic("hung", "1:2:3");
    try (var load = Workload.onEveryListener(cluster, "hung")) {
      load.awaitProgress();
      Node leader = cluster.leader("hung", 0);
      leader.machine().hangSyncs();
      Patience.await("a hung sync").until(() -> leader.machine().hungSyncs() > 0);
      // The followers' two disks commit writes even before the leader is replaced.
      Patience.await("another leader").until(() -> cluster.leader("hung", 0) != leader);
      Patience.throughout(
          Duration.ofSeconds(60),
          () -> {
            load.awaitProgress();
            assertThat(cluster.leader("hung", 0)).isNotSameAs(leader);
          });
      repairDisks();
      cluster.startAll().awaitInSync("hung");
      load.verify();
    }
  }

  @Test
  void aDiskHiccupCausesNoElection() {
    cluster.createTopic("hiccup", "1:2:3");
    Leaders.awaitPreferred(cluster, "hiccup");
    var ledger = new Ledger(cluster, "hiccup");
    List<Integer> epochs = Leaders.epochs(cluster, "hiccup");
    cluster.node(1).machine().slowSyncs(Duration.ofMillis(300));
    for (int i = 0; i < 5; i++) {
      assertThat(ledger.attempt(cluster.node(1), ACKS_LEADER)).matches(Answer::isDone);
    }
    assertThat(Leaders.epochs(cluster, "hiccup")).isEqualTo(epochs);
  }
}
