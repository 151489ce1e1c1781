package dev.quorumlog.broker.transport.kafka;

import static java.util.concurrent.CompletableFuture.completedFuture;

import com.google.common.base.Strings;
import dev.quorumlog.broker.transport.kafka.exchange.AllowedOperations;
import dev.quorumlog.broker.transport.kafka.exchange.ClusterView;
import dev.quorumlog.broker.transport.kafka.exchange.ClusterView.Reachable;
import dev.quorumlog.broker.transport.kafka.exchange.Exchange;
import dev.quorumlog.broker.transport.kafka.wire.Codes;
import dev.quorumlog.broker.transport.kafka.wire.TopicIds;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.MetadataRequest;
import dev.quorumlog.v1.PartitionInfo;
import dev.quorumlog.v1.TopicInfo;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.regex.Pattern;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.message.ApiVersionsRequestData;
import org.apache.kafka.common.message.ApiVersionsResponseData;
import org.apache.kafka.common.message.DescribeClusterRequestData;
import org.apache.kafka.common.message.DescribeClusterResponseData;
import org.apache.kafka.common.message.DescribeClusterResponseData.DescribeClusterBroker;
import org.apache.kafka.common.message.MetadataRequestData;
import org.apache.kafka.common.message.MetadataRequestData.MetadataRequestTopic;
import org.apache.kafka.common.message.MetadataResponseData;
import org.apache.kafka.common.message.MetadataResponseData.MetadataResponseBroker;
import org.apache.kafka.common.message.MetadataResponseData.MetadataResponsePartition;
import org.apache.kafka.common.message.MetadataResponseData.MetadataResponseTopic;

/** ApiVersions, Metadata and DescribeCluster. */
final class Discovery {
  private static final Pattern SOFTWARE =
      Pattern.compile("[a-zA-Z0-9]([a-zA-Z0-9.-]*[a-zA-Z0-9])?");
  private static final byte BROKER_ENDPOINTS = 1;
  private static final byte CONTROLLER_ENDPOINTS = 2;

  private Discovery() {}

  static CompletableFuture<ApiVersionsResponseData> apiVersions(
      Exchange exchange, ApiVersionsRequestData request) {
    exchange.setSoftware(request.clientSoftwareName());
    boolean named =
        exchange.version() < 3
            || (SOFTWARE.matcher(request.clientSoftwareName()).matches()
                && SOFTWARE.matcher(request.clientSoftwareVersion()).matches());
    if (!named || (request.clusterId() == null) != (request.nodeId() == -1)) {
      return completedFuture(
          new ApiVersionsResponseData().setErrorCode(Codes.of(ErrorCode.INVALID_REQUEST)));
    }
    ApiVersionsResponseData answer = spokenTo(request);
    if (request.clusterId() == null) {
      return completedFuture(answer);
    }
    // The client says whom it meant to reach, in case the address has changed hands.
    return exchange
        .view(ClusterView.brokersOnly())
        .thenApply(
            view ->
                request.nodeId() == exchange.nodeId()
                        && (view.clusterId().isEmpty()
                            || view.clusterId().equals(request.clusterId()))
                    ? answer
                    : new ApiVersionsResponseData().setErrorCode(Codes.REBOOTSTRAP_REQUIRED));
  }

  static ApiVersionsResponseData spokenTo(ApiVersionsRequestData request) {
    ApiVersionsResponseData answer = Features.addTo(new ApiVersionsResponseData());
    Endpoints.ALL.forEach(endpoint -> answer.apiKeys().add(endpoint.advertised()));
    return answer;
  }

  static CompletableFuture<MetadataResponseData> metadata(
      Exchange exchange, MetadataRequestData request) {
    boolean all =
        request.topics() == null || (exchange.version() == 0 && request.topics().isEmpty());
    Set<String> names = new LinkedHashSet<>();
    Set<Uuid> ids = new LinkedHashSet<>();
    for (MetadataRequestTopic topic : all ? List.<MetadataRequestTopic>of() : request.topics()) {
      if (exchange.version() >= 12 && !topic.topicId().equals(Uuid.ZERO_UUID)) {
        ids.add(topic.topicId());
      } else {
        names.add(Strings.nullToEmpty(topic.name()));
      }
    }
    MetadataRequest.Builder query =
        MetadataRequest.newBuilder()
            .setAllTopics(all)
            .setAllowAutoCreate(request.allowAutoTopicCreation())
            .addAllTopics(names)
            .addAllTopicIds(ids.stream().map(TopicIds::fromUuid).toList());
    return exchange
        .view(query)
        .thenApply(view -> metadata(exchange, view, request, List.copyOf(ids)));
  }

  private static MetadataResponseData metadata(
      Exchange exchange, ClusterView view, MetadataRequestData request, List<Uuid> ids) {
    MetadataResponseData answer =
        new MetadataResponseData()
            .setClusterId(Strings.emptyToNull(view.clusterId()))
            .setControllerId(view.controllerId());
    if (request.includeClusterAuthorizedOperations()) {
      answer.setClusterAuthorizedOperations(AllowedOperations.onCluster(exchange.rights()));
    }
    for (Reachable broker : view.brokersWorthTrying()) {
      answer
          .brokers()
          .add(
              new MetadataResponseBroker()
                  .setNodeId(broker.id())
                  .setHost(broker.host())
                  .setPort(broker.port())
                  .setRack(broker.rack()));
    }
    int firstById = view.topics().size() - ids.size();
    for (int index = 0; index < view.topics().size(); index++) {
      TopicInfo info = view.topics().get(index);
      MetadataResponseTopic topic = topic(view, info, exchange.version());
      if (index >= firstById && Codes.isRefusal(info.getRefusal())) {
        topic.setName(null).setTopicId(ids.get(index - firstById));
      }
      if (request.includeTopicAuthorizedOperations()) {
        topic.setTopicAuthorizedOperations(
            AllowedOperations.onTopic(exchange.rights(), info.getName()));
      }
      answer.topics().add(topic);
    }
    return answer;
  }

  private static MetadataResponseTopic topic(ClusterView view, TopicInfo info, short version) {
    MetadataResponseTopic topic =
        new MetadataResponseTopic()
            .setErrorCode(Codes.ofTopic(info.getRefusal()))
            .setName(info.getName())
            .setTopicId(TopicIds.toUuid(info.getId()))
            .setIsInternal(info.getInternal());
    for (PartitionInfo partition : info.getPartitionsList()) {
      boolean served = partition.hasServedBy() && view.isLive(partition.getServedBy());
      topic
          .partitions()
          .add(
              new MetadataResponsePartition()
                  .setErrorCode(served ? Codes.NONE : Codes.of(ErrorCode.LEADER_NOT_AVAILABLE))
                  .setPartitionIndex(partition.getPartition())
                  .setLeaderId(served ? partition.getServedBy() : -1)
                  .setLeaderEpoch(partition.getLeaderEpoch())
                  .setReplicaNodes(listed(view, partition.getReplicasList(), version))
                  .setIsrNodes(listed(view, partition.getIsrList(), version))
                  .setOfflineReplicas(view.offlineReplicas(partition)));
    }
    return topic;
  }

  /** Clients of v0 expect to find every replica among the brokers. */
  private static List<Integer> listed(ClusterView view, List<Integer> replicas, short version) {
    return version == 0 ? replicas.stream().filter(view::isLive).toList() : replicas;
  }

  static CompletableFuture<DescribeClusterResponseData> describeCluster(
      Exchange exchange, DescribeClusterRequestData request) {
    DescribeClusterResponseData answer = new DescribeClusterResponseData();
    if (request.endpointType() != BROKER_ENDPOINTS) {
      return completedFuture(
          answer
              .setErrorCode(
                  request.endpointType() == CONTROLLER_ENDPOINTS
                      ? Codes.MISMATCHED_ENDPOINT_TYPE
                      : Codes.UNSUPPORTED_ENDPOINT_TYPE)
              .setErrorMessage(
                  "Only brokers speak Kafka's protocol here. Use --bootstrap-server."));
    }
    if (request.includeClusterAuthorizedOperations()) {
      answer.setClusterAuthorizedOperations(AllowedOperations.onCluster(exchange.rights()));
    }
    return exchange
        .view(ClusterView.brokersOnly())
        .thenApply(
            view -> {
              for (Reachable broker :
                  request.includeFencedBrokers() ? view.brokers() : view.liveBrokers()) {
                answer
                    .brokers()
                    .add(
                        new DescribeClusterBroker()
                            .setBrokerId(broker.id())
                            .setHost(broker.host())
                            .setPort(broker.port())
                            .setRack(broker.rack())
                            .setIsFenced(!broker.live()));
              }
              return answer.setClusterId(view.clusterId()).setControllerId(view.controllerId());
            });
  }
}
