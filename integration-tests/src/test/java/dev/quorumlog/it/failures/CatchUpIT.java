package dev.quorumlog.it.failures;

import static dev.quorumlog.v1.Acks.ACKS_ALL;
import static org.assertj.core.api.Assertions.assertThat;

import dev.quorumlog.it.kit.Cluster;
import dev.quorumlog.it.kit.NeedsMachine;
import dev.quorumlog.it.kit.Node;
import dev.quorumlog.it.kit.Patience;
import dev.quorumlog.it.kit.Slow;
import dev.quorumlog.it.kit.TestClusters;
import dev.quorumlog.it.load.ClientKind;
import dev.quorumlog.it.load.Leaders;
import dev.quorumlog.it.load.Ledger;
import dev.quorumlog.it.load.Logs;
import dev.quorumlog.it.load.Workload;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** A broker that has missed eight times its heap. Needs about 7 GB of disk. */
@Slow
@NeedsMachine
class CatchUpIT {
  @RegisterExtension static final TestClusters CLUSTERS = new TestClusters();

  @Test
  void aBrokerTwoGigabytesBehindOnFiftyPartitionsCatchesUpWhileWritesGoOn() {
    Cluster cluster = CLUSTERS.start(Cluster.brokers(3));
    cluster.createTopic("bulk", 50, 3);
    cluster.createTopic("live", 3, 3);
    List<Ledger> ledgers =
        Logs.partitionsOf(cluster, "bulk").stream().map(p -> new Ledger(cluster, p)).toList();
    Node behind = cluster.node(3).kill();
    ledgers.parallelStream()
        .forEach(
            ledger -> {
              for (int megabyte = 0; megabyte < 40; megabyte++) {
                ledger.append(100, 10_000);
              }
            });

    try (var load = new Workload(cluster, "live").produce(ClientKind.GRPC, ACKS_ALL)) {
      behind.start();
      for (Ledger ledger : ledgers) {
        Patience.await(behind + " holds " + ledger.partition())
            .until(
                () -> {
                  load.awaitWrites();
                  return Logs.replica(behind, ledger.partition()).getCommittedEndOffset() == 4000;
                });
      }
      load.verify();
    }
    for (Node node : cluster.nodes()) {
      node.requireRunning();
      assertThat(node.peakResidentBytes()).isLessThan(OverloadIT.RESIDENT_LIMIT_BYTES);
    }
    cluster.awaitInSync("bulk");
    Leaders.move(cluster, ledgers.get(0).partition(), behind);
    ledgers.get(0).verify();
  }
}
