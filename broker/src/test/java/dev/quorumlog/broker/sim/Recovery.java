package dev.quorumlog.broker.sim;

import dev.quorumlog.broker.contract.call.AdminOperations;
import dev.quorumlog.broker.contract.call.LogOperations;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.broker.core.replica.Replica;
import dev.quorumlog.raft.Raft;
import dev.quorumlog.raft.quorum.Quorum;
import dev.quorumlog.raft.quorum.ReplicaId;
import dev.quorumlog.v1.Acks;
import dev.quorumlog.v1.ElectUncleanRequest;
import dev.quorumlog.v1.MetadataRequest;
import dev.quorumlog.v1.MetadataResponse;
import dev.quorumlog.v1.PartitionInfo;
import dev.quorumlog.v1.ReadResult;
import dev.quorumlog.v1.TopicInfo;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.function.BooleanSupplier;
import java.util.function.Predicate;

/**
 * What must hold once the faults are over: every group that has a quorum gets its preferred leader
 * and all of its replicas back, takes writes, and goes quiet. A group whose quorum went with wiped
 * disks gets the override that an operator would give it.
 */
final class Recovery {
  private static final int LIMIT_MILLIS = 60_000;
  private static final int OVERRIDE_AFTER_MILLIS = 8_000;
  private static final int QUIET_MILLIS = 1_000;

  private final SimCluster cluster;
  private final Operator operator;
  private long overrideAtMillis;
  private int commands;
  private String obstacle;

  Recovery(SimCluster cluster, Operator operator) {
    this.cluster = cluster;
    this.operator = operator;
  }

  /** Returns the partitions that still exist. */
  List<SimPartition> await() {
    overrideAtMillis = cluster.nowMillis() + OVERRIDE_AFTER_MILLIS;
    require("every group with a quorum recovers", this::isHealthy);
    List<SimPartition> partitions = survivingPartitions();
    for (SimPartition partition : partitions) {
      require("every group with a quorum takes writes", () -> takesWrite(partition));
    }
    // A stopped client still acts on replies, so until its last it may open a transaction.
    for (Client transactor : operator.transactors()) {
      require(
          "every call gets exactly one reply",
          () -> transactor.connection.isIdle() || blocked("a transactor's call has none"));
    }
    for (SimPartition partition : partitions) {
      require("the last stable offset reaches the end", () -> isStable(partition));
    }
    for (CommitterClient committer : operator.committers()) {
      require(
          "a committed offset skips no record",
          () -> committer.isSettled() || blocked(committer.toString()));
    }
    for (GroupMembers group : operator.groups()) {
      require(
          "a consumer group is balanced",
          () -> group.isBalanced(partitions) || blocked(group.toString()));
      group.stop();
    }
    require(
        "a deleted user stays deleted",
        () -> operator.users().isSettled() || blocked("one is back"));
    require("idle groups go quiet", this::isQuiet);
    require("every call gets exactly one reply", this::allAnswered);
    return partitions;
  }

  private void require(String rule, BooleanSupplier condition) {
    BooleanSupplier unlessRefused =
        () -> {
          try {
            return condition.getAsBoolean();
          } catch (RefusedException e) {
            return blocked(Trace.text(e.refusal()));
          }
        };
    if (!cluster.eventually(unlessRefused, LIMIT_MILLIS)) {
      cluster.trace.story(this::describeReplicas);
      throw new Violation(rule, obstacle);
    }
  }

  private boolean blocked(String why) {
    obstacle = why;
    return false;
  }

  private boolean isHealthy() {
    for (SimNode node : cluster.nodes()) {
      if (cluster.hasLeft(node)) {
        node.exit(false);
      } else {
        cluster.start(node.id);
      }
    }
    if (!hasLeader(GroupId.CONTROLLER, null)) {
      return false;
    }
    for (SimNode node : cluster.nodes()) {
      if (!node.isReady() && !cluster.hasLeft(node)) {
        return blocked(node + " is not ready");
      }
    }
    boolean healthy = isWhole(GroupId.CONTROLLER);
    for (TopicInfo topic : metadata().getTopicsList()) {
      for (PartitionInfo partition : topic.getPartitionsList()) {
        GroupId group = new GroupId(topic.getId(), partition.getPartition());
        healthy &= hasLeader(group, topic) && isWhole(group) && isAsAssigned(group, partition);
      }
    }
    return healthy;
  }

  /** An operator switches a machine off once its decommission is done. */
  private boolean hasLeader(GroupId group, TopicInfo topic) {
    SimNode leader = cluster.leaderOf(group);
    if (cluster.nowMillis() >= overrideAtMillis && mayLackQuorum(group, leader)) {
      overrideAtMillis = cluster.nowMillis() + 1000;
      override(group, topic);
    }
    return cluster.leaderOf(group) != null || blocked(group + " has no leader");
  }

  /** Whether the disks that remain might miss a set that has committed. */
  private boolean mayLackQuorum(GroupId group, SimNode leader) {
    Predicate<ReplicaId> survived =
        id -> {
          Replica replica = cluster.node(id.broker()).replica(group);
          return replica != null && replica.raft().self().equals(id);
        };
    if (leader != null) {
      // A recovery that was cut short leaves a leader that can neither commit nor shrink its set.
      Replica replica = leader.replica(group);
      return !replica.raft().membership().quorum().voters().stream().allMatch(survived)
          && replica.services().metadata().isInSyncDoubted(group)
          && replica.raft().membership().quorum().usesInSyncSet()
          && replica.raft().commitIndex() < replica.raft().log().lastIndex();
    }
    List<ReplicaId> inSync = cluster.invariants.inSyncSets().members(group);
    Raft best =
        cluster.nodes().stream()
            .map(node -> node.replica(group))
            .filter(Objects::nonNull)
            .map(Replica::raft)
            .filter(
                raft ->
                    group.holdsRecords()
                        || raft.membership().quorum().voters().contains(raft.self()))
            .max(
                Comparator.comparingLong((Raft raft) -> raft.log().lastTerm())
                    .thenComparingLong(raft -> raft.log().lastIndex()))
            .orElse(null);
    if (best == null || cluster.mayBeRecovered()) {
      return true;
    }
    Quorum quorum = best.membership().quorum();
    // A later generation may have had its only copy on a disk that is gone.
    boolean outlived = cluster.hasWipedDisk() && best.isFenced();
    return outlived
        || (group.equals(GroupId.CONTROLLER)
            ? !quorum.isElectedBy(survived)
            : !quorum.isMetBy(survived, inSync));
  }

  private void override(GroupId group, TopicInfo info) {
    cluster.trace.story(() -> "override " + group + ", which has lost its quorum");
    if (!group.holdsRecords()) {
      cluster.recover(anyRunningNode().id);
      return;
    }
    for (SimTopic topic : cluster.topics()) {
      if (topic.id == group.topic()) {
        topic.allowOverride(group.partition());
      }
    }
    cluster.call(
        AdminOperations.ELECT_UNCLEAN,
        ElectUncleanRequest.newBuilder()
            .setTopic(info.getName())
            .setPartition(group.partition())
            .build());
  }

  private SimNode anyRunningNode() {
    List<SimNode> running = cluster.nodes().stream().filter(SimNode::isRunning).toList();
    return running.get(commands++ % running.size());
  }

  /** Every voter is on a mounted disk and knows all that is committed. */
  private boolean isWhole(GroupId group) {
    SimNode node = cluster.leaderOf(group);
    if (node == null) {
      return blocked(group + " has no leader");
    }
    Raft leader = node.replica(group).raft();
    if (leader.membership().isJoint()) {
      return blocked(group + " is still joint: " + leader.membership());
    }
    for (ReplicaId voter : leader.membership().quorum().voters()) {
      Replica replica = cluster.node(voter.broker()).replica(group);
      if (replica == null
          || !replica.raft().self().equals(voter)
          || replica.raft().term() != leader.term()
          || replica.raft().commitIndex() != leader.log().lastIndex()) {
        return blocked(voter + " of " + group + " is missing or behind");
      }
    }
    return true;
  }

  private boolean isAsAssigned(GroupId group, PartitionInfo info) {
    SimNode leader = cluster.leaderOf(group);
    List<Integer> assigned = info.getReplicasList().stream().sorted().toList();
    Quorum quorum = leader.replica(group).raft().membership().quorum();
    List<Integer> holders =
        cluster.nodes().stream()
            .filter(node -> node.replica(group) != null)
            .map(node -> node.id)
            .toList();
    boolean settled =
        info.getLeader() == leader.id
            && info.getLeader() == info.getReplicas(0)
            && info.getAddingReplicasCount() + info.getRemovingReplicasCount() == 0
            && assigned.equals(info.getIsrList().stream().sorted().toList())
            && assigned.equals(quorum.voters().stream().map(ReplicaId::broker).toList())
            && (assigned.equals(holders) || cluster.mayBeRecovered());
    return settled
        || blocked(
            "%s is %s, led by %s with %s and held by %s"
                .formatted(group, Trace.text(info), leader, quorum, holders));
  }

  private MetadataResponse metadata() {
    MetadataRequest.Builder request =
        MetadataRequest.newBuilder().setAllTopics(true).setIncludeInternal(true);
    SimNode controller = cluster.leaderOf(GroupId.CONTROLLER);
    return cluster.call(
        (controller == null ? anyRunningNode() : controller).id,
        LogOperations.METADATA,
        request.build());
  }

  private List<SimPartition> survivingPartitions() {
    List<Long> ids = metadata().getTopicsList().stream().map(TopicInfo::getId).toList();
    List<SimPartition> partitions = new ArrayList<>();
    for (SimTopic topic : cluster.topics()) {
      if (!ids.contains(topic.id) && !topic.mayBeDeleted && !cluster.mayBeRecovered()) {
        throw new Violation("a created topic stays", topic + " is gone");
      }
      for (int i = 0; i < topic.partitions && ids.contains(topic.id) && !topic.mayBeDeleted; i++) {
        partitions.add(new SimPartition(cluster, topic, i));
      }
    }
    return partitions;
  }

  private boolean takesWrite(SimPartition partition) {
    return partition.hasLeader()
        ? partition.write(Acks.ACKS_ALL, 1) >= 0
        : blocked(partition + " has no leader");
  }

  private boolean isStable(SimPartition partition) {
    int leader = partition.leader();
    ReadResult read = partition.fetch(leader, partition.endOffset(leader));
    int generation = cluster.node(leader).replica(partition.group()).raft().generation();
    return (read.getStableOffset() == read.getEndOffset()
            && !cluster
                .invariants
                .history(partition.group())
                .ledger(generation)
                .hasOpenTransaction())
        || blocked(
            partition
                + " is stable up to "
                + read.getStableOffset()
                + " of "
                + read.getEndOffset());
  }

  private boolean isQuiet() {
    long before = activity();
    cluster.runFor(QUIET_MILLIS);
    return activity() == before ? isHealthy() : blocked("messages or disk writes go on");
  }

  private long activity() {
    return cluster.replicaMessages()
        + cluster.nodes().stream().mapToLong(node -> node.disk().writeCount()).sum();
  }

  private boolean allAnswered() {
    for (SimNode node : cluster.nodes()) {
      for (Runnable waiting : node.onExit()) {
        if (waiting instanceof Connection.Exchange<?>) {
          return blocked(waiting + " has none");
        }
      }
    }
    return true;
  }

  private String describeReplicas() {
    StringBuilder text = new StringBuilder("replicas:");
    for (GroupHistory history : cluster.invariants.histories()) {
      text.append("\n  ").append(history.group).append(" ");
      text.append(cluster.invariants.inSyncSets().describe(history.group));
      for (SimNode node : cluster.nodes()) {
        Replica replica = node.replica(history.group);
        if (replica != null) {
          Raft raft = replica.raft();
          text.append(
              "%n    %s %s term %d, generation %d, base %d, commit %d, last %d, %s"
                  .formatted(
                      raft.self(),
                      raft.isLeader() ? "leads" : "follows",
                      raft.term(),
                      raft.generation(),
                      raft.log().base().index(),
                      raft.commitIndex(),
                      raft.log().lastIndex(),
                      raft.membership()));
        }
      }
    }
    return text.toString();
  }
}
