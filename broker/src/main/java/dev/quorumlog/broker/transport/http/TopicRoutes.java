package dev.quorumlog.broker.transport.http;

import static dev.quorumlog.broker.contract.call.Refusals.quote;

import com.google.common.collect.Lists;
import com.google.common.primitives.Ints;
import dev.quorumlog.broker.contract.call.AdminOperations;
import dev.quorumlog.broker.contract.call.LogOperations;
import dev.quorumlog.broker.contract.call.LowerBounds;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.service.api.Api;
import dev.quorumlog.broker.service.api.Partitions;
import dev.quorumlog.broker.service.proxy.Routes;
import dev.quorumlog.broker.transport.http.route.HttpError;
import dev.quorumlog.broker.transport.http.route.Request;
import dev.quorumlog.broker.transport.http.route.Response;
import dev.quorumlog.broker.transport.http.route.Router;
import dev.quorumlog.v1.Broker;
import dev.quorumlog.v1.DescribeSettingsRequest;
import dev.quorumlog.v1.DescribeSettingsResponse;
import dev.quorumlog.v1.ListOffsetsRequest;
import dev.quorumlog.v1.MetadataRequest;
import dev.quorumlog.v1.OffsetQuery.Kind;
import dev.quorumlog.v1.PartitionInfo;
import dev.quorumlog.v1.TopicInfo;
import io.netty.handler.codec.http.HttpMethod;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;

/** The routes that describe brokers, topics and partitions. */
record TopicRoutes(Api api, Executor worker) {
  private record TopicJson(
      String name, Map<String, String> configs, List<PartitionJson> partitions) {}

  private record PartitionJson(int partition, int leader, List<ReplicaJson> replicas) {}

  private record ReplicaJson(int broker, boolean leader, boolean in_sync) {}

  private record OffsetsJson(long beginning_offset, long end_offset) {}

  void addTo(Router router) {
    router
        .on(HttpMethod.GET, "/brokers", this::brokers)
        .on(HttpMethod.GET, "/topics", this::topics)
        .on(HttpMethod.GET, "/topics/{topic}", this::topic)
        .on(HttpMethod.GET, "/topics/{topic}/partitions", this::partitions)
        .on(HttpMethod.GET, "/topics/{topic}/partitions/{partition}", this::partition)
        .on(HttpMethod.GET, "/topics/{topic}/partitions/{partition}/offsets", this::offsets);
  }

  /** The topic in the path. The future completes on the worker. */
  static CompletableFuture<TopicInfo> find(Api api, Executor worker, Request request) {
    var asked = MetadataRequest.newBuilder().addTopics(request.path("topic")).build();
    return api.call(request.caller(), LogOperations.METADATA, asked)
        .thenApplyAsync(metadata -> Routes.accepted(metadata.getTopics(0)), worker);
  }

  /** The number of the partition in the path. */
  static int partitionNumber(Request request) {
    Integer number = Ints.tryParse(request.path("partition"));
    if (number == null || number < 0) {
      throw new HttpError(
          HttpError.NO_PARTITION,
          quote(request.path("partition")) + " is not a partition's number.");
    }
    return number;
  }

  private CompletableFuture<Response> brokers(Request request) {
    return api.call(request.caller(), LogOperations.METADATA, MetadataRequest.getDefaultInstance())
        .thenApplyAsync(
            metadata -> {
              var live = metadata.getBrokersList().stream().filter(Broker::getLive);
              return Response.json(Map.of("brokers", live.map(Broker::getId).toList()));
            },
            worker);
  }

  private CompletableFuture<Response> topics(Request request) {
    var all = MetadataRequest.newBuilder().setAllTopics(true).build();
    return api.call(request.caller(), LogOperations.METADATA, all)
        .thenApplyAsync(
            metadata ->
                Response.json(Lists.transform(metadata.getTopicsList(), TopicInfo::getName)),
            worker);
  }

  private CompletableFuture<Response> topic(Request request) {
    var asked = DescribeSettingsRequest.newBuilder().setTopic(request.path("topic")).build();
    return find(api, worker, request)
        .thenCompose(
            topic ->
                api.call(request.caller(), AdminOperations.DESCRIBE_SETTINGS, asked)
                    .thenApplyAsync(settings -> describe(topic, settings), worker));
  }

  private CompletableFuture<Response> partitions(Request request) {
    return find(api, worker, request).thenApply(topic -> Response.json(partitionsOf(topic)));
  }

  private CompletableFuture<Response> partition(Request request) {
    return findPartition(request).thenApply(partition -> Response.json(describe(partition)));
  }

  private CompletableFuture<Response> offsets(Request request) {
    var asked = Partitions.of(request.path("topic"), partitionNumber(request));
    var ends =
        ListOffsetsRequest.newBuilder()
            .addQueries(Partitions.query(asked, Kind.EARLIEST))
            .addQueries(Partitions.query(asked, Kind.LATEST))
            .build();
    return findPartition(request)
        .thenCompose(partition -> api.listOffsets(request.caller(), ends))
        .thenApply(
            listed ->
                Response.json(
                    new OffsetsJson(
                        LowerBounds.sureOffset(Kind.EARLIEST, listed.getAnswers(0)),
                        LowerBounds.sureOffset(Kind.LATEST, listed.getAnswers(1)))));
  }

  private CompletableFuture<PartitionInfo> findPartition(Request request) {
    int number = partitionNumber(request);
    return find(api, worker, request)
        .thenApply(
            topic -> {
              try {
                return Routes.partition(topic, number);
              } catch (RefusedException e) {
                throw new HttpError(HttpError.NO_PARTITION, e.refusal().getMessage());
              }
            });
  }

  private static Response describe(TopicInfo topic, DescribeSettingsResponse settings) {
    Map<String, String> configs = new LinkedHashMap<>();
    settings.getSettingsList().forEach(each -> configs.put(each.getName(), each.getValue()));
    return Response.json(new TopicJson(topic.getName(), configs, partitionsOf(topic)));
  }

  private static List<PartitionJson> partitionsOf(TopicInfo topic) {
    return Lists.transform(topic.getPartitionsList(), TopicRoutes::describe);
  }

  private static PartitionJson describe(PartitionInfo partition) {
    int leader = partition.hasLeader() ? partition.getLeader() : -1;
    List<ReplicaJson> replicas =
        partition.getReplicasList().stream()
            .map(id -> new ReplicaJson(id, id == leader, partition.getIsrList().contains(id)))
            .toList();
    return new PartitionJson(partition.getPartition(), leader, replicas);
  }
}
