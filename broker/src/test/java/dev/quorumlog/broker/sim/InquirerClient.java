package dev.quorumlog.broker.sim;

import dev.quorumlog.broker.contract.call.AdminOperations;
import dev.quorumlog.broker.contract.call.GroupOperations;
import dev.quorumlog.broker.contract.call.LogOperations;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.v1.ClusterStatusRequest;
import dev.quorumlog.v1.DescribeSettingsRequest;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.ListGroupsRequest;
import dev.quorumlog.v1.ListLossesRequest;
import dev.quorumlog.v1.MetadataRequest;
import dev.quorumlog.v1.MetadataResponse;
import dev.quorumlog.v1.Refusal;
import java.util.List;

/**
 * Asks any broker, in whatever state, about things that exist. A broker may refuse, or mark its
 * answer as uncertain, but it may not deny them.
 */
final class InquirerClient extends Client {
  private static final String RULE = "a node does not answer what it does not know";

  private final SimTopic topic;
  private final List<CommitterClient> committers;

  InquirerClient(SimCluster cluster, Dice dice, SimTopic topic, List<CommitterClient> committers) {
    super(cluster, dice, "inquirer");
    this.topic = topic;
    this.committers = committers;
  }

  @Override
  void start() {
    SimNode node = anyBroker();
    switch (dice.between(1, 5)) {
      case 1 ->
          connection.call(
              node,
              LogOperations.METADATA,
              MetadataRequest.newBuilder().addTopics(topic.name).build(),
              Reply.of(answer -> described(node, answer), refusal -> refused(node, refusal)));
      case 2 ->
          connection.call(
              node,
              AdminOperations.DESCRIBE_SETTINGS,
              DescribeSettingsRequest.newBuilder().setTopic(topic.name).build(),
              Reply.of(answer -> {}, refusal -> refused(node, refusal)));
      case 3 ->
          connection.call(
              node,
              AdminOperations.LIST_LOSSES,
              ListLossesRequest.newBuilder().setTopic(topic.name).build(),
              Reply.of(answer -> {}, refusal -> refused(node, refusal)));
      case 4 ->
          connection.call(
              node,
              AdminOperations.CLUSTER_STATUS,
              ClusterStatusRequest.getDefaultInstance(),
              Reply.of(
                  answer ->
                      require(
                          !answer.getClusterId().isEmpty() && answer.getNodesCount() > 0,
                          node,
                          "has a cluster of no nodes"),
                  refusal -> {}));
      default -> listGroups(node);
    }
    later(dice.between(50, 1000), this::start);
  }

  private void described(SimNode node, MetadataResponse answer) {
    require(!answer.getClusterId().isEmpty(), node, "describes a cluster that it is not in");
    refused(node, answer.getTopics(0).getRefusal());
  }

  private void listGroups(SimNode node) {
    long before = committers.stream().filter(CommitterClient::hasOffset).count();
    connection.call(
        node,
        GroupOperations.LIST_GROUPS,
        ListGroupsRequest.getDefaultInstance(),
        Reply.of(
            answer ->
                require(
                    answer.getIncomplete()
                        || answer.getGroupsCount() >= before
                        || cluster.topics().stream().anyMatch(each -> each.mayBeDeleted),
                    node,
                    "leaves groups out of " + Trace.text(answer)),
            refusal -> {}));
  }

  private void refused(SimNode node, Refusal refusal) {
    require(
        refusal.getCode() != ErrorCode.UNKNOWN_TOPIC_OR_PARTITION || topic.mayBeDeleted,
        node,
        "denies " + topic);
  }

  private void require(boolean holds, SimNode node, String otherwise) {
    if (!holds && !cluster.mayBeRecovered()) {
      throw new Violation(RULE, node + " " + otherwise);
    }
  }
}
