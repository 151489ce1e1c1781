package dev.quorumlog.broker.sim;

import static org.assertj.core.api.Assertions.assertThat;

import dev.quorumlog.broker.sim.Tally.Counts;
import dev.quorumlog.broker.sim.Topology.Size;
import dev.quorumlog.broker.sim.Topology.Work;
import java.util.List;
import java.util.function.ToDoubleFunction;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/**
 * What each kind of work may grow with. docs/internals/scale.md has the same counts for a large
 * site.
 */
@ExtendWith(SilentNodes.class)
class TopologyTest {
  private static Work small;
  private static Work moreBrokers;
  private static Work moreTopics;

  @BeforeAll
  static void run() {
    small = new Topology(new Size(5, 120)).run();
    moreBrokers = new Topology(new Size(20, 120)).run();
    moreTopics = new Topology(new Size(5, 1200)).run();
  }

  @Test
  void anIdleClusterSendsOnlyHeartbeats() {
    for (Work work : List.of(small, moreBrokers, moreTopics)) {
      Counts idle = work.idle();
      assertThat(idle.heartbeats()).isPositive();
      assertThat(List.of(idle.messages(), idle.reports(), idle.diskWrites())).containsOnly(0L);
      // About once a second at this age, and less often as a node runs on.
      assertThat((double) idle.uptimeWrites())
          .isLessThanOrEqualTo(2.0 * nodes(work) * Topology.IDLE_SECONDS);
    }
  }

  @Test
  void heartbeatsGrowOnlyWithThePairsOfNodes() {
    assertNoGrowth(1.05, work -> work.idle().heartbeats() / nodes(work) / (nodes(work) - 1));
    assertNoGrowth(1.05, work -> (double) work.idle().heartbeatBytes() / work.idle().heartbeats());
  }

  @Test
  void aWriteCostsTheSameInAnyCluster() {
    assertNoGrowth(1.05, work -> (double) work.write().messages() / work.size().topics());
    assertNoGrowth(1.05, work -> (double) work.write().changes() / work.size().topics());
  }

  @Test
  void aNewTopicCostsEachNodeTheSame() {
    assertNoGrowth(1.2, work -> work.oneTopic().messages() / nodes(work));
    assertNoGrowth(1.2, work -> work.oneTopic().bytes() / nodes(work));
    assertNoGrowth(1.2, work -> work.oneTopic().changes() / nodes(work));
  }

  @Test
  void aFailoverGrowsWithWhatTheBrokerHeld() {
    assertNoGrowth(1.2, work -> (double) work.failover().messages() / work.held());
    assertNoGrowth(1.2, work -> (double) work.failover().changes() / work.held());
    for (Work work : List.of(small, moreBrokers, moreTopics)) {
      assertThat(work.failover().reports() / nodes(work) / work.held()).isBetween(0.5, 1.0);
    }
  }

  @Test
  void aReturningBrokerCostsAsMuchAsTheDirectory() {
    assertNoGrowth(1.2, work -> (double) work.comeback().bytes() / work.size().topics());
  }

  @Test
  void aNewControllerCostsEachNodeTheSame() {
    assertNoGrowth(1.3, work -> work.controllerFailover().bytes() / nodes(work));
  }

  private static void assertNoGrowth(double tolerance, ToDoubleFunction<Work> figure) {
    double most = figure.applyAsDouble(small) * tolerance;
    assertThat(figure.applyAsDouble(moreBrokers)).as("with more brokers").isBetween(1.0, most);
    assertThat(figure.applyAsDouble(moreTopics)).as("with more topics").isBetween(1.0, most);
  }

  private static double nodes(Work work) {
    return work.size().nodes();
  }
}
