package dev.quorumlog.it.durability;

import static dev.quorumlog.v1.Acks.ACKS_ALL;
import static dev.quorumlog.v1.Acks.ACKS_LEADER;
import static org.assertj.core.api.Assertions.assertThat;

import dev.quorumlog.it.history.Event.Stored;
import dev.quorumlog.it.kit.Cli;
import dev.quorumlog.it.kit.Cluster;
import dev.quorumlog.it.kit.Patience;
import dev.quorumlog.it.kit.Slow;
import dev.quorumlog.it.kit.TestClusters;
import dev.quorumlog.it.load.Answer;
import dev.quorumlog.it.load.Ledger;
import dev.quorumlog.it.load.Logs;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Losing nodes that also are the controller's voters. */
class RecoverIT {
  @RegisterExtension static final TestClusters CLUSTERS = new TestClusters();

  @Test
  void twoOfThreeGoneForGoodNeedRecoverAndGiveWayIfTheyReturn() {
    Cluster cluster = CLUSTERS.start(Cluster.brokers(3));
    Cli cli = cluster.cli();
    cluster.createTopic("orders", "1:2:3");
    var ledger = new Ledger(cluster, "orders");
    ledger.append(20);
    Logs.awaitCommitted(cluster.node(3), ledger.partition(), 20);
    cluster.node(3).stop();
    ledger.append(10);
    cluster.kill(1, 2);
    cluster.start(3);

    ledger.awaitRefusal(ACKS_ALL, "NOT_ENOUGH_REPLICAS");
    assertThat(cli.run("cluster", "recover", "--dry-run").succeeded().out()).contains("orders");
    ledger.awaitRefusal(ACKS_LEADER, "NOT_ENOUGH_REPLICAS");
    cli.run("cluster", "recover", "--yes").succeeded();
    Answer first =
        Patience.await("a write")
            .until(() -> ledger.attempt(cluster.node(3), ACKS_LEADER), Answer::isDone);
    assertThat(first.offset()).isEqualTo(20);
    cluster.createTopic("made-since", "3");

    cluster.startAll().awaitInSync("orders");
    cluster.awaitInSync("made-since");
    Patience.await("the report")
        .untilAsserted(
            () ->
                assertThat(cli.run("partition", "losses", "orders", "0").out()).contains("20-29"));
    assertThat(Logs.read(cluster, ledger.partition()))
        .extracting(Stored::value)
        .hasSize(21)
        .contains(ledger.name(19))
        .doesNotContain(ledger.name(20));
    assertThat(new Ledger(cluster, "orders").append(1)).isEqualTo(21);
  }

  @Slow
  @Test
  void everyMachineIsReplacedInTurnWithNoCommand() {
    Cluster cluster = CLUSTERS.start(Cluster.brokers(3));
    cluster.createTopic("majority", "1:2:3");
    cluster.createTopic("in-sync", "1:2", "min.insync.replicas=1");
    var majority = new Ledger(cluster, "majority");
    var inSync = new Ledger(cluster, "in-sync");
    for (int id = 1; id <= 3; id++) {
      majority.append(100);
      inSync.append(100);
      cluster.node(id).wipe().start();
      cluster.awaitReady().awaitWhole();
    }
    majority.verify();
    inSync.verify();
    cluster.kill(1);
    cluster.awaitReady().createTopic("afterwards", "2:3");
  }
}
