package dev.quorumlog.broker.transport.http.console;

import static dev.quorumlog.v1.AclRule.Resource.GROUP;
import static dev.quorumlog.v1.AclRule.Resource.TOPIC;

import dev.quorumlog.broker.contract.call.AdminOperations;
import dev.quorumlog.broker.contract.call.Rights;
import dev.quorumlog.broker.service.api.Api;
import dev.quorumlog.broker.transport.http.monitor.Observer;
import dev.quorumlog.broker.transport.http.route.Request;
import dev.quorumlog.broker.transport.http.route.Response;
import dev.quorumlog.broker.transport.http.route.Router;
import dev.quorumlog.v1.DescribeReplicasRequest;
import dev.quorumlog.v1.TopicInfo;
import io.netty.handler.codec.http.HttpMethod;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.stream.Stream;

/**
 * What would be too large or too costly for each open page to ask for. Viewers share the node's
 * answers, and each gets the part that its rights let it see.
 */
public record ConsoleViews(Api api, Observer observer, History history, Executor worker) {
  private interface Listing {
    Object of(TopicLists lists, Stream<TopicInfo> visible, boolean possiblyStale);
  }

  private record Lag(String group, String topic, String lag) {}

  private record Lags(List<Lag> lags, boolean complete) {}

  public void addTo(Router router) {
    router
        .on(HttpMethod.GET, "/console-api/topics", request -> list(request, TopicLists::topics))
        .on(
            HttpMethod.GET,
            "/console-api/partitions",
            request -> list(request, TopicLists::partitions))
        .on(HttpMethod.GET, "/console-api/lags", this::lags)
        .on(HttpMethod.GET, "/console-api/replica", this::replica)
        .on(
            HttpMethod.GET,
            "/console-api/findings",
            request -> {
              observer.admit(request);
              return observer.findings().thenApplyAsync(Messages::answer, worker);
            })
        .on(
            HttpMethod.GET,
            "/console-api/status",
            request -> {
              observer.admit(request);
              return observer.status().thenApplyAsync(Messages::answer, worker);
            })
        .on(
            HttpMethod.GET,
            "/console-api/history",
            request -> {
              observer.admit(request);
              return CompletableFuture.completedFuture(Messages.view(history.watch()));
            });
  }

  private CompletableFuture<Response> list(Request request, Listing listing) {
    Rights rights = api.permit(request.caller()).rights();
    var lists =
        new TopicLists(
            request.text("filter").strip(),
            !request.text("exact").isEmpty(),
            request.number("page", 0, Integer.MAX_VALUE));
    return observer
        .metadata()
        .thenApplyAsync(
            all ->
                Messages.view(
                    listing.of(
                        lists,
                        all.getTopicsList().stream()
                            .filter(topic -> rights.show(TOPIC, topic.getName())),
                        all.getPossiblyStale())),
            worker);
  }

  private CompletableFuture<Response> lags(Request request) {
    Rights rights = api.permit(request.caller()).rights();
    return observer
        .lags()
        .thenApplyAsync(
            survey -> {
              List<Lag> visible =
                  survey.lags().stream()
                      .filter(lag -> rights.show(GROUP, lag.group()))
                      .filter(lag -> rights.show(TOPIC, lag.topic()))
                      .map(lag -> new Lag(lag.group(), lag.topic(), Long.toString(lag.offsets())))
                      .toList();
              return Messages.view(new Lags(visible, survey.complete()));
            },
            worker);
  }

  /** One broker's copy of one partition. */
  private CompletableFuture<Response> replica(Request request) {
    String topic = request.text("topic");
    int partition = request.number("partition", 0, Integer.MAX_VALUE);
    int broker = request.number("broker", 0, Integer.MAX_VALUE);
    var asked = DescribeReplicasRequest.newBuilder().setBrokerId(broker).build();
    return api.call(request.caller(), AdminOperations.DESCRIBE_REPLICAS, asked)
        .thenApplyAsync(
            all -> {
              var one = all.toBuilder().clearReplicas();
              all.getReplicasList().stream()
                  .filter(each -> each.getPartition() == partition && each.getTopic().equals(topic))
                  .forEach(one::addReplicas);
              return Messages.answer(one.build());
            },
            worker);
  }
}
