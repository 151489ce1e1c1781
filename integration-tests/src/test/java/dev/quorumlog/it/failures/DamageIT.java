package dev.quorumlog.it.failures;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.io.Resources;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import dev.quorumlog.it.kit.Cli;
import dev.quorumlog.it.kit.Cluster;
import dev.quorumlog.it.kit.Damage;
import dev.quorumlog.it.kit.Node;
import dev.quorumlog.it.kit.Patience;
import dev.quorumlog.it.kit.Slow;
import dev.quorumlog.it.kit.TestClusters;
import dev.quorumlog.it.load.Leaders;
import dev.quorumlog.it.load.Ledger;
import dev.quorumlog.it.load.Logs;
import dev.quorumlog.v1.DescribeScrubRequest;
import dev.quorumlog.v1.FetchRequest;
import dev.quorumlog.v1.PlainRecord;
import dev.quorumlog.v1.ScrubStatus;
import java.io.IOException;
import java.net.URI;
import java.net.URL;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.stream.LongStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** A flipped byte costs one entry of one copy, and that heals. */
class DamageIT {
  private static final int BATCH_RECORDS = 100;

  /** A little more than a batch takes. */
  private static final int ENTRY_BYTES = BATCH_RECORDS * 115;

  private static final String FULL_SPEED = "--rate=1000000000";

  @RegisterExtension static final TestClusters CLUSTERS = TestClusters.sharing(Cluster.brokers(3));

  private final Cluster cluster = CLUSTERS.shared();

  @AfterEach
  void noStoreIsSetAside() {
    assertThat(cluster.nodes()).allMatch(node -> Damage.setAside(node).isEmpty());
  }

  @Test
  void aFlippedByteOnEveryLeaderCostsNoRecordAndThreeEntriesAreCopied() {
    flipOnLeadersAndConsume("three", List.of("1:2:3", "2:3:1", "3:1:2"));
  }

  @Slow
  @Test
  void aFlippedByteOnTwoLeadersStopsNoWrite() {
    flipOnLeadersAndConsume("two", List.of("1:2:3", "2:3:1"));

    cluster.createTopic("two-later", "3:1:2");
    assertThat(new Ledger(cluster, "two-later").append(1)).isZero();
  }

  private void flipOnLeadersAndConsume(String prefix, List<String> assignments) {
    List<Ledger> ledgers = new ArrayList<>();
    assignments.forEach(replicas -> ledgers.add(fill(prefix + ledgers.size(), replicas, 5000)));
    restart(1, 2, 3);
    ledgers.forEach(ledger -> Leaders.awaitPreferred(cluster, ledger.partition().topic()));

    for (int i = 0; i < ledgers.size(); i++) {
      Damage.flipBitIn(cluster.node(i + 1), ledgers.get(i).name(2550));
    }

    for (Ledger ledger : ledgers) {
      assertThat(Logs.read(cluster, ledger.partition())).hasSize(5000);
      assertThat(ledger.append(1)).isEqualTo(5000);
      ledger.verify();
    }
    for (int id = 1; id <= ledgers.size(); id++) {
      ScrubStatus status = awaitRepaired(cluster.node(id));
      assertThat(status.getFoundEntries()).isEqualTo(1);
      assertThat(status.getFetchedBytes()).isBetween(BATCH_RECORDS * 100L, (long) ENTRY_BYTES);
    }
    assertThat(scrub().get("found").getAsInt()).isZero();
  }

  @Test
  void aTopicWithOneCopyIsUntouchedByDamageToItsNeighbour() throws IOException {
    Ledger alone = fill("alone", "1", 500);
    Ledger neighbour = fill("neighbour", "1:2:3", 500);
    cluster.node(1).stop();

    Damage.flipBitIn(cluster.node(1), neighbour.name(250));
    cluster.startAll().awaitWhole();

    // Nothing has read the record, and no command has been given.
    assertThat(awaitRepaired(cluster.node(1)).getFoundEntries()).isEqualTo(1);
    for (Ledger ledger : List.of(alone, neighbour)) {
      assertThat(ledger.append(1)).isEqualTo(500);
      ledger.verify();
    }
    URL metrics = URI.create("http://" + cluster.node(2).httpAddress() + "/metrics").toURL();
    Patience.await("the metrics show the repair")
        .untilAsserted(
            () ->
                assertThat(Resources.toString(metrics, UTF_8))
                    .contains(
                        "quorumlog_node_damage_found_total{node=\"1\"} 1\n",
                        "quorumlog_node_damage_repaired_total{node=\"1\"} 1\n",
                        "quorumlog_node_damage_unrepaired{node=\"1\"} 0\n",
                        "quorumlog_node_scrub_age_seconds{node=\"1\"}"));
  }

  @Test
  void theCommandFindsAndRepairsAFollowersDamage() {
    Ledger ledger = fill("follower", "1:2:3", 500);
    scrub();
    Damage.flipBitIn(cluster.node(3), ledger.name(50));
    Damage.flipBitIn(cluster.node(3), ledger.name(450));

    Cli cli = cluster.cli();
    assertThat(cli.run("cluster", "scrub", "--brokers=1,2").succeeded().lines())
        .hasSize(4)
        .endsWith("Found: 0  Repaired: 0  Not repaired: 0");
    assertThat(cli.run("cluster", "scrub", FULL_SPEED).succeeded().lines())
        .endsWith("Found: 2  Repaired: 2  Not repaired: 0");

    assertThat(scrub().get("found").getAsInt()).isZero();
    assertThat(cli.run("cluster", "status").out()).containsPattern("(?m)^3 .*s-ago +\\d+ repairs");
    assertThat(cli.run("cluster", "scrub", "--brokers=9").exitedWith(1).err())
        .contains("no node 9");
    cli.run("cluster", "scrub", "--rate=0").exitedWith(2);
  }

  @Slow
  @Test
  void aNodeThatIsDownIsNotReportedAsChecked() {
    cluster.kill(3);
    Patience.await("the others miss it")
        .until(() -> cluster.cli().run("cluster", "status").out().contains("down"));

    assertThat(cluster.cli().run("cluster", "scrub", FULL_SPEED).exitedWith(1).out())
        .contains("It is down.", "Not every node was checked.");
  }

  @Slow
  @Test
  void aFlippedByteInTheStoresOwnFilesCostsNothing() {
    Ledger alone = fill("own-files", "1", 500);
    Node node = cluster.node(1);
    List<Function<Node, Path>> files =
        List.of(Damage::indexTable, Damage::manifest, DamageIT::spareJournal);
    for (Function<Node, Path> choice : files) {
      // Each pass begins a new journal, which leaves the one before it spare.
      Patience.await("a spare journal and a table")
          .until(
              () -> {
                alone.append(1);
                scrub();
                alone.append(1);
                return Damage.storeFiles(node, ".wal").size() > 1
                    && Damage.storeFiles(node, ".sst").stream().anyMatch(Damage::isMirrored);
              });
      node.kill();
      Path file = choice.apply(node);
      Damage.flipBit(node, file, Damage.size(file) / 3);

      cluster.startAll().awaitWhole();
      alone.verify();
      assertThat(scrub().get("unrepaired").getAsInt()).isZero();
      assertThat(status(node).getFetchedBytes()).as("after a flip in %s", file).isZero();
    }
  }

  @Slow
  @Test
  void aFlippedByteInTheOpenJournalsIndexChangesCostsNothing() {
    Ledger alone = fill("journal", "1", 100);
    scrub();
    // A batch this small is one of the index changes.
    alone.append(1);
    alone.append(BATCH_RECORDS);
    Node node = cluster.node(1).kill();
    Path journal = Damage.newestWal(node);
    Damage.flipBit(node, journal, Damage.find(journal, alone.name(100) + "|") + 50);

    cluster.startAll().awaitWhole();

    assertThat(alone.append(1)).isEqualTo(201);
    alone.verify();
    assertThat(status(node).getFoundEntries()).isZero();
  }

  @Slow
  @Test
  void theOnlyCopysDamageIsNamedByItsOffsetsAndTheRestIsServed() {
    Ledger ledger = fill("hole", "1", 500);
    Node node = cluster.node(1);
    node.stop();
    Damage.flipBitIn(node, ledger.name(250));
    cluster.startAll().awaitWhole();

    Cli cli = cluster.cli();
    try {
      assertThat(cli.run("cluster", "scrub", FULL_SPEED).exitedWith(3).lines())
          .endsWith("Found: 1  Repaired: 0  Not repaired: 1");
      assertThat(cli.run("cluster", "doctor").exitedWith(1).out()).contains("hole-0", "200-299");
      assertThat(offsetsFrom(ledger, 0)).isEqualTo(range(0, 200));
      assertThatThrownBy(() -> offsetsFrom(ledger, 200)).hasMessageContaining("200-299");
      assertThat(ledger.append(1)).isEqualTo(500);
      assertThat(offsetsFrom(ledger, 300)).isEqualTo(range(300, 501));
    } finally {
      cli.run("topic", "delete", "hole").succeeded();
    }
    Patience.await("the damage goes with its topic")
        .until(() -> status(node).getUnrepairedEntries() == 0);
  }

  private static Path spareJournal(Node node) {
    return Damage.storeFiles(node, ".wal").get(0);
  }

  private List<Long> offsetsFrom(Ledger ledger, long offset) {
    FetchRequest request = Logs.request(ledger.partition()).setOffset(offset).build();
    return cluster.node(2).log().fetch(request).getRecordsList().stream()
        .map(PlainRecord::getOffset)
        .toList();
  }

  private static List<Long> range(long first, long end) {
    return LongStream.range(first, end).boxed().toList();
  }

  /** Makes a topic, and waits until each replica has its records. */
  private Ledger fill(String topic, String replicas, int records) {
    cluster.awaitWhole().createTopic(topic, replicas);
    var ledger = new Ledger(cluster, topic);
    for (int written = 0; written < records; written += BATCH_RECORDS) {
      ledger.append(BATCH_RECORDS);
    }
    for (int id : cluster.describe(topic).getPartitions(0).getReplicasList()) {
      Logs.awaitCommitted(cluster.node(id), ledger.partition(), records);
    }
    return ledger;
  }

  private void restart(int... ids) {
    cluster.kill(ids);
    cluster.startAll().awaitWhole();
  }

  private JsonObject scrub() {
    String report = cluster.cli().run("cluster", "scrub", FULL_SPEED, "--json").succeeded().out();
    return JsonParser.parseString(report).getAsJsonObject();
  }

  private static ScrubStatus awaitRepaired(Node node) {
    return Patience.await(node + " repairs its damage")
        .until(
            () -> status(node),
            status -> status.getRepairedEntries() > 0 && status.getUnrepairedEntries() == 0);
  }

  private static ScrubStatus status(Node node) {
    return node.admin()
        .describeScrub(DescribeScrubRequest.newBuilder().setBrokerId(node.id()).build());
  }
}
