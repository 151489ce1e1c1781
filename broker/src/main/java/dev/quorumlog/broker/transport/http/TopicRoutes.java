package dev.quorumlog.broker.transport.http;

import static dev.quorumlog.broker.contract.call.Refusals.quote;

import com.google.common.primitives.Ints;
import com.google.gson.JsonArray;
import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonPrimitive;
import dev.quorumlog.broker.contract.call.AdminOperations;
import dev.quorumlog.broker.contract.call.LogOperations;
import dev.quorumlog.broker.contract.call.LowerBounds;
import dev.quorumlog.broker.service.api.Api;
import dev.quorumlog.broker.transport.http.route.HttpError;
import dev.quorumlog.broker.transport.http.route.Json;
import dev.quorumlog.broker.transport.http.route.Request;
import dev.quorumlog.broker.transport.http.route.Response;
import dev.quorumlog.broker.transport.http.route.Router;
import dev.quorumlog.v1.Broker;
import dev.quorumlog.v1.DescribeSettingsRequest;
import dev.quorumlog.v1.DescribeSettingsResponse;
import dev.quorumlog.v1.ListOffsetsRequest;
import dev.quorumlog.v1.MetadataRequest;
import dev.quorumlog.v1.OffsetAnswer;
import dev.quorumlog.v1.OffsetQuery;
import dev.quorumlog.v1.PartitionInfo;
import dev.quorumlog.v1.TopicInfo;
import io.netty.handler.codec.http.HttpMethod;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;

/** The routes that describe brokers, topics and partitions. */
record TopicRoutes(Api api, Executor worker) {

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
        .thenApplyAsync(
            metadata -> {
              TopicInfo topic = metadata.getTopics(0);
              if (topic.hasRefusal()) {
                throw HttpError.of(topic.getRefusal());
              }
              return topic;
            },
            worker);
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
              List<Broker> live =
                  metadata.getBrokersList().stream().filter(Broker::getLive).toList();
              return Response.json(
                  Json.object(
                      "brokers", Json.array(live, each -> new JsonPrimitive(each.getId()))));
            },
            worker);
  }

  private CompletableFuture<Response> topics(Request request) {
    var all = MetadataRequest.newBuilder().setAllTopics(true).build();
    return api.call(request.caller(), LogOperations.METADATA, all)
        .thenApplyAsync(
            metadata ->
                Response.json(
                    Json.array(
                        metadata.getTopicsList(), each -> new JsonPrimitive(each.getName()))),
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
    return find(api, worker, request)
        .thenApply(
            topic -> Response.json(Json.array(topic.getPartitionsList(), TopicRoutes::describe)));
  }

  private CompletableFuture<Response> partition(Request request) {
    return findPartition(request).thenApply(partition -> Response.json(describe(partition)));
  }

  private CompletableFuture<Response> offsets(Request request) {
    var query =
        OffsetQuery.newBuilder()
            .setTopic(request.path("topic"))
            .setPartition(partitionNumber(request));
    var ends =
        ListOffsetsRequest.newBuilder()
            .addQueries(query.setKind(OffsetQuery.Kind.EARLIEST))
            .addQueries(query.setKind(OffsetQuery.Kind.LATEST))
            .build();
    return findPartition(request)
        .thenCompose(partition -> api.listOffsets(request.caller(), ends))
        .thenApply(
            listed -> {
              JsonObject body = new JsonObject();
              body.addProperty("beginning_offset", offsetOf(listed.getAnswers(0)));
              body.addProperty(
                  "end_offset",
                  offsetOf(
                      LowerBounds.refuseIfUnsure(OffsetQuery.Kind.LATEST, listed.getAnswers(1))));
              return Response.json(body);
            });
  }

  private CompletableFuture<PartitionInfo> findPartition(Request request) {
    int number = partitionNumber(request);
    return find(api, worker, request)
        .thenApply(
            topic -> {
              if (number >= topic.getPartitionsCount()) {
                throw new HttpError(
                    HttpError.NO_PARTITION,
                    "Topic %s has no partition %d: its partitions are 0 to %d."
                        .formatted(quote(topic.getName()), number, topic.getPartitionsCount() - 1));
              }
              return topic.getPartitions(number);
            });
  }

  private static long offsetOf(OffsetAnswer answer) {
    if (answer.hasRefusal()) {
      throw HttpError.of(answer.getRefusal());
    }
    return answer.getOffset();
  }

  private static Response describe(TopicInfo topic, DescribeSettingsResponse settings) {
    JsonObject configs = new JsonObject();
    settings
        .getSettingsList()
        .forEach(each -> configs.addProperty(each.getName(), each.getValue()));
    JsonObject body = new JsonObject();
    body.addProperty("name", topic.getName());
    body.add("configs", configs);
    body.add("partitions", Json.array(topic.getPartitionsList(), TopicRoutes::describe));
    return Response.json(body);
  }

  private static JsonElement describe(PartitionInfo partition) {
    int leader = partition.hasLeader() ? partition.getLeader() : -1;
    JsonArray replicas = new JsonArray();
    for (int broker : partition.getReplicasList()) {
      JsonObject replica = new JsonObject();
      replica.addProperty("broker", broker);
      replica.addProperty("leader", broker == leader);
      replica.addProperty("in_sync", partition.getIsrList().contains(broker));
      replicas.add(replica);
    }
    JsonObject body = new JsonObject();
    body.addProperty("partition", partition.getPartition());
    body.addProperty("leader", leader);
    body.add("replicas", replicas);
    return body;
  }
}
