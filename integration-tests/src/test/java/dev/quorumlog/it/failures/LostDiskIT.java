package dev.quorumlog.it.failures;

import static dev.quorumlog.v1.Acks.ACKS_ALL;
import static dev.quorumlog.v1.Acks.ACKS_LEADER;
import static org.assertj.core.api.Assertions.assertThat;

import dev.quorumlog.it.kit.Cli;
import dev.quorumlog.it.kit.Cluster;
import dev.quorumlog.it.kit.Damage;
import dev.quorumlog.it.kit.Io;
import dev.quorumlog.it.kit.Node;
import dev.quorumlog.it.kit.Patience;
import dev.quorumlog.it.kit.Slow;
import dev.quorumlog.it.kit.TestClusters;
import dev.quorumlog.it.load.Answer;
import dev.quorumlog.it.load.Ledger;
import dev.quorumlog.it.load.Logs;
import dev.quorumlog.v1.DescribeScrubRequest;
import dev.quorumlog.v1.ListLossesRequest;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.function.BiConsumer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Files that are torn, damaged or gone when a broker starts. Brokers 1, 2 and 3 are A, B and C. */
class LostDiskIT {
  @RegisterExtension
  static final TestClusters CLUSTERS =
      TestClusters.sharing(Cluster.brokers(3).dedicatedControllers(1));

  private static final DescribeScrubRequest C =
      DescribeScrubRequest.newBuilder().setBrokerId(3).build();

  @Test
  void aTornTailGarbageOrAnEmptyWalIsNoLoss() throws IOException {
    Cluster cluster = CLUSTERS.shared().awaitWhole();
    cluster.createTopic("torn", "1:2:3");
    var ledger = new Ledger(cluster, "torn");
    ledger.append(100);
    cluster.kill(1, 2, 3);
    var setAside = cluster.brokers().stream().map(Damage::setAside).toList();

    Path halved = Damage.newestWal(cluster.node(1));
    // The first record's header, which promises more bytes than follow.
    Damage.append(halved, Arrays.copyOf(Files.readAllBytes(halved), 40));
    byte[] garbage = new byte[5000];
    new Random(1).nextBytes(garbage);
    Damage.append(Damage.newestWal(cluster.node(2)), garbage);
    Path newest = Damage.newestWal(cluster.node(3));
    long number = Long.parseLong(newest.getFileName().toString().replace(".wal", ""));
    Files.createFile(newest.resolveSibling("%015d.wal".formatted(number + 50)));

    cluster.startAll().awaitInSync("torn");
    ledger.append(100);
    ledger.verify();
    assertThat(cluster.brokers().stream().map(Damage::setAside).toList()).isEqualTo(setAside);
  }

  @Test
  void anEmptiedBrokerRefillsAndWeighsNothingUntilItHas() {
    staleAndHarmedReplicasWaitForA("emptied", (c, ledger) -> c.wipe());
  }

  @Test
  @Slow
  void aFlippedBitInTheWalIsNeverServedAndHealsFromA() {
    damagedReplicaHeals("flipped", (c, ledger) -> Damage.flipBitIn(c, ledger.name(150)));
  }

  @Slow
  @Test
  void aTruncatedWalHealsFromA() {
    staleAndHarmedReplicasWaitForA(
        "truncated",
        (c, ledger) -> {
          Path wal = Damage.newestWal(c);
          Damage.truncate(wal, Damage.find(wal, ledger.name(150)));
        });
  }

  @Slow
  @Test
  void aDamagedTableFileIsNeverServedAndHealsFromA() {
    damagedReplicaHeals(
        "table",
        (c, ledger) -> {
          // Opening the store makes a table of the journal.
          Logs.awaitCommitted(c.start(), ledger.partition(), 200);
          c.kill();
          Damage.flipBitIn(c, ledger.name(150));
        });
  }

  /** C keeps its log and its vote, so B and C may go on. Only A can supply the damaged entry. */
  private static void damagedReplicaHeals(String topic, BiConsumer<Node, Ledger> harm) {
    Cluster cluster = CLUSTERS.shared();
    Node c = cluster.node(3);
    List<Path> setAside = Damage.setAside(c);
    Ledger ledger = startStaleAndHarmedReplicas(topic, harm);
    Patience.await("C finds the damage")
        .until(() -> c.admin().describeScrub(C).getUnrepairedEntries() == 1);

    for (int id : new int[] {2, 3}) {
      assertThat(ledger.peek(cluster.node(id))).isLessThanOrEqualTo(100);
    }

    cluster.startAll().awaitWhole();
    Patience.await("C is repaired")
        .until(() -> c.admin().describeScrub(C).getUnrepairedEntries() == 0);
    assertThat(ledger.append(1)).isEqualTo(300);
    ledger.verify();
    cluster.cli().run("cluster", "scrub").succeeded();
    assertThat(Damage.setAside(c)).isEqualTo(setAside);
  }

  /** Leaves A down, B with 100 of the 300 records, and C with what the harm has left of them. */
  private static Ledger startStaleAndHarmedReplicas(String topic, BiConsumer<Node, Ledger> harm) {
    Cluster cluster = CLUSTERS.shared().awaitWhole();
    // A pass begins a new journal. After this one, none starts before the harm is done.
    cluster.cli().run("cluster", "scrub").succeeded();
    cluster.createTopic(topic, "1:2:3");
    var ledger = new Ledger(cluster, topic);
    ledger.append(100);
    cluster.kill(2);
    ledger.append(100);
    ledger.append(100);
    cluster.kill(1, 3);
    harm.accept(cluster.node(3), ledger);
    cluster.start(2, 3);
    return ledger;
  }

  /** B and C make a majority, and electing either would lose what only A and C's old disk held. */
  private static void staleAndHarmedReplicasWaitForA(String topic, BiConsumer<Node, Ledger> harm) {
    Cluster cluster = CLUSTERS.shared();
    Ledger ledger = startStaleAndHarmedReplicas(topic, harm);

    ledger.awaitRefusal(ACKS_ALL, "NOT_ENOUGH_REPLICAS");
    Patience.throughout(
        Patience.SEVERAL_ELECTIONS,
        () -> {
          for (int id : new int[] {2, 3}) {
            assertThat(ledger.attempt(cluster.node(id), ACKS_ALL)).matches(a -> !a.isDone());
            ledger.peek(cluster.node(id));
          }
        });

    cluster.startAll().awaitWhole();
    ledger.append(1);
    Logs.awaitCommitted(cluster.node(3), ledger.partition(), 301);
    ledger.verify();
  }

  @Slow
  @Test
  void whenEveryCopyIsGoneTheErrorSaysSoAndTheOperatorCanGoOn() {
    Cluster cluster = CLUSTERS.start(Cluster.brokers(3).dedicatedControllers(1));
    Cli cli = cluster.cli();
    Node spare = cluster.add();
    cluster.createTopic("restarted", "4");
    cluster.createTopic("deleted", "4");
    cluster.createTopic("abandoned", "4");
    var ledger = new Ledger(cluster, "restarted");
    ledger.append(10);
    spare.wipe().start();

    Patience.await("an error that names the way out")
        .untilAsserted(
            () ->
                assertThat(ledger.attempt(cluster.node(1), ACKS_ALL).message())
                    .containsPattern("(?i)lost|gone")
                    .contains("--unclean"));
    cli.run("partition", "elect", "restarted", "0", "--unclean", "--yes").succeeded();
    assertThat(new Ledger(cluster, "restarted").append(1)).isZero();
    var losses = ListLossesRequest.newBuilder().setTopic("restarted").build();
    assertThat(cluster.node(1).admin().listLosses(losses).getReportsList())
        .singleElement()
        .matches(report -> report.getElection().getRestartedEmpty());

    cli.run("topic", "delete", "deleted").succeeded();
    cli.run("broker", "decommission", "4").succeeded();
    assertThat(cli.run("cluster", "status").succeeded().out()).doesNotContain(spare.grpcAddress());
    spare.kill();
    // The disk may yet come back, so only the override gives a partition up.
    assertThat(
            new Ledger(cluster, "abandoned")
                .awaitRefusal(ACKS_ALL, "NOT_ENOUGH_REPLICAS")
                .message())
        .contains("--unclean");
    cli.run("partition", "elect", "abandoned", "0", "--unclean", "--yes").succeeded();
    assertThat(new Ledger(cluster, "abandoned").append(1)).isZero();
    assertThat(new Ledger(cluster, "restarted").append(1)).isEqualTo(1);
  }

  @Slow
  @Test
  void aDiskThatWasNotMountedKeepsItsRecordsForTheOverride() throws IOException {
    Cluster cluster = CLUSTERS.shared().awaitWhole();
    cluster.createTopic("unmounted", "3");
    var ledger = new Ledger(cluster, "unmounted");
    ledger.append(100);
    Node c = cluster.node(3).kill();
    Path volume = Files.move(c.dataDirectory(), c.directory().resolve("volume"));
    cluster.startAll();
    assertThat(ledger.attempt(c, ACKS_LEADER)).matches(answer -> !answer.isDone());

    c.kill();
    Io.deleteTree(c.dataDirectory());
    Files.move(volume, c.dataDirectory());
    cluster.startAll();
    Patience.await("the old copy leads, by itself or by the override")
        .until(
            () -> {
              cluster.cli().run("partition", "elect", "unmounted", "0", "--unclean", "--yes");
              return ledger.attempt(c, ACKS_ALL);
            },
            Answer::isDone);
    ledger.verify();
    cluster.awaitWhole();
    // The other tests destroy the disk that has its only copy.
    cluster.cli().run("topic", "delete", "unmounted").succeeded();
  }
}
