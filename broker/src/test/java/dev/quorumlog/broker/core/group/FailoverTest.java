package dev.quorumlog.broker.core.group;

import static dev.quorumlog.broker.core.group.Stage.SESSION;
import static dev.quorumlog.broker.core.group.Stage.at;
import static dev.quorumlog.v1.ErrorCode.COORDINATOR_NOT_AVAILABLE;
import static dev.quorumlog.v1.ErrorCode.FENCED_INSTANCE_ID;
import static dev.quorumlog.v1.ErrorCode.NONE;
import static dev.quorumlog.v1.ErrorCode.NOT_COORDINATOR;
import static dev.quorumlog.v1.ErrorCode.NOT_ENOUGH_REPLICAS;
import static dev.quorumlog.v1.ErrorCode.NOT_ENOUGH_REPLICAS_AFTER_APPEND;
import static dev.quorumlog.v1.ErrorCode.REBALANCE_IN_PROGRESS;
import static dev.quorumlog.v1.ErrorCode.REQUEST_TIMED_OUT;
import static dev.quorumlog.v1.ErrorCode.UNKNOWN_MEMBER_ID;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.protobuf.Message;
import dev.quorumlog.broker.contract.call.Operation;
import dev.quorumlog.broker.contract.call.Operations;
import dev.quorumlog.broker.core.coordinator.Answer;
import dev.quorumlog.broker.core.group.Stage.Client;
import dev.quorumlog.broker.core.table.Row;
import dev.quorumlog.internal.StoredOffset;
import dev.quorumlog.v1.ErrorCode;
import java.util.List;
import org.junit.jupiter.api.Test;

class FailoverTest {
  private final Stage stage = new Stage();
  private final Client a = stage.client("a");
  private final Client b = stage.client("b");

  @Test
  void aStableGroupCarriesOnWithoutARebalance() {
    stage.form(a, b);
    a.commit(5).get();
    stage.pass(SESSION - 100);

    stage.failOver();
    stage.pass(SESSION - 100);
    assertThat(a.heartbeat().error()).isEqualTo(NONE);
    assertThat(b.assignment()).isEqualTo("b@2");
    assertThat(stage.offset("g", "t", 0)).isEqualTo(5);
  }

  @Test
  void theNewCoordinatorRemovesAMemberThatNeverFindsIt() {
    stage.form(a, b);
    stage.failOver();
    stage.passWith(SESSION, a);
    assertThat(b.heartbeat().error()).isEqualTo(UNKNOWN_MEMBER_ID);
  }

  @Test
  void anAnnouncedGenerationIsNeverIssuedAgain() {
    stage.form(a);
    b.join();
    assertThat(a.join().get().getGeneration()).isEqualTo(2);

    stage.failOver();
    assertThat(b.sync().error()).isEqualTo(REBALANCE_IN_PROGRESS);
    b.join();
    assertThat(a.join().get().getGeneration()).isEqualTo(3);
  }

  @Test
  void nobodyHearsOfAGenerationOrAnAssignmentBeforeItIsStored() {
    stage.holdTable();
    var join = a.join();
    assertThat(join.isPending()).isTrue();
    stage.releaseTable();

    stage.holdTable();
    var sync = a.sync();
    stage.failOver();
    assertThat(sync.error()).isEqualTo(NOT_COORDINATOR);
    assertThat(a.heartbeat().error()).isEqualTo(REBALANCE_IN_PROGRESS);
  }

  @Test
  void aLeaveAndAStaticRestartSurvive() {
    stage.form(a.asInstance("one"), b);
    Client again = stage.client("a2").asInstance("one");
    again.join().get();
    stage.failOver();
    assertThat(a.heartbeat().error()).isEqualTo(FENCED_INSTANCE_ID);
    assertThat(again.heartbeat().error()).isEqualTo(NONE);

    b.leave();
    stage.failOver();
    assertThat(again.join().get().getMembersCount()).isEqualTo(1);
  }

  @Test
  void aStaticRestartInMidRebalanceIsNotFencedByTheNextCoordinator() {
    stage.form(a.asInstance("one"), b);
    b.reading("u").join();
    Client again = stage.client("a2").asInstance("one");
    again.join().get();

    stage.failOver();
    assertThat(again.sync().error()).isEqualTo(REBALANCE_IN_PROGRESS);
  }

  @Test
  void aDeposedCoordinatorNeitherFencesNorReassuresNorReads() {
    stage.form(a, b);
    a.commit(5).get();
    stage.holdTable();
    var reassurance = a.heartbeat();
    stage.pass(SESSION);
    var answers =
        List.of(
            reassurance,
            b.heartbeat(),
            b.commit(6),
            b.join(),
            stage.fetch("g", "t", 0),
            stage.describe());
    assertThat(answers).allMatch(Answer::isPending);

    stage.failOver();
    assertThat(answers).extracting(Answer::error).containsOnly(NOT_COORDINATOR);
    assertThat(b.heartbeat().error()).isEqualTo(NONE);
  }

  @Test
  void aFollowerRefusesEveryOperationAndAWaitingJoinIsReleased() {
    stage.form(a);
    var join = b.join();
    stage.coordinator.resign();

    assertThat(join.error()).isEqualTo(NOT_COORDINATOR);
    assertThat(Operations.ALL)
        .filteredOn(operation -> operation.route().equals(Operation.Route.COORDINATOR))
        .extracting(this::errorOf)
        .isNotEmpty()
        .containsOnly(NOT_COORDINATOR);
  }

  @Test
  void aFailedWriteGetsAnErrorThatClientsRetry() {
    stage.holdTable();
    var commit = stage.commit("other", at("t", 0, 1));
    var join = a.join();
    stage.table.refuseAll(NOT_ENOUGH_REPLICAS_AFTER_APPEND);
    assertThat(commit.error()).isEqualTo(COORDINATOR_NOT_AVAILABLE);
    assertThat(commit.refusal().getMayHaveBeenWritten()).isTrue();
    assertThat(join.error()).isEqualTo(COORDINATOR_NOT_AVAILABLE);
  }

  @Test
  void assignmentsThatCannotBeStoredAreMadeAgain() {
    a.join();
    stage.holdTable();
    var sync = a.sync();
    stage.table.refuseAll(REQUEST_TIMED_OUT);
    stage.releaseTable();

    assertThat(sync.error()).isEqualTo(COORDINATOR_NOT_AVAILABLE);
    a.join();
    assertThat(a.assignment()).isEqualTo("a@2");
  }

  @Test
  void anEmptyGroupIsStoredOnceTheTableTakesWritesAgain() {
    stage.form(a);
    stage.holdTable();
    stage.pass(SESSION);
    stage.table.refuseAll(NOT_ENOUGH_REPLICAS);
    stage.releaseTable();
    stage.pass(1_000);

    stage.failOver();
    assertThat(stage.state()).isEqualTo("Empty");
  }

  @Test
  void aRowOfANewerFormatIsRefused() {
    Row row =
        new Row(
            new OffsetKey("g", 1, 0).encode(),
            StoredOffset.newBuilder().setVersion(2).build().toByteString());
    assertThatThrownBy(() -> stage.coordinator.apply(List.of(row)))
        .hasMessageContaining("format 2");
  }

  private <Q extends Message, R extends Message> ErrorCode errorOf(Operation<Q, R> operation) {
    return stage.call(operation, operation.request()).error();
  }
}
