package dev.quorumlog.broker.service.doctor;

import static org.assertj.core.api.Assertions.assertThat;

import dev.quorumlog.v1.ClusterStatusResponse;
import dev.quorumlog.v1.DescribeSettingsResponse;
import dev.quorumlog.v1.Finding;
import dev.quorumlog.v1.Finding.Kind;
import dev.quorumlog.v1.MetadataResponse;
import dev.quorumlog.v1.NodeStatus;
import dev.quorumlog.v1.PartitionInfo;
import dev.quorumlog.v1.TopicInfo;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Four brokers, of which the first three are the controller's voters and one partition. */
class RisksTest {
  private final ClusterStatusResponse.Builder status =
      ClusterStatusResponse.newBuilder().setController(1).setControllerSeats(3);
  private final TopicInfo.Builder topic =
      TopicInfo.newBuilder().setName("t").setReplicationFactor(3).setMinInsyncReplicas(2);
  private final PartitionInfo.Builder partition =
      topic
          .addPartitionsBuilder()
          .setLeader(1)
          .addAllReplicas(List.of(1, 2, 3))
          .addAllIsr(List.of(1, 2, 3));

  RisksTest() {
    for (int id = 1; id <= 4; id++) {
      status
          .addNodesBuilder()
          .setIsBroker(true)
          .setHasControllerSeat(id <= 3)
          .setDiskTotalBytes(100L << 30)
          .setDiskFreeBytes(50L << 30)
          .getBrokerBuilder()
          .setId(id)
          .setLive(true);
    }
  }

  @Test
  void theDefaultsCarryNoRisk() {
    assertThat(findings()).isEmpty();
    assertThat(safeToRestart()).containsExactly(1, 2, 3, 4);
  }

  @Test
  void whileOneReplicaLagsOnlyThatOneMayRestart() {
    partition.clearIsr().addAllIsr(List.of(1, 2));

    assertThat(findings()).extracting(Finding::getKind).containsExactly(Kind.LAGGING);
    assertThat(safeToRestart()).containsExactly(3, 4);
  }

  @Test
  void nobodyIsToldToStartABrokerWhileAllAreUp() {
    partition.clearIsr().addIsr(1);
    assertThat(fixOf(Kind.UNDER_MINIMUM)).startsWith("quorumlog cluster doctor");
    partition.clearLeader();
    assertThat(fixOf(Kind.OFFLINE)).startsWith("quorumlog cluster doctor").contains("--unclean");

    node(3).getBrokerBuilder().setLive(false);
    assertThat(fixOf(Kind.OFFLINE)).startsWith("quorumlog broker run");
  }

  private String fixOf(Kind kind) {
    return findings().stream().filter(each -> each.getKind() == kind).toList().get(0).getFix();
  }

  @Test
  void aReplicaThatAMoveIsFillingIsNeitherMissedNorCounted() {
    partition.addReplicas(4).addAddingReplicas(4).addRemovingReplicas(1);
    assertThat(findings()).isEmpty();

    partition.clearIsr().addAllIsr(List.of(1, 2, 4));
    assertThat(safeToRestart()).containsExactly(3);
  }

  @Test
  void aMinimumOfOneStillNeedsTheController() {
    topic.setMinInsyncReplicas(1);
    assertThat(findings())
        .extracting(Finding::getKind)
        .containsExactly(Kind.MINIMUM_OF_ONE, Kind.SMALL_CONTROLLER);

    node(3).getBrokerBuilder().setLive(false);
    partition.clearIsr().addAllIsr(List.of(1, 2));
    assertThat(safeToRestart()).containsExactly(3, 4);
  }

  @Test
  void aVoterWhoseDiskIsLostIsNoVote() {
    node(2).setHasControllerSeat(false);

    assertThat(safeToRestart()).containsExactly(2, 4);
  }

  @Test
  void replicasInOneRackAreSpreadByTheFix() {
    for (int id = 1; id <= 4; id++) {
      node(id).getBrokerBuilder().setRack(id == 4 ? "west" : "east");
    }
    assertThat(findings())
        .extracting(Finding::getFix)
        .containsExactly("quorumlog partition reassign t 0 --replicas 1,2,4");

    topic.setName("-t");
    assertThat(findings())
        .extracting(Finding::getFix)
        .containsExactly("quorumlog partition reassign --replicas 1,2,4 -- -t 0");
  }

  @Test
  void aTenthOfALargeDiskIsStillEnough() {
    node(1).setDiskFreeBytes(5L << 30);
    node(2).setDiskTotalBytes(10L << 40);

    assertThat(findings())
        .singleElement()
        .extracting(Finding::getProblem)
        .asString()
        .startsWith("Node 1 has 5120 MiB free");
  }

  @Test
  void aCertificateNearItsEndIsReportedOnceForAllItsListeners() {
    long day = 86_400_000;
    for (String listener : List.of("KAFKA", "PEER")) {
      node(1).addCertificatesBuilder().setListener(listener).setRemainingMs(20 * day);
      node(2).addCertificatesBuilder().setListener(listener).setRemainingMs(22 * day);
    }
    node(3).addCertificatesBuilder().setRemainingMs(22 * day).setReloadFailure("It is damaged.");

    assertThat(findings())
        .extracting(finding -> finding.getKind() + " " + finding.getProblem().substring(0, 6))
        .containsExactly("CERTIFICATE_ENDING Node 1", "UNUSABLE_KEYS Node 3");
  }

  @Test
  void aMinimumThatTheClusterCannotImposeIsReported() {
    topic.setRequestedMinInsyncReplicas(5).setMinInsyncReplicas(3);

    assertThat(findings())
        .singleElement()
        .extracting(Finding::getProblem)
        .asString()
        .contains("min.insync.replicas=5", "3 replicas");
    assertThat(safeToRestart()).containsExactly(4);
  }

  private NodeStatus.Builder node(int id) {
    return status.getNodesBuilder(id - 1);
  }

  private Chart chart() {
    return new Chart(
        status.build(),
        MetadataResponse.newBuilder().addTopics(topic).build(),
        DescribeSettingsResponse.getDefaultInstance());
  }

  private List<Finding> findings() {
    return Stream.concat(NodeRisks.of(chart()).stream(), TopicRisks.of(chart()).stream()).toList();
  }

  private List<Integer> safeToRestart() {
    return Stream.of(1, 2, 3, 4).filter(id -> RestartRisks.of(chart(), id).isEmpty()).toList();
  }
}
