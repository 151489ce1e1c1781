package dev.quorumlog.it.security;

import static org.assertj.core.api.Assertions.assertThat;

import dev.quorumlog.it.kit.Cli;
import dev.quorumlog.it.kit.Cluster;
import dev.quorumlog.it.kit.Node;
import dev.quorumlog.it.kit.Patience;
import dev.quorumlog.it.kit.TestClusters;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.admin.RecordsToDelete;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

/** What a broker with no users still keeps to itself, and keeps a record of. */
class OpenBrokerIT {
  @RegisterExtension
  static final TestClusters CLUSTERS =
      TestClusters.sharing(Cluster.brokers(1).set("log.retention.hours", -1));

  private final Cluster cluster = CLUSTERS.shared();
  private final Node broker = cluster.node(1);

  @Test
  void aDataDirectoryIsClosedToOthersAndIsClosedAgainAtEachStart() throws IOException {
    assertThat(modeOf(broker.dataDirectory())).isEqualTo("rwx------");

    broker.stop();
    Files.setPosixFilePermissions(
        broker.dataDirectory(), PosixFilePermissions.fromString("rwxr-xr-x"));
    broker.start();
    cluster.awaitReady();

    assertThat(modeOf(broker.dataDirectory())).isEqualTo("rwx------");
  }

  @Test
  void aBackupIsClosedToOthersWhateverTheUmask(@TempDir Path directory) throws Exception {
    cluster.cli().stdin("secret\n").run("produce", "kept").succeeded();
    Path backup = directory.resolve("backup");
    ProcessBuilder command =
        Cli.process(
            List.of(),
            List.of(
                "backup",
                "create",
                backup.toString(),
                "--bootstrap-server",
                cluster.grpcBootstrap()));
    command.command().addAll(0, List.of("sh", "-c", "umask 000 && exec \"$@\"", "sh"));
    Path output = directory.resolve("output");

    Process process = command.redirectErrorStream(true).redirectOutput(output.toFile()).start();
    try {
      Patience.await("the backup ends").until(() -> !process.isAlive());
    } finally {
      process.destroyForcibly();
    }

    assertThat(process.exitValue()).as(Files.readString(output)).isZero();
    assertThat(modeOf(backup)).isEqualTo("rwx------");
    try (Stream<Path> files = Files.list(backup)) {
      assertThat(files)
          .hasSizeGreaterThan(1)
          .allSatisfy(file -> assertThat(modeOf(file)).isEqualTo("rw-------"));
    }
  }

  @Test
  void aBackupKeepsTheRetentionThatOnlyTheNodesFileGives(@TempDir Path backup) throws IOException {
    cluster.cli().run("backup", "create", backup.toString()).succeeded();

    assertThat(Files.readString(backup.resolve("manifest")))
        .contains("\"settings\":{\"log.retention.ms\":\"-1\"}");
  }

  @Test
  void changesOverKafkasProtocolAndOverGrpcAreAuditedAndRecordsAreNot() throws Exception {
    var partition = new TopicPartition("audited", 0);
    cluster.cli().stdin("secret\nsecret\n").run("produce", "audited").succeeded();
    try (Admin admin = Admin.create(Map.of("bootstrap.servers", cluster.kafkaBootstrap()))) {
      admin.createTopics(List.of(new NewTopic("audited-too", 1, (short) 1))).all().get();
      admin.alterConsumerGroupOffsets("g", Map.of(partition, new OffsetAndMetadata(2))).all().get();
      admin.deleteRecords(Map.of(partition, RecordsToDelete.beforeOffset(1))).all().get();
    }
    cluster
        .cli()
        .run("group reset-offsets g --topic audited --to-earliest --execute".split(" ", -1))
        .succeeded();
    cluster.cli().run("topic", "delete", "audited").succeeded();

    assertThat(broker.output().lines())
        .filteredOn(line -> line.contains(" Audit: ") && line.contains("audited"))
        .filteredOn(line -> line.contains("\"outcome\":\"OK\""))
        .allSatisfy(
            line -> assertThat(line).contains("ANONYMOUS", "127.0.0.1").doesNotContain("secret"))
        .map(line -> line.replaceFirst(".*\"action\":\"(\\w+)\".*", "$1"))
        .containsExactly(
            "AutoCreateTopic",
            "CreateTopics",
            "CommitOffsets",
            "DeleteRecords",
            "CommitOffsets",
            "DeleteTopic");
  }

  private static String modeOf(Path path) throws IOException {
    return PosixFilePermissions.toString(Files.getPosixFilePermissions(path));
  }
}
