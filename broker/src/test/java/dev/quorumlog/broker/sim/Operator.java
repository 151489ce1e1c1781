package dev.quorumlog.broker.sim;

import com.google.common.collect.Iterables;
import com.google.protobuf.Message;
import dev.quorumlog.broker.contract.call.AdminOperations;
import dev.quorumlog.broker.contract.call.Operation;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.v1.AlterTopicRequest;
import dev.quorumlog.v1.CreateTopicsRequest;
import dev.quorumlog.v1.DecommissionRequest;
import dev.quorumlog.v1.DeleteRecordsRequest;
import dev.quorumlog.v1.DeleteTopicRequest;
import dev.quorumlog.v1.ElectPreferredRequest;
import dev.quorumlog.v1.ElectUncleanRequest;
import dev.quorumlog.v1.NewTopic;
import dev.quorumlog.v1.ReassignRequest;
import dev.quorumlog.v1.RecoverClusterRequest;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Consumer;

/** Creates topics with their clients, and gives commands, whether or not they are wise. */
final class Operator extends Client {
  private static final int MAX_TOPICS = 5;

  private final Set<Hazard> hazards;
  private final List<Hazard> commands;
  private final int pauseMillis;
  private final List<Client> clients = new ArrayList<>();
  private final List<CommitterClient> committers = new ArrayList<>();
  private final List<GroupMembers> groups = new ArrayList<>();
  private final List<QueueAudit> queues = new ArrayList<>();
  private final UserAdminClient users;
  private boolean decommissioned;
  private int topicsAsked;

  Operator(SimCluster cluster, Dice dice, Set<Hazard> hazards) {
    super(cluster, dice, "operator");
    this.hazards = hazards;
    users = new UserAdminClient(cluster, dice.fork());
    commands =
        hazards.stream()
            .filter(hazard -> hazard.compareTo(Hazard.DELETE_RECORDS) >= 0)
            .filter(hazard -> hazard != Hazard.UNCLEAN_FLAG)
            .toList();
    pauseMillis = dice.spread(400, 3000);
  }

  @Override
  void start() {
    if (hazards.contains(Hazard.RECOVER_CLUSTER) || hazards.contains(Hazard.WIPED_DISK)) {
      add(users);
    }
    for (int left = dice.between(1, 2); left > 0; left--) {
      createTopic();
    }
    for (int i = dice.oneOf(0, 1, 1, 2, 2, 3); i > 0; i--) {
      String id = "x" + (dice.percent(25) ? 1 : i);
      add(new TransactorClient(cluster, dice.fork(), id, "xg" + i));
    }
    next();
  }

  void stopAll() {
    stop();
    clients.forEach(Client::stop);
  }

  List<Client> transactors() {
    return clients.stream().filter(TransactorClient.class::isInstance).toList();
  }

  UserAdminClient users() {
    return users;
  }

  List<QueueAudit> queues() {
    return queues;
  }

  List<CommitterClient> committers() {
    return committers;
  }

  /** These go on after {@link #stopAll}, since they must come to rest by themselves. */
  List<GroupMembers> groups() {
    return groups;
  }

  private void next() {
    later(
        dice.between(1, 2 * pauseMillis),
        () -> {
          List<SimTopic> topics = cluster.topics();
          if (topics.isEmpty()) {
            createTopic();
          } else if (!commands.isEmpty()) {
            SimTopic topic = dice.pick(topics);
            give(dice.pick(commands), topic, dice.between(0, topic.partitions - 1));
          }
          next();
        });
  }

  private void give(Hazard command, SimTopic topic, int partition) {
    switch (command) {
      case DELETE_RECORDS -> deleteRecords(topic, partition);
      case CREATE_AND_DELETE -> {
        if (dice.percent(30)) {
          topic.mayBeDeleted = true;
          send(
              AdminOperations.DELETE_TOPIC,
              DeleteTopicRequest.newBuilder().setId(topic.id).build());
        }
        if (cluster.topics().size() < MAX_TOPICS) {
          createTopic();
        }
      }
      case CHANGE_MINIMUM -> changeMinimum(topic);
      case REASSIGN -> reassign(topic, partition);
      case DECOMMISSION -> decommission();
      case ELECT_PREFERRED ->
          send(
              AdminOperations.ELECT_PREFERRED,
              ElectPreferredRequest.newBuilder()
                  .setTopic(topic.name)
                  .setPartition(partition)
                  .build());
      case ELECT_UNCLEAN -> {
        if (cluster.leaderOf(topic.group(partition)) == null || dice.percent(10)) {
          topic.allowOverride(partition);
          send(
              AdminOperations.ELECT_UNCLEAN,
              ElectUncleanRequest.newBuilder()
                  .setTopic(topic.name)
                  .setPartition(partition)
                  .build());
        }
      }
      case RECOVER_CLUSTER -> recover();
      default -> throw new IllegalArgumentException(command + " is no command");
    }
  }

  private void createTopic() {
    int brokers = cluster.shape.brokers();
    int replicas = Math.min(brokers, dice.oneOf(1, 2, 2, 3, 3, 3, 3, 3, dice.between(4, 7)));
    Map<String, String> configs = new TreeMap<>();
    if (dice.percent(85)) {
      configs.put("min.insync.replicas", Integer.toString(anyMinimum(replicas)));
    }
    if (wants(Hazard.RETENTION)) {
      configs.put(
          dice.percent(50) ? "retention.ms" : "retention.bytes",
          Integer.toString(dice.spread(300, 8000)));
    }
    if (wants(Hazard.COMPACTION)) {
      configs.put("cleanup.policy", dice.percent(50) ? "compact" : "compact,delete");
      configs.put("delete.retention.ms", Integer.toString(dice.oneOf(0, 2000, 86_400_000)));
    }
    if (wants(Hazard.UNCLEAN_FLAG)) {
      configs.put("unclean.leader.election.enable", "true");
    }
    if (dice.percent(10)) {
      configs.put("message.timestamp.type", "LogAppendTime");
    }
    NewTopic.Builder topic =
        NewTopic.newBuilder()
            .setName("t" + topicsAsked++)
            .setPartitions(dice.oneOf(1, 1, 2))
            .setReplicationFactor(replicas)
            .putAllConfigs(configs);
    send(
        anyBroker(),
        AdminOperations.CREATE_TOPICS,
        CreateTopicsRequest.newBuilder().addTopics(topic).build(),
        response -> {
          if (!response.getTopics(0).hasRefusal()) {
            addClients(cluster.addTopic(response.getTopics(0), configs));
          }
        });
  }

  private boolean wants(Hazard hazard) {
    return hazards.contains(hazard) && dice.percent(70);
  }

  private int anyMinimum(int replicas) {
    return dice.percent(80) ? dice.between(1, replicas / 2 + 1) : dice.between(1, replicas);
  }

  private void addClients(SimTopic topic) {
    if (!isStopped()) {
      add(new InquirerClient(cluster, dice.fork(), topic, committers));
      if (groups.isEmpty() || dice.percent(20)) {
        groups.add(new GroupMembers(cluster, dice.fork(), topic));
        Iterables.getLast(groups).start();
      }
    }
    if (!isStopped() && dice.percent(40)) {
      QueueClient workers = new QueueClient(cluster, dice.fork(), topic);
      queues.add(workers.audit());
      add(workers);
    }
    for (int partition = 0; partition < topic.partitions && !isStopped(); partition++) {
      for (int left = dice.oneOf(1, 1, 2); left > 0; left--) {
        add(new ProducerClient(cluster, dice.fork(), topic, partition));
      }
      if (dice.percent(60)) {
        ReaderClient reader = new ReaderClient(cluster, dice.fork(), topic, partition);
        add(reader);
        if (dice.percent(50)) {
          SimPartition read = new SimPartition(cluster, topic, partition);
          String group = "g" + committers.size();
          committers.add(new CommitterClient(cluster, dice.fork(), group, read, reader));
          add(committers.get(committers.size() - 1));
        }
      }
    }
  }

  private void add(Client client) {
    clients.add(client);
    client.start();
  }

  private void deleteRecords(SimTopic topic, int partition) {
    GroupId group = topic.group(partition);
    long offset = dice.between(0, (int) cluster.invariants.history(group).latest().endOffset());
    topic.allowDeletionBelow(partition, offset);
    send(
        guessLeader(group),
        AdminOperations.DELETE_RECORDS,
        DeleteRecordsRequest.newBuilder()
            .setTopic(topic.name)
            .setPartition(partition)
            .setBeforeOffset(offset)
            .build(),
        response -> {});
  }

  private void changeMinimum(SimTopic topic) {
    int minimum = anyMinimum(topic.replicas);
    topic.mayHaveMinimum(minimum);
    send(
        AdminOperations.ALTER_TOPIC,
        AlterTopicRequest.newBuilder()
            .setName(topic.name)
            .putSet("min.insync.replicas", Integer.toString(minimum))
            .build());
  }

  private void reassign(SimTopic topic, int partition) {
    if (dice.percent(20)) {
      int replicas = dice.between(1, Math.min(5, cluster.shape.brokers()));
      topic.mayHaveMinimum((replicas + 1) / 2);
      send(
          anyBroker(),
          AdminOperations.ALTER_TOPIC,
          AlterTopicRequest.newBuilder().setName(topic.name).setReplicationFactor(replicas).build(),
          response -> topic.replicas = replicas);
      return;
    }
    boolean cancel = dice.percent(15);
    send(
        AdminOperations.REASSIGN,
        ReassignRequest.newBuilder()
            .setTopic(topic.name)
            .setPartition(partition)
            .addAllReplicas(dice.some(cluster.shape.brokerIds(), cancel ? 0 : topic.replicas))
            .build());
  }

  private void decommission() {
    if (!decommissioned && cluster.shape.brokers() > 2) {
      SimNode node = anyBroker();
      decommissioned = true;
      node.allowRefusalToRun();
      send(
          AdminOperations.DECOMMISSION,
          DecommissionRequest.newBuilder().setBrokerId(node.id).build());
    }
  }

  /** Once only, and when the controller looks lost: the command is for a majority that is gone. */
  private void recover() {
    if (cluster.leaderOf(GroupId.CONTROLLER) == null && !cluster.mayBeRecovered()) {
      cluster.allowRecovery();
      send(AdminOperations.RECOVER_CLUSTER, RecoverClusterRequest.getDefaultInstance());
    }
  }

  private <Q extends Message, R extends Message> void send(Operation<Q, R> operation, Q request) {
    send(anyBroker(), operation, request, response -> {});
  }

  private <Q extends Message, R extends Message> void send(
      SimNode node, Operation<Q, R> operation, Q request, Consumer<R> then) {
    cluster.trace.story(() -> "ask " + node + " to " + operation + Trace.text(request));
    connection.call(
        node,
        operation,
        request,
        Reply.of(
            response -> {
              cluster.trace.story(() -> operation + " gave " + Trace.text(response));
              then.accept(response);
            },
            refusal -> cluster.trace.story(() -> operation + " failed " + Trace.text(refusal))));
  }
}
