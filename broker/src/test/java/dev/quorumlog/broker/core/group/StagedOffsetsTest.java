package dev.quorumlog.broker.core.group;

import static dev.quorumlog.broker.core.group.Stage.at;
import static dev.quorumlog.v1.ErrorCode.ILLEGAL_GENERATION;
import static dev.quorumlog.v1.ErrorCode.INVALID_TXN_STATE;
import static dev.quorumlog.v1.ErrorCode.NETWORK_EXCEPTION;
import static dev.quorumlog.v1.ErrorCode.NONE;
import static dev.quorumlog.v1.ErrorCode.REQUEST_TIMED_OUT;
import static org.assertj.core.api.Assertions.assertThat;

import dev.quorumlog.broker.contract.call.GroupOperations;
import dev.quorumlog.broker.contract.call.TransactionOperations;
import dev.quorumlog.broker.core.coordinator.Answer;
import dev.quorumlog.internal.AdmitResponse;
import dev.quorumlog.internal.EndStagedOffsetsRequest;
import dev.quorumlog.internal.Marker;
import dev.quorumlog.internal.ResolveResponse;
import dev.quorumlog.v1.CommitOffsetsInTransactionRequest;
import dev.quorumlog.v1.CommitOffsetsResponse;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.FetchOffsetsRequest;
import dev.quorumlog.v1.KafkaOrigin;
import dev.quorumlog.v1.TopicPartition;
import dev.quorumlog.v1.TransactionalProducer;
import java.util.List;
import org.junit.jupiter.api.Test;

class StagedOffsetsTest {
  private static final long PRODUCER = 7;

  private final Stage stage = new Stage();

  @Test
  void aStagedOffsetIsUnstableUntilItsMarkerAndCountsOnlyIfThatCommits() {
    stage.commit("g", at("t", 0, 1));
    admit(send(staging(2)), 1);
    stage.failOver();
    assertThat(offset()).isEqualTo(1);
    assertThat(unstable()).containsExactly(0);

    end(1, false);
    assertThat(offset()).isEqualTo(1);
    assertThat(unstable()).isEmpty();

    admit(send(staging(3)), 2);
    end(1, true);
    assertThat(unstable()).as("after an old marker").containsExactly(0);
    end(2, true);
    assertThat(offset()).isEqualTo(3);
    assertThat(stage.table.rows).hasSize(1);
  }

  @Test
  void stagedOffsetsSurviveTheExpiryOfTheCommittedOnes() {
    stage.cluster.set("offsets.retention.minutes", 1);
    stage.commit("g", at("t", 0, 1));
    admit(send(staging(2)), 1);
    stage.pass(120_000);
    assertThat(offset()).isEqualTo(-1);

    end(1, true);

    stage.pass(OffsetCleanup.INTERVAL_MILLIS);
    assertThat(offset()).isEqualTo(2);
  }

  @Test
  void ofAPlainAndAStagedCommitTheLaterWinsAcrossAFailoverToo() {
    admit(send(staging(2)), 1);
    stage.commit("g", at("t", 0, 5));
    stage.failOver();
    end(1, true);
    assertThat(offset()).isEqualTo(5);

    admit(send(staging(3)), 2);
    stage.failOver();
    end(2, true);
    stage.failOver();
    assertThat(offset()).isEqualTo(3);
  }

  @Test
  void markersThatComeOutOfOrderLeaveTheLaterOffset() {
    admit(send(staging(2)), 1);
    admit(send(staging(3)), 2);

    end(2, true);
    end(1, true);

    assertThat(offset()).isEqualTo(3);
  }

  @Test
  void anEarlierMarkerYieldsToALaterOneWhoseWriteIsInDoubt() {
    admit(send(staging(2)), 1);
    admit(send(staging(3)), 2);
    stage.holdTable();
    end(2, true);
    stage.table.refuseAll(REQUEST_TIMED_OUT);
    stage.releaseTable();

    end(1, true);

    assertThat(offset()).isEqualTo(-1);
    end(2, true);
    assertThat(offset()).isEqualTo(3);
  }

  @Test
  void aMarkerThatOvertakesTheAdmissionKeepsTheOffsetsOut() {
    var commit = send(staging(2));
    end(1, true);

    assertThat(admit(commit, 1)).isEqualTo(INVALID_TXN_STATE);
    assertThat(stage.table.rows).isEmpty();
  }

  @Test
  void offsetsWhoseMarkerNeverComesAskForTheOutcome() {
    admit(send(staging(2)), 1);
    stage.pass(3 * StagedOffsets.ASK_MILLIS);
    assertThat(unstable()).containsExactly(0);

    stage.cluster.resolution = ResolveResponse.newBuilder().setMarker(marker(1, true)).build();
    stage.pass(StagedOffsets.ASK_MILLIS);

    assertThat(offset()).isEqualTo(2);
    assertThat(unstable()).isEmpty();
  }

  @Test
  void aConsumerThatARebalanceOvertakesWhileItIsAdmittedIsRefused() {
    Stage.Client member = stage.client("a");
    stage.form(member);
    var commit = send(staging(2).setMember(member.identity()));

    stage.client("b").join();
    member.join();

    assertThat(admit(commit, 1)).isEqualTo(ILLEGAL_GENERATION);
  }

  @Test
  void aDelayedCommitOfVersion1StaysOutOfTheNextTransaction() {
    KafkaOrigin.Builder origin = KafkaOrigin.newBuilder().setVersion1(true);
    assertThat(admit(send(staging(3).setOrigin(origin.setConnectedAt(20))), 2)).isEqualTo(NONE);

    assertThat(admit(send(staging(2).setOrigin(origin.setConnectedAt(10))), 2))
        .isEqualTo(NETWORK_EXCEPTION);

    end(2, true);
    assertThat(offset()).isEqualTo(3);
  }

  private static CommitOffsetsInTransactionRequest.Builder staging(long offset) {
    return CommitOffsetsInTransactionRequest.newBuilder()
        .setProducer(
            TransactionalProducer.newBuilder().setTransactionalId("payer").setProducerId(PRODUCER))
        .setGroup("g")
        .addOffsets(at("t", 0, offset));
  }

  private Answer<CommitOffsetsResponse> send(CommitOffsetsInTransactionRequest.Builder request) {
    return stage.call(TransactionOperations.COMMIT_OFFSETS_IN_TRANSACTION, request.build());
  }

  private ErrorCode admit(Answer<CommitOffsetsResponse> commit, long number) {
    stage.cluster.admissions.remove(0).done(AdmitResponse.newBuilder().setNumber(number).build());
    stage.releaseTable();
    return commit.error();
  }

  private static Marker marker(long number, boolean commit) {
    return Marker.newBuilder().setProducerId(PRODUCER).setNumber(number).setCommit(commit).build();
  }

  private void end(long number, boolean commit) {
    stage.call(
        TransactionOperations.END_STAGED_OFFSETS,
        EndStagedOffsetsRequest.newBuilder().setMarker(marker(number, commit)).build());
  }

  private long offset() {
    return stage.offset("g", "t", 0);
  }

  private List<Integer> unstable() {
    var fetch = FetchOffsetsRequest.newBuilder().setGroup("g").setRequireStable(true).build();
    return stage.call(GroupOperations.FETCH_OFFSETS, fetch).get().getUnstableList().stream()
        .map(TopicPartition::getPartition)
        .toList();
  }
}
