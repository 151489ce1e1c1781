package dev.quorumlog.broker.sim;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.quorumlog.broker.contract.call.GroupOperations;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.v1.CommitOffsetsRequest;
import dev.quorumlog.v1.CommittedOffset;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.FetchOffsetsRequest;
import dev.quorumlog.v1.HeartbeatRequest;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A broker forwards a commit over a link that holds it until the client has committed further. */
@ExtendWith(SilentNodes.class)
class LateCommitScenarioTest {
  private final SimCluster cluster = SimCluster.start(Shape.of(3, 1));
  private final List<Integer> others = new ArrayList<>();
  private int coordinator;

  @BeforeEach
  void findTheCoordinator() {
    cluster.createTopic("t", List.of(1, 2, 3), Map.of());
    cluster.call(GroupOperations.COMMIT_OFFSETS, commit(0).build());
    cluster.runFor(10_000);
    for (int broker : List.of(1, 2, 3)) {
      try {
        cluster.call(
            broker, GroupOperations.COMMIT_OFFSETS, commit(0).setCoordinatorOnly(true).build());
        coordinator = broker;
      } catch (RefusedException e) {
        assertThat(e.refusal().getCode()).isEqualTo(ErrorCode.NOT_COORDINATOR);
        others.add(broker);
      }
    }
    assertThat(others).hasSize(2);
  }

  @Test
  void aHeartbeatTellsAClientWhoseCommitsAreNotForwardedToMove() {
    var heartbeat = HeartbeatRequest.newBuilder().setGroup("g").setCoordinatorOnly(true).build();

    assertThatThrownBy(() -> cluster.call(others.get(0), GroupOperations.HEARTBEAT, heartbeat))
        .isInstanceOfSatisfying(
            RefusedException.class,
            e -> assertThat(e.refusal().getCode()).isEqualTo(ErrorCode.NOT_COORDINATOR));
  }

  /** The last row is a client that asks for neither protection, and shows that the try is late. */
  @ParameterizedTest
  @CsvSource({"7, false, 2", "0, true, 2", "0, false, 1"})
  void theLaterCommitStands(long committer, boolean coordinatorOnly, long offsetInTheEnd) {
    SimNode forwarder = cluster.node(others.get(0));
    forwarder.linkTo(cluster.node(coordinator)).setState(SimLink.State.HOLDING);
    var first = commit(1).setCommitter(committer).setCoordinatorOnly(coordinatorOnly).build();
    cluster
        .script()
        .call(forwarder, GroupOperations.COMMIT_OFFSETS, first, Reply.of(x -> {}, x -> {}));
    cluster.runFor(500);
    cluster.call(coordinator, GroupOperations.COMMIT_OFFSETS, first);
    cluster.call(
        coordinator, GroupOperations.COMMIT_OFFSETS, commit(2).setCommitter(committer).build());

    cluster.heal();
    cluster.runFor(1000);

    var fetch = FetchOffsetsRequest.newBuilder().setGroup("g").build();
    assertThat(cluster.call(GroupOperations.FETCH_OFFSETS, fetch).getOffsets(0).getOffset())
        .isEqualTo(offsetInTheEnd);
  }

  @Test
  void aTryWithARevisionDoesNotReplaceAnotherClientsLaterCommit() {
    var ask = commit(0).clearOffsets().setRevision(0).build();
    long revision = cluster.call(GroupOperations.COMMIT_OFFSETS, ask).getRevision();
    SimNode forwarder = cluster.node(others.get(0));
    forwarder.linkTo(cluster.node(coordinator)).setState(SimLink.State.HOLDING);
    List<ErrorCode> results = new ArrayList<>();
    cluster
        .script()
        .call(
            forwarder,
            GroupOperations.COMMIT_OFFSETS,
            commit(1).setRevision(revision).build(),
            Reply.of(answer -> results.add(answer.getResults(0).getCode()), refusal -> {}));
    cluster.runFor(500);
    cluster.call(coordinator, GroupOperations.COMMIT_OFFSETS, commit(2).build());

    cluster.heal();
    cluster.runFor(1000);

    assertThat(results).containsExactly(ErrorCode.COORDINATOR_NOT_AVAILABLE);
    var fetch = FetchOffsetsRequest.newBuilder().setGroup("g").build();
    assertThat(cluster.call(GroupOperations.FETCH_OFFSETS, fetch).getOffsets(0).getOffset())
        .isEqualTo(2);
  }

  private static CommitOffsetsRequest.Builder commit(long offset) {
    return CommitOffsetsRequest.newBuilder()
        .setGroup("g")
        .setSequence(offset)
        .addOffsets(CommittedOffset.newBuilder().setTopic("t").setOffset(offset));
  }
}
