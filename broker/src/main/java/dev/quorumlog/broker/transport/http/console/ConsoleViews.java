package dev.quorumlog.broker.transport.http.console;

import static dev.quorumlog.v1.AclRule.Resource.TOPIC;

import dev.quorumlog.broker.contract.call.GroupOperations;
import dev.quorumlog.broker.contract.call.Rights;
import dev.quorumlog.broker.service.api.Api;
import dev.quorumlog.broker.transport.http.monitor.Observer;
import dev.quorumlog.broker.transport.http.route.Request;
import dev.quorumlog.broker.transport.http.route.Response;
import dev.quorumlog.broker.transport.http.route.Router;
import dev.quorumlog.v1.ListGroupsRequest;
import dev.quorumlog.v1.TopicInfo;
import io.netty.handler.codec.http.HttpMethod;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.BiFunction;
import java.util.stream.Stream;

/**
 * What would be too large or too costly for each open page to ask for. Viewers share the node's
 * answers, and each gets the part that its rights let it see.
 */
public record ConsoleViews(Api api, Observer observer, History history, Executor worker) {
  public void addTo(Router router) {
    router
        .on(HttpMethod.GET, "/console-api/topics", request -> list(request, TopicLists::topics))
        .on(
            HttpMethod.GET,
            "/console-api/partitions",
            request -> list(request, TopicLists::partitions))
        .on(HttpMethod.GET, "/console-api/moves", request -> list(request, TopicLists::moves))
        .on(HttpMethod.GET, "/console-api/groups", this::groups)
        .on(HttpMethod.GET, "/console-api/group", this::group)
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

  private CompletableFuture<Response> list(
      Request request, BiFunction<TopicLists, Stream<TopicInfo>, Object> listing) {
    Rights rights = api.permit(request.caller()).rights();
    Paging paging = Paging.of(request);
    return observer
        .metadata()
        .thenApplyAsync(
            all ->
                Messages.view(
                    listing.apply(
                        new TopicLists(paging, all.getPossiblyStale()),
                        all.getTopicsList().stream()
                            .filter(topic -> rights.show(TOPIC, topic.getName())))),
            worker);
  }

  private CompletableFuture<Response> groups(Request request) {
    Rights rights = api.permit(request.caller()).rights();
    Paging paging = Paging.of(request);
    return api.call(
            request.caller(), GroupOperations.LIST_GROUPS, ListGroupsRequest.getDefaultInstance())
        .thenCombineAsync(
            observer.lags(),
            (listed, survey) -> Messages.view(GroupList.of(listed, survey, rights, paging)),
            worker);
  }

  private CompletableFuture<Response> group(Request request) {
    var members = new Paging("", false, request.number("members", 0, Integer.MAX_VALUE));
    return new GroupProgress(api, request.caller(), worker)
        .view(request.text("name"), Paging.of(request), members)
        .thenApply(Messages::view);
  }
}
