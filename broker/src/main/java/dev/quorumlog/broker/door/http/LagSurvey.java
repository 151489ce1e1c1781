package dev.quorumlog.broker.door.http;

import com.google.common.collect.Iterables;
import dev.quorumlog.broker.api.Api;
import dev.quorumlog.broker.api.Caller;
import dev.quorumlog.broker.call.Operations;
import dev.quorumlog.v1.CommittedOffset;
import dev.quorumlog.v1.FetchOffsetsRequest;
import dev.quorumlog.v1.GroupSummary;
import dev.quorumlog.v1.ListGroupsRequest;
import dev.quorumlog.v1.ListGroupsResponse;
import dev.quorumlog.v1.ListOffsetsRequest;
import dev.quorumlog.v1.ListOffsetsResponse;
import dev.quorumlog.v1.MetadataResponse;
import dev.quorumlog.v1.OffsetQuery;
import dev.quorumlog.v1.PartitionInfo;
import dev.quorumlog.v1.TopicInfo;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;

/** Finds the groups' lag once: their commits first, and then the ends, so that none is negative. */
final class LagSurvey {
  private static final int MAX_GROUPS = 1000;
  private static final int MAX_OFFSETS = 200_000;
  private static final int GROUPS_AT_ONCE = 32;

  private final Api api;
  private final Caller caller;
  private final Executor worker;
  private final Map<GroupSummary, List<CommittedOffset>> commits = new LinkedHashMap<>();
  private int offsets;
  private boolean complete = true;

  LagSurvey(Api api, Caller caller, Executor worker) {
    this.api = api;
    this.caller = caller;
    this.worker = worker;
  }

  CompletableFuture<GroupLags> run(CompletableFuture<MetadataResponse> metadata) {
    return api.call(caller, Operations.LIST_GROUPS, ListGroupsRequest.getDefaultInstance())
        .thenComposeAsync(this::fetchCommits, worker)
        .thenCompose(fetched -> metadata)
        .thenComposeAsync(this::findEnds, worker);
  }

  private CompletableFuture<?> fetchCommits(ListGroupsResponse listed) {
    complete = !listed.getIncomplete() && listed.getGroupsCount() <= MAX_GROUPS;
    CompletableFuture<?> done = CompletableFuture.completedFuture(true);
    for (List<GroupSummary> some :
        Iterables.partition(Iterables.limit(listed.getGroupsList(), MAX_GROUPS), GROUPS_AT_ONCE)) {
      done =
          done.thenComposeAsync(
              before ->
                  CompletableFuture.allOf(
                      some.stream().map(this::fetchCommits).toArray(CompletableFuture<?>[]::new)),
              worker);
    }
    return done;
  }

  private CompletableFuture<?> fetchCommits(GroupSummary group) {
    var request = FetchOffsetsRequest.newBuilder().setGroup(group.getGroup()).build();
    return api.call(caller, Operations.FETCH_OFFSETS, request)
        .handleAsync(
            (fetched, failure) -> {
              if (failure != null || offsets + fetched.getOffsetsCount() > MAX_OFFSETS) {
                complete = false;
              } else {
                offsets += fetched.getOffsetsCount();
                commits.put(group, fetched.getOffsetsList());
              }
              return group;
            },
            worker);
  }

  /** A partition with no leader is left out, since asking would wait for an election. */
  private CompletableFuture<GroupLags> findEnds(MetadataResponse metadata) {
    Set<OffsetQuery> committed = new HashSet<>();
    commits
        .values()
        .forEach(
            each ->
                each.forEach(
                    commit -> committed.add(endOf(commit.getTopic(), commit.getPartition()))));
    List<OffsetQuery> queries = new ArrayList<>();
    for (TopicInfo topic : metadata.getTopicsList()) {
      for (PartitionInfo partition : topic.getPartitionsList()) {
        OffsetQuery query = endOf(topic.getName(), partition.getPartition());
        if (partition.hasLeader() && committed.contains(query)) {
          queries.add(query);
        }
      }
    }
    return api.listOffsets(caller, ListOffsetsRequest.newBuilder().addAllQueries(queries).build())
        .thenApplyAsync(answers -> subtract(queries, answers), worker);
  }

  private GroupLags subtract(List<OffsetQuery> queries, ListOffsetsResponse answers) {
    Map<OffsetQuery, Long> ends = new HashMap<>();
    for (int index = 0; index < queries.size(); index++) {
      if (!answers.getAnswers(index).hasRefusal()) {
        ends.put(queries.get(index), answers.getAnswers(index).getOffset());
      }
    }
    List<GroupLags.Lag> lags = new ArrayList<>();
    commits.forEach(
        (group, committed) -> {
          Map<String, Long> byTopic = new TreeMap<>();
          for (CommittedOffset commit : committed) {
            Long end = ends.get(endOf(commit.getTopic(), commit.getPartition()));
            if (end == null) {
              complete = false;
            } else if (commit.getOffset() >= 0) {
              byTopic.merge(commit.getTopic(), Math.max(0, end - commit.getOffset()), Long::sum);
            }
          }
          byTopic.forEach(
              (topic, lag) ->
                  lags.add(new GroupLags.Lag(group.getGroup(), group.getState(), topic, lag)));
        });
    return new GroupLags(lags, complete);
  }

  private static OffsetQuery endOf(String topic, int partition) {
    return OffsetQuery.newBuilder().setTopic(topic).setPartition(partition).build();
  }
}
