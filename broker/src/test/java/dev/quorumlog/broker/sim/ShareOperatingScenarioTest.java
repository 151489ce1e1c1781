package dev.quorumlog.broker.sim;

import static dev.quorumlog.broker.sim.SimQueue.offsets;
import static dev.quorumlog.v1.Acknowledgement.Type.ACCEPT;
import static dev.quorumlog.v1.Acknowledgement.Type.REJECT;
import static dev.quorumlog.v1.Acknowledgement.Type.RELEASE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;

import dev.quorumlog.broker.contract.call.AdminOperations;
import dev.quorumlog.broker.contract.call.GroupOperations;
import dev.quorumlog.broker.contract.call.ShareOperations;
import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.records.LogRecord;
import dev.quorumlog.v1.Acks;
import dev.quorumlog.v1.AlterShareOffsetsRequest;
import dev.quorumlog.v1.AlterTopicRequest;
import dev.quorumlog.v1.DeleteGroupRequest;
import dev.quorumlog.v1.DeleteRecordsRequest;
import dev.quorumlog.v1.DeleteTopicRequest;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.GivenUp;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

/** Where share groups start, what they give up, and what an operator can do to them. */
@ExtendWith(SilentNodes.class)
class ShareOperatingScenarioTest {
  private static final String TAKES_DEAD_LETTERS = "errors.deadletterqueue.group.enable";

  private final SimCluster cluster =
      SimCluster.start(Shape.of(3, 1).with("offsets.topic.num.partitions", 1));
  private final SimPartition log = cluster.createTopic("jobs", List.of(2, 3, 1), Map.of());
  private final SimQueue queue = new SimQueue(cluster, log, "workers");

  @Test
  void aGroupStartsAtTheEndButMissesNothingOfAPartitionThatIsAddedLater() {
    queue.set("share.auto.offset.reset", "latest");
    log.write(Acks.ACKS_ALL, 3);
    assertThat(queue.receive("a", 10)).isEmpty();

    cluster.call(
        AdminOperations.ALTER_TOPIC,
        AlterTopicRequest.newBuilder().setName("jobs").setPartitions(2).build());
    new SimPartition(cluster, log.topic(), 1).write(Acks.ACKS_ALL, 2);
    assertThat(queue.receive("a", 10))
        .extracting(each -> each.getReceipt().getPartition())
        .containsExactly(1, 1);
  }

  @Test
  void aGroupCanStartByAge() {
    queue.set("share.auto.offset.reset", "by_duration:PT5S");
    log.write(Acks.ACKS_ALL, 3);
    cluster.runFor(10_000);
    log.write(Acks.ACKS_ALL, 1);
    assertThat(offsets(queue.receive("a", 10))).containsExactly(3L);
  }

  @Test
  void aRecordIsGivenUpOnlyOnceItsDeadLetterIsWritten() {
    var letters = cluster.createTopic("dlq", List.of(3, 1, 2), Map.of(TAKES_DEAD_LETTERS, "true"));
    queue.set("errors.deadletterqueue.topic.name", "dlq");
    queue.set("share.delivery.count.limit", 1);
    log.write(Acks.ACKS_ALL, 3);
    var held = queue.receive("a", 3);
    letters.set(TAKES_DEAD_LETTERS, false);
    queue.acknowledge(REJECT, held.subList(0, 1));
    queue.acknowledge(RELEASE, held.subList(2, 3));
    queue.acknowledge(ACCEPT, held.subList(1, 2));
    int coordinator = queue.coordinator();
    cluster.kill(coordinator);
    cluster.runFor(3000);
    cluster.start(coordinator);
    cluster.runFor(15_000);
    assertThat(queue.receive("a", 3)).isEmpty();
    assertThat(queue.givenUp()).isEmpty();
    assertThat(queue.progress().getAwaitingDeadLetter()).isEqualTo(2);
    assertThat(queue.progress().getDeadLetterProblem()).contains(TAKES_DEAD_LETTERS);

    letters.set(TAKES_DEAD_LETTERS, true);
    cluster.await("all is finished", () -> queue.progress().getLag() == 0);
    assertThat(queue.givenUp())
        .extracting(GivenUp::getCause, GivenUp::getDeadLetterTopic)
        .containsExactly(
            tuple(GivenUp.Cause.REJECTED, "dlq"), tuple(GivenUp.Cause.EXHAUSTED, "dlq"));
    List<LogRecord> written = letters.read(letters.leader(), 0);
    assertThat(written)
        .extracting(LogRecord::value)
        .containsExactly(held.get(0).getRecord().getValue(), held.get(2).getRecord().getValue());
    assertThat(written.get(1).headers())
        .extracting(header -> header.key() + "=" + header.value().toStringUtf8())
        .contains(
            "__dlq.errors.topic=jobs",
            "__dlq.errors.partition=0",
            "__dlq.errors.offset=2",
            "__dlq.errors.group=workers",
            "__dlq.errors.delivery.count=1");
  }

  @Test
  void aDeadLetterTopicMustExistAndAllowIt() {
    assertThatThrownBy(() -> queue.set("errors.deadletterqueue.topic.name", "none"))
        .hasMessageContaining("no topic");
    assertThatThrownBy(() -> queue.set("errors.deadletterqueue.topic.name", "jobs"))
        .hasMessageContaining(TAKES_DEAD_LETTERS);
    assertThatThrownBy(() -> queue.set("share.delivery.limit", 3))
        .hasMessageContaining("Did you mean share.delivery.count.limit?");
  }

  @Test
  void whatRetentionTakesFirstIsCountedAndListed() {
    log.write(Acks.ACKS_ALL, 10);
    var held = queue.receive("a", 3);
    queue.acknowledge(RELEASE, held.subList(0, 2));
    log.topic().allowDeletionBelow(0, 8);
    cluster.call(
        AdminOperations.DELETE_RECORDS,
        DeleteRecordsRequest.newBuilder().setTopic("jobs").setBeforeOffset(8).build());
    assertThat(queue.progress().getDeleted()).isEqualTo(7);
    assertThat(queue.givenUp())
        .extracting(
            run ->
                run.getCause()
                    + " "
                    + run.getOffsets().getFirstOffset()
                    + "-"
                    + run.getOffsets().getLastOffset())
        .containsExactly("DELETED 0-1", "DELETED 3-7");
    assertThat(offsets(queue.receive("a", 10))).containsExactly(8L, 9L);
    assertThat(queue.acknowledge(ACCEPT, held.subList(2, 3))).containsExactly(ErrorCode.NONE);
  }

  @Test
  void theListKeepsTheLatestThousandAndTheCountKeepsAll() {
    log.write(Acks.ACKS_ALL, 1100);
    queue.acknowledge(REJECT, queue.receive("a", 1100));
    assertThat(queue.progress().getRejected()).isEqualTo(1100);
    assertThat(queue.givenUp())
        .hasSize(1000)
        .first()
        .extracting(run -> run.getOffsets().getFirstOffset())
        .isEqualTo(100L);
  }

  @Test
  void onlyAGroupWithNoMembersIsMovedAndItCanTakeOverAnothersPosition() {
    log.write(Acks.ACKS_ALL, 6);
    var held = queue.receive("a", 5);
    queue.acknowledge(ACCEPT, List.of(held.get(0), held.get(2), held.get(4)));
    var move = AlterShareOffsetsRequest.newBuilder().addPositions(queue.progress().getPosition());
    assertThatThrownBy(
            () -> cluster.call(ShareOperations.ALTER_OFFSETS, move.setGroup("workers").build()))
        .hasMessageContaining("NON_EMPTY_GROUP");

    cluster.call(ShareOperations.ALTER_OFFSETS, move.setGroup("copy").build());
    var copy = new SimQueue(cluster, log, "copy");
    assertThat(offsets(copy.receive("a", 2))).containsExactly(1L, 3L);
    assertThat(offsets(copy.receive("a", 10))).containsExactly(5L);
  }

  @Test
  void aDeletedGroupOrTopicLeavesNothingBehind() {
    log.write(Acks.ACKS_ALL, 2);
    queue.acknowledge(REJECT, queue.receive("a", 2));
    queue.leave("a");
    cluster.call(
        GroupOperations.DELETE_GROUP, DeleteGroupRequest.newBuilder().setGroup("workers").build());
    cluster.runFor(100);
    assertThat(storedRows()).isEmpty();

    var again = queue.receive("a", 2);
    assertThat(offsets(again)).containsExactly(0L, 1L);
    queue.acknowledge(REJECT, again);
    cluster.runFor(100);
    assertThat(storedRows()).hasSize(3);
    log.topic().mayBeDeleted = true;
    cluster.call(
        AdminOperations.DELETE_TOPIC, DeleteTopicRequest.newBuilder().setName("jobs").build());
    cluster.runFor(2000);
    assertThat(storedRows()).isEmpty();
    assertThat(queue.describe()).isEmpty();
  }

  private List<String> storedRows() {
    SimNode node = cluster.leaderOf(new GroupId(GroupId.OFFSETS_TOPIC, 0));
    long slot = node.replica(new GroupId(GroupId.OFFSETS_TOPIC, 0)).slot();
    return node.disk().store.rows(slot).keySet().stream()
        .filter(key -> key.startsWith("r/q/"))
        .toList();
  }
}
