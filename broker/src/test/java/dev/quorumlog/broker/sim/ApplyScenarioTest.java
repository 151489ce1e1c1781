package dev.quorumlog.broker.sim;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import dev.quorumlog.broker.contract.call.AdminOperations;
import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.broker.core.replica.Replica;
import dev.quorumlog.broker.core.table.Stored;
import dev.quorumlog.internal.PartitionCommand;
import dev.quorumlog.internal.PartitionState;
import dev.quorumlog.raft.Entry;
import dev.quorumlog.store.Change;
import dev.quorumlog.v1.Acks;
import dev.quorumlog.v1.AlterClusterSettingsRequest;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** What a replica applies follows from its log, and what it does not know, it does not apply. */
@ExtendWith(SilentNodes.class)
class ApplyScenarioTest {
  private static final int CONTROLLER = 101;

  private final SimCluster cluster = SimCluster.start(Shape.of(3, 1));
  private final SimPartition log = cluster.createTopic("t", List.of(1, 2, 3), Map.of());

  @Test
  void aFollowerThatHasMissedANewProducerExpiryStillAppliesIt() {
    cluster.await("the preferred replica leads", () -> log.leader() == 1);
    log.write(Acks.ACKS_ALL, 1);
    cluster.cut(CONTROLLER, 3);
    cluster.call(
        1,
        AdminOperations.ALTER_CLUSTER_SETTINGS,
        AlterClusterSettingsRequest.newBuilder()
            .putSet("producer.id.expiration.ms", "1000")
            .build());
    cluster.runFor(1000);

    log.writeTo(1, Acks.ACKS_ALL, 1);
    cluster.runFor(1000);

    assertThat(replica(3).services().metadata().settings().producerExpiryMillis())
        .isNotEqualTo(1000);
    assertThat(state(3).getProducerExpiryMs()).isEqualTo(1000);
    assertThat(state(3).getOwnClockIndex()).isPositive();
    assertThat(state(3)).isEqualTo(state(1));
  }

  @Test
  void anUnknownCommandStopsItsPartitionAndDeletesNothing() {
    SimPartition other = cluster.createTopic("other", List.of(1, 2, 3), Map.of());
    log.write(Acks.ACKS_ALL, 5);
    Replica leader = replica(log.leader());
    long lastIndex = leader.raft().log().lastIndex();
    ByteString fieldTwenty = ByteString.copyFrom(HexFormat.of().parseHex("a00101"));
    ByteString unknown =
        PartitionCommand.newBuilder()
            .setThroughIndex(lastIndex)
            .build()
            .toByteString()
            .concat(fieldTwenty);

    cluster
        .node(log.leader())
        .input(
            node ->
                leader
                    .leadership()
                    .append(Entry.Kind.COMMAND, leader.raft().log().lastPosition(), unknown));
    cluster.runFor(3000);

    for (int broker = 1; broker <= 3; broker++) {
      assertThat(replica(broker).raft().commitIndex()).isGreaterThan(lastIndex);
      assertThat(replica(broker).machine().appliedIndex()).isEqualTo(lastIndex);
      assertThat(replica(broker).mayLead()).isFalse();
      assertThat(state(broker).getFirstIndex()).isZero();
    }
    assertThat(other.write(Acks.ACKS_ALL, 1)).isZero();
  }

  @Test
  void aNodeWhoseRowsAreOfANewerFormatRefusesToRun() {
    cluster.runFor(1000);
    SimNode node = cluster.node(3);
    Replica metadata = node.replica(GroupId.CONTROLLER);
    ByteString newer =
        metadata.services().metadata().cluster().toBuilder().setFormat(3).build().toByteString();
    cluster.kill(3);
    node.disk().store.write(List.of(new Change.PutRow(metadata.slot(), "r/cluster", newer)));

    node.allowRefusalToRun();
    cluster.start(3);
    cluster.runFor(100);

    assertThat(node.isRunning()).isFalse();
  }

  private Replica replica(int broker) {
    return cluster.node(broker).replica(log.group());
  }

  private PartitionState state(int broker) {
    return Stored.parse(
        PartitionState.parser(),
        cluster.node(broker).disk().store.rows(log.storedOn(broker).slot()).get("state"));
  }
}
