package dev.quorumlog.it.operations;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.protobuf.ByteString;
import dev.quorumlog.it.history.Event;
import dev.quorumlog.it.kit.Cli;
import dev.quorumlog.it.kit.Cluster;
import dev.quorumlog.it.kit.ClusterSpec;
import dev.quorumlog.it.kit.Node;
import dev.quorumlog.it.kit.Patience;
import dev.quorumlog.it.kit.TestClusters;
import dev.quorumlog.it.load.ClientKind;
import dev.quorumlog.it.load.Workload;
import dev.quorumlog.records.BatchBuilder;
import dev.quorumlog.v1.Acks;
import dev.quorumlog.v1.CommitOffsetsRequest;
import dev.quorumlog.v1.CommittedOffset;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.FetchOffsetsRequest;
import dev.quorumlog.v1.RestoreBatchesRequest;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

/**
 * An operator's day on one cluster. The order matters: the last tests leave it changed for good.
 */
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class OperationsIT {
  private static final ClusterSpec SPEC =
      Cluster.brokers(3)
          .set("offsets.topic.num.partitions", 3)
          .set("log.retention.check.interval.ms", 200);

  @RegisterExtension static final TestClusters CLUSTERS = TestClusters.sharing(SPEC);

  private final Cluster cluster = CLUSTERS.shared();

  @Test
  @Order(1)
  void theDoctorsFixesRemoveTheRisksThatItFinds() {
    cluster.createTopic("sound", 1, 3);
    awaitNoRisk();
    run("cluster doctor --restart 1");
    assertThat(attempt("cluster doctor --restart 9").exitedWith(1).err())
        .contains("BROKER_ID_NOT_REGISTERED");

    cluster.createTopic("single", "1");
    cluster.createTopic(
        "lax", 1, 3, "min.insync.replicas=1", "unclean.leader.election.enable=true");
    cluster.createTopic("strict", 1, 3, "min.insync.replicas=3");
    // A passing state, such as an internal topic that is being made, would add a finding.
    Cli.Result report =
        Patience.await("only the lasting risks")
            .until(
                () -> attempt("cluster doctor").exitedWith(1),
                found -> found.out().startsWith("Risks found: 5\n"));
    assertThat(report.out())
        .contains(
            "SINGLE_COPY",
            "UNCLEAN_ELECTION",
            "MINIMUM_OF_ONE",
            "MINIMUM_OF_ALL",
            "SMALL_CONTROLLER");
    assertThat(attempt("cluster doctor --restart 2").exitedWith(1).out())
        .contains("strict-0")
        .doesNotContain("single-0", "sound-0");

    report.lines().stream()
        .filter(line -> line.startsWith("  Fix: "))
        .forEach(line -> run(line.replaceAll("  Fix: quorumlog |  #.*", "")));
    awaitNoRisk();
  }

  @Test
  @Order(2)
  void metricsCountWritesAndLag() {
    cluster.createTopic("counted", "2:1:3");
    Node leader = cluster.leader("counted", 0);
    double before = Http.metrics(leader, "").get("quorumlog_produced_records_total");
    cluster.cli().stdin("x\n".repeat(10)).run("produce", "counted").succeeded();
    commit("a \"b\"\\", "counted", 4);

    Patience.await("the lag shows")
        .untilAsserted(
            () ->
                assertThat(Http.metrics(leader, ""))
                    .containsEntry(
                        "quorumlog_group_lag{group=\"a \\\"b\\\"\\\\\",topic=\"counted\"}", 6.0));
    Map<String, Double> metrics = Http.metrics(leader, "");
    assertThat(metrics)
        .containsEntry("quorumlog_produced_records_total", before + 10)
        .containsEntry("quorumlog_offline_partitions", 0.0);
    assertThat(List.of("produce_seconds_count", "fsync_seconds_sum", "elections_total"))
        .allSatisfy(name -> assertThat(metrics.get("quorumlog_" + name)).isPositive());
    assertThat(metrics.keySet()).noneMatch(name -> name.contains("partition="));
    assertThat(Http.metrics(leader, "?partitions=true"))
        .containsEntry("quorumlog_replica_end_offset{topic=\"counted\",partition=\"0\"}", 10.0);
    assertThat(Http.get(leader, "/health/ready").statusCode()).isEqualTo(200);
    assertThat(Http.get(leader, "/").headers().firstValue("Location")).hasValue("/console/");
    assertThat(
            Http.get(leader, "/console/")
                .headers()
                .firstValue("Content-Security-Policy")
                .orElseThrow())
        .startsWith("default-src 'none'");
  }

  @Test
  @Order(3)
  void aBackupTakenUnderLoadRestoresAtTheSameOffsets(@TempDir Path scratch) throws IOException {
    List<String> awkward = writeAwkwardLogs();
    run("broker config --set num.partitions=5");
    cluster.createTopic("busy", 2, 3, "retention.ms=-1");
    commit("ahead", "counted", 1000);
    Path backup = scratch.resolve("backup");
    try (var load =
        new Workload(cluster, "busy")
            .produce(ClientKind.GRPC, Acks.ACKS_ALL)
            .consume(ClientKind.GRPC, "reader")) {
      load.awaitProgress();
      cluster.cli().run("backup", "create", backup.toString()).succeeded();
      load.awaitWrites();
    }

    Cluster fresh = CLUSTERS.start(SPEC);
    Path file = backup.resolve("0-1.batches");
    byte[] sound = Files.readAllBytes(file);
    Files.write(file, Arrays.copyOf(sound, sound.length - 1));
    assertThat(fresh.cli().run("backup", "restore", backup.toString()).exitedWith(1).err())
        .contains("busy-1", "Nothing was changed");
    assertThat(run(fresh, "topic list").out()).isEmpty();
    Files.write(file, sound);
    fresh.cli().run("backup", "restore", backup.toString()).succeeded();
    assertThat(fresh.cli().run("backup", "restore", backup.toString()).exitedWith(1).err())
        .contains("TOPIC_ALREADY_EXISTS");

    assertThat(fresh.describe("busy").getConfigsMap()).containsEntry("retention.ms", "-1");
    assertThat(run(fresh, "broker config").out()).containsPattern("num.partitions +5 +cluster");
    assertThat(committed(fresh, "ahead", 0)).isEqualTo(10);
    // Followers and disks must hold the same, so read once a leader has been through a crash.
    fresh.leader("keyed", 0).kill().start();
    fresh.awaitWhole();
    for (String topic : awkward) {
      fresh.leader(topic, 0);
      assertThat(dump(fresh, topic, 0)).as(topic).isEqualTo(dump(cluster, topic, 0));
      assertThat(append(fresh, topic)).as(topic).isEqualTo(append(cluster, topic));
    }
    List<String> unread = new ArrayList<>();
    for (int partition = 0; partition < 2; partition++) {
      fresh.leader("busy", partition);
      List<String> restored = dump(fresh, "busy", partition);
      assertThat(dump(cluster, "busy", partition)).startsWith(restored.toArray(String[]::new));
      int next = (int) committed(fresh, "reader", partition);
      assertThat(next).isBetween(1, restored.size());
      unread.addAll(restored.subList(next, restored.size()));
    }
    assertThat(run(fresh, "consume busy --group reader --until-end --json").lines())
        .containsExactlyInAnyOrderElementsOf(unread);
  }

  @Test
  @Order(4)
  void aRestoreCanOnlyExtendALog() {
    cluster.createTopic("guarded", "1:2:3");
    byte[] bytes = new BatchBuilder().append(1, null, ByteString.copyFromUtf8("v")).build();
    ByteString first = ByteString.copyFrom(bytes);
    bytes[bytes.length - 2] ^= 1;
    var request = RestoreBatchesRequest.newBuilder().setTopic("guarded").addBatches(first).build();
    Node node = cluster.node(1);

    assertThatThrownBy(
            () ->
                node.admin()
                    .restoreBatches(
                        request.toBuilder().addBatches(ByteString.copyFrom(bytes)).build()))
        .hasMessageContaining("The batch is refused");
    assertThat(node.admin().restoreBatches(request).getEndOffset()).isEqualTo(1);
    assertThatThrownBy(() -> node.admin().restoreBatches(request))
        .hasMessageContaining("ends at 1, not at 0");
    assertThatThrownBy(
            () -> node.admin().restoreBatches(request.toBuilder().setExpectedEndOffset(1).build()))
        .hasMessageContaining("begins at offset 0");
    assertThat(dump(cluster, "guarded", 0)).hasSize(1);
  }

  @Test
  @Order(5)
  void writesAndGroupsOutliveAddingDecommissioningAndKilling() {
    cluster.createTopic("steady", 3, 3);
    assertThat(attempt("broker decommission 1").exitedWith(1).err())
        .contains("3 replicas", "has 2");
    try (var load =
        new Workload(cluster, "steady")
            .produce(ClientKind.GRPC, Acks.ACKS_ALL)
            .produce(ClientKind.KAFKA, Acks.ACKS_ALL)
            .consume(ClientKind.GRPC, "steady-grpc")
            .consume(ClientKind.KAFKA, "steady-kafka")) {
      load.awaitProgress();
      cluster.add();
      run("broker decommission 1");
      cluster.kill(1);
      load.awaitProgress();
      awaitNoRisk();
      run("cluster doctor --restart 2");
      cluster.kill(2);
      load.verify();

      assertThat(load.history().events())
          .filteredOn(
              event -> event instanceof Event.Write write && write.outcome() != Event.Outcome.DONE)
          .isEmpty();
    }
    assertThat(attempt("cluster doctor --restart 3").exitedWith(1).out())
        .contains("steady-0", "controller");
    Node last = cluster.node(4);
    assertThat(Http.metrics(last, ""))
        .containsEntry("quorumlog_node_up{node=\"2\"}", 0.0)
        .hasEntrySatisfying(
            "quorumlog_under_replicated_partitions", count -> assertThat(count).isPositive());

    cluster.kill(3);
    Patience.await("the doctor works without a controller")
        .untilAsserted(
            () ->
                assertThat(attempt("cluster doctor").exitedWith(1).out())
                    .contains("NO_CONTROLLER", "OFFLINE", "Node 3 is down"));
    Patience.await("so do the metrics")
        .untilAsserted(
            () ->
                assertThat(Http.metrics(last, ""))
                    .containsEntry("quorumlog_has_controller", 0.0)
                    .hasEntrySatisfying(
                        "quorumlog_offline_partitions", count -> assertThat(count).isPositive()));
    assertThat(Http.get(last, "/health/live").statusCode()).isEqualTo(200);
  }

  /**
   * One that starts mid-batch, one with nothing left, one with gaps, one with the broker's times.
   */
  private List<String> writeAwkwardLogs() {
    cluster.createTopic("trimmed", 1, 3);
    cluster.createTopic("emptied", 1, 3);
    cluster.createTopic("keyed", 1, 3, "cleanup.policy=compact");
    cluster.createTopic("stamped", 1, 3, "message.timestamp.type=LogAppendTime");
    List<String> topics = List.of("trimmed", "emptied", "keyed", "stamped");
    for (String topic : topics) {
      for (String lines :
          List.of("a:1\nb:1\n", "c:1\nd:1\ne:1\n", "a:2\nb:2\n", "a:3\nb:3\nd:3\n")) {
        cluster.cli().stdin(lines).run("produce", topic, "--key-separator", ":").succeeded();
      }
    }
    run("topic delete-records trimmed --partition 0 --before 3");
    run("topic delete-records emptied --partition 0 --before 10");
    Patience.await("compaction")
        .untilAsserted(() -> assertThat(dump(cluster, "keyed", 0)).hasSize(5));
    return topics;
  }

  private static List<String> dump(Cluster from, String topic, int partition) {
    return run(
            from,
            "consume " + topic + " --from-beginning --until-end --json --partition " + partition)
        .lines();
  }

  private static String append(Cluster to, String topic) {
    return to.cli()
        .stdin("k:v\n")
        .run("produce", topic, "--key-separator", ":", "--print-offsets")
        .succeeded()
        .out();
  }

  private void commit(String group, String topic, long offset) {
    var request =
        CommitOffsetsRequest.newBuilder()
            .setGroup(group)
            .addOffsets(CommittedOffset.newBuilder().setTopic(topic).setOffset(offset))
            .build();
    Patience.await("a commit")
        .until(
            () -> cluster.anyBroker().groups().commitOffsets(request).getResults(0).getCode(),
            ErrorCode.NONE::equals);
  }

  private static long committed(Cluster in, String group, int partition) {
    var request = FetchOffsetsRequest.newBuilder().setGroup(group).build();
    return Patience.await("the committed offset")
        .until(
            () -> in.anyBroker().groups().fetchOffsets(request).getOffsets(partition).getOffset(),
            offset -> true);
  }

  private void awaitNoRisk() {
    Patience.await("no risk")
        .untilAsserted(
            () -> assertThat(attempt("cluster doctor").out()).isEqualTo("No risk found.\n"));
  }

  private Cli.Result attempt(String command) {
    return cluster.cli().run(command.split(" "));
  }

  private Cli.Result run(String command) {
    return run(cluster, command);
  }

  private static Cli.Result run(Cluster on, String command) {
    return on.cli().run(command.split(" ")).succeeded();
  }
}
