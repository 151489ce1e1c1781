package dev.quorumlog.it.format;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import dev.quorumlog.it.kit.Cluster;
import dev.quorumlog.it.kit.Io;
import dev.quorumlog.it.kit.Node;
import dev.quorumlog.it.kit.TestClusters;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Opens what an earlier build stored. If this fails, mend the build and leave the archive alone.
 */
class FormatIT {
  @RegisterExtension static final TestClusters CLUSTERS = new TestClusters();

  private static final String[] FORMAT_3_TOPICS = {"jobs", "ledger"};

  static List<Archive> archives() {
    return List.of(Archive.FORMAT_2, Archive.FORMAT_3);
  }

  @ParameterizedTest
  @MethodSource("archives")
  void theDataDirectoriesOpenWholeAndAgainAfterAKill(Archive archive) throws Exception {
    Cluster cluster = CLUSTERS.create(Cluster.brokers(3));
    for (Node node : cluster.nodes()) {
      ContentsChecks.requirePasswords(node);
      archive.extract("node-" + node.id(), node.dataDirectory());
    }
    // Every node now has another address than the one that the directories record.
    cluster.startAll().awaitWhole();
    assertWhole(archive, cluster);

    Formats.awaitNewest(cluster);
    cluster.kill(1, 2, 3);
    cluster.startAll().awaitWhole();
    assertWhole(archive, cluster);
    ContentsChecks.assertUser(cluster);
    ContentsChecks.assertProducerGoesOn(cluster);
    ContentsChecks.assertGroupGoesOn(cluster);
    inFormat3(archive, cluster, Format3Checks::assertWorkGoesOn);
  }

  @ParameterizedTest
  @MethodSource("archives")
  void theBackupRestoresWhole(Archive archive, @TempDir Path backup) throws IOException {
    archive.extract("backup", backup);
    Cluster cluster = CLUSTERS.start(Cluster.brokers(1));

    cluster
        .cli()
        .run("backup", "restore", backup.toString(), "--replication-factor", "1")
        .succeeded();

    ContentsChecks.assertRestored(cluster, FORMAT_3_TOPICS);
    inFormat3(archive, cluster, Format3Checks::assertRestored);
  }

  @Test
  void inFormat2EachNodeHasRecordsInTablesAndOthersOnlyInItsWriteAheadLog(@TempDir Path scratch)
      throws IOException {
    for (String node : List.of("node-1", "node-2", "node-3")) {
      Archive.FORMAT_2.extract(node, scratch.resolve(node));
      Path store = scratch.resolve(node).resolve("db");

      assertThat(holds(store, ".sst", " flushed-1 ")).isTrue();
      assertThat(holds(store, ".sst", " unflushed-3 ")).isFalse();
      assertThat(holds(store, ".wal", " unflushed-3 ")).isTrue();
    }
  }

  private static void assertWhole(Archive archive, Cluster cluster) {
    ContentsChecks.assertWhole(cluster, FORMAT_3_TOPICS);
    inFormat3(archive, cluster, Format3Checks::assertWhole);
  }

  private static void inFormat3(Archive archive, Cluster cluster, Consumer<Format3Checks> check) {
    if (archive.equals(Archive.FORMAT_3)) {
      try (var checks = new Format3Checks(cluster)) {
        check.accept(checks);
      }
    }
  }

  private static boolean holds(Path store, String extension, String text) {
    return Io.list(store).stream()
        .filter(file -> file.toString().endsWith(extension))
        .anyMatch(file -> Io.get(() -> Files.readString(file, ISO_8859_1)).contains(text));
  }
}
