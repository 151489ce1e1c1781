package dev.quorumlog.it.failures;

import static org.assertj.core.api.Assertions.assertThat;

import dev.quorumlog.it.kit.Cli;
import dev.quorumlog.it.kit.Cluster;
import dev.quorumlog.it.kit.Node;
import dev.quorumlog.it.kit.TestClusters;
import dev.quorumlog.it.load.Ledger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Settings that cannot work. One broker is enough to show each. */
class SettingsIT {
  @RegisterExtension static final TestClusters CLUSTERS = TestClusters.sharing(Cluster.brokers(1));

  private final Cluster cluster = CLUSTERS.shared();
  private final Cli cli = cluster.cli();

  @Test
  void aMinimumAboveTheReplicationFactorIsRefusedWithBothNumbers() {
    assertThat(
            cli.run("topic", "create", "strict", "--config", "min.insync.replicas=4")
                .exitedWith(1)
                .err())
        .contains("min.insync.replicas", "4", "1");
    cluster.createTopic("strict", 1, 1);
    assertThat(
            cli.run("topic", "alter", "strict", "--config", "min.insync.replicas=5")
                .exitedWith(1)
                .err())
        .contains("min.insync.replicas", "5", "1");
    assertThat(cluster.describe("strict").getConfigsMap()).isEmpty();
  }

  @Test
  void aReplicationFactorAboveTheBrokerCountIsRefusedWithBothNumbers() {
    assertThat(cli.run("topic", "create", "wide", "--replication-factor", "3").exitedWith(1).err())
        .contains("INVALID_REPLICATION_FACTOR", "3", "1");
  }

  @Test
  void aClusterMinimumAboveATopicsReplicationFactorStopsNothingAndIsShown() {
    cluster.createTopic("narrow", 1, 1);
    cli.run("broker", "config", "--set", "min.insync.replicas=3").succeeded();
    try {
      new Ledger(cluster, "narrow").append(1);
      cli.run("consume", "narrow", "--group", "g", "--from-beginning", "--max-messages", "1")
          .succeeded();
      Cli.Result described = cli.run("topic", "describe", "narrow").succeeded();
      assertThat(described.out() + described.err()).contains("min.insync.replicas is 3", "uses 1");
      assertThat(cli.run("cluster", "doctor").exitedWith(1).out())
          .containsPattern("narrow.*min.insync.replicas|min.insync.replicas.*narrow");
    } finally {
      cli.run("broker", "config", "--unset", "min.insync.replicas").succeeded();
    }
  }

  @Test
  void aSettingTypedWithoutDashesIsRefusedWithTheRightFlag() {
    assertThat(
            cli.run("topic", "create", "typo", "--partitions", "3", "min-insync-replicas", "2")
                .exitedWith(2)
                .err())
        .contains("--config min.insync.replicas=2");
    assertThat(cli.run("topic", "list").succeeded().lines()).doesNotContain("typo");
  }

  @Test
  void doctorNamesAnAdvertisedAddressThatCannotBeReached() {
    Cluster misadvertised = CLUSTERS.create(Cluster.brokers(1));
    Node node = misadvertised.node(1);
    String nobodyListens = misadvertised.spareAddress();
    node.set("advertised.listeners", "KAFKA://" + nobodyListens);
    misadvertised.startAll();
    assertThat(misadvertised.cli().run("cluster", "doctor").exitedWith(1).out())
        .contains(nobodyListens);
  }
}
