package dev.quorumlog.broker.sim;

import dev.quorumlog.broker.contract.call.AdminOperations;
import dev.quorumlog.broker.contract.call.GroupSettingOperations;
import dev.quorumlog.broker.contract.call.PlainRecords;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.contract.call.ShareOperations;
import dev.quorumlog.broker.contract.settings.GroupSettings;
import dev.quorumlog.internal.AcquireRequest;
import dev.quorumlog.internal.AcquireResponse;
import dev.quorumlog.internal.Acquired;
import dev.quorumlog.records.Batches;
import dev.quorumlog.records.LogRecord;
import dev.quorumlog.v1.AcknowledgeRequest;
import dev.quorumlog.v1.AcknowledgeResponse;
import dev.quorumlog.v1.Acknowledgement;
import dev.quorumlog.v1.AlterGroupSettingsRequest;
import dev.quorumlog.v1.CreateTopicsRequest;
import dev.quorumlog.v1.CreateTopicsResponse;
import dev.quorumlog.v1.Delivery;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.NewTopic;
import dev.quorumlog.v1.OffsetRun;
import dev.quorumlog.v1.ReceiveRequest;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Consumer;

/**
 * The workers of one share group on one topic. Some take plain records from any broker, and some
 * take batches from a leader as Kafka's clients do. {@link QueueAudit} judges what they get.
 */
final class QueueClient extends Client {
  private final SimTopic topic;
  private final String group;
  private final QueueAudit audit;
  private final int pauseMillis;

  QueueClient(SimCluster cluster, Dice dice, SimTopic topic) {
    super(cluster, dice, "worker");
    this.topic = topic;
    group = "q-" + topic.name;
    audit = new QueueAudit(cluster, topic, group);
    pauseMillis = dice.spread(50, 800);
  }

  QueueAudit audit() {
    return audit;
  }

  @Override
  void start() {
    set(
        Map.of(
            "share.delivery.count.limit", Integer.toString(dice.between(1, 5)),
            "share.partition.max.record.locks", Integer.toString(dice.oneOf(3, 20, 2000))));
    if (dice.percent(25)) {
      addDeadLetterTopic();
    }
    for (int left = dice.between(1, 3); left > 0; left--) {
      next("w" + left);
    }
  }

  private void set(Map<String, String> settings) {
    var request =
        AlterGroupSettingsRequest.newBuilder().setGroup(group).putAllSet(new TreeMap<>(settings));
    connection.call(anyBroker(), GroupSettingOperations.ALTER, request.build(), Reply.ignored());
  }

  private void addDeadLetterTopic() {
    Map<String, String> configs = Map.of("errors.deadletterqueue.group.enable", "true");
    var wanted =
        NewTopic.newBuilder()
            .setName("dlq-" + topic.name)
            .setPartitions(1)
            .setReplicationFactor(topic.replicas)
            .putAllConfigs(configs);
    Consumer<CreateTopicsResponse> use =
        response -> {
          if (!response.getTopics(0).hasRefusal()) {
            cluster.addTopic(response.getTopics(0), configs);
            set(Map.of(GroupSettings.DEAD_LETTER_TOPIC, wanted.getName()));
          }
        };
    connection.call(
        anyBroker(),
        AdminOperations.CREATE_TOPICS,
        CreateTopicsRequest.newBuilder().addTopics(wanted).build(),
        Reply.of(use, refusal -> {}));
  }

  private void next(String member) {
    Runnable step = dice.percent(70) ? () -> receive(member) : () -> fetch(member);
    later(dice.between(1, 2 * pauseMillis), step);
  }

  private void receive(String member) {
    long askedMillis = cluster.nowMillis();
    var request =
        ReceiveRequest.newBuilder()
            .setGroup(group)
            .setMemberId(member)
            .addTopics(topic.name)
            .setFromBeginning(true)
            .setMaxRecords(dice.oneOf(1, 5, 100))
            .setMaxBytes(dice.oneOf(0, 0, 200))
            .setMaxWaitMs(dice.oneOf(0, 900));
    connection.call(
        anyBroker(),
        ShareOperations.RECEIVE,
        request.build(),
        Reply.of(
            response -> work(member, response.getDeliveriesList(), askedMillis),
            refusal -> next(member)));
  }

  private void fetch(String member) {
    long askedMillis = cluster.nowMillis();
    int partition = dice.between(0, topic.partitions - 1);
    var request =
        AcquireRequest.newBuilder()
            .setGroup(group)
            .setMemberId(member)
            .setLockId(dice.anyLong() | 1)
            .setFromBeginning(true)
            .setWholeBatches(dice.percent(50))
            .setMaxRecords(dice.oneOf(1, 5, 100))
            .setMaxBytes(dice.oneOf(200, 1 << 20))
            .setMaxWaitMs(dice.oneOf(0, 900));
    request.addWantedBuilder().setTopicId(topic.id).setPartition(partition);
    connection.call(
        guessLeader(topic.group(partition)),
        ShareOperations.FETCH,
        request.build(),
        Reply.of(
            response -> work(member, unpack(response, request.getLockId()), askedMillis),
            refusal -> next(member)));
  }

  /** An offset with no record comes without one, and is acknowledged as a gap. */
  private List<Delivery> unpack(AcquireResponse response, long lockId) {
    List<Delivery> deliveries = new ArrayList<>();
    for (Acquired acquired : response.getAcquiredList()) {
      Map<Long, LogRecord> records = new TreeMap<>();
      acquired
          .getBatchesList()
          .forEach(batch -> Batches.forEach(batch, each -> records.put(each.offset(), each)));
      for (OffsetRun run : acquired.getRunsList()) {
        for (long offset = run.getFirstOffset(); offset <= run.getLastOffset(); offset++) {
          var delivery = Delivery.newBuilder().setDeliveryCount(run.getDeliveryCount());
          delivery
              .getReceiptBuilder()
              .setTopic(topic.name)
              .setPartition(acquired.getPartition())
              .setOffset(offset)
              .setLockId(lockId);
          Optional.ofNullable(records.get(offset))
              .map(PlainRecords::of)
              .ifPresent(delivery::setRecord);
          deliveries.add(delivery.build());
        }
      }
    }
    return deliveries;
  }

  private void work(String member, List<Delivery> deliveries, long askedMillis) {
    deliveries.forEach(each -> audit.delivered(each, askedMillis));
    if (deliveries.isEmpty() || dice.percent(5)) {
      next(member);
    } else {
      later(
          dice.percent(5) ? dice.between(500, 3000) : dice.between(1, 50),
          () -> acknowledge(member, deliveries));
    }
  }

  private void acknowledge(String member, List<Delivery> deliveries) {
    var request =
        AcknowledgeRequest.newBuilder()
            .setGroup(group)
            .setMemberId(member)
            .setLeave(dice.percent(3));
    for (Delivery each : deliveries) {
      var type =
          !each.hasRecord() || dice.percent(85)
              ? Acknowledgement.Type.ACCEPT
              : Acknowledgement.Type.forNumber(dice.between(2, 5));
      request.addAcknowledgementsBuilder().setReceipt(each.getReceipt()).setType(type);
      if (type == Acknowledgement.Type.ACCEPT) {
        audit.done(each);
      }
    }
    Consumer<AcknowledgeResponse> answered =
        response -> {
          for (int index = 0; index < deliveries.size(); index++) {
            if (request.getAcknowledgements(index).getType() == Acknowledgement.Type.ACCEPT
                && response.getResults(index).getCode() == ErrorCode.NONE) {
              audit.confirmed(deliveries.get(index));
            }
          }
        };
    connection.call(
        anyBroker(),
        ShareOperations.ACKNOWLEDGE,
        request.build(),
        Reply.of(answered, refusal -> {}).andThen(() -> next(member)));
  }
}
