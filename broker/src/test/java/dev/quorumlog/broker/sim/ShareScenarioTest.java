package dev.quorumlog.broker.sim;

import static dev.quorumlog.broker.sim.SimQueue.offsets;
import static dev.quorumlog.v1.Acknowledgement.Type.ACCEPT;
import static dev.quorumlog.v1.Acknowledgement.Type.RELEASE;
import static dev.quorumlog.v1.Acknowledgement.Type.RENEW;
import static dev.quorumlog.v1.Acknowledgement.Type.RETURN;
import static dev.quorumlog.v1.ErrorCode.INVALID_RECORD_STATE;
import static dev.quorumlog.v1.ErrorCode.NONE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import dev.quorumlog.broker.contract.call.ShareOperations;
import dev.quorumlog.internal.AcquireRequest;
import dev.quorumlog.v1.Acks;
import dev.quorumlog.v1.Delivery;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.GivenUp;
import dev.quorumlog.v1.OffsetRun;
import dev.quorumlog.v1.Refusal;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** Locks and acknowledgements, through failures. */
@ExtendWith(SilentNodes.class)
class ShareScenarioTest {
  private final SimCluster cluster =
      SimCluster.start(Shape.of(3, 1).with("offsets.topic.num.partitions", 1));
  private final SimPartition log = cluster.createTopic("jobs", List.of(2, 3, 1), Map.of());
  private final SimQueue queue = new SimQueue(cluster, log, "workers/a");

  @Test
  void eachRecordGoesToOneWorkerAndOnlyItsHolderMayAcknowledge() {
    log.write(Acks.ACKS_ALL, 5);
    var first = queue.receive("a", 2);
    assertThat(offsets(first)).containsExactly(0L, 1L);
    assertThat(offsets(queue.receive("b", 10))).containsExactly(2L, 3L, 4L);
    assertThat(queue.receive("c", 10)).isEmpty();

    assertThat(queue.acknowledge(RELEASE, first)).containsOnly(NONE);
    var again = queue.receive("a", 10);
    assertThat(again).extracting(Delivery::getDeliveryCount).containsExactly(2, 2);
    assertThat(queue.acknowledge(ACCEPT, first)).containsOnly(INVALID_RECORD_STATE);
    assertThat(queue.acknowledge(ACCEPT, again)).containsOnly(NONE);
    assertThat(queue.progress().getLag()).isEqualTo(3);
    assertThat(queue.progress().getPosition().getStartOffset()).isEqualTo(2);
  }

  @Test
  void aCallThatDoesNotWaitStillGetsWhatIsThere() {
    log.write(Acks.ACKS_ALL, 1);
    assertThat(
            cluster
                .call(ShareOperations.RECEIVE, queue.request("a", 1).build())
                .getDeliveriesList())
        .hasSize(1);
  }

  @Test
  void aLockRunsOutUnlessItIsRenewed() {
    queue.set("share.record.lock.duration.ms", 3000);
    log.write(Acks.ACKS_ALL, 2);
    var held = queue.receive("a", 2);
    cluster.runFor(2000);
    queue.acknowledge(RENEW, held.subList(0, 1));
    cluster.runFor(1500);
    assertThat(offsets(queue.receive("b", 10))).containsExactly(1L);
    assertThat(queue.acknowledge(ACCEPT, held)).containsExactly(NONE, INVALID_RECORD_STATE);
  }

  @Test
  void aReturnedRecordAndALostAnswerCostNoDelivery() {
    log.write(Acks.ACKS_ALL, 1);
    queue.acknowledge(RETURN, queue.receive("a", 1));
    var request = queue.request("a", 1).setLockId(7).setMaxWaitMs(1000).build();
    cluster.call(ShareOperations.RECEIVE, request);
    assertThat(cluster.call(ShareOperations.RECEIVE, request).getDeliveriesList())
        .extracting(Delivery::getDeliveryCount)
        .containsExactly(1);
  }

  @Test
  void onlyTheBadRecordOfASharedBatchReachesTheDeliveryLimit() {
    log.write(Acks.ACKS_ALL, 10);
    List<Long> done = new ArrayList<>();
    // The worker dies of record 3, and so never acknowledges whatever came with it.
    for (var held = queue.receive("a", 10); !held.isEmpty(); held = queue.receive("a", 10)) {
      if (offsets(held).contains(3L)) {
        queue.leave("a");
      } else {
        queue.acknowledge(ACCEPT, held);
        done.addAll(offsets(held));
      }
    }
    assertThat(done).hasSize(9).doesNotContain(3L);
    assertThat(queue.givenUp())
        .extracting(GivenUp::getCause, GivenUp::getOffsets)
        .containsExactly(
            tuple(
                GivenUp.Cause.EXHAUSTED,
                OffsetRun.newBuilder()
                    .setFirstOffset(3)
                    .setLastOffset(3)
                    .setDeliveryCount(5)
                    .build()));
  }

  @Test
  void aWaitingFetchIsAnsweredAtOnceWhenAnAcknowledgementFreesTheWindow() {
    queue.set("share.partition.max.record.locks", 3);
    log.write(Acks.ACKS_ALL, 10);
    var held = queue.receive("a", 10);
    assertThat(held).hasSize(3);
    var waiting =
        queue.start(
            1, ShareOperations.RECEIVE, queue.request("b", 10).setMaxWaitMs(10_000).build());
    cluster.runFor(1000);
    assertThat(waiting.answers).isEmpty();

    // The oldest record stays locked, and holds nothing back.
    queue.acknowledge(ACCEPT, held.subList(1, 3));
    cluster.runFor(20);
    assertThat(offsets(waiting.answers.get(0).getDeliveriesList())).containsExactly(3L, 4L);
  }

  @Test
  void aWaitingFetchIsAnsweredAtOnceWhenTheLeaderChanges() {
    log.write(Acks.ACKS_ALL, 2);
    queue.acknowledge(RETURN, queue.receive("a", 1));
    var fetch = AcquireRequest.newBuilder().setGroup(queue.group()).setMemberId("a").setLockId(7);
    fetch
        .setMaxRecords(10)
        .setMaxBytes(1 << 20)
        .setMaxWaitMs(10_000)
        .addWantedBuilder()
        .setTopicId(log.topic().id);
    assertThat(
            cluster.call(2, ShareOperations.FETCH, fetch.build()).getAcquired(0).getBatchesCount())
        .isOne();
    var waiting = queue.start(2, ShareOperations.FETCH, fetch.build());
    cluster.runFor(100);

    log.moveTo(List.of(3, 2, 1));
    cluster.await("the leader has moved", () -> log.leader() == 3);
    cluster.runFor(150);
    Refusal refusal = waiting.answers.get(0).getAcquired(0).getRefusal();
    assertThat(refusal.getCode()).isEqualTo(ErrorCode.NOT_LEADER_OR_FOLLOWER);
    assertThat(refusal.getLeader().getBrokerId()).isEqualTo(3);
    // A Kafka client drops what it had from the old leader, so nobody waits for those locks.
    assertThat(queue.receive("b", 10)).extracting(Delivery::getDeliveryCount).containsExactly(1, 1);
  }

  @Test
  void afterAFailoverEarlierRecordsComeAgainAndAcknowledgedLaterOnesDoNot() {
    log.write(Acks.ACKS_ALL, 6);
    var held = queue.receive("a", 6);
    queue.acknowledge(ACCEPT, List.of(held.get(2), held.get(4), held.get(5)));
    for (int broker : List.of(1, 2, 3)) {
      cluster.cutPower(broker);
    }
    cluster.startAll();
    cluster.awaitReady();
    log.awaitInSync(3);
    assertThat(offsets(queue.receive("b", 10))).containsExactly(0L, 1L, 3L);
    assertThat(queue.receive("b", 10)).isEmpty();
  }

  @Test
  void anAcknowledgementIsAnsweredOnlyOnceAQuorumHasItOnDisk() {
    log.write(Acks.ACKS_ALL, 1);
    var held = queue.receive("a", 1);
    int coordinator = queue.coordinator();
    cluster.runFor(5000);
    IntStream.of(1, 2, 3).filter(id -> id != coordinator).forEach(id -> cluster.stallDisk(id, 700));
    var accepted =
        queue.start(
            coordinator, ShareOperations.ACKNOWLEDGE, queue.acknowledgement(ACCEPT, held).build());
    cluster.runFor(600);
    assertThat(accepted.answers).isEmpty();
    cluster.runFor(600);
    assertThat(accepted.answers.get(0).getResults(0).getCode()).isEqualTo(NONE);
  }

  @Test
  void aDeposedCoordinatorDeliversNothing() {
    log.write(Acks.ACKS_ALL, 1);
    queue.acknowledge(RETURN, queue.receive("a", 1));
    int coordinator = queue.coordinator();
    log.moveTo(List.of(coordinator));
    cluster.isolate(coordinator);
    var stale = queue.start(coordinator, ShareOperations.RECEIVE, queue.request("a", 1).build());
    cluster.runFor(20_000);
    assertThat(stale.refusals).hasSize(1);
  }

  @Test
  void afterAnUncleanElectionNoNewRecordCountsAsAccepted() {
    var lone = cluster.createTopic("lone", List.of(2, 3), Map.of("min.insync.replicas", "1"));
    var work = new SimQueue(cluster, lone, "g");
    lone.write(Acks.ACKS_ALL, 2);
    cluster.runFor(500);
    cluster.kill(3);
    lone.write(Acks.ACKS_ALL, 3);
    cluster.runFor(3000);
    var old = work.receive("a", 10);
    assertThat(work.acknowledge(ACCEPT, old.subList(0, 4))).hasSize(4).containsOnly(NONE);

    cluster.kill(2);
    cluster.start(3);
    cluster.runFor(5000);
    lone.electUnclean(false);
    lone.write(Acks.ACKS_ALL, 4);
    assertThat(offsets(work.receive("a", 10))).containsExactly(2L, 3L, 4L, 5L);
    assertThat(work.acknowledge(ACCEPT, old.subList(4, 5))).containsExactly(INVALID_RECORD_STATE);
    assertThat(lone.losses().get(0).getRewoundGroupsList()).containsExactly("g");
  }
}
