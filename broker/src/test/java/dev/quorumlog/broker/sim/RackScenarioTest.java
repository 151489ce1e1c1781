package dev.quorumlog.broker.sim;

import static org.assertj.core.api.Assertions.assertThat;

import dev.quorumlog.broker.contract.call.LogOperations;
import dev.quorumlog.v1.Acks;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.PartitionRead;
import dev.quorumlog.v1.ReadRequest;
import dev.quorumlog.v1.ReadResult;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** Reading from a follower in the reader's rack. Broker 1 leads, and broker 2 is in rack b. */
@ExtendWith(SilentNodes.class)
class RackScenarioTest {
  private SimCluster cluster;
  private SimPartition log;

  @BeforeEach
  void writeTenRecords() {
    cluster = SimCluster.start(Shape.of(3, 0).with("broker.rack", "abc"));
    log = cluster.createTopic("t", List.of(1, 2, 3), Map.of("min.insync.replicas", "3"));
    log.write(Acks.ACKS_ALL, 10);
    cluster.runFor(1000);
  }

  @Test
  void theLeaderSendsAReaderToItsRackAndServesTheOthers() {
    assertThat(read(1, "b", 0).getPreferredReplica()).isEqualTo(2);
    assertThat(read(1, "b", 0).getBatchesList()).isEmpty();
    assertThat(read(2, "b", 0).getBatchesList())
        .isNotEmpty()
        .isEqualTo(read(1, "a", 0).getBatchesList())
        .isEqualTo(read(1, "elsewhere", 0).getBatchesList());
    assertThat(code(2, "", 0)).isEqualTo(ErrorCode.NOT_LEADER_OR_FOLLOWER);
  }

  @Test
  void aFollowerServesNothingThatIsNotCommitted() {
    cluster.stallDisk(1, 1000);
    cluster.stallDisk(3, 1000);
    log.writeWithoutWaiting(1);
    cluster.runFor(300);

    assertThat(read(2, "b", 10).getEndOffset()).isEqualTo(10);
    assertThat(read(2, "b", 10).getBatchesList()).isEmpty();
    cluster.runFor(2000);
    assertThat(read(2, "b", 10).getBatchesList()).hasSize(1);
  }

  @Test
  void onlyTheLeaderCallsAnOffsetOutOfRange() {
    assertThat(code(2, "b", 11)).isEqualTo(ErrorCode.NOT_LEADER_OR_FOLLOWER);
    assertThat(code(1, "b", 11)).isEqualTo(ErrorCode.OFFSET_OUT_OF_RANGE);
  }

  @Test
  void aFollowerThatLosesItsLeaderIsNeitherChosenNorServes() {
    cluster.cut(1, 2);
    cluster.cut(2, 1);
    cluster.runFor(4000);

    assertThat(code(2, "b", 0)).isEqualTo(ErrorCode.NOT_LEADER_OR_FOLLOWER);
    assertThat(read(1, "b", 0).getBatchesList()).isNotEmpty();
  }

  private ErrorCode code(int broker, String rack, long offset) {
    return read(broker, rack, offset).getRefusal().getCode();
  }

  private ReadResult read(int broker, String rack, long offset) {
    var read = PartitionRead.newBuilder().setTopic("t").setRack(rack).setOffset(offset);
    return cluster
        .call(broker, LogOperations.FETCH_BATCHES, ReadRequest.newBuilder().addReads(read).build())
        .getResults(0);
  }
}
