package dev.quorumlog.it.format;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.abort;

import com.google.common.hash.HashCode;
import com.google.common.hash.Hashing;
import dev.quorumlog.it.kit.Checkout;
import dev.quorumlog.it.kit.Cli;
import dev.quorumlog.it.kit.Cluster;
import dev.quorumlog.it.kit.Node;
import dev.quorumlog.it.kit.Release;
import dev.quorumlog.it.kit.TestClusters;
import dev.quorumlog.it.load.Workload;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

/** Upgrades a cluster of the first release as the runbook says, with that release's own build. */
class UpgradeIT {
  private static final Release OLD = Release.FIRST;

  @RegisterExtension static final TestClusters CLUSTERS = new TestClusters();

  private Cluster cluster;
  private Cli oldCli;

  /** With {@code -Dupgrade} it is never skipped: a missing release is then a failure. */
  @BeforeEach
  void skipUnlessAskedFor() {
    if (System.getProperty("upgrade") != null) {
      return;
    }
    if (System.getProperty("slow") == null && System.getProperty("faults") == null) {
      skip("it builds an earlier release. Run .ci/run, or add -Dupgrade.");
    } else if (!OLD.isAvailable()) {
      skip("this checkout's git history does not have release " + OLD.commit() + ".");
    }
  }

  private static void skip(String reason) {
    System.out.println("Skipped UpgradeIT: " + reason);
    abort(reason);
  }

  @Test
  void aClusterIsUpgradedUnderLoadAndCanGoBackUntilItsLastNode(@TempDir Path scratch)
      throws Exception {
    cluster = CLUSTERS.create(ContentsWriter.brokers().withoutInit());
    oldCli = cluster.cli().of(OLD);
    cluster.nodes().forEach(node -> node.install(OLD.jar()).launch());
    Path backup = scratch.resolve("backup");
    new ContentsWriter(cluster.awaitReady(), oldCli).write(backup);

    cluster.createTopic("atomic", 1, 3);
    cluster.createTopic("load", "1:2:3,2:3:1,3:1:2");
    try (var load =
        new Workload(cluster, "load").pausing(Duration.ofMillis(50)).addEveryListener()) {
      load.awaitProgress();
      upgradeAllButTheLast(load);
      stop(3);
      // A node that is down still counts, since it may come back as it was.
      load.awaitWrites();
      Formats.assertThoseOfTheFirstRelease(cluster);
      Cli.Result early = cluster.cli().stdin("early\n").run("produce", "atomic", "--atomic");
      assertThat(early.exitedWith(1).err()).contains("once every node has been upgraded");
      start(3, Checkout.jar(), load);
      Formats.awaitNewest(cluster);
      assertTransactionsWork();
      load.verify();
    }
    ContentsChecks.assertWhole(cluster, "load", "atomic");
    assertOldProgramsWork();

    cluster.kill(1, 2, 3);
    assertOldReleaseRefuses(cluster.node(1));
    cluster.nodes().forEach(ContentsChecks::requirePasswords);
    cluster.startAll().awaitWhole();
    ContentsChecks.assertWhole(cluster, "load", "atomic", "orders");
    ContentsChecks.assertUser(cluster);
    ContentsChecks.assertProducerGoesOn(cluster);
    cluster.kill(1, 2, 3);

    Cluster fresh = CLUSTERS.start(Cluster.brokers(1));
    fresh
        .cli()
        .run("backup", "restore", backup.toString(), "--replication-factor", "1")
        .succeeded();
    ContentsChecks.assertRestored(fresh);
  }

  private void upgradeAllButTheLast(Workload load) {
    stop(1);
    start(1, Checkout.jar(), load);
    cluster.kill(2);
    start(2, Checkout.jar(), load);
    ContentsChecks.assertWhole(cluster, "load", "atomic");

    // Killed, so that the old release must also read what the new one had only in its log.
    cluster.kill(1);
    start(1, OLD.jar(), load);
    ContentsChecks.assertWhole(cluster, "load", "atomic");
    stop(1);
    start(1, Checkout.jar(), load);
    Formats.assertThoseOfTheFirstRelease(cluster);
  }

  private void stop(int id) {
    assertThat(cluster.node(id).stop()).isZero();
  }

  private void start(int id, Path build, Workload load) {
    cluster.node(id).install(build).start();
    cluster.awaitReady().awaitWhole();
    load.awaitProgress();
  }

  /** The old release's reader knows no transactions, and must get the committed records too. */
  private void assertTransactionsWork() {
    cluster.cli().stdin("a\nb\n").run("produce", "atomic", "--atomic").succeeded();
    assertThat(oldCli.run("consume", "atomic", "--from-beginning", "--max-messages=2").lines())
        .containsExactly("a", "b");
  }

  private void assertOldProgramsWork() {
    assertThat(runOldExample("WriteOrders", "orders", "20"))
        .containsExactly("wrote 20 orders to orders");
    assertThat(runOldExample("ReadInGroup", "orders", "printers", "20"))
        .map(line -> Integer.valueOf(line.split("\t")[2]))
        .containsExactlyInAnyOrderElementsOf(IntStream.rangeClosed(1, 20).boxed().toList());
    oldCli.stdin("late\n").run("produce", "orders").succeeded();
    assertThat(oldCli.run("consume", "orders", "--group", "printers", "--until-end").lines())
        .containsExactly("late");
    // The group goes to the consumer protocol and back, and keeps its offsets.
    for (Cli reader : List.of(cluster.cli(), oldCli)) {
      oldCli.stdin("later\n").run("produce", "orders").succeeded();
      assertThat(reader.run("consume", "orders", "--group", "printers", "--until-end").lines())
          .containsExactly("later");
    }
    assertThat(oldCli.run("cluster", "status").succeeded().out()).containsPattern("Format\\W+2");
    assertThat(oldCli.run("partition", "losses", "overridden", "0").succeeded().out())
        .contains("3-4");
  }

  private List<String> runOldExample(String name, String... arguments) {
    var program =
        new ProcessBuilder(
            Checkout.java().toString(),
            "-XX:TieredStopAtLevel=1",
            "-XX:+UseSerialGC",
            "-cp",
            OLD.examplesJar() + File.pathSeparator + OLD.jar(),
            "dev.quorumlog.examples." + name,
            cluster.grpcBootstrap());
    program.command().addAll(List.of(arguments));
    return oldCli.fork(program).succeeded().lines();
  }

  /** No other node runs, so the refusal comes from the directory alone. */
  private static void assertOldReleaseRefuses(Node node) throws IOException {
    Map<Path, HashCode> before = hashes(node.dataDirectory());
    assertThat(node.install(OLD.jar()).launch().awaitExit()).isNotZero();
    assertThat(node.logTail(3)).contains("format 3");
    assertThat(hashes(node.dataDirectory())).isEqualTo(before);
    node.install(Checkout.jar());
  }

  /** The lock file is left out: it names the last process that held it. */
  private static Map<Path, HashCode> hashes(Path directory) throws IOException {
    var hashes = new TreeMap<Path, HashCode>();
    try (Stream<Path> tree = Files.walk(directory)) {
      for (Path file : tree.filter(Files::isRegularFile).toList()) {
        hashes.put(file, Hashing.sha256().hashBytes(Files.readAllBytes(file)));
      }
    }
    hashes.remove(directory.resolve("lock"));
    return hashes;
  }
}
