package dev.quorumlog.broker.sim;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.protobuf.ByteString;
import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.broker.core.metadata.Lineage;
import dev.quorumlog.records.BatchHeader;
import dev.quorumlog.v1.Acks;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Copies, and whole sides of a cluster, that go on without having met an override. */
@ExtendWith(SilentNodes.class)
class MissedOverrideScenarioTest {
  private static final List<Integer> ALL = List.of(1, 2, 3);
  private static final int CONTROLLER = 101;

  private SimCluster cluster = SimCluster.start(Shape.of(3, 1));

  @Test
  void aCopyThatMissedAnOverrideServesNothingToAReaderOfTheNewHistory() {
    SimPartition log = overriddenOnThree(50);
    var read = log.fetch(3, 10).getBatches(0);

    cluster.isolate(1);
    cluster.start(1);
    cluster.runFor(5000);

    assertThatThrownBy(() -> log.fetchAfter(1, read))
        .hasMessageContaining("UNKNOWN_LEADER_EPOCH")
        .hasMessageContaining("unclean election");
    assertThat(log.fetchAfter(3, read).getBatchesList()).isEmpty();
  }

  @Test
  void anEpochFromAnotherTopicsOverrideIsOutOfRangeOnceTheControllerSaysSo() {
    var read = overriddenOnThree(50).fetch(3, 10).getBatches(0);
    SimPartition other = cluster.createTopic("other", List.of(3), Map.of());
    other.write(Acks.ACKS_ALL, 20);

    assertThatThrownBy(() -> other.fetchAfter(3, read)).hasMessageContaining("OFFSET_OUT_OF_RANGE");
    cluster.kill(CONTROLLER);
    assertThatThrownBy(() -> other.fetchAfter(3, read))
        .hasMessageContaining("UNKNOWN_LEADER_EPOCH");
  }

  @Test
  void aSurvivorThatKnowsItsRecordsToBeDiscardedDoesNotServeThem() {
    SimPartition log = overriddenOnThree(50);

    cluster.kill(3);
    cluster.start(1);
    cluster.runFor(5000);

    assertThatThrownBy(() -> log.fetch(1, 10)).hasMessageContaining("discarded");
    log.electUnclean(false);
    log.leader();
    cluster.runFor(1000);
    assertThat(log.read(1, 10)).hasSize(50);
  }

  @Test
  void aReaderIsToldOfAnOverrideThatGoesBackToAnOlderHistory() {
    SimPartition log = overriddenOnThree(50);
    var shared = log.fetch(3, 0).getBatches(0);
    var replaced = log.fetch(3, 10).getBatches(0);

    cluster.kill(3);
    cluster.start(1);
    cluster.runFor(5000);
    log.electUnclean(false);
    log.leader();
    cluster.runFor(1000);

    assertThatThrownBy(() -> log.fetchAfter(1, replaced))
        .hasMessageContaining("LOG_TRUNCATED")
        .hasMessageContaining("from offset 10 on");
    assertThat(log.endOfEpoch(1, BatchHeader.of(replaced).leaderEpoch())).isEqualTo(10);
    assertThat(log.fetchAfter(1, shared).getBatchesList()).isNotEmpty();
    assertThat(log.endOfEpoch(1, BatchHeader.of(shared).leaderEpoch())).isEqualTo(60);
  }

  @ParameterizedTest
  @ValueSource(ints = {3, 4, 5})
  void noConsumerSkipsHoweverOftenOverridesAlternate(int overrides) {
    SimPartition log = overriddenOnThree(50);
    int leader = 3;
    ByteString read = ByteString.EMPTY;
    for (int done = 1; done < overrides; done++) {
      long offset = log.write(Acks.ACKS_LEADER, 20);
      cluster.runFor(1000);
      read = log.fetch(leader, offset).getBatches(0);
      cluster.kill(leader);
      leader = 4 - leader;
      cluster.start(leader);
      cluster.runFor(5000);
      log.electUnclean(false);
      log.leader();
      cluster.runFor(1000);
    }

    int epoch = BatchHeader.of(read).leaderEpoch();
    assertThat(log.endOfEpoch(leader, epoch)).isEqualTo(10);
    var lineage =
        new Lineage(
            cluster
                .node(CONTROLLER)
                .replica(GroupId.CONTROLLER)
                .services()
                .metadata()
                .losses(log.group()));
    assertThat(lineage.rewindFromEpoch(overrides, epoch)).isEqualTo(10);
    assertThat(lineage.rewindFromGeneration(overrides, overrides - 1)).isEqualTo(10);
  }

  @Test
  void aReaderThatStartsAtTheEndIsGivenAnEpochToNoticeAnOverrideBy() {
    SimPartition log = overriddenOnThree(50);

    int epoch = BatchHeader.of(log.fetch(3, 10).getBatches(0)).leaderEpoch();
    assertThat(log.fetch(3, 11).getLastEpoch()).isEqualTo(epoch);
  }

  @Test
  void aSurvivorThatAnOverrideTookNothingFromStillServes() {
    SimPartition log = overriddenOnThree(0);

    cluster.kill(3);
    cluster.start(1);
    cluster.runFor(5000);

    assertThat(log.read(1, 0)).hasSize(10);
  }

  @Test
  void anOldMajoritySendsAwayAReaderOfTheRecoveredSide() {
    cluster = SimCluster.start(Shape.of(3, 0));
    SimPartition log = create(ALL, 2);
    cluster.isolate(3);
    cluster.runFor(10_000);
    int oldLeader = log.leader();
    cluster.recover(3);
    log.writeTo(3, Acks.ACKS_LEADER, 1);
    cluster.runFor(1000);
    var read = log.fetch(3, 0).getBatches(0);

    assertThatThrownBy(() -> log.fetchAfter(oldLeader, read))
        .hasMessageContaining("UNKNOWN_LEADER_EPOCH");
  }

  @Test
  void recoveriesOnTwoSidesOfACutEndInOneHistory() {
    cluster = SimCluster.start(Shape.of(3, 0));
    SimPartition log = create(ALL, 2);
    log.write(Acks.ACKS_ALL, 10);
    cluster.runFor(1000);
    cluster.kill(1);
    cluster.isolate(2);
    cluster.runFor(10_000);
    cluster.recover(2);
    cluster.recover(3);
    log.writeTo(2, Acks.ACKS_LEADER, 3);
    log.writeTo(3, Acks.ACKS_LEADER, 3);

    cluster.heal();
    cluster.startAll();
    log.awaitInSync(3);
    cluster.runFor(5000);

    assertThat(log.read(log.leader(), 0)).hasSize(13);
    assertThat(log.export(log.losses().get(0).getRanges(0))).hasSize(3);
  }

  /** Broker 3 runs alone, with the ten records that all had and one of its own. */
  private SimPartition overriddenOnThree(int lostRecords) {
    SimPartition log = create(ALL, 2);
    log.write(Acks.ACKS_ALL, 10);
    cluster.runFor(1000);
    cluster.kill(3);
    if (lostRecords > 0) {
      log.write(Acks.ACKS_ALL, lostRecords);
    }
    cluster.runFor(1000);
    cluster.kill(1, 2);
    cluster.start(3);
    cluster.runFor(30_000);
    log.electUnclean(false);
    log.write(Acks.ACKS_LEADER, 1);
    cluster.runFor(1000);
    return log;
  }

  private SimPartition create(List<Integer> brokers, int minimum) {
    return cluster.createTopic("t", brokers, Map.of("min.insync.replicas", "" + minimum));
  }
}
