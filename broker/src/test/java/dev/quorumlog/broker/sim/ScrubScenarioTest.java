package dev.quorumlog.broker.sim;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.quorumlog.broker.contract.call.AdminOperations;
import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.broker.core.replica.Replica;
import dev.quorumlog.store.MemoryLogStore;
import dev.quorumlog.v1.Acks;
import dev.quorumlog.v1.AlterClusterSettingsRequest;
import dev.quorumlog.v1.DeleteTopicRequest;
import dev.quorumlog.v1.DescribeScrubRequest;
import dev.quorumlog.v1.ScrubRequest;
import dev.quorumlog.v1.ScrubStatus;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** The scrubber of broker 2, which follows one partition. */
@ExtendWith(SilentNodes.class)
class ScrubScenarioTest {
  private static final int BATCH_BYTES = 10_000;

  private final SimCluster cluster = SimCluster.start(Shape.of(3, 0));
  private final SimPartition log = cluster.createTopic("t", List.of(1, 2, 3), Map.of());

  @Test
  void theAgeIsUnknownBeforeTheFirstPassAndSurvivesARestart() {
    assertThat(status().hasLastPassAgeMs()).isFalse();
    cluster.await("the first pass", () -> status().hasLastPassAgeMs());
    cluster.runFor(20_000);

    cluster.kill(2);
    cluster.start(2);
    cluster.awaitReady();

    assertThat(status().getScrubbedBytes()).isZero();
    assertThat(status().getLastPassAgeMs()).isBetween(20_000L, 25_000L);
  }

  @Test
  void aPassThatTheClockPutsInTheFutureHasNoAge() {
    cluster.await("the first pass", () -> status().hasLastPassAgeMs());
    cluster.runFor(100);

    cluster.kill(2);
    cluster.node(2).setWallSkew(-3_600_000);
    cluster.start(2);
    cluster.awaitReady();

    assertThat(status().hasLastPassAgeMs()).isFalse();
  }

  @Test
  void passesAreTenMinutesApart() {
    cluster.await("the first pass", () -> status().hasLastPassAgeMs());
    long first = status().getScrubbedBytes();

    cluster.runFor(590_000);
    assertThat(status().getScrubbedBytes()).isEqualTo(first);
    cluster.runFor(20_000);
    assertThat(status().getScrubbedBytes()).isGreaterThan(first);
  }

  @Test
  void everyDamagedEntryIsFoundWithNoReader() {
    fill(20);
    Replica replica = cluster.node(2).replica(log.group());
    for (int back = 0; back < 20; back++) {
      damage(replica.slot(), replica.raft().log().lastIndex() - back);
    }
    Replica controller = cluster.node(2).replica(GroupId.CONTROLLER);
    damage(controller.slot(), controller.raft().log().lastIndex());

    cluster.await("the first pass", () -> status().hasLastPassAgeMs());

    assertThat(status().getFoundEntries()).isEqualTo(21);
  }

  @Test
  void aPassKeepsToItsRateAndEndsThoughTheLogOutgrowsIt() {
    fill(20);
    long began = cluster.nowMillis();
    scrub(2 * BATCH_BYTES);

    cluster.await(
        "the pass ends",
        () -> {
          log.writePadded(BATCH_BYTES);
          return !status().getRunning();
        });

    assertThat(status().getCheckedBytes()).isBetween(20L * BATCH_BYTES, 22L * BATCH_BYTES);
    assertThat(cluster.nowMillis() - began).isBetween(9_500L, 14_000L);
  }

  @Test
  void aLogThatGoesDuringItsScrubIsNoDamage() {
    fill(20);
    scrub(2 * BATCH_BYTES);
    cluster.runFor(2000);

    cluster.call(
        AdminOperations.DELETE_TOPIC, DeleteTopicRequest.newBuilder().setName("t").build());
    cluster.await("the pass ends", () -> !status().getRunning());

    assertThat(status().getFoundEntries()).isZero();
    assertThat(status().getUnreadable()).isZero();
    assertThat(status().hasLastPassAgeMs()).isTrue();
  }

  @Test
  void withARateOfZeroOnlyAnOperatorStartsAPass() {
    setRate(0);
    cluster.runFor(20_000);
    assertThat(status().getScrubbedBytes()).isZero();

    assertThat(scrub(0).getBytesPerSecond()).isEqualTo(8 << 20);
    cluster.await("the pass ends", () -> status().hasLastPassAgeMs());
  }

  @Test
  void aNewRateReachesAPassThatIsUnderWay() {
    fill(20);
    setRate(1);
    cluster.runFor(20_000);
    assertThat(status().getRunning()).isTrue();

    setRate(1 << 20);
    cluster.runFor(2000);
    assertThat(status().hasLastPassAgeMs()).isTrue();
  }

  @Test
  void aNegativeRateIsRefused() {
    assertThatThrownBy(() -> scrub(-1)).hasMessageContaining("-1 bytes a second");
  }

  @Test
  void damageInQuarantineIsCountedUntilTheQuarantineGoes() {
    SimPartition lossy =
        cluster.createTopic("lossy", List.of(2, 3), Map.of("min.insync.replicas", "1"));
    cluster.kill(3);
    cluster.await("a write to broker 2 alone", () -> lossy.write(Acks.ACKS_ALL, 5) >= 0);
    long lastIndex = cluster.node(2).replica(lossy.group()).raft().log().lastIndex();
    cluster.kill(2);
    cluster.start(3);
    cluster.runFor(5000);
    lossy.electUnclean(false);
    cluster.start(2);
    lossy.awaitInSync(2);
    cluster.await("the loss report", () -> lossy.losses().get(0).getRangesCount() > 0);
    damage(lossy.losses().get(0).getRanges(0).getQuarantineId(), lastIndex);

    for (int pass = 0; pass < 2; pass++) {
      scrub(0);
      cluster.await("the pass ends", () -> !status().getRunning());
    }
    assertThat(status().getFoundEntries()).isEqualTo(1);
    assertThat(status().getUnrepairedEntries()).isEqualTo(1);

    cluster.call(
        AdminOperations.DELETE_TOPIC, DeleteTopicRequest.newBuilder().setName("lossy").build());
    cluster.await("the damage goes", () -> status().getUnrepairedEntries() == 0);
  }

  private void fill(int batches) {
    for (int batch = 0; batch < batches; batch++) {
      log.writePadded(BATCH_BYTES);
    }
    cluster.runFor(100);
  }

  private void damage(long slot, long index) {
    assertThat(((MemoryLogStore) cluster.node(2).disk().store).damage(slot, index)).isTrue();
  }

  private void setRate(long bytesPerSecond) {
    cluster.call(
        AdminOperations.ALTER_CLUSTER_SETTINGS,
        AlterClusterSettingsRequest.newBuilder()
            .putSet("scrub.bytes.per.second", Long.toString(bytesPerSecond))
            .build());
  }

  private ScrubStatus scrub(long bytesPerSecond) {
    return cluster.call(
        1,
        AdminOperations.SCRUB,
        ScrubRequest.newBuilder().setBrokerId(2).setBytesPerSecond(bytesPerSecond).build());
  }

  private ScrubStatus status() {
    return cluster.call(
        2,
        AdminOperations.DESCRIBE_SCRUB,
        DescribeScrubRequest.newBuilder().setBrokerId(2).build());
  }
}
