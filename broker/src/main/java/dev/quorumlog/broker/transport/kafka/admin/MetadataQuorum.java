package dev.quorumlog.broker.transport.kafka.admin;

import com.google.common.net.HostAndPort;
import dev.quorumlog.broker.contract.call.AdminOperations;
import dev.quorumlog.broker.transport.kafka.exchange.Exchange;
import dev.quorumlog.broker.transport.kafka.wire.Codes;
import dev.quorumlog.v1.DescribeControllerRequest;
import dev.quorumlog.v1.DescribeControllerResponse;
import dev.quorumlog.v1.DescribeControllerResponse.Member;
import dev.quorumlog.v1.ErrorCode;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.common.message.DescribeQuorumRequestData;
import org.apache.kafka.common.message.DescribeQuorumResponseData;
import org.apache.kafka.common.message.DescribeQuorumResponseData.Listener;
import org.apache.kafka.common.message.DescribeQuorumResponseData.Node;
import org.apache.kafka.common.message.DescribeQuorumResponseData.PartitionData;
import org.apache.kafka.common.message.DescribeQuorumResponseData.ReplicaState;
import org.apache.kafka.common.message.DescribeQuorumResponseData.TopicData;

/** DescribeQuorum. An offset in Kafka's metadata log is a count of the controller's entries. */
public final class MetadataQuorum {
  private static final String TOPIC = "__cluster_metadata";
  private static final int FIRST_VERSION_WITH_NODES = 2;

  private MetadataQuorum() {}

  public static CompletableFuture<DescribeQuorumResponseData> describe(
      Exchange exchange, DescribeQuorumRequestData request) {
    var answer = new DescribeQuorumResponseData();
    return exchange
        .call(AdminOperations.DESCRIBE_CONTROLLER, DescribeControllerRequest.getDefaultInstance())
        .thenApply(
            outcome -> {
              if (outcome.isRefused()) {
                return answer
                    .setErrorCode(Codes.of(outcome.refusal()))
                    .setErrorMessage(Codes.message(outcome.refusal()));
              }
              PartitionData known = partition(outcome.value());
              for (var topic : request.topics()) {
                List<PartitionData> partitions =
                    topic.partitions().stream()
                        .map(asked -> asked.partitionIndex())
                        .map(
                            index ->
                                topic.topicName().equals(TOPIC) && index == 0
                                    ? known
                                    : unknown(index))
                        .toList();
                answer
                    .topics()
                    .add(new TopicData().setTopicName(topic.topicName()).setPartitions(partitions));
              }
              if (exchange.version() >= FIRST_VERSION_WITH_NODES) {
                outcome.value().getMembersList().stream()
                    .filter(member -> member.getVoter() && !member.getPeerAddress().isEmpty())
                    .forEach(member -> answer.nodes().add(node(member)));
              }
              return answer;
            });
  }

  private static PartitionData unknown(int index) {
    return new PartitionData()
        .setPartitionIndex(index)
        .setErrorCode(Codes.of(ErrorCode.UNKNOWN_TOPIC_OR_PARTITION));
  }

  private static PartitionData partition(DescribeControllerResponse controller) {
    long now = System.currentTimeMillis();
    var partition =
        new PartitionData()
            .setLeaderId(controller.getLeader())
            .setLeaderEpoch((int) controller.getTerm())
            .setHighWatermark(controller.getCommittedEntries());
    controller.getMembersList().stream()
        .sorted(Comparator.comparingInt(Member::getId))
        .forEach(
            member ->
                (member.getVoter() ? partition.currentVoters() : partition.observers())
                    .add(
                        new ReplicaState()
                            .setReplicaId(member.getId())
                            .setLogEndOffset(member.hasEntries() ? member.getEntries() : -1)
                            .setLastFetchTimestamp(member.getLive() ? now : -1)
                            .setLastCaughtUpTimestamp(
                                member.hasBehindMs() ? now - member.getBehindMs() : -1)));
    return partition;
  }

  private static Node node(Member member) {
    HostAndPort address = HostAndPort.fromString(member.getPeerAddress());
    Node node = new Node().setNodeId(member.getId());
    node.listeners()
        .add(new Listener().setName("PEER").setHost(address.getHost()).setPort(address.getPort()));
    return node;
  }
}
