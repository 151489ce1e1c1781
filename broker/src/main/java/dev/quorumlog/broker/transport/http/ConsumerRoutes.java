package dev.quorumlog.broker.transport.http;

import static dev.quorumlog.broker.contract.call.Refusals.quote;
import static io.netty.handler.codec.http.HttpMethod.DELETE;
import static io.netty.handler.codec.http.HttpMethod.GET;
import static io.netty.handler.codec.http.HttpMethod.POST;
import static java.util.concurrent.CompletableFuture.completedFuture;

import com.google.common.collect.ImmutableMap;
import com.google.common.net.UrlEscapers;
import dev.quorumlog.broker.contract.call.GroupOperations;
import dev.quorumlog.broker.service.api.Api;
import dev.quorumlog.broker.service.api.LoopCalls;
import dev.quorumlog.broker.service.api.Partitions;
import dev.quorumlog.broker.service.api.TopicPattern;
import dev.quorumlog.broker.service.consumer.HostedConsumer;
import dev.quorumlog.broker.service.consumer.HostedConsumer.Page;
import dev.quorumlog.broker.transport.http.route.HttpError;
import dev.quorumlog.broker.transport.http.route.Request;
import dev.quorumlog.broker.transport.http.route.Response;
import dev.quorumlog.broker.transport.http.route.Router;
import dev.quorumlog.v1.AclRule;
import dev.quorumlog.v1.CommittedOffset;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.FetchOffsetsRequest;
import dev.quorumlog.v1.Isolation;
import dev.quorumlog.v1.OffsetQuery;
import dev.quorumlog.v1.Refusal;
import dev.quorumlog.v1.TopicPartition;
import io.netty.handler.codec.http.HttpHeaderNames;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ScheduledExecutorService;

/** The routes of consumer instances. */
final class ConsumerRoutes {
  private static final String INSTANCE = "/consumers/{group}/instances/{instance}";
  private static final int MAX_NAME_CHARS = 255;
  private static final int SESSION_MILLIS = 30_000;
  private static final int POLL_BYTES = 1 << 20;
  private static final int POLL_MILLIS = 1_000;

  /** With no timeout given, the first poll outlasts the group's first rebalance. */
  private static final int JOINING_POLL_MILLIS = 10_000;

  private static final int MAX_POLL_MILLIS = 60_000;

  private record PartitionJson(String topic, int partition) {}

  private record OffsetJson(String topic, int partition, long offset, String metadata) {}

  private final Api api;
  private final ScheduledExecutorService worker;
  private final ConsumerInstances instances;
  private final String scheme;
  private final String address;
  private int polls;

  ConsumerRoutes(
      Api api,
      ScheduledExecutorService worker,
      ConsumerInstances instances,
      String scheme,
      String address) {
    this.scheme = scheme;
    this.api = api;
    this.worker = worker;
    this.instances = instances;
    this.address = address;
  }

  void addTo(Router router) {
    router
        .on(POST, "/consumers/{group}", this::create)
        .on(DELETE, INSTANCE, inTurn(this::delete))
        .on(POST, INSTANCE + "/subscription", this::subscribe)
        .on(GET, INSTANCE + "/subscription", this::subscription)
        .on(DELETE, INSTANCE + "/subscription", inTurn(request -> empty(use(request).stop())))
        .on(POST, INSTANCE + "/assignments", inTurn(this::assign))
        .on(GET, INSTANCE + "/assignments", this::assignments)
        .on(GET, INSTANCE + "/records", inTurn(this::poll))
        .on(POST, INSTANCE + "/offsets", inTurn(this::commit))
        .on(GET, INSTANCE + "/offsets", this::committed)
        .on(POST, INSTANCE + "/positions", this::seek)
        .on(POST, INSTANCE + "/positions/beginning", seekTo(OffsetQuery.Kind.EARLIEST))
        .on(POST, INSTANCE + "/positions/end", seekTo(OffsetQuery.Kind.LATEST));
  }

  /** For a call that commits what earlier polls have given. */
  private Router.Handler inTurn(Router.Handler handler) {
    return request -> use(request).deliveries().afterSending(() -> handler.handle(request));
  }

  private CompletableFuture<Response> create(Request request) {
    requireGroup(request);
    Fields settings =
        Fields.of(request)
            .only(
                "name",
                "id",
                "format",
                "auto.offset.reset",
                "auto.commit.enable",
                "isolation.level",
                "fetch.min.bytes",
                "consumer.request.timeout.ms");
    String group = checkName("group", request.path("group"));
    String name =
        checkName(
            "name",
            settings.text("name", settings.text("id", "rest-consumer-" + UUID.randomUUID())));
    Format format =
        switch (choice(settings, "format", "binary")) {
          case "binary" -> Format.BINARY;
          case "json" -> Format.JSON;
          case "avro", "protobuf", "jsonschema" ->
              throw new HttpError(
                  415,
                  "Formats that need a schema registry are not supported. Use json or binary.");
          default -> throw badSetting(settings, "format", "binary or json");
        };
    OffsetQuery.Kind reset =
        switch (choice(settings, "auto.offset.reset", "latest")) {
          case "earliest", "smallest" -> OffsetQuery.Kind.EARLIEST;
          case "latest", "largest" -> OffsetQuery.Kind.LATEST;
          case "none" -> null;
          default -> throw badSetting(settings, "auto.offset.reset", "earliest, latest or none");
        };
    boolean autoCommit =
        switch (choice(settings, "auto.commit.enable", "true")) {
          case "true" -> true;
          case "false" -> false;
          default -> throw badSetting(settings, "auto.commit.enable", "true or false");
        };
    Isolation isolation =
        switch (choice(settings, "isolation.level", "read_committed")) {
          case "read_committed" -> Isolation.READ_COMMITTED;
          case "read_uncommitted" -> Isolation.READ_UNCOMMITTED;
          default ->
              throw badSetting(settings, "isolation.level", "read_committed or read_uncommitted");
        };
    var options =
        new HostedConsumer.Options(group, name, null, SESSION_MILLIS, reset, autoCommit, isolation);
    instances.add(
        new ConsumerInstances.Key(request.caller().principal().name(), group, name),
        new ConsumerInstance(new LoopCalls(api, request.caller(), worker), options, format));
    String host = request.headers().get(HttpHeaderNames.HOST, address);
    String uri =
        "%s://%s/consumers/%s/instances/%s".formatted(scheme, host, escape(group), escape(name));
    return completedFuture(Response.json(ImmutableMap.of("instance_id", name, "base_uri", uri)));
  }

  private CompletableFuture<Response> delete(Request request) {
    // Its last commit is made for this caller.
    use(request);
    return empty(instances.end(instanceOf(request)));
  }

  private CompletableFuture<Response> subscribe(Request request) {
    ConsumerInstance instance = use(request);
    Fields body = Fields.of(request).only("topics", "topic_pattern");
    if (body.has("topic_pattern")) {
      if (body.has("topics")) {
        throw new HttpError(HttpError.ILLEGAL_STATE, "Give topics or topic_pattern, not both.");
      }
      return empty(instance.subscribe(new TopicPattern(body.text("topic_pattern"))));
    }
    List<String> topics = body.texts("topics");
    if (topics.isEmpty()) {
      return empty(instance.stop());
    }
    instance.subscribe(topics);
    return completedFuture(Response.NO_CONTENT);
  }

  private CompletableFuture<Response> subscription(Request request) {
    List<String> topics = use(request).consumer().subscription();
    return completedFuture(Response.json(Map.of("topics", topics)));
  }

  private CompletableFuture<Response> assign(Request request) {
    use(request).assign(Fields.of(request).partitions());
    return completedFuture(Response.NO_CONTENT);
  }

  private CompletableFuture<Response> assignments(Request request) {
    List<PartitionJson> partitions =
        use(request).consumer().assignment().stream()
            .map(each -> new PartitionJson(each.getTopic(), each.getPartition()))
            .toList();
    return completedFuture(Response.json(Map.of("partitions", partitions)));
  }

  @SuppressWarnings("FutureReturnValueIgnored") // Cancelling cannot fail.
  private CompletableFuture<Response> poll(Request request) {
    ConsumerInstance instance = use(request);
    HostedConsumer consumer = instance.consumer();
    instance.format().checkAccepted(request);
    if (!consumer.isSubscribed() && consumer.assignment().isEmpty()) {
      throw new HttpError(
          HttpError.ILLEGAL_STATE, "This instance has no subscription and no assignment.");
    }
    int waitMillis =
        request.number(
            "timeout", consumer.isSettled() ? POLL_MILLIS : JOINING_POLL_MILLIS, MAX_POLL_MILLIS);
    // Many polls at once share the listener's memory.
    int share = Math.min(POLL_BYTES, HttpConnection.MAX_HELD_BYTES / 4 / (polls + 1));
    int maxBytes = Math.max(1, request.number("max_bytes", share, share));
    CompletableFuture<List<Page>> pages = consumer.poll(maxBytes, waitMillis);
    polls++;
    request.abandoned().thenRunAsync(() -> pages.cancel(false), worker);
    return pages.handle(
        (found, failure) -> {
          polls--;
          if (failure == null) {
            return instance.show(found);
          }
          return pages.isCancelled() ? Response.NO_CONTENT : HttpError.of(failure).response();
        });
  }

  private CompletableFuture<Response> commit(Request request) {
    HostedConsumer consumer = use(request).consumer();
    Fields body = Fields.of(request).only("offsets");
    List<CommittedOffset> offsets =
        body.has("offsets")
            ? body.objects("offsets").stream().map(ConsumerRoutes::afterLastRead).toList()
            : consumer.positions().current();
    CompletableFuture<List<Refusal>> results = new CompletableFuture<>();
    consumer.positions().commit(offsets, results::complete);
    return results.thenApply(
        each ->
            each.stream()
                .filter(result -> result.getCode() != ErrorCode.NONE)
                .findFirst()
                .map(refusal -> HttpError.of(refusal).response())
                .orElseGet(() -> Response.json(List.of())));
  }

  private CompletableFuture<Response> committed(Request request) {
    use(request);
    Fields body = Fields.of(request).only("partitions");
    var fetch = FetchOffsetsRequest.newBuilder().setGroup(request.path("group"));
    if (body.has("partitions")) {
      fetch.addAllPartitions(body.partitions());
    }
    return api.call(request.caller(), GroupOperations.FETCH_OFFSETS, fetch.build())
        .thenApplyAsync(
            fetched -> Response.json(Map.of("offsets", describe(fetched.getOffsetsList()))),
            worker);
  }

  private CompletableFuture<Response> seek(Request request) {
    HostedConsumer consumer = use(request).consumer();
    Fields body = Fields.of(request).only("offsets", "timestamps");
    if (!body.has("offsets") && !body.has("timestamps")) {
      throw Fields.invalid("Give offsets, timestamps or both.");
    }
    Map<TopicPartition, Long> offsets = new LinkedHashMap<>();
    if (body.has("offsets")) {
      body.objects("offsets")
          .forEach(each -> offsets.put(each.partition(), each.number("offset", Long.MAX_VALUE)));
    }
    Map<TopicPartition, Long> times = new LinkedHashMap<>();
    if (body.has("timestamps")) {
      body.objects("timestamps")
          .forEach(each -> times.put(each.partition(), each.timeMillis("timestamp")));
    }
    // As in the REST Proxy, a time wins over an offset for the same partition.
    return empty(
        OffsetsByTime.find(api, request.caller(), times)
            .thenAcceptAsync(
                found -> {
                  offsets.putAll(found);
                  consumer.positions().seek(offsets);
                },
                worker));
  }

  private Router.Handler seekTo(OffsetQuery.Kind end) {
    return request -> {
      HostedConsumer consumer = use(request).consumer();
      List<TopicPartition> named = Fields.of(request).partitions();
      return empty(
          consumer.positions().seekTo(end, named.isEmpty() ? consumer.assignment() : named));
    };
  }

  private ConsumerInstance use(Request request) {
    return instances.use(instanceOf(request)).usedBy(request.caller());
  }

  private ConsumerInstances.Key instanceOf(Request request) {
    requireGroup(request);
    return new ConsumerInstances.Key(
        request.caller().principal().name(), request.path("group"), request.path("instance"));
  }

  private void requireGroup(Request request) {
    api.permit(request.caller())
        .require(AclRule.Operation.READ, AclRule.Resource.GROUP, request.path("group"));
  }

  /** A REST client names the last record that it read; the group stores the next to read. */
  private static CommittedOffset afterLastRead(Fields offset) {
    return Partitions.position(offset.partition(), offset.number("offset", Long.MAX_VALUE - 1) + 1)
        .setMetadata(offset.text("metadata", ""))
        .build();
  }

  private static List<OffsetJson> describe(List<CommittedOffset> offsets) {
    return offsets.stream()
        .filter(it -> it.getOffset() >= 0)
        .map(
            it ->
                new OffsetJson(it.getTopic(), it.getPartition(), it.getOffset(), it.getMetadata()))
        .toList();
  }

  private static CompletableFuture<Response> empty(CompletableFuture<?> done) {
    return done.thenApply(result -> Response.NO_CONTENT);
  }

  private static String choice(Fields settings, String name, String absent) {
    return settings.text(name, absent).toLowerCase(Locale.ROOT);
  }

  private static HttpError badSetting(Fields settings, String name, String choices) {
    return new HttpError(
        HttpError.INVALID_CONSUMER_SETTING,
        "%s is %s, not %s.".formatted(name, choices, quote(settings.text(name))));
  }

  private static String checkName(String what, String name) {
    if (name.isEmpty() || name.length() > MAX_NAME_CHARS) {
      throw new HttpError(
          HttpError.INVALID_CONSUMER_SETTING,
          "The %s must have 1 to %d characters.".formatted(what, MAX_NAME_CHARS));
    }
    return name;
  }

  private static String escape(String segment) {
    return UrlEscapers.urlPathSegmentEscaper().escape(segment);
  }
}
