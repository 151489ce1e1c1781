package dev.quorumlog.broker.sim;

import static org.assertj.core.api.Assertions.assertThat;

import dev.quorumlog.v1.Acks;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** Broker 1 has handed a partition to broker 2, and its word on that reaches others late. */
@ExtendWith(SilentNodes.class)
class SuccessorScenarioTest {
  private static final int CONTROLLER = 101;

  private final SimCluster cluster = SimCluster.start(Shape.of(3, 1));
  private final SimPartition log =
      cluster.createTopic("t", List.of(1, 2), Map.of("min.insync.replicas", "2"));

  @BeforeEach
  void handOver() {
    log.write(Acks.ACKS_ALL, 10);
    log.moveTo(List.of(2, 1));
    cluster.await("the handover", () -> log.leader() == 2);
    cluster.runFor(1000);
  }

  @Test
  void aLeaderThatHasResignedIsNotListedOnItsPredecessorsWord() {
    cluster.kill(3);
    cluster.isolate(1);
    cluster.runFor(5000);

    // Broker 3 hears of the resignation first, and of the succession second.
    cluster.start(3);
    cluster.runFor(2000);
    cluster.node(1).linkTo(cluster.node(3)).setState(SimLink.State.OPEN);
    cluster.node(3).linkTo(cluster.node(1)).setState(SimLink.State.OPEN);
    cluster.runFor(2000);

    assertThat(log.hasLeader()).isFalse();
    assertThat(log.describe(3).hasLeader()).isFalse();
  }

  @Test
  void aSuccessorThatComesBackEmptyIsNotTakenToLead() {

    cluster.wipe(2);
    cluster.kill(CONTROLLER);
    // Broker 1's word on its successor reaches the controller after the successor's restart.
    cluster.cut(1, CONTROLLER);
    cluster.start(2, CONTROLLER);
    cluster.runFor(2000);
    cluster.heal();

    assertThat(log.read(log.leader(), 0)).hasSize(10);
  }
}
