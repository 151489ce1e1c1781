package dev.quorumlog.broker.sim;

import static org.assertj.core.api.Assertions.assertThat;

import dev.quorumlog.broker.contract.call.TransactionOperations;
import dev.quorumlog.v1.CommitCount;
import dev.quorumlog.v1.CountCommitsRequest;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.HoldCommitsRequest;
import dev.quorumlog.v1.TransactionalProducer;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** What a backup asks of the coordinators, to find a cut that tears no transaction. */
class CommitGateScenarioTest extends CoordinatorScript {
  @Test
  void theCountShowsACommitALateMarkerAndAFailover() {
    start(3, List.of(1), Map.of());
    SimPartition other = cluster.createTopic("u", List.of(2), Map.of());
    TransactionalProducer producer = init(60_000);
    write(producer, log, "here");
    write(producer, other, "there");
    CommitCount before = count();
    assertThat(count()).isEqualTo(before);

    cluster.kill(2);
    end(producer, true);
    cluster.runFor(1000);
    assertThat(count().getCommits()).isEqualTo(1);
    assertThat(count().getUnfinished()).isEqualTo(1);

    cluster.start(2);
    cluster.awaitReady();
    cluster.await("the marker arrives", () -> count().getUnfinished() == 0);
    int old = coordinator();
    cluster.kill(old);
    cluster.start(old);
    cluster.awaitReady();
    coordinator();
    assertThat(count().getTerms()).isGreaterThan(before.getTerms());
  }

  @Test
  void aHoldDelaysACommitButNoAbortAndEndsByItself() {
    start(3, THREE, Map.of());
    TransactionalProducer producer = init(60_000);
    write(producer, log, "aborted");
    CommitCount before = hold(2000);
    long heldAt = cluster.nowMillis();

    producer = end(producer, false);
    write(producer, log, "held");
    assertThat(count()).isEqualTo(before);
    assertThat(cluster.nowMillis() - heldAt).isLessThan(1000);

    producer = end(producer, true);
    assertThat(cluster.nowMillis() - heldAt).isBetween(1800L, 2500L);

    write(producer, log, "free");
    hold(5000);
    hold(0);
    long freedAt = cluster.nowMillis();
    end(producer, true);
    assertThat(cluster.nowMillis() - freedAt).isLessThan(1000);
    awaitStable();
    assertThat(committed()).containsExactly("held", "free");
    assertThat(codeOf(() -> hold(5001))).isEqualTo(ErrorCode.INVALID_REQUEST);
  }

  @Test
  void noTransactionTimesOutBecauseItIsHeld() {
    start(3, THREE, Map.of());
    TransactionalProducer producer = init(2000);
    write(producer, log, "hurried");
    CommitCount before = hold(5000);

    end(producer, true);

    awaitStable();
    assertThat(committed()).containsExactly("hurried");
    assertThat(count()).as("the backup must try again").isNotEqualTo(before);
  }

  private CommitCount count() {
    var request = CountCommitsRequest.getDefaultInstance();
    return cluster.call(coordinator(), TransactionOperations.COUNT_COMMITS, request);
  }

  private CommitCount hold(int millis) {
    var request = HoldCommitsRequest.newBuilder().setHoldMs(millis).build();
    return cluster.call(coordinator(), TransactionOperations.HOLD_COMMITS, request);
  }
}
