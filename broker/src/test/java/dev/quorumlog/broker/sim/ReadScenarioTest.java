package dev.quorumlog.broker.sim;

import static org.assertj.core.api.Assertions.assertThat;

import dev.quorumlog.broker.contract.call.LogOperations;
import dev.quorumlog.v1.Acks;
import dev.quorumlog.v1.PartitionRead;
import dev.quorumlog.v1.ReadRequest;
import dev.quorumlog.v1.ReadResult;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** What Kafka's consumers expect of a read. */
@ExtendWith(SilentNodes.class)
class ReadScenarioTest {
  @Test
  void theFirstPartitionsBatchComesFromDiskWhateverItsSizeBesideABusyPartition() {
    SimCluster cluster = SimCluster.start(Shape.of(1, 0));
    SimPartition large = cluster.createTopic("large", List.of(1), Map.of());
    SimPartition busy = cluster.createTopic("busy", List.of(1), Map.of());
    large.writePadded(20_000);
    cluster.kill(1);
    cluster.start(1);
    cluster.awaitReady();
    large.write(Acks.ACKS_ALL, 1);
    busy.write(Acks.ACKS_ALL, 1);

    assertThat(batchCounts(cluster, 50_000, "large", "busy")).containsExactly(1, 1);
    assertThat(batchCounts(cluster, 15_000, "large", "busy")).containsExactly(1, 0);
    assertThat(batchCounts(cluster, 50_000, "busy", "large")).containsExactly(1, 0);
  }

  @Test
  void epochZeroIsNoTruncationUntilAnOverride() {
    SimCluster cluster = SimCluster.start(Shape.of(3, 1));
    SimPartition log = cluster.createTopic("t", List.of(1, 2, 3), Map.of());
    log.write(Acks.ACKS_ALL, 60);
    assertThat(log.endOfEpoch(log.leader(), 0)).isEqualTo(60);

    cluster.runFor(1000);
    cluster.kill(1);
    cluster.runFor(5000);
    log.write(Acks.ACKS_ALL, 40);
    assertThat(log.endOfEpoch(log.leader(), 0)).isEqualTo(100);

    cluster.kill(2, 3);
    cluster.start(1);
    cluster.runFor(10_000);
    assertThat(log.electUnclean(false).getCutOffset()).isEqualTo(60);
    log.write(Acks.ACKS_LEADER, 70);
    assertThat(log.endOfEpoch(1, 0)).isEqualTo(60);
  }

  private static List<Integer> batchCounts(SimCluster cluster, int maxBytes, String... topics) {
    ReadRequest.Builder request = ReadRequest.newBuilder().setMaxBytes(maxBytes);
    for (String topic : topics) {
      request.addReads(PartitionRead.newBuilder().setTopic(topic).setMaxBytes(10_000));
    }
    return cluster.call(1, LogOperations.FETCH_BATCHES, request.build()).getResultsList().stream()
        .map(ReadResult::getBatchesCount)
        .toList();
  }
}
