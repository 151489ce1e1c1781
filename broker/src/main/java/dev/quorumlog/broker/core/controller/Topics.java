package dev.quorumlog.broker.core.controller;

import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.contract.env.Environment;
import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.broker.core.metadata.BrokerLoads;
import dev.quorumlog.broker.core.metadata.ClusterMetadata;
import dev.quorumlog.broker.core.metadata.InternalTopic;
import dev.quorumlog.broker.core.metadata.MetadataRows;
import dev.quorumlog.broker.core.metadata.Names;
import dev.quorumlog.broker.core.metadata.RecoveryEpochs;
import dev.quorumlog.broker.core.metadata.Topic;
import dev.quorumlog.broker.core.table.Row;
import dev.quorumlog.internal.AssignedReplica;
import dev.quorumlog.internal.Done;
import dev.quorumlog.internal.InSyncRecord;
import dev.quorumlog.internal.PartitionRecord;
import dev.quorumlog.internal.TopicRecord;
import dev.quorumlog.raft.Target;
import dev.quorumlog.v1.AlterTopicRequest;
import dev.quorumlog.v1.AlterTopicResponse;
import dev.quorumlog.v1.CreateTopicsRequest;
import dev.quorumlog.v1.CreateTopicsResponse;
import dev.quorumlog.v1.CreatedTopic;
import dev.quorumlog.v1.DeleteTopicRequest;
import dev.quorumlog.v1.DeleteTopicResponse;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.NewTopic;
import dev.quorumlog.v1.ReplicaList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** Decides the creating, altering and deleting of topics. */
record Topics(Environment env, ClusterMetadata metadata, Placement placement, Moves moves) {
  private static final int MAX_TOPICS_PER_REQUEST = 10_000;
  private static final int MAX_PARTITIONS_PER_REQUEST = 20_000;

  /** A partition's share of every node's heap, since each holds all the metadata. */
  private static final int HEAP_BYTES_PER_PARTITION = 4 << 10;

  /**
   * Its further share on a broker that holds a replica. Together they set how many a cluster takes.
   */
  private static final int HEAP_BYTES_PER_REPLICA = 8 << 10;

  Plan<CreateTopicsResponse> create(CreateTopicsRequest request, List<Row> rows) {
    if (request.getTopicsCount() > MAX_TOPICS_PER_REQUEST) {
      throw new RefusedException(
          ErrorCode.POLICY_VIOLATION,
          "One request may create at most " + MAX_TOPICS_PER_REQUEST + " topics.");
    }
    CreateTopicsResponse.Builder response = CreateTopicsResponse.newBuilder();
    BrokerLoads loads = metadata.loads().copy();
    Set<String> names = new TreeSet<>();
    int[] partitions = {0};
    Consumer<NewTopic> add =
        topic -> {
          try {
            Topic.checkName(topic.getName());
            if (metadata.topic(topic.getName()) != null || !names.add(topic.getName())) {
              throw new RefusedException(
                  ErrorCode.TOPIC_ALREADY_EXISTS,
                  "Topic " + Refusals.quote(topic.getName()) + " already exists.");
            }
            CreatedTopic created = create(topic, partitions[0], loads, rows);
            partitions[0] += created.getPartitions();
            response.addTopics(
                request.getValidateOnly() ? created.toBuilder().clearId().build() : created);
          } catch (RefusedException e) {
            response.addTopics(
                CreatedTopic.newBuilder().setName(topic.getName()).setRefusal(e.refusal()));
          }
        };
    return new Plan<>(
        Plan.stepsFor(request.getTopicsList(), add),
        () -> {
          if (request.getValidateOnly()) {
            rows.clear();
          }
          return response.build();
        });
  }

  Done createInternal(InternalTopic kind, List<Row> rows) {
    if (kind == InternalTopic.TRANSACTIONS && !metadata.hasFormat(2)) {
      throw new RefusedException(Refusals.untilUpgraded("Transactions"));
    }
    if (metadata.topic(kind.id()) == null) {
      int replicas = moves.replicasOf(kind);
      placement.checkReplicationFactor(Math.max(1, replicas));
      int partitions = kind.partitions(metadata.settings());
      // A user may have taken the name before a release came to reserve it.
      String name =
          Stream.iterate(kind.topicName(), taken -> taken + "_")
              .filter(free -> metadata.topic(free) == null)
              .findFirst()
              .orElseThrow();
      TopicRecord record =
          TopicRecord.newBuilder().setId(kind.id()).setName(name).setPartitions(partitions).build();
      BrokerLoads loads = metadata.loads().copy();
      addPartitions(
          record, 0, placement.place(partitions, replicas, new BrokerLoads(), loads), rows);
    }
    return Done.getDefaultInstance();
  }

  AlterTopicResponse alter(AlterTopicRequest request, List<Row> rows) {
    Topic topic = usersTopic(request.getName(), 0);
    int replicas = metadata.partition(new GroupId(topic.id(), 0)).getReplicasCount();
    int fewest =
        topic.groups().stream()
            .mapToInt(group -> metadata.partition(group).getReplicasCount())
            .min()
            .orElseThrow();
    if (request.hasReplicationFactor()) {
      replicas = request.getReplicationFactor();
      fewest = replicas;
      placement.checkReplicationFactor(replicas);
      moves.resize(topic, topic.groups(), replicas, rows);
    }
    Map<String, String> old =
        request.getReplace() ? new TreeMap<>() : topic.record().getConfigsMap();
    Map<String, String> configs =
        new SettingChanges(metadata).mergeTopic(old, request.getSetMap(), request.getUnsetList());
    SettingChanges.checkMinimum(configs, fewest, ErrorCode.INVALID_CONFIG);
    TopicRecord.Builder record = topic.record().toBuilder().clearConfigs().putAllConfigs(configs);
    List<List<Integer>> added =
        request.hasPartitions() ? placeMore(topic, request, replicas) : List.of();
    addPartitions(
        record.setPartitions(topic.partitions() + added.size()).build(),
        topic.partitions(),
        added,
        rows);
    if (request.getValidateOnly()) {
      rows.clear();
    }
    return AlterTopicResponse.getDefaultInstance();
  }

  DeleteTopicResponse delete(DeleteTopicRequest request, List<Row> rows) {
    Topic topic = usersTopic(request.getName(), request.getId());
    rows.add(MetadataRows.of(topic.record()).removal());
    for (GroupId group : topic.groups()) {
      rows.add(MetadataRows.of(metadata.partition(group)).removal());
      if (metadata.inSync(group).hasGroup()) {
        rows.add(MetadataRows.of(metadata.inSync(group)).removal());
      }
      metadata.losses(group).forEach(loss -> rows.add(MetadataRows.of(loss).removal()));
    }
    return DeleteTopicResponse.newBuilder().setName(topic.name()).setId(topic.id()).build();
  }

  private CreatedTopic create(
      NewTopic topic, int partitionsSoFar, BrokerLoads loads, List<Row> rows) {
    Map<String, String> configs =
        new SettingChanges(metadata).mergeTopic(new TreeMap<>(), topic.getConfigsMap(), List.of());
    boolean assigned = topic.getAssignmentCount() > 0;
    int partitions =
        topic.hasPartitions() ? topic.getPartitions() : metadata.settings().numPartitions();
    int replicas =
        topic.hasReplicationFactor()
            ? topic.getReplicationFactor()
            : metadata.defaultReplicationFactor();
    if (assigned) {
      partitions = topic.hasPartitions() ? partitions : topic.getAssignmentCount();
      replicas = topic.hasReplicationFactor() ? replicas : topic.getAssignment(0).getBrokersCount();
    } else {
      placement.checkReplicationFactor(replicas);
    }
    checkRoom(partitions, partitionsSoFar, replicas);
    List<List<Integer>> assignments =
        assigned ? checked(topic.getAssignmentList(), partitions, replicas) : List.of();
    SettingChanges.checkMinimum(configs, replicas, ErrorCode.INVALID_CONFIG);
    assignments.forEach(assignment -> loads.add(assignment, 1));
    TopicRecord.Builder record =
        TopicRecord.newBuilder()
            // Random, so that no id is used twice even if `cluster recover` rolls the metadata
            // back.
            .setId(env.random().nextLong(GroupId.FIRST_USERS_TOPIC, Long.MAX_VALUE))
            .setName(topic.getName())
            .setPartitions(partitions)
            .putAllConfigs(configs);
    if (topic.hasCopy()) {
      record.setCopy(Copies.following(0, topic.getCopy(), metadata));
    }
    addPartitions(
        record.build(),
        0,
        assigned ? assignments : placement.place(partitions, replicas, new BrokerLoads(), loads),
        rows);
    return CreatedTopic.newBuilder()
        .setName(record.getName())
        .setId(record.getId())
        .setPartitions(partitions)
        .setReplicationFactor(replicas)
        .build();
  }

  private List<List<Integer>> placeMore(Topic topic, AlterTopicRequest request, int replicas) {
    if (request.getPartitions() <= topic.partitions()) {
      throw new RefusedException(
          ErrorCode.INVALID_PARTITIONS,
          "Topic %s has %s partitions, and that number can only rise; %s is not more."
              .formatted(topic.name(), topic.partitions(), request.getPartitions()));
    }
    int more = request.getPartitions() - topic.partitions();
    checkRoom(more, 0, replicas);
    if (request.getAssignmentCount() > 0) {
      return checked(request.getAssignmentList(), more, replicas);
    }
    placement.checkReplicationFactor(replicas);
    return placement.place(more, replicas, moves.loadsOf(topic), metadata.loads().copy());
  }

  private void checkRoom(int partitions, int partitionsSoFar, int replicas) {
    if (partitions < 1 || partitions > MAX_PARTITIONS_PER_REQUEST - partitionsSoFar) {
      throw new RefusedException(
          ErrorCode.INVALID_PARTITIONS,
          "A topic needs at least 1 partition, and one request may add at most %s; %s was asked for."
              .formatted(MAX_PARTITIONS_PER_REQUEST, partitions));
    }
    long brokers = Math.max(1, metadata.brokers().size());
    long most =
        env.heapBytes()
            * brokers
            / (HEAP_BYTES_PER_PARTITION * brokers
                + HEAP_BYTES_PER_REPLICA * Math.max(1L, replicas));
    long total = (long) metadata.partitions().size() + partitionsSoFar + partitions;
    if (total > most) {
      throw new RefusedException(
          ErrorCode.POLICY_VIOLATION,
          "That would make %s partitions, and heaps of %s MiB hold at most %s. Give every node more heap, or add brokers."
              .formatted(total, env.heapBytes() >> 20, most));
    }
  }

  private List<List<Integer>> checked(List<ReplicaList> lists, int partitions, int replicas) {
    List<List<Integer>> assignments = lists.stream().map(ReplicaList::getBrokersList).toList();
    assignments.forEach(placement::checkAssignment);
    if (assignments.size() != partitions
        || assignments.stream().anyMatch(one -> one.size() != replicas)) {
      throw new RefusedException(
          ErrorCode.INVALID_REPLICA_ASSIGNMENT,
          "The assignment must list %s partitions of %s replicas each."
              .formatted(partitions, replicas));
    }
    return assignments;
  }

  private void addPartitions(
      TopicRecord record, int first, List<List<Integer>> assignments, List<Row> rows) {
    Topic topic =
        new Topic(record, metadata.settings().topic(new TreeMap<>(record.getConfigsMap())));
    rows.add(MetadataRows.of(record));
    for (int i = 0; i < assignments.size(); i++) {
      PartitionRecord.Builder partition =
          PartitionRecord.newBuilder().setGroup(new GroupId(record.getId(), first + i).toName());
      for (int broker : assignments.get(i)) {
        AssignedReplica assigned = AssignedReplica.newBuilder().setBroker(broker).build();
        partition.addReplicas(assigned).addFounders(Names.name(metadata.replicaIn(assigned)));
      }
      int replicas = partition.getReplicasCount();
      partition.setFoundedInSync(Target.needsInSyncRule(replicas, topic.minCopies(replicas)));
      int recoveryEpoch = metadata.cluster().getRecoveryEpoch();
      partition.setRecoveryEpoch(recoveryEpoch);
      if (recoveryEpoch > 0 && (first > 0 || topic.isInternal())) {
        // Only a new topic's id is random. A controller that was given up may have made this very
        // group, so it starts in a generation that outranks whatever is left of that one.
        partition
            .setGeneration(RecoveryEpochs.generationAfter(0, metadata.cluster()))
            .setChosen(partition.getFounders(0));
      }
      rows.add(MetadataRows.of(partition.build()));
      if (partition.getFoundedInSync()) {
        rows.add(
            MetadataRows.of(
                InSyncRecord.newBuilder()
                    .setGroup(partition.getGroup())
                    .addAllMembers(partition.getFoundersList())
                    .setRecoveryEpoch(recoveryEpoch)
                    .build()));
      }
    }
  }

  private Topic usersTopic(String name, long id) {
    Topic topic = metadata.requireTopic(name, id);
    if (topic.isInternal()) {
      throw Topic.belongsToCluster(topic.name());
    }
    return topic;
  }
}
