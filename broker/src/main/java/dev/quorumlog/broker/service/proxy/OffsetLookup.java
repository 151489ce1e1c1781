package dev.quorumlog.broker.service.proxy;

import static java.util.Objects.requireNonNull;

import dev.quorumlog.broker.contract.call.LogOperations;
import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.service.api.Failures;
import dev.quorumlog.v1.ListOffsetsRequest;
import dev.quorumlog.v1.ListOffsetsResponse;
import dev.quorumlog.v1.MetadataRequest;
import dev.quorumlog.v1.MetadataResponse;
import dev.quorumlog.v1.OffsetAnswer;
import dev.quorumlog.v1.OffsetQuery;
import dev.quorumlog.v1.Refusal;
import dev.quorumlog.v1.TopicInfo;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;

/** One request for offsets, split among the brokers that serve its partitions. */
public final class OffsetLookup {
  private final Routes routes;
  private final List<OffsetQuery> queries;
  private final OffsetAnswer[] answers;
  private final Patience patience;

  private OffsetLookup(Routes routes, ListOffsetsRequest request) {
    this.routes = routes;
    queries = request.getQueriesList();
    answers = new OffsetAnswer[queries.size()];
    patience = new Patience(routes, 0);
  }

  /** Gives an answer or a refusal for each query. */
  public static CompletableFuture<ListOffsetsResponse> start(
      Routes routes, ListOffsetsRequest request) {
    List<Integer> all = IntStream.range(0, request.getQueriesCount()).boxed().toList();
    return new OffsetLookup(routes, request).round(all);
  }

  private CompletableFuture<ListOffsetsResponse> round(List<Integer> open) {
    List<String> names = open.stream().map(i -> queries.get(i).getTopic()).distinct().toList();
    var partitions = open.stream().mapToInt(i -> queries.get(i).getPartition()).summaryStatistics();
    MetadataRequest request =
        Routes.between(partitions.getMin(), partitions.getMax()).addAllTopics(names).build();
    return routes
        .retrying(() -> routes.brokers().call(LogOperations.METADATA, request), 0)
        .thenComposeAsync(metadata -> askServers(open, names, metadata), routes.workers())
        .thenComposeAsync(asked -> afterRound(open), routes.workers());
  }

  private CompletableFuture<Void> askServers(
      List<Integer> open, List<String> names, MetadataResponse metadata) {
    Map<String, TopicInfo> topics = new HashMap<>();
    for (int i = 0; i < names.size(); i++) {
      topics.put(names.get(i), metadata.getTopics(i));
    }
    Map<Integer, List<Integer>> byBroker = new TreeMap<>();
    for (int index : open) {
      OffsetQuery query = queries.get(index);
      try {
        TopicInfo topic = Routes.accepted(requireNonNull(topics.get(query.getTopic())));
        int broker = Routes.serverOf(topic, query.getPartition());
        byBroker.computeIfAbsent(broker, unseen -> new ArrayList<>()).add(index);
      } catch (RefusedException e) {
        answers[index] = refused(e.refusal());
      }
    }
    return CompletableFuture.allOf(
        byBroker.entrySet().stream()
            .map(share -> ask(share.getKey(), share.getValue()))
            .toArray(CompletableFuture<?>[]::new));
  }

  private CompletableFuture<?> ask(int broker, List<Integer> share) {
    var request = ListOffsetsRequest.newBuilder();
    share.forEach(index -> request.addQueries(queries.get(index)));
    return routes
        .brokers()
        .callNode(broker, LogOperations.LIST_OFFSETS, request.build(), ProxiedRead.FORWARD_MILLIS)
        .handle(
            (response, failure) -> {
              OffsetAnswer failed = failure == null ? null : refused(Failures.refusalOf(failure));
              for (int i = 0; i < share.size(); i++) {
                OffsetAnswer answer = failed == null ? response.getAnswers(i) : failed;
                answers[share.get(i)] =
                    answer.hasRefusal() ? refused(Routes.fromServer(answer.getRefusal())) : answer;
              }
              return share;
            });
  }

  private CompletableFuture<ListOffsetsResponse> afterRound(List<Integer> asked) {
    List<Integer> open =
        asked.stream()
            .filter(index -> patience.allowsReadAfter(answers[index].getRefusal()))
            .toList();
    if (open.isEmpty()) {
      return CompletableFuture.completedFuture(
          ListOffsetsResponse.newBuilder().addAllAnswers(Arrays.asList(answers)).build());
    }
    return patience.pause().thenCompose(due -> round(open));
  }

  private static OffsetAnswer refused(Refusal refusal) {
    return Refusals.ofQuery(refusal.toBuilder().clearMayHaveBeenWritten().build());
  }
}
