package dev.quorumlog.it.durability;

import static dev.quorumlog.v1.Acks.ACKS_ALL;
import static dev.quorumlog.v1.Acks.ACKS_LEADER;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonParser;
import dev.quorumlog.it.history.Event.Partition;
import dev.quorumlog.it.kit.Cli;
import dev.quorumlog.it.kit.Cluster;
import dev.quorumlog.it.kit.Patience;
import dev.quorumlog.it.kit.Slow;
import dev.quorumlog.it.kit.TestClusters;
import dev.quorumlog.it.load.Answer;
import dev.quorumlog.it.load.Leaders;
import dev.quorumlog.it.load.Ledger;
import dev.quorumlog.it.load.Logs;
import dev.quorumlog.it.load.Workload;
import dev.quorumlog.v1.PartitionInfo;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

/** What each pair of replication factor and minimum promises, with a dedicated controller. */
class ProfilesIT {
  @RegisterExtension
  static final TestClusters CLUSTERS =
      TestClusters.sharing(Cluster.brokers(3).dedicatedControllers(1));

  private final Cluster cluster = CLUSTERS.shared();

  private record Case(Ledger ledger, List<Integer> replicas, int minimum) {}

  @Test
  void eachProfileAcknowledgesExactlyWhileEnoughReplicasAreUp() {
    // Brokers 1 and 2 go down in turn: leaders for some of these partitions, followers for others.
    var cases = new ArrayList<Case>();
    cases.addAll(profile("three-two", "1:2:3,3:2:1", 2));
    cases.addAll(profile("three-one", "1:2:3,3:2:1", 1));
    cases.addAll(profile("two-one", "1:2,3:1", 1));
    cases.addAll(profile("one-one", "1,3", 1));

    cases.forEach(this::assertPromiseKept);
    cluster.kill(1);
    cases.forEach(this::assertPromiseKept);
    cluster.kill(2);
    cases.forEach(this::assertPromiseKept);

    cluster.startAll();
    for (Case each : cases) {
      cluster.awaitInSync(each.ledger.partition().topic());
      Leaders.awaitPreferred(cluster, each.ledger.partition().topic());
      each.ledger.append(10);
      each.ledger.verify();
    }
  }

  private List<Case> profile(String topic, String assignment, int minimum) {
    cluster.createTopic(topic, assignment, "min.insync.replicas=" + minimum);
    var cases = new ArrayList<Case>();
    for (PartitionInfo info : cluster.describe(topic).getPartitionsList()) {
      var ledger = new Ledger(cluster, new Partition(topic, info.getPartition()));
      cases.add(new Case(ledger, info.getReplicasList(), minimum));
    }
    return cases;
  }

  private void assertPromiseKept(Case each) {
    long up = each.replicas.stream().filter(id -> cluster.node(id).isRunning()).count();
    if (up >= each.minimum) {
      each.ledger.append(10);
    } else {
      each.ledger.awaitRefusal(ACKS_ALL, up > 0 ? "NOT_ENOUGH_REPLICAS" : "LEADER_NOT_AVAILABLE");
    }
  }

  @Test
  void anUncleanElectionNamesAndExportsExactlyWhatItLost(@TempDir Path scratch) throws IOException {
    Cli cli = cluster.cli();
    var orders = new Partition("orders", 0);
    cluster.createTopic("orders", "1:2:3", "min.insync.replicas=2");
    cluster.createTopic("on-three", "3");
    cli.stdin(numbered(0, 100)).run("produce", "orders").succeeded();
    Logs.awaitCommitted(cluster.node(3), orders, 100);
    // A broker's writes reach its disk in order, so after this one the hundred are there too.
    new Ledger(cluster, "on-three").append(1);
    cluster.kill(3);
    cli.stdin(numbered(100, 150)).run("produce", "orders").succeeded();
    cluster.kill(1, 2);
    cluster.start(3);

    var ledger = new Ledger(cluster, orders);
    assertThat(ledger.awaitRefusal(ACKS_ALL, "NOT_ENOUGH_REPLICAS").message()).contains("1", "2");
    ledger.awaitRefusal(ACKS_LEADER, "NOT_ENOUGH_REPLICAS");
    assertThat(consume("orders")).as("reads from the last survivor").isEqualTo(numbered(0, 100));

    cluster.awaitReady();
    assertThat(
            cli.run("partition", "elect", "orders", "0", "--unclean", "--dry-run")
                .succeeded()
                .out())
        .contains("3", "100");
    ledger.awaitRefusal(ACKS_LEADER, "NOT_ENOUGH_REPLICAS");
    cli.run("partition", "elect", "orders", "0", "--unclean", "--yes").succeeded();
    assertThat(
            cli.stdin("after")
                .run("produce", "orders", "--acks", "1", "--print-offsets")
                .succeeded()
                .lines())
        .containsExactly("0\t100\tafter");
    ledger.awaitRefusal(ACKS_ALL, "NOT_ENOUGH_REPLICAS");

    cluster.startAll().awaitInSync("orders");
    Patience.await("the report")
        .untilAsserted(
            () ->
                assertThat(cli.run("partition", "losses", "orders", "0").out())
                    .contains("100-149"));
    Path export = scratch.resolve("lost records.json");
    cli.run("partition", "losses", "orders", "0", "--export", export.toString()).succeeded();
    assertThat(
            Files.readAllLines(export).stream()
                .map(line -> JsonParser.parseString(line).getAsJsonObject())
                .map(record -> record.get("offset") + " " + record.get("value").getAsString()))
        .containsExactlyElementsOf(
            IntStream.range(100, 150).mapToObj(i -> i + " record " + i).toList());
    cli.stdin("last").run("produce", "orders").succeeded();
    assertThat(consume("orders")).isEqualTo(numbered(0, 100) + "after\nlast\n");
  }

  @Slow
  @Test
  void theFlagElectsTheSurvivorAndItsReportOutlivesARestart() {
    cluster.createTopic(
        "flagged", "1:2:3", "min.insync.replicas=2", "unclean.leader.election.enable=true");
    var ledger = new Ledger(cluster, "flagged");
    ledger.append(10);
    Logs.awaitCommitted(cluster.node(3), ledger.partition(), 10);
    cluster.node(3).stop();
    ledger.append(5);
    cluster.kill(1, 2);
    cluster.start(3);

    Answer first =
        Patience.await("the override")
            .until(() -> ledger.attempt(cluster.node(3), ACKS_LEADER), Answer::isDone);
    assertThat(first.offset()).isEqualTo(10);
    cluster.startAll().awaitInSync("flagged");
    cluster.kill(1, 2, 3, 101);
    cluster.startAll();
    Patience.await("the report")
        .untilAsserted(
            () ->
                assertThat(cluster.cli().run("partition", "losses", "flagged", "0").out())
                    .contains("10-14"));
  }

  @Test
  @Slow
  void theMinimumChangesUnderLoadAndNothingIsLost() {
    cluster.createTopic("changing", 3, 3, "min.insync.replicas=2");
    try (var load = Workload.onEveryListener(cluster, "changing")) {
      for (int minimum : new int[] {1, 3, 1, 2}) {
        load.awaitWrites();
        cluster
            .cli()
            .run("topic", "alter", "changing", "--config", "min.insync.replicas=" + minimum)
            .succeeded();
      }
      load.verify();
    }
  }

  private String consume(String topic) {
    return cluster.cli().run("consume", topic, "--from-beginning", "--until-end").succeeded().out();
  }

  private static String numbered(int from, int to) {
    return IntStream.range(from, to).mapToObj(i -> "record " + i + "\n").collect(joining());
  }
}
