package dev.quorumlog.broker.sim;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;

import dev.quorumlog.broker.contract.call.AdminOperations;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.broker.core.replica.Repairs;
import dev.quorumlog.v1.Acks;
import dev.quorumlog.v1.AlterTopicRequest;
import dev.quorumlog.v1.DamagedRange;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.ReassignRequest;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** Damaged entries heal from any good copy, and cost only themselves where there is none. */
class DamageScenarioTest {
  private static final List<Integer> ALL = List.of(1, 2, 3);

  private final SimCluster cluster =
      SimCluster.start(Shape.of(4, 1).with("scrub.bytes.per.second", 0));

  @Test
  void eachReplicaHealsFromTheOthersAndOneEntryIsCopied() {
    SimPartition log = logOfFiveBatches(ALL);
    log.damage(0, 1, 2);
    log.damage(10, 1, 3);
    log.damage(20, 1);
    restart(ALL);

    assertThat(log.read(leader(log), 0)).hasSize(50);

    Repairs.Counts counts = repairs(log, 1).counts();
    assertThat(counts.repaired()).isEqualTo(3);
    assertThat(counts.fetchedBytes()).isLessThan(4L * log.fetch(1, 0).getBatches(0).size());
    cluster.await("those that were asked heal too", () -> log.storedOn(2).damaged().isEmpty());
    assertThat(log.damage()).isEmpty();
  }

  @Test
  void aRepairNeedsNoLeaderAndNoController() {
    SimPartition log =
        cluster.createTopic("t", List.of(1, 2, 3, 4), Map.of("min.insync.replicas", "3"));
    log.write(Acks.ACKS_ALL, 10);
    cluster.runFor(1000);
    cluster.kill(101, 1, 2, 3, 4);
    log.damage(0, 1);
    cluster.start(1, 2);
    cluster.runFor(5000);

    assertThat(log.hasLeader()).isFalse();
    assertThat(log.read(1, 0)).hasSize(10);
  }

  @Test
  void aHoleIsNamedAndStopsConsumersAloneUntilItIsSkipped() {
    SimPartition log = logOfFiveBatches(ALL);
    log.damage(20, 1, 2, 3);
    restart(ALL);
    int leader = leader(log);

    assertThat(log.fetch(leader, 0).getBatchesList()).hasSize(2);
    assertRefused(log, 25, ErrorCode.CORRUPT_MESSAGE, "Offsets 20-29 of t-0 are damaged");
    assertThat(log.read(leader, 30)).hasSize(20);
    assertThat(log.write(Acks.ACKS_ALL, 1)).isEqualTo(50);
    log.moveTo(List.of(4, 2, 3));
    restart(List.of(2, 3, 4));
    leader(log);
    assertDamage(log, 20, 29, DamagedRange.State.LOST);

    assertThat(log.skipDamaged(List.of())).hasSize(1);

    assertThat(log.read(leader(log), 0)).hasSize(41);
    restart(List.of(2, 3, 4));
    leader(log);
    assertDamage(log, 20, 29, DamagedRange.State.SKIPPED);
    assertThat(log.storedOn(2).damaged()).isEmpty();
  }

  @Test
  void aCopyThatIsDownIsNotLostAndKeepsAMoveFromDeletingIt() {
    SimPartition log = logOfFiveBatches(ALL);
    cluster.kill(3);
    log.damage(20, 1, 2);
    restart(List.of(1, 2));
    leader(log);
    assertRefused(log, 20, ErrorCode.KAFKA_STORAGE_ERROR, "once broker 3 can give a copy");
    assertDamage(log, 20, 29, DamagedRange.State.WAITING);

    cluster.call(
        AdminOperations.REASSIGN,
        ReassignRequest.newBuilder().setTopic("t").addAllReplicas(List.of(1, 2, 4)).build());
    cluster.runFor(10_000);
    assertThat(log.describe(1).getRemovingReplicasList()).containsExactly(3);
    cluster.start(3);

    cluster.await("the move ends", () -> log.describe(1).getRemovingReplicasCount() == 0);
    assertThat(log.read(leader(log), 0)).hasSize(50);
  }

  @Test
  void fewerReplicasKeepAnEntryWhoseDamageNobodyHadSeen() {
    SimPartition log = logOfFiveBatches(ALL);
    log.damage(20, 1, 2);
    restart(ALL);

    log.moveTo(List.of(1));

    assertThat(log.read(1, 0)).hasSize(50);
  }

  @Test
  void anUncleanElectionUsesTheCopiesOfAllSurvivors() {
    SimPartition log =
        cluster.createTopic("t", List.of(1, 2, 3, 4), Map.of("min.insync.replicas", "3"));
    log.write(Acks.ACKS_ALL, 10);
    log.write(Acks.ACKS_ALL, 10);
    cluster.runFor(1000);
    cluster.kill(1, 2, 3, 4);
    log.damage(0, 1);
    log.damage(10, 2);
    cluster.start(1, 2);
    cluster.runFor(5000);

    log.electUnclean(false);

    assertThat(log.read(leader(log), 0)).hasSize(20);
  }

  @Test
  void aDamagedEntryThatWasNeverCommittedIsDropped() {
    SimPartition log = cluster.createTopic("t", List.of(1, 2), Map.of("min.insync.replicas", "2"));
    log.write(Acks.ACKS_ALL, 10);
    cluster.runFor(1000);
    cluster.cut(1, 2);
    log.writeTo(1, Acks.ACKS_LEADER, 10);
    cluster.cutPower(1);
    log.damage(10, 1);
    cluster.heal();
    cluster.start(1);

    leader(log);
    log.awaitInSync(2);

    assertThat(log.write(Acks.ACKS_ALL, 1)).isEqualTo(10);
    assertThat(log.read(log.leader(), 0)).hasSize(11);
  }

  @Test
  void aDamagedLastEntryThatMayBeCommittedKeepsItsOffsets() {
    SimPartition log = cluster.createTopic("t", List.of(1), Map.of());
    log.write(Acks.ACKS_ALL, 10);
    log.write(Acks.ACKS_ALL, 10);
    cluster.cutPower(1);
    log.damage(10, 1);
    cluster.start(1);

    leader(log);

    assertThat(log.write(Acks.ACKS_ALL, 1)).isEqualTo(20);
    assertDamage(log, 10, 19, DamagedRange.State.LOST);
  }

  @Test
  void theControllerOutlivesDamageToEveryCopyOfItsWholeLog() {
    cluster.createTopic("t", ALL, Map.of());
    cluster.kill(1, 2, 3, 4);
    cluster
        .script()
        .call(
            cluster.node(101),
            AdminOperations.ALTER_TOPIC,
            AlterTopicRequest.newBuilder().setName("t").putSet("retention.ms", "123456789").build(),
            Reply.of(done -> {}, refusal -> {}));
    StoredLog before = StoredLog.on(cluster.node(101)).get(0);
    int length = before.heads().size();
    cluster.time.runUntil(() -> before.heads().size() > length, 5000);
    cluster.cutPower(101);
    for (StoredLog log : StoredLog.of(cluster, GroupId.CONTROLLER)) {
      log.heads().forEach(log::damage);
    }

    cluster.wipe(4);
    cluster.startAll();
    cluster.awaitReady();

    assertThat(
            cluster
                .node(4)
                .replica(GroupId.CONTROLLER)
                .services()
                .metadata()
                .topic("t")
                .record()
                .getConfigsMap())
        .containsEntry("retention.ms", "123456789");
  }

  @Test
  void aFailedReadIsARetriableError() {
    SimPartition log = logOfFiveBatches(List.of(1));
    restart(List.of(1));
    leader(log);
    cluster.node(1).disk().failReads(1000);

    assertRefused(log, 0, ErrorCode.KAFKA_STORAGE_ERROR, "could not read its disk");
    cluster.runFor(1000);

    assertThat(log.read(1, 0)).hasSize(50);
  }

  private SimPartition logOfFiveBatches(List<Integer> brokers) {
    SimPartition log = cluster.createTopic("t", brokers, Map.of());
    for (int i = 0; i < 5; i++) {
      log.write(Acks.ACKS_ALL, 10);
    }
    cluster.runFor(1000);
    return log;
  }

  /** Leaves no entry in memory. */
  private void restart(List<Integer> brokers) {
    brokers.forEach(cluster::kill);
    brokers.forEach(cluster::start);
    cluster.awaitReady();
  }

  /** Once it has settled on the preferred replica. */
  private int leader(SimPartition log) {
    log.leader();
    cluster.runFor(5000);
    return log.leader();
  }

  private Repairs repairs(SimPartition log, int broker) {
    return cluster.node(broker).replica(log.group()).repairs();
  }

  private void assertRefused(SimPartition log, long offset, ErrorCode code, String text) {
    int leader = log.leader();
    assertThatThrownBy(() -> log.fetch(leader, offset))
        .isInstanceOfSatisfying(
            RefusedException.class,
            e -> {
              assertThat(e.refusal().getCode()).isEqualTo(code);
              assertThat(e.refusal().getMessage()).contains(text);
            });
  }

  private static void assertDamage(
      SimPartition log, long first, long last, DamagedRange.State state) {
    assertThat(log.damage())
        .extracting(
            DamagedRange::getFirstOffset, DamagedRange::getLastOffset, DamagedRange::getState)
        .containsExactly(tuple(first, last, state));
  }
}
