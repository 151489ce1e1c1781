package dev.quorumlog.it.operations;

import static org.assertj.core.api.Assertions.assertThat;

import dev.quorumlog.it.history.Event.Partition;
import dev.quorumlog.it.kit.Cli;
import dev.quorumlog.it.kit.Cluster;
import dev.quorumlog.it.kit.Node;
import dev.quorumlog.it.kit.Patience;
import dev.quorumlog.it.kit.Slow;
import dev.quorumlog.it.kit.TestClusters;
import dev.quorumlog.it.load.Ledger;
import dev.quorumlog.it.load.Logs;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

/** Long jobs that lose a broker half way. */
@Slow
class InterruptedWorkIT {
  private static final String MOVE_RATE = "replica.move.max.bytes.per.second";

  @RegisterExtension static final TestClusters CLUSTERS = new TestClusters();

  @Test
  void aThrottledMoveAndARestoreBothOutliveTheirLeader(@TempDir Path scratch) {
    Cluster cluster = CLUSTERS.create(Cluster.brokers(4));
    cluster.nodes().forEach(node -> node.set("broker.rack", node.id() == 4 ? "west" : "east"));
    cluster.startAll();
    cluster.createTopic("spread", 4, 1);
    run(cluster, "topic alter spread --replication-factor 2");
    assertThat(cluster.describe("spread").getPartitionsList())
        .allMatch(partition -> partition.getReplicasList().contains(4));
    run(cluster, "topic delete spread");

    cluster.createTopic("big", "1:2:3");
    Ledger ledger = new Ledger(cluster, "big");
    for (int batch = 0; batch < 60; batch++) {
      ledger.append(50, 10_000);
    }
    Partition partition = ledger.partition();
    assertThat(cluster.cli().run("cluster", "doctor").out())
        .contains("partition reassign big 0 --replicas 1,2,4");
    run(cluster, "broker config --set " + MOVE_RATE + "=500000");
    run(cluster, "partition reassign big 0 --replicas 1,2,4 --no-wait");
    Patience.await("the move begins")
        .until(() -> Logs.replica(cluster.node(4), partition).getLogEndOffset() > 0);
    Patience.throughout(
        Duration.ofSeconds(3),
        () ->
            assertThat(Logs.replica(cluster.node(4), partition).getLogEndOffset())
                .isLessThan(1500));
    assertThat(run(cluster, "cluster status").out()).contains("Moving: 1", "refilling");
    cluster.kill(1, 4);
    cluster.startAll();
    Patience.await("the throttle is lifted")
        .untilAsserted(() -> run(cluster, "broker config --unset " + MOVE_RATE));
    Patience.await("the move ends")
        .untilAsserted(
            () ->
                assertThat(cluster.describe("big").getPartitions(0).getReplicasList())
                    .containsExactly(1, 2, 4));
    ledger.verify();

    run(cluster, "backup create " + scratch);
    run(cluster, "topic delete big");
    Patience.await("the topic is gone")
        .until(
            () ->
                cluster.nodes().stream()
                    .allMatch(node -> cluster.describe("big", node).hasRefusal()));
    var restore = CompletableFuture.supplyAsync(() -> run(cluster, "backup restore " + scratch));
    Patience.await("the restore begins")
        .until(() -> Logs.replica(cluster.node(4), partition).getLogEndOffset() > 0);
    Node leader = cluster.leader("big", 0);
    leader.note("had restored " + Logs.replica(leader, partition).getLogEndOffset() + " of 3000");
    leader.kill();

    assertThat(restore.join().out()).contains("3000 records");
    ledger.verify();
  }

  private static Cli.Result run(Cluster cluster, String command) {
    return cluster.cli().run(command.split(" ")).succeeded();
  }
}
