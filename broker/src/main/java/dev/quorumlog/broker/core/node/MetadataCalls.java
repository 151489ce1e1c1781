package dev.quorumlog.broker.core.node;

import dev.quorumlog.broker.contract.call.AdminOperations;
import dev.quorumlog.broker.contract.call.GroupSettingOperations;
import dev.quorumlog.broker.contract.call.Handlers;
import dev.quorumlog.broker.contract.call.LogOperations;
import dev.quorumlog.broker.contract.call.QuotaOperations;
import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.broker.core.cluster.Router;
import dev.quorumlog.broker.core.host.Services;
import dev.quorumlog.broker.core.metadata.ClusterMetadata;
import dev.quorumlog.broker.core.metadata.InternalTopic;
import dev.quorumlog.broker.core.metadata.Topic;
import dev.quorumlog.internal.NodeRecord;
import dev.quorumlog.v1.CreateTopicsRequest;
import dev.quorumlog.v1.CreatedTopic;
import dev.quorumlog.v1.DescribeGroupSettingsRequest;
import dev.quorumlog.v1.DescribeQuotasResponse;
import dev.quorumlog.v1.DescribeSettingsRequest;
import dev.quorumlog.v1.DescribeSettingsResponse;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.InitProducerResponse;
import dev.quorumlog.v1.ListGroupSettingsResponse;
import dev.quorumlog.v1.MetadataRequest;
import dev.quorumlog.v1.MetadataResponse;
import dev.quorumlog.v1.NewTopic;
import dev.quorumlog.v1.Refusal;
import dev.quorumlog.v1.TopicInfo;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** Answers what clients ask of the metadata, from this node's own copy. */
record MetadataCalls(
    Services services, Descriptions descriptions, Router router, Presence presence) {
  /** How long after its start a node holds answers back while its metadata catches up. */
  private static final int START_MILLIS = 3000;

  /** How many more partitions than the cluster has an answer may list, by repeating topics. */
  private static final int MAX_REPEATED_PARTITIONS = 50_000;

  void register(Handlers handlers) {
    handlers
        .on(LogOperations.METADATA, this::metadata)
        .on(AdminOperations.DESCRIBE_SETTINGS, this::describeSettings)
        .on(
            QuotaOperations.DESCRIBE_QUOTAS,
            (request, reply) ->
                reply.done(
                    DescribeQuotasResponse.newBuilder()
                        .addAllQuotas(services.metadata().quotas().all())
                        .build()))
        .on(GroupSettingOperations.DESCRIBE, this::describeGroupSettings)
        .on(GroupSettingOperations.LIST, (request, reply) -> listGroupSettings(reply))
        // Random rather than counted, so that it needs no controller and no rollback can repeat
        // one.
        .on(
            LogOperations.INIT_PRODUCER,
            (request, reply) ->
                reply.done(
                    InitProducerResponse.newBuilder()
                        .setProducerId(services.env().random().nextLong(Long.MAX_VALUE))
                        .build()));
  }

  private void metadata(MetadataRequest request, Reply<MetadataResponse> reply) {
    long startingFor = services.peers().startedAt() + START_MILLIS - services.nowMillis();
    router.await(
        presence::isReady,
        startingFor,
        ready -> {
          boolean known =
              missing(request).isEmpty()
                  && request.getTopicIdsList().stream()
                      .allMatch(id -> services.metadata().topic(id) != null);
          if (known) {
            answer(request, Map.of(), true, reply);
          } else {
            // So that a topic created through one broker is at once there for a client of another.
            router.trySyncMetadata(current -> createMissing(request, current, reply));
          }
        });
  }

  private void createMissing(
      MetadataRequest request, boolean current, Reply<MetadataResponse> reply) {
    Map<String, Refusal> refusals = new TreeMap<>();
    CreateTopicsRequest.Builder create = CreateTopicsRequest.newBuilder();
    for (String name : missing(request)) {
      try {
        if (!InternalTopic.isNamed(name)) {
          Topic.checkName(name);
          create.addTopics(NewTopic.newBuilder().setName(name));
        }
      } catch (RefusedException e) {
        refusals.put(name, e.refusal());
      }
    }
    if (create.getTopicsCount() == 0
        || !request.getAllowAutoCreate()
        || !services.metadata().settings().autoCreateTopics()) {
      answer(request, refusals, current, reply);
      return;
    }
    router.callController(
        AdminOperations.CREATE_TOPICS,
        create.build(),
        Reply.of(
            response -> {
              List<GroupId> groups = new ArrayList<>();
              for (CreatedTopic created : response.getTopicsList()) {
                Topic topic = services.metadata().topic(created.getName());
                if (topic != null) {
                  groups.addAll(topic.groups());
                } else if (created.hasRefusal()
                    && created.getRefusal().getCode() != ErrorCode.TOPIC_ALREADY_EXISTS) {
                  refusals.put(created.getName(), created.getRefusal());
                }
              }
              Dispatcher.awaitLeaders(
                  services, router, groups, () -> answer(request, refusals, current, reply));
            },
            refusal -> {
              create.getTopicsList().forEach(topic -> refusals.put(topic.getName(), refusal));
              answer(request, refusals, current, reply);
            }));
  }

  private List<String> missing(MetadataRequest request) {
    return request.getTopicsList().stream()
        .filter(name -> services.metadata().topic(name) == null)
        .distinct()
        .toList();
  }

  private void answer(
      MetadataRequest request,
      Map<String, Refusal> refusals,
      boolean current,
      Reply<MetadataResponse> reply) {
    TopicAnswers topics = new TopicAnswers(descriptions, request, refusals, current);
    if (topics.partitions() - services.metadata().partitions().size() > MAX_REPEATED_PARTITIONS) {
      reply.refuse(
          Refusals.of(
              ErrorCode.INVALID_REQUEST,
              "The request names the same topics again and again. Name each once."));
    } else {
      topics.describe(reply.from(this::withBrokers));
    }
  }

  private MetadataResponse withBrokers(List<TopicInfo> topics) {
    MetadataResponse.Builder response =
        MetadataResponse.newBuilder()
            .setClusterId(presence.clusterId())
            .setBrokerId(services.nodeId())
            .setPossiblyStale(!router.hasController() || !presence.isReady());
    for (NodeRecord node : services.metadata().nodes()) {
      if (node.getInfo().getBroker()) {
        response.addBrokers(Descriptions.broker(services, node.getInfo()));
      }
    }
    if (services.metadata().node(services.nodeId()) == null
        && services.peers().self().getBroker()) {
      response.addBrokers(Descriptions.broker(services, services.peers().self()));
    }
    return response.addAllTopics(topics).build();
  }

  private void describeGroupSettings(
      DescribeGroupSettingsRequest request, Reply<DescribeSettingsResponse> reply) {
    if (request.getGroup().isEmpty()) {
      throw RefusedException.invalid("A group id cannot be empty.");
    }
    router.trySyncMetadata(
        current ->
            reply.done(
                SettingAnswers.describeGroup(services.metadata(), request.getGroup(), current)));
  }

  private void listGroupSettings(Reply<ListGroupSettingsResponse> reply) {
    router.trySyncMetadata(
        current ->
            reply.done(
                ListGroupSettingsResponse.newBuilder()
                    .addAllGroups(services.metadata().groupSettings())
                    .setPossiblyStale(!current)
                    .build()));
  }

  private void describeSettings(
      DescribeSettingsRequest request, Reply<DescribeSettingsResponse> reply) {
    ClusterMetadata metadata = services.metadata();
    // Always synced, so that a change made through another broker shows.
    router.trySyncMetadata(
        current ->
            reply.runOrRefuse(
                () -> reply.done(SettingAnswers.describe(metadata, request, current))));
  }
}
