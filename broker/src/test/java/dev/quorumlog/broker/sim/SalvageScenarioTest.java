package dev.quorumlog.broker.sim;

import static org.assertj.core.api.Assertions.assertThat;

import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.broker.core.replica.Replica;
import dev.quorumlog.store.IndexLoss;
import dev.quorumlog.v1.Acks;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/**
 * A store has lost synced writes, or a part of its index, and keeps the rest under a new
 * incarnation.
 */
@ExtendWith(SilentNodes.class)
class SalvageScenarioTest {
  private static final Map<String, String> TWO_COPIES = Map.of("min.insync.replicas", "2");

  private final SimCluster cluster = SimCluster.start(Shape.of(3, 1));

  @Test
  void itsCopyHasNoVoteUntilItHasCaughtUp() {
    SimPartition log = cluster.createTopic("t", List.of(1, 2, 3), TWO_COPIES);
    log.write(Acks.ACKS_ALL, 10);
    cluster.runFor(500);
    cluster.kill(3);
    log.write(Acks.ACKS_ALL, 10);
    cluster.kill(1);

    cluster.salvage(2, 3, List.of());
    cluster.start(2, 3);
    cluster.runFor(10_000);
    assertThat(log.hasLeader()).isFalse();

    cluster.start(1);
    log.awaitInSync(3);
    assertThat(log.read(log.leader(), 0)).hasSize(20);
  }

  @Test
  void anOverrideChoosesWhatCanStillBeRead() {
    SimPartition log = cluster.createTopic("t", List.of(2), Map.of());
    for (int batch = 0; batch < 300; batch++) {
      log.write(Acks.ACKS_ALL, 1);
    }
    Replica replica = cluster.node(2).replica(log.group());
    long firstLost = replica.raft().log().lastIndex() - 99;

    cluster.salvage(2, 0, List.of(new IndexLoss.Part(replica.slot(), replica.slot(), firstLost)));
    cluster.start(2);
    cluster.runFor(5000);
    assertThat(log.hasLeader()).isFalse();

    assertThat(log.electUnclean(false).getCutOffset()).isEqualTo(200);
    assertThat(log.write(Acks.ACKS_ALL, 1)).isEqualTo(200);
    assertThat(log.read(2, 0)).hasSize(201);
  }

  @Test
  void aCopyThatWasMovedAwayWhileItsNodeHadNoMetadataIsDeleted() {
    SimPartition log = cluster.createTopic("t", List.of(1, 2, 3), TWO_COPIES);
    log.write(Acks.ACKS_ALL, 10);
    cluster.runFor(500);
    long slot = cluster.node(3).replica(log.group()).slot();
    long metadata = cluster.node(3).replica(GroupId.CONTROLLER).slot();
    cluster.salvage(3, 0, List.of(new IndexLoss.Part(metadata, metadata, IndexLoss.EVERYTHING)));
    log.moveTo(List.of(1, 2));
    cluster.runFor(5000);

    cluster.start(3);

    cluster.await("the copy's end", () -> cluster.node(3).disk().store.lastHead(slot) == null);
    assertThat(log.read(log.leader(), 0)).hasSize(10);
  }

  @Test
  void aSlotThatHasLostItsRowsStaysUntilItsReplacementIsWhole() {
    SimPartition log = cluster.createTopic("t", List.of(1, 2, 3), TWO_COPIES);
    log.write(Acks.ACKS_ALL, 10);
    cluster.runFor(500);
    long slot = cluster.node(2).replica(log.group()).slot();
    cluster.kill(1);
    cluster.kill(3);

    cluster.salvage(2, 0, List.of(new IndexLoss.Part(slot, slot, IndexLoss.EVERYTHING)));
    cluster.start(2);
    cluster.runFor(20_000);
    assertThat(cluster.node(2).disk().store.lastHead(slot)).isNotNull();

    cluster.start(1, 3);
    log.awaitInSync(3);
    cluster.await("the old slot's end", () -> cluster.node(2).disk().store.lastHead(slot) == null);
    assertThat(log.read(log.leader(), 0)).hasSize(10);
  }
}
