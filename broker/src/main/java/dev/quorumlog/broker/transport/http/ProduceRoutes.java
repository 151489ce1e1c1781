package dev.quorumlog.broker.transport.http;

import static io.netty.handler.codec.http.HttpMethod.POST;
import static java.util.concurrent.CompletableFuture.completedFuture;

import com.google.common.collect.Lists;
import dev.quorumlog.broker.service.api.Api;
import dev.quorumlog.broker.service.api.Failures;
import dev.quorumlog.broker.service.api.Pacing;
import dev.quorumlog.broker.transport.http.ProduceBody.Entry;
import dev.quorumlog.broker.transport.http.route.HttpError;
import dev.quorumlog.broker.transport.http.route.Request;
import dev.quorumlog.broker.transport.http.route.Response;
import dev.quorumlog.broker.transport.http.route.Router;
import dev.quorumlog.v1.ProduceRequest;
import dev.quorumlog.v1.ProduceResult;
import dev.quorumlog.v1.Refusal;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The routes that write records, always with {@code acks=all}. */
record ProduceRoutes(Api api, Executor worker) {
  static final int MAX_NAMED_PARTITIONS = 1_000;

  private static final int OVER_QUOTA = 42901;

  /** A record's {@code error_code}, as the REST Proxy numbers them. */
  private static final int FAILED = 1;

  private static final int MAY_RETRY = 2;

  private record OffsetJson(
      @Nullable Integer partition,
      @Nullable Long offset,
      @Nullable Integer error_code,
      @Nullable String error) {}

  private record AnswerJson(
      List<OffsetJson> offsets,
      @Nullable Integer key_schema_id,
      @Nullable Integer value_schema_id) {}

  void addTo(Router router) {
    router
        .on(POST, "/topics/{topic}", request -> produce(request, ProduceBody.ANY_PARTITION))
        .on(
            POST,
            "/topics/{topic}/partitions/{partition}",
            request -> produce(request, TopicRoutes.partitionNumber(request)));
  }

  private CompletableFuture<Response> produce(Request request, int pathPartition) {
    List<Entry> entries = ProduceBody.parse(request);
    Map<Integer, List<Integer>> byPartition = new TreeMap<>();
    for (int index = 0; index < entries.size(); index++) {
      int partition =
          pathPartition == ProduceBody.ANY_PARTITION
              ? entries.get(index).partition()
              : pathPartition;
      byPartition.computeIfAbsent(partition, unseen -> new ArrayList<>()).add(index);
    }
    if (byPartition.size() > MAX_NAMED_PARTITIONS) {
      throw new HttpError(413, "A call may name " + MAX_NAMED_PARTITIONS + " partitions.");
    }
    ProduceResult[] results = new ProduceResult[entries.size()];
    Supplier<CompletableFuture<Void>> writes =
        () ->
            CompletableFuture.allOf(
                byPartition.entrySet().stream()
                    .map(
                        share -> write(request, share.getKey(), share.getValue(), entries, results))
                    .toArray(CompletableFuture<?>[]::new));
    return Pacing.write(api, request.caller(), request.body().size(), writes)
        .exceptionally(
            overQuota -> {
              throw new HttpError(OVER_QUOTA, HttpError.describe(Failures.refusalOf(overQuota)));
            })
        .thenComposeAsync(written -> answer(request, List.of(results)), worker);
  }

  private CompletableFuture<?> write(
      Request request,
      int partition,
      List<Integer> share,
      List<Entry> entries,
      ProduceResult[] results) {
    var produce = ProduceRequest.newBuilder().setTopic(request.path("topic"));
    if (partition != ProduceBody.ANY_PARTITION) {
      produce.setPartition(partition);
    }
    share.forEach(index -> produce.addRecords(entries.get(index).record()));
    return api.produce(request.caller(), produce.build())
        .handle(
            (response, failure) -> {
              ProduceResult failed =
                  failure == null
                      ? null
                      : ProduceResult.newBuilder().setRefusal(Failures.refusalOf(failure)).build();
              for (int index = 0; index < share.size(); index++) {
                results[share.get(index)] = failed == null ? response.getResults(index) : failed;
              }
              return share;
            });
  }

  /** The call fails as a whole only when no record had anywhere to go. */
  private CompletableFuture<Response> answer(Request request, List<ProduceResult> results) {
    Refusal first = results.get(0).getRefusal();
    if (results.stream().allMatch(result -> result.getRefusal().getCode() == first.getCode())) {
      switch (first.getCode()) {
        case UNKNOWN_TOPIC_OR_PARTITION -> {
          return TopicRoutes.find(api, worker, request)
              .thenApply(
                  topic -> new HttpError(HttpError.NO_PARTITION, first.getMessage()).response());
        }
        case INVALID_TOPIC_EXCEPTION, TOPIC_AUTHORIZATION_FAILED -> throw HttpError.of(first);
        default -> {}
      }
    }
    List<OffsetJson> offsets = Lists.transform(results, ProduceRoutes::describe);
    return completedFuture(Response.json(new AnswerJson(offsets, null, null)));
  }

  private static OffsetJson describe(ProduceResult result) {
    if (!result.hasRefusal()) {
      return new OffsetJson(result.getPartition(), result.getOffset(), null, null);
    }
    int code = Failures.mayPass(result.getRefusal()) ? MAY_RETRY : FAILED;
    return new OffsetJson(null, null, code, HttpError.describe(result.getRefusal()));
  }
}
