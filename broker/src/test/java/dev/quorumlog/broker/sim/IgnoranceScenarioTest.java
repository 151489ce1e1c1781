package dev.quorumlog.broker.sim;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.protobuf.Message;
import dev.quorumlog.broker.contract.call.AdminOperations;
import dev.quorumlog.broker.contract.call.GroupOperations;
import dev.quorumlog.broker.contract.call.LogOperations;
import dev.quorumlog.broker.contract.call.Operation;
import dev.quorumlog.broker.contract.call.Operations;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.service.api.Failures;
import dev.quorumlog.v1.Acks;
import dev.quorumlog.v1.ClusterStatusRequest;
import dev.quorumlog.v1.DescribeSettingsRequest;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.ListGroupsRequest;
import dev.quorumlog.v1.ListLossesRequest;
import dev.quorumlog.v1.ListOffsetsRequest;
import dev.quorumlog.v1.MetadataRequest;
import dev.quorumlog.v1.OffsetQuery;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** What a wiped, a starting and a cut-off node say. */
@ExtendWith(SilentNodes.class)
class IgnoranceScenarioTest {
  private static final int CONTROLLER = 101;

  private final SimCluster cluster = SimCluster.start(Shape.of(3, 1));
  private final SimPartition log = cluster.createTopic("t", List.of(1, 2, 3), Map.of());

  /** It goes through every call, so a new one is held to this too. */
  @Test
  void aWipedNodeThatFindsNoControllerAnswersNothingAboutTheCluster() {
    cluster.kill(CONTROLLER);
    cluster.wipe(3);
    cluster.start(3);

    Set<Operation<?, ?>> exempt =
        Set.of(
            AdminOperations.COUNTS, LogOperations.INIT_PRODUCER, AdminOperations.RECOVER_CLUSTER);
    Operations.ALL.stream().filter(each -> !exempt.contains(each)).forEach(this::assertToldToRetry);
    assertThatThrownBy(() -> log.writeTo(3, Acks.ACKS_ALL, 1))
        .hasMessageContaining("no copy of the cluster's metadata");

    cluster.start(CONTROLLER);
    cluster.awaitReady();
    assertThat(log.describe(3).getReplicasList()).containsExactly(1, 2, 3);
  }

  @Test
  void aNodeThatIsStartingReportsNoOutageOfOthers() {
    cluster.kill(3);
    cluster.runFor(3000);
    cluster.isolate(3);
    cluster.start(3);
    var request = ClusterStatusRequest.getDefaultInstance();

    assertThatThrownBy(() -> cluster.call(3, AdminOperations.CLUSTER_STATUS, request))
        .hasMessageContaining("does not know");

    cluster.heal();
    var status = cluster.call(3, AdminOperations.CLUSTER_STATUS, request);
    assertThat(status.getNodesList()).hasSize(4).allMatch(node -> node.getBroker().getLive());
    assertThat(status.getUnavailable()).isZero();
  }

  @Test
  void aNodeThatIsCutOffDeniesNothingAndMarksWhatItKnows() {
    var newer = MetadataRequest.newBuilder().addTopics("newer").build();
    assertThat(cluster.call(3, LogOperations.METADATA, newer).getTopics(0).getRefusal().getCode())
        .isEqualTo(ErrorCode.UNKNOWN_TOPIC_OR_PARTITION);
    cluster.isolate(3);
    cluster.runFor(5000);
    cluster.createTopic("newer", List.of(1, 2), Map.of());

    assertThat(cluster.call(3, LogOperations.METADATA, newer).getTopics(0).getRefusal().getCode())
        .isEqualTo(ErrorCode.CONTROLLER_NOT_AVAILABLE);
    assertThat(
            cluster
                .call(3, GroupOperations.LIST_GROUPS, ListGroupsRequest.getDefaultInstance())
                .getIncomplete())
        .isTrue();
    var settings = DescribeSettingsRequest.newBuilder().setTopic("t").build();
    assertThat(cluster.call(3, AdminOperations.DESCRIBE_SETTINGS, settings).getPossiblyStale())
        .isTrue();
    assertThat(cluster.call(1, AdminOperations.DESCRIBE_SETTINGS, settings).getPossiblyStale())
        .isFalse();
    var losses = ListLossesRequest.newBuilder().setTopic("t").build();
    assertThat(cluster.call(3, AdminOperations.LIST_LOSSES, losses).getPossiblyStale()).isTrue();
  }

  @Test
  void aLeaderThatIsCutOffDoesNotVouchForItsStart() {
    log.write(Acks.ACKS_ALL, 3);
    int old = log.leader();
    var query = OffsetQuery.newBuilder().setTopic("t").setKind(OffsetQuery.Kind.EARLIEST);
    var start = ListOffsetsRequest.newBuilder().addQueries(query).build();
    cluster.isolate(old);

    assertThat(cluster.call(old, LogOperations.LIST_OFFSETS, start).getAnswers(0).hasRefusal())
        .isTrue();
    cluster.runFor(10_000);
    assertThat(cluster.call(old, LogOperations.LIST_OFFSETS, start).getAnswers(0).getIsLowerBound())
        .isTrue();
  }

  private <Q extends Message, R extends Message> void assertToldToRetry(Operation<Q, R> operation) {
    assertThatThrownBy(() -> cluster.call(3, operation, operation.request()), "%s", operation)
        .isInstanceOfSatisfying(
            RefusedException.class,
            refused ->
                assertThat(Failures.mayPass(refused.refusal())).as("%s", operation).isTrue());
  }
}
