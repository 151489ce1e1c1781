package dev.quorumlog.broker.sim;

import dev.quorumlog.broker.contract.call.AdminOperations;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.broker.core.replica.Replica;
import dev.quorumlog.raft.Entry;
import dev.quorumlog.v1.SkipDamagedRequest;
import java.util.List;
import java.util.Set;

/**
 * Damages entries of every kind of group, on all disks at once. It spares one copy of each
 * committed batch, unless entries may be lost; then it also plays the operator who skips holes.
 */
final class Damager extends Client {
  private final boolean damages;
  private final boolean mayLose;
  private final int pauseMillis;

  Damager(SimCluster cluster, Dice dice, Set<Hazard> hazards) {
    super(cluster, dice, "damager");
    mayLose = hazards.contains(Hazard.LOST_ENTRIES);
    damages = mayLose || hazards.contains(Hazard.DAMAGED_ENTRIES);
    pauseMillis = dice.spread(100, 2000);
    cluster.setTearsWrites(hazards.contains(Hazard.TORN_WRITES));
  }

  @Override
  void start() {
    if (damages) {
      later(
          dice.between(1, 2 * pauseMillis),
          () -> {
            strike();
            start();
          });
    }
  }

  private void strike() {
    List<GroupHistory> groups = List.copyOf(cluster.invariants.histories());
    if (groups.isEmpty()) {
      return;
    }
    GroupHistory history = dice.pick(groups);
    List<StoredLog> logs = StoredLog.of(cluster, history.group);
    for (int left = logs.isEmpty() ? 0 : dice.oneOf(1, 1, 3, 8); left > 0; left--) {
      List<Entry> heads = dice.pick(logs).heads();
      if (!heads.isEmpty()) {
        int back = dice.percent(40) ? dice.between(0, 2) : dice.between(0, heads.size());
        strike(history, logs, heads.get(Math.max(0, heads.size() - 1 - back)));
      }
    }
    if (mayLose && dice.percent(15)) {
      skip(history.group);
    }
  }

  private void strike(GroupHistory history, List<StoredLog> logs, Entry head) {
    Written written = history.find(head.index(), head.term());
    if (written == null) {
      return;
    }
    boolean spares = head.kind() == Entry.Kind.RECORDS && !(mayLose && dice.percent(30));
    List<StoredLog> lasting =
        logs.stream().filter(log -> log.hasGoodCopy(head) && isStaying(log)).toList();
    if (spares && lasting.isEmpty()) {
      return;
    }
    StoredLog spared = spares ? dice.pick(lasting) : null;
    int percent = dice.oneOf(40, 100);
    for (StoredLog log : logs) {
      if (log != spared && dice.percent(percent) && log.damage(head)) {
        cluster.trace.story(() -> "damage " + written + " on " + log.node());
        written.damaged = true;
        // The good copy of an uncommitted entry may be overwritten, and a damaged one then win.
        written.mayBeLost |= !written.committed;
      }
    }
    written.mayBeLost |=
        written.damaged && lasting.stream().noneMatch(log -> log.hasGoodCopy(head));
  }

  /** A move may have checked the other copies already, and be about to delete this one. */
  private boolean isStaying(StoredLog log) {
    Written latest = cluster.invariants.history(GroupId.CONTROLLER).latest().last();
    for (SimNode node : cluster.nodes()) {
      Replica replica = node.replica(GroupId.CONTROLLER);
      if (replica != null && latest != null && replica.machine().appliedIndex() == latest.index()) {
        return replica.services().metadata().partition(log.group()).getReplicasList().stream()
            .anyMatch(
                assigned ->
                    assigned.getBroker() == log.node().id
                        && assigned.getAssignmentEpoch() == log.record().getAssignmentEpoch());
      }
    }
    return false;
  }

  private void skip(GroupId group) {
    for (SimTopic topic : cluster.topics()) {
      if (topic.id == group.topic()) {
        connection.call(
            anyBroker(),
            AdminOperations.SKIP_DAMAGED,
            SkipDamagedRequest.newBuilder()
                .setTopic(topic.name)
                .setPartition(group.partition())
                .build(),
            Reply.of(done -> {}, refusal -> {}));
      }
    }
  }
}
