package dev.quorumlog.broker.sim;

import static dev.quorumlog.v1.ErrorCode.CONCURRENT_TRANSACTIONS;
import static dev.quorumlog.v1.ErrorCode.INVALID_PRODUCER_EPOCH;
import static dev.quorumlog.v1.ErrorCode.INVALID_PRODUCER_ID_MAPPING;
import static dev.quorumlog.v1.ErrorCode.INVALID_TXN_STATE;
import static dev.quorumlog.v1.ErrorCode.NETWORK_EXCEPTION;
import static dev.quorumlog.v1.ErrorCode.NONE;
import static dev.quorumlog.v1.ErrorCode.PRODUCER_FENCED;
import static dev.quorumlog.v1.ErrorCode.TRANSACTIONAL_ID_NOT_FOUND;
import static org.assertj.core.api.Assertions.assertThat;

import dev.quorumlog.broker.contract.call.AdminOperations;
import dev.quorumlog.broker.contract.call.TransactionOperations;
import dev.quorumlog.records.BatchHeader;
import dev.quorumlog.v1.AbortTransactionRequest;
import dev.quorumlog.v1.AbortTransactionResponse;
import dev.quorumlog.v1.AlterClusterSettingsRequest;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.InitTransactionsRequest;
import dev.quorumlog.v1.TopicPartition;
import dev.quorumlog.v1.TransactionalProducer;
import java.net.Socket;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Who may end a transaction, and when. */
class FencingScenarioTest extends CoordinatorScript {
  private static final int LAST_EPOCH = 32_766;

  @BeforeEach
  void startThree() {
    start(3, THREE, Map.of());
  }

  @Test
  void aDelayedEndTxnLeavesTheNextTransactionUntouchedInVersion2() {
    TransactionalProducer first = init(60_000);
    write(first, log, "one");
    TransactionalProducer second = end(first, true);
    write(second, log, "two");

    assertThat(end(first, true)).isEqualTo(second);

    assertThat(describe().getState()).isEqualTo("Ongoing");
    end(second, false);
    awaitStable();
    assertThat(committed()).containsExactly("one");
  }

  @Test
  void aDelayedEndTxnLeavesTheNextTransactionUntouchedInVersion1() {
    TransactionalProducer producer = init(60_000);
    Socket old = new Socket();
    beginTheNextOverANewSocket(producer, old);

    assertThat(old.end(producer, true)).isEqualTo(NETWORK_EXCEPTION);

    assertOnlyTheFirstCommits(producer);
  }

  @Test
  void aDelayedEndTxnOfVersion1IsNotObeyedByTheSameBrokerInALaterTerm() {
    TransactionalProducer producer = init(60_000);
    Socket old = new Socket();
    beginTheNextOverANewSocket(producer, old);
    cluster.setPaused(old.broker, true);
    cluster.await("another leads", () -> coordinator() != old.broker);
    cluster.setPaused(old.broker, false);
    cluster.await("the first leads again", () -> coordinator() == old.broker);

    assertThat(old.end(producer, true)).isEqualTo(NETWORK_EXCEPTION);

    assertOnlyTheFirstCommits(producer);
  }

  @Test
  void aConnectionThatIsOlderThanTheTermMayEndWhatItBeganInIt() {
    TransactionalProducer producer = init(60_000);
    Socket old = new Socket();
    cluster.setPaused(old.broker, true);
    cluster.await("another leads", () -> coordinator() != old.broker);
    cluster.setPaused(old.broker, false);
    cluster.await("the first leads again", () -> coordinator() == old.broker);

    old.add(producer, "t");

    assertThat(old.end(producer, true)).isEqualTo(NONE);
  }

  @Test
  void aDelayedProduceAfterTheAbortIsRefusedInVersion1() {
    TransactionalProducer producer = init(60_000);
    Socket socket = new Socket();
    socket.add(producer, "t");
    socket.end(producer, false);

    assertThat(write(producer, log, "late", 0, false)).isEqualTo(INVALID_TXN_STATE);
    assertThat(stored()).isEmpty();
  }

  @Test
  void aCommitThatOvertakesTheFirstBatchIsSentBackByANewCoordinatorToo() {
    TransactionalProducer first = init(60_000);
    write(first, log, "one");
    TransactionalProducer second = end(first, true);
    failOver();

    assertThat(new Socket(false).end(second, true)).isEqualTo(CONCURRENT_TRANSACTIONS);
    write(second, log, "two");
    assertThat(new Socket(false).end(second, true)).isEqualTo(NONE);

    awaitStable();
    assertThat(committed()).containsExactly("one", "two");
  }

  @Test
  void aCommitOfNothingIsSentBackOnceAndThenRefused() {
    TransactionalProducer producer = init(60_000);

    assertThat(new Socket(false).end(producer, true)).isEqualTo(CONCURRENT_TRANSACTIONS);
    assertThat(new Socket(false).end(producer, true)).isEqualTo(INVALID_TXN_STATE);
  }

  @Test
  void aCommitFromANewProcessWithASavedIdAndEpochSucceedsTwice() {
    for (boolean version1 : List.of(true, false)) {
      TransactionalProducer saved = init(60_000);
      write(saved, log, "" + version1);
      failOver();
      for (int time = 0; time < 2; time++) {
        ErrorCode code = version1 ? new Socket().end(saved, true) : codeOf(() -> end(saved, true));
        assertThat(code).isEqualTo(NONE);
        assertThat(new Socket().end(saved, true)).isEqualTo(NONE);
        failOver();
      }
      assertThat(new Socket().end(saved, false)).isEqualTo(INVALID_TXN_STATE);
    }
    awaitStable();
    assertThat(committed()).containsExactly("true", "false");
  }

  @Test
  void aNewProducerAbortsWhatTheOldLeftOpenAndTheOldCannotComeBack() {
    TransactionalProducer old = init(60_000);
    write(old, log, "zombie");

    init(60_000);

    assertThat(on(leader()).transactions().open()).isEmpty();
    assertThat(write(old, log, "again", 1, true)).isEqualTo(INVALID_PRODUCER_EPOCH);
    assertThat(codeOf(() -> end(old, true))).isEqualTo(PRODUCER_FENCED);
    assertThat(codeOf(() -> end(old, false))).isEqualTo(PRODUCER_FENCED);
    assertThat(codeOf(() -> resume(old))).isEqualTo(PRODUCER_FENCED);
    assertThat(committed()).isEmpty();
  }

  @Test
  void aRepeatedResumeGetsTheSameEpochAndAbortsNothing() {
    TransactionalProducer old = init(60_000);
    TransactionalProducer renewed = resume(old);
    write(renewed, log, "kept");

    assertThat(resume(old)).isEqualTo(renewed);

    assertThat(describe().getState()).isEqualTo("Ongoing");
  }

  @Test
  void aTransactionTimesOutOnTimeWhateverTheClocksAndLeadersDoAndItsProducerGoesOn() {
    TransactionalProducer slow = init(20_000);
    long began = cluster.nowMillis();
    write(slow, log, "slow");
    cluster.runFor(8_000);
    cluster.nodes().forEach(node -> node.setWallSkew((node.id - 2) * 31_536_000_000L));
    failOver();

    awaitState("CompleteAbort");

    assertThat(cluster.nowMillis() - began).isBetween(20_000L, 22_000L);
    assertThat(codeOf(() -> end(slow, true))).isEqualTo(INVALID_PRODUCER_EPOCH);
    TransactionalProducer next = end(slow, false);
    write(next, log, "quick");
    end(next, true);
    awaitStable();
    assertThat(committed()).containsExactly("quick");
  }

  @Test
  void renewingPutsTheTimeoutOffButNotPastTheLongest() {
    set("transaction.max.timeout.ms", 10_000);
    TransactionalProducer producer = init(3_000);
    long began = cluster.nowMillis();
    var renew = adding(producer, "t").setRenew(true).build();

    while (codeOf(() -> cluster.call(TransactionOperations.ADD_TO_TRANSACTION, renew)) == NONE) {
      cluster.runFor(1_000);
    }

    assertThat(cluster.nowMillis() - began).isBetween(10_000L, 11_500L);
  }

  @Test
  void anOperatorAbortsOnlyTheTransactionThatWasNamed() {
    TransactionalProducer producer = init(60_000);
    write(producer, log, "stuck");
    var abort = AbortTransactionRequest.newBuilder().setTransactionalId(ID);

    assertThat(abort(abort.setProducerEpoch(7)).hasAborted()).isFalse();
    assertThat(abort(abort.setProducerEpoch(0)).getAborted().getPartitionsList())
        .extracting(TopicPartition::getTopic)
        .containsExactly("t");

    assertThat(codeOf(() -> end(producer, true))).isEqualTo(INVALID_PRODUCER_EPOCH);
    awaitStable();
    assertThat(committed()).isEmpty();
  }

  @Test
  void anIdleIdExpiresAndOneWithAnOpenTransactionDoesNot() {
    set("transactional.id.expiration.ms", 5_000);
    TransactionalProducer first = init(60_000);
    write(first, log, "one");
    cluster.runFor(10_000);
    TransactionalProducer second = end(first, true);

    cluster.runFor(6_000);
    failOver();

    assertThat(codeOf(this::describe)).isEqualTo(TRANSACTIONAL_ID_NOT_FOUND);
    assertThat(write(second, log, "two")).isEqualTo(INVALID_PRODUCER_ID_MAPPING);
    assertThat(resume(second).getProducerId()).isNotEqualTo(second.getProducerId());
  }

  @Test
  void theLastEpochEndsItsTransactionUnderANewProducerIdAndALateEndTxnLearnsOfIt() {
    TransactionalProducer last = atTheLastEpoch(60_000);
    write(last, log, "last");

    TransactionalProducer next = end(last, true);

    assertIsNew(next, last);
    write(next, log, "next");
    assertThat(end(last, true)).isEqualTo(next);
    assertThat(describe().getState()).isEqualTo("Ongoing");
    end(next, true);
    awaitStable();
    assertThat(committed()).containsExactly("last", "next");
  }

  @Test
  void theLastEpochWithAnOpenTransactionGivesTheNextProducerANewId() {
    TransactionalProducer last = atTheLastEpoch(60_000);
    write(last, log, "last");

    assertIsNew(init(60_000), last);

    assertThat(BatchHeader.of(stored().get(1)).producerEpoch()).isEqualTo(Short.MAX_VALUE);
    assertThat(codeOf(() -> end(last, true))).isEqualTo(INVALID_PRODUCER_ID_MAPPING);
    assertThat(committed()).isEmpty();
  }

  @Test
  void theLastEpochTimesOutUnderANewProducerId() {
    TransactionalProducer last = atTheLastEpoch(1_000);
    write(last, log, "last");

    awaitState("CompleteAbort");

    assertThat(codeOf(() -> end(last, true))).isEqualTo(INVALID_PRODUCER_EPOCH);
    assertIsNew(resume(last), last);
    assertThat(on(leader()).transactions().open()).isEmpty();
  }

  private void beginTheNextOverANewSocket(TransactionalProducer producer, Socket old) {
    old.add(producer, "t");
    write(producer, log, "one", 0, false);
    Socket newer = new Socket();
    assertThat(newer.end(producer, true)).isEqualTo(NONE);
    newer.add(producer, "t");
    assertThat(write(producer, log, "two", 1, false)).isEqualTo(NONE);
  }

  private void assertOnlyTheFirstCommits(TransactionalProducer producer) {
    assertThat(new Socket().end(producer, false)).isEqualTo(NONE);
    awaitStable();
    assertThat(committed()).containsExactly("one");
  }

  private TransactionalProducer atTheLastEpoch(int timeoutMillis) {
    init(timeoutMillis);
    InitTransactionsRequest again = takeOver(ID, timeoutMillis).build();
    for (int left = LAST_EPOCH - 1; left > 0; left -= 5_000) {
      callAll(
          TransactionOperations.INIT_TRANSACTIONS,
          Collections.nCopies(Math.min(left, 5_000), again));
    }
    TransactionalProducer last = init(timeoutMillis);
    assertThat(last.getProducerEpoch()).isEqualTo(LAST_EPOCH);
    return last;
  }

  private static void assertIsNew(TransactionalProducer next, TransactionalProducer last) {
    assertThat(next.getProducerId()).isNotEqualTo(last.getProducerId());
    assertThat(next.getProducerEpoch()).isZero();
  }

  private AbortTransactionResponse abort(AbortTransactionRequest.Builder request) {
    return cluster.call(TransactionOperations.ABORT_TRANSACTION, request.build());
  }

  private void set(String key, int value) {
    cluster.call(
        AdminOperations.ALTER_CLUSTER_SETTINGS,
        AlterClusterSettingsRequest.newBuilder().putSet(key, "" + value).build());
    cluster.runFor(500);
  }
}
