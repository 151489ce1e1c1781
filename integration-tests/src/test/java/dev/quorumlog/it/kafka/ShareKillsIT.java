package dev.quorumlog.it.kafka;

import static org.assertj.core.api.Assertions.assertThat;

import dev.quorumlog.client.ConnectionSettings;
import dev.quorumlog.client.ShareConsumer;
import dev.quorumlog.client.SharedRecord;
import dev.quorumlog.it.kit.Cluster;
import dev.quorumlog.it.kit.Patience;
import dev.quorumlog.it.kit.Slow;
import dev.quorumlog.it.kit.TestClusters;
import dev.quorumlog.it.load.ClientKind;
import dev.quorumlog.it.load.Logs;
import dev.quorumlog.it.load.Workload;
import dev.quorumlog.v1.Acks;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Share groups through SIGKILL of brokers and of workers. */
@Slow
@Timeout(600)
class ShareKillsIT {
  @RegisterExtension static final TestClusters CLUSTERS = TestClusters.sharing(Cluster.brokers(3));

  private final Cluster cluster = CLUSTERS.shared();

  @Test
  void everyRecordEndsAcceptedOrGivenUpAndNoneThatWasConfirmedComesAgain() throws Exception {
    cluster.createTopic("jobs", "1:2:3,2:3:1", "min.insync.replicas=2");
    try (var load = new Workload(cluster, "jobs")) {
      load.pausing(Duration.ofMillis(30)).produce(ClientKind.KAFKA, Acks.ACKS_ALL);
      load.pausing(Duration.ofMillis(200)).transact(Logs.partitionsOf(cluster, "jobs"));
      load.work("jobs").awaitProgress();
      // Each broker in turn, so both leaders and the coordinator, and a worker with each.
      for (int broker = 1; broker <= 3; broker++) {
        Process worker = HoardingWorker.start(cluster.kafkaBootstrap(), "jobs-workers", "jobs");
        cluster.kill(broker);
        worker.destroyForcibly().waitFor();
        load.awaitProgress();
        cluster.start(broker);
        cluster.awaitInSync("jobs");
      }
      load.verify();
    }
  }

  @Test
  void aKilledWorkersRecordsComeAgainWithoutWaitingForTheirLock() throws Exception {
    cluster
        .cli()
        .run(
            "group",
            "config",
            "g",
            "--set=share.record.lock.duration.ms=3600000",
            "--set=share.auto.offset.reset=earliest")
        .succeeded();
    JavaClients.write(cluster, "held", 0, 1);
    HoardingWorker.start(cluster.kafkaBootstrap(), "g", "held").destroyForcibly().waitFor();
    try (var next =
        ShareConsumer.builder(ConnectionSettings.of(cluster.grpcBootstrap()), "g", List.of("held"))
            .build()) {
      assertThat(next.poll(Patience.LIMIT))
          .extracting(SharedRecord::deliveryCount)
          .containsExactly(2);
    }
  }
}
