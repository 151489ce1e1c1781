package dev.quorumlog.it.format;

import static dev.quorumlog.it.format.Contents.numbered;
import static org.assertj.core.api.Assertions.assertThat;

import dev.quorumlog.client.ConnectionSettings;
import dev.quorumlog.client.Consumer;
import dev.quorumlog.it.kit.Cli;
import dev.quorumlog.it.kit.Cluster;
import dev.quorumlog.it.kit.ClusterSpec;
import dev.quorumlog.it.kit.Patience;
import dev.quorumlog.records.Compression;
import dev.quorumlog.v1.AlterClusterSettingsRequest;
import dev.quorumlog.v1.CommitOffsetsRequest;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;

/** Puts {@link Contents} into an empty cluster of any release, with that release's command line. */
final class ContentsWriter {
  private final Cluster cluster;
  private final Cli cli;
  private final Partitions partitions;

  ContentsWriter(Cluster cluster, Cli cli) {
    this.cluster = cluster;
    this.cli = cli;
    partitions = new Partitions(cluster);
  }

  /** Three brokers that flush and compact soon. */
  static ClusterSpec brokers() {
    return Cluster.brokers(3)
        .set("store.memory.bytes", 16 << 20)
        .set("log.retention.check.interval.ms", 500)
        .set("offsets.topic.num.partitions", 2);
  }

  /** Writes everything, and then a backup of it. */
  void write(Path backup) {
    cluster
        .anyBroker()
        .admin()
        .alterClusterSettings(
            AlterClusterSettingsRequest.newBuilder().putAllSet(Contents.CLUSTER_SETTINGS).build());
    writeRecords();
    compactAndTrim();
    loseRecords();
    writeGroups();
    writeUser();
    // These stay in the write-ahead logs.
    partitions.write("idempotent", 0, Contents.idempotentBatch(1));
    for (int partition = 0; partition < 3; partition++) {
      partitions.write("single", partition, numbered("unflushed", 2, 4));
    }
    cli.run("backup", "create", backup.toString()).succeeded();
  }

  private void writeRecords() {
    cluster.createTopic("shapes", "1:2:3,2:3:1", "min.insync.replicas=3", "segment.ms=60000");
    partitions.write("shapes", 0, Contents.SHAPES);

    cluster.createTopic("compressed", "2:3:1");
    int offset = 0;
    for (String codec : List.of("gzip", "snappy", "lz4", "zstd")) {
      var batch = Contents.batch(Compression.named(codec), numbered("packed", offset, offset + 5));
      partitions.write("compressed", 0, batch.buildShared());
      offset += 5;
    }

    cluster.createTopic("idempotent", "3:1:2");
    partitions.write("idempotent", 0, Contents.idempotentBatch(0));
    // A cut makes each replica store its producers, which it would else rebuild from the log.
    run("topic delete-records idempotent --partition 0 --before 1");

    cluster.createTopic("single", "1,2,3");
    for (int partition = 0; partition < 3; partition++) {
      partitions.write("single", partition, numbered("flushed", 0, 2));
    }

    cluster.createTopic("deleted", "1:2:3");
    partitions.write("deleted", 0, numbered("gone", 0, 2));
    cluster.createTopic("bulk", "1:2:3");
    Contents.BULK.forEach(record -> partitions.write("bulk", 0, List.of(record)));
    run("topic delete deleted");
  }

  private void compactAndTrim() {
    cluster.createTopic(
        "compacted",
        "1:2:3",
        Contents.COMPACTED_SETTINGS.entrySet().stream()
            .map(Object::toString)
            .toArray(String[]::new));
    partitions.write("compacted", 0, Contents.BEFORE_COMPACTION.subList(0, 3));
    partitions.write("compacted", 0, Contents.BEFORE_COMPACTION.subList(3, 5));
    Patience.await("compaction")
        .untilAsserted(
            () -> assertThat(partitions.read("compacted", 0)).isEqualTo(Contents.COMPACTED));

    cluster.createTopic("trimmed", "2:3:1");
    partitions.write("trimmed", 0, numbered("trimmed", 0, 5));
    partitions.write("trimmed", 0, numbered("trimmed", 5, 10));
    run("topic delete-records trimmed --partition 0 --before 7");
  }

  /** Leaves an in-sync record, a loss report, a quarantine and a log of two generations. */
  private void loseRecords() {
    cluster.createTopic("overridden", "1:2", "min.insync.replicas=1");
    partitions.write("overridden", 0, numbered("kept", 0, 3));
    cluster.node(2).stop();
    partitions.write("overridden", 0, numbered("lost", 3, 5));
    cluster.kill(1);
    cluster.node(2).launch();
    cluster.awaitReady();
    Patience.await("the override")
        .untilAsserted(() -> run("partition elect overridden 0 --unclean --yes"));
    partitions.write("overridden", 0, numbered("kept", 3, 4));
    cluster.node(1).launch();
    cluster.awaitReady().awaitWhole();
    Patience.await("the loss report")
        .untilAsserted(() -> assertThat(run("partition losses overridden 0")).contains("3-4"));
  }

  private void writeGroups() {
    var commit = CommitOffsetsRequest.newBuilder().setGroup("billing");
    cluster.anyBroker().groups().commitOffsets(commit.addAllOffsets(Contents.COMMITS).build());

    // A static member stays in its group when it closes.
    try (Consumer member =
        Consumer.builder(ConnectionSettings.of(cluster.grpcBootstrap()))
            .group("standing")
            .groupInstanceId("till-1")
            .sessionTimeout(Duration.ofMinutes(30))
            .autoCommit(false)
            .build()) {
      member.subscribe(List.of("shapes"));
      Patience.await("an assignment")
          .until(
              () -> {
                member.poll(Duration.ofMillis(100));
                return member.assignment().size() == 2;
              });
    }
  }

  private void writeUser() {
    cli.stdin(Contents.PASSWORD).run("user", "create", Contents.USER).succeeded();
    run("acl grant " + Contents.USER + " --read --topic-prefix comp --group billing");
  }

  private String run(String command) {
    return cli.run(command.split(" ")).succeeded().out();
  }
}
