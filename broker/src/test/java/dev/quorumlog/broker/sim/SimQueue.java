package dev.quorumlog.broker.sim;

import com.google.protobuf.Message;
import dev.quorumlog.broker.contract.call.GroupOperations;
import dev.quorumlog.broker.contract.call.GroupSettingOperations;
import dev.quorumlog.broker.contract.call.Operation;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.contract.call.ShareOperations;
import dev.quorumlog.v1.AcknowledgeRequest;
import dev.quorumlog.v1.Acknowledgement;
import dev.quorumlog.v1.AlterGroupSettingsRequest;
import dev.quorumlog.v1.Delivery;
import dev.quorumlog.v1.DescribeGroupRequest;
import dev.quorumlog.v1.DescribeShareOffsetsRequest;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.GivenUp;
import dev.quorumlog.v1.ListGivenUpRequest;
import dev.quorumlog.v1.ReceiveRequest;
import dev.quorumlog.v1.Refusal;
import dev.quorumlog.v1.ShareProgress;
import java.util.ArrayList;
import java.util.List;

/** One share group on one partition, as a script uses it. Refusals are thrown. */
record SimQueue(SimCluster cluster, SimPartition log, String group) {
  /** A call whose answer a script has not waited for. */
  static final class Later<R> {
    final List<R> answers = new ArrayList<>();
    final List<Refusal> refusals = new ArrayList<>();
  }

  static List<Long> offsets(List<Delivery> deliveries) {
    return deliveries.stream().map(each -> each.getReceipt().getOffset()).toList();
  }

  void set(String key, Object value) {
    cluster.call(
        GroupSettingOperations.ALTER,
        AlterGroupSettingsRequest.newBuilder()
            .setGroup(group)
            .putSet(key, value.toString())
            .build());
    cluster.runFor(100);
  }

  ReceiveRequest.Builder request(String member, int maxRecords) {
    return ReceiveRequest.newBuilder()
        .setGroup(group)
        .setMemberId(member)
        .addTopics(log.topic().name)
        .setFromBeginning(true)
        .setMaxRecords(maxRecords);
  }

  /** Whatever comes within a second. */
  List<Delivery> receive(String member, int maxRecords) {
    return cluster
        .call(ShareOperations.RECEIVE, request(member, maxRecords).setMaxWaitMs(1000).build())
        .getDeliveriesList();
  }

  AcknowledgeRequest.Builder acknowledgement(Acknowledgement.Type type, List<Delivery> deliveries) {
    var request = AcknowledgeRequest.newBuilder().setGroup(group);
    deliveries.forEach(
        each -> request.addAcknowledgementsBuilder().setReceipt(each.getReceipt()).setType(type));
    return request;
  }

  List<ErrorCode> acknowledge(Acknowledgement.Type type, List<Delivery> deliveries) {
    return cluster
        .call(ShareOperations.ACKNOWLEDGE, acknowledgement(type, deliveries).build())
        .getResultsList()
        .stream()
        .map(Refusal::getCode)
        .toList();
  }

  void leave(String member) {
    cluster.call(
        ShareOperations.ACKNOWLEDGE,
        AcknowledgeRequest.newBuilder().setGroup(group).setMemberId(member).setLeave(true).build());
  }

  <Q extends Message, R extends Message> Later<R> start(
      int broker, Operation<Q, R> operation, Q request) {
    Later<R> later = new Later<>();
    cluster
        .script()
        .call(
            cluster.node(broker),
            operation,
            request,
            Reply.of(later.answers::add, later.refusals::add));
    return later;
  }

  List<ShareProgress> describe() {
    return cluster
        .call(
            ShareOperations.DESCRIBE_OFFSETS,
            DescribeShareOffsetsRequest.newBuilder().setGroup(group).build())
        .getPartitionsList();
  }

  ShareProgress progress() {
    return describe().get(log.number());
  }

  List<GivenUp> givenUp() {
    var request = ListGivenUpRequest.newBuilder().setGroup(group).setTopic(log.topic().name);
    return cluster
        .call(ShareOperations.LIST_GIVEN_UP, request.setPartition(log.number()).build())
        .getRunsList();
  }

  int coordinator() {
    return cluster
        .call(
            GroupOperations.DESCRIBE_GROUP,
            DescribeGroupRequest.newBuilder().setGroup(group).build())
        .getCoordinator();
  }
}
