package dev.quorumlog.broker.transport.http.monitor;

import com.google.common.collect.Iterables;
import dev.quorumlog.broker.contract.call.GroupOperations;
import dev.quorumlog.broker.contract.call.ShareOperations;
import dev.quorumlog.broker.service.api.Api;
import dev.quorumlog.broker.service.api.Caller;
import dev.quorumlog.broker.service.api.Partitions;
import dev.quorumlog.v1.CommittedOffset;
import dev.quorumlog.v1.DescribeGroupRequest;
import dev.quorumlog.v1.DescribeGroupResponse;
import dev.quorumlog.v1.DescribeShareOffsetsRequest;
import dev.quorumlog.v1.FetchOffsetsRequest;
import dev.quorumlog.v1.FetchOffsetsResponse;
import dev.quorumlog.v1.GroupMember;
import dev.quorumlog.v1.GroupSummary;
import dev.quorumlog.v1.GroupType;
import dev.quorumlog.v1.Isolation;
import dev.quorumlog.v1.ListGroupsRequest;
import dev.quorumlog.v1.ListGroupsResponse;
import dev.quorumlog.v1.ListOffsetsRequest;
import dev.quorumlog.v1.ListOffsetsResponse;
import dev.quorumlog.v1.MetadataResponse;
import dev.quorumlog.v1.OffsetAnswer;
import dev.quorumlog.v1.OffsetQuery;
import dev.quorumlog.v1.ShareProgress;
import dev.quorumlog.v1.TopicInfo;
import dev.quorumlog.v1.TopicPartition;
import dev.quorumlog.v1.TopicPartitions;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/** Finds the groups' lag once: their commits first, and then the ends, so that none is negative. */
final class LagSurvey {
  private static final int MAX_GROUPS = 1000;
  private static final int MAX_OFFSETS = 200_000;
  private static final int GROUPS_AT_ONCE = 32;

  /** Of a partition that a member reads and has no commit for. All of it counts as lag. */
  private static final long UNCOMMITTED = -1;

  private final Api api;
  private final Executor worker;
  private final Map<GroupSummary, Map<TopicPartition, Long>> commits = new LinkedHashMap<>();
  private final Map<String, List<ShareProgress>> shares = new TreeMap<>();
  private final List<GroupLags.Lag> lags = new ArrayList<>();
  private int offsets;
  private boolean complete = true;

  LagSurvey(Api api, Executor worker) {
    this.api = api;
    this.worker = worker;
  }

  CompletableFuture<GroupLags> run(CompletableFuture<MetadataResponse> metadata) {
    return api.call(
            Caller.NODE, GroupOperations.LIST_GROUPS, ListGroupsRequest.getDefaultInstance())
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
    if (group.getType() == GroupType.GROUP_TYPE_SHARE) {
      return fetchProgress(group);
    }
    var request = FetchOffsetsRequest.newBuilder().setGroup(group.getGroup()).build();
    return api.call(Caller.NODE, GroupOperations.FETCH_OFFSETS, request)
        .thenCombineAsync(describe(group), LagSurvey::positions, worker)
        .handleAsync(
            (found, failure) -> {
              if (failure != null || offsets + found.size() > MAX_OFFSETS) {
                complete = false;
              } else {
                offsets += found.size();
                commits.put(group, found);
              }
              return group;
            },
            worker);
  }

  /**
   * A share group's coordinator knows its lag, which leaves out what is finished past its start.
   */
  private CompletableFuture<?> fetchProgress(GroupSummary group) {
    var request = DescribeShareOffsetsRequest.newBuilder().setGroup(group.getGroup()).build();
    return api.call(Caller.NODE, ShareOperations.DESCRIBE_OFFSETS, request)
        .handleAsync(
            (found, failure) -> {
              if (failure != null || offsets + found.getPartitionsCount() > MAX_OFFSETS) {
                complete = false;
                return group;
              }
              offsets += found.getPartitionsCount();
              commits.put(group, Map.of());
              shares.put(group.getGroup(), found.getPartitionsList());
              Map<String, Long> byTopic = new TreeMap<>();
              for (ShareProgress each : found.getPartitionsList()) {
                complete &= each.hasLag();
                byTopic.merge(each.getPosition().getTopic(), each.getLag(), Long::sum);
              }
              byTopic.forEach(
                  (topic, lag) -> lags.add(new GroupLags.Lag(group.getGroup(), topic, lag)));
              return group;
            },
            worker);
  }

  private CompletableFuture<DescribeGroupResponse> describe(GroupSummary group) {
    return group.getState().equals("Stable")
            || (group.getType() == GroupType.GROUP_TYPE_CONSUMER && group.getMembers() > 0)
        ? api.call(
            Caller.NODE,
            GroupOperations.DESCRIBE_GROUP,
            DescribeGroupRequest.newBuilder().setGroup(group.getGroup()).build())
        : CompletableFuture.completedFuture(DescribeGroupResponse.getDefaultInstance());
  }

  private static Map<TopicPartition, Long> positions(
      FetchOffsetsResponse fetched, DescribeGroupResponse group) {
    Map<TopicPartition, Long> positions = new HashMap<>();
    for (GroupMember member : group.getMembersList()) {
      member.getPartitionsList().forEach(each -> positions.put(each, UNCOMMITTED));
      // Those on their way from one member to another.
      for (TopicPartitions topic : member.getTarget().getTopicsList()) {
        topic
            .getPartitionsList()
            .forEach(index -> positions.put(Partitions.of(topic.getTopic(), index), UNCOMMITTED));
      }
    }
    for (CommittedOffset commit : fetched.getOffsetsList()) {
      positions.put(Partitions.of(commit.getTopic(), commit.getPartition()), commit.getOffset());
    }
    return positions;
  }

  /** A partition with no leader is left out, since asking would wait for an election. */
  private CompletableFuture<GroupLags> findEnds(MetadataResponse metadata) {
    Map<String, TopicInfo> topics = new HashMap<>();
    metadata.getTopicsList().forEach(topic -> topics.put(topic.getName(), topic));
    Set<OffsetQuery> wanted = new LinkedHashSet<>();
    commits.forEach(
        (group, positions) -> {
          if (group.getState().endsWith("Rebalance")) {
            addUnassigned(positions, topics);
          }
          positions.forEach(
              (partition, offset) -> {
                if (hasLeader(topics.get(partition.getTopic()), partition.getPartition())) {
                  wanted.add(query(partition, OffsetQuery.Kind.LATEST));
                  if (offset < 0) {
                    wanted.add(query(partition, OffsetQuery.Kind.EARLIEST));
                  }
                }
              });
        });
    List<OffsetQuery> queries = List.copyOf(wanted);
    return api.listOffsets(
            Caller.NODE, ListOffsetsRequest.newBuilder().addAllQueries(queries).build())
        .thenApplyAsync(answers -> subtract(queries, answers), worker);
  }

  /** In a rebalance nothing is assigned, but the members are about to read whole topics. */
  private void addUnassigned(Map<TopicPartition, Long> positions, Map<String, TopicInfo> topics) {
    for (String name :
        positions.keySet().stream().map(TopicPartition::getTopic).distinct().toList()) {
      int count = topics.getOrDefault(name, TopicInfo.getDefaultInstance()).getPartitionsCount();
      for (int index = 0; index < count && offsets < MAX_OFFSETS; index++) {
        offsets += positions.putIfAbsent(Partitions.of(name, index), UNCOMMITTED) == null ? 1 : 0;
      }
    }
    complete &= offsets < MAX_OFFSETS;
  }

  private static boolean hasLeader(@Nullable TopicInfo topic, int index) {
    return topic != null
        && index >= 0
        && index < topic.getPartitionsCount()
        && topic.getPartitions(index).hasLeader();
  }

  private GroupLags subtract(List<OffsetQuery> queries, ListOffsetsResponse answers) {
    Map<OffsetQuery, OffsetAnswer> found = new HashMap<>();
    for (int index = 0; index < queries.size(); index++) {
      OffsetAnswer answer = answers.getAnswers(index);
      if (!answer.hasRefusal() && !answer.getIsLowerBound()) {
        found.put(queries.get(index), answer);
      }
    }
    commits.forEach(
        (group, positions) -> {
          Map<String, Long> byTopic = new TreeMap<>();
          positions.forEach(
              (partition, offset) -> {
                OffsetAnswer end = found.get(query(partition, OffsetQuery.Kind.LATEST));
                OffsetAnswer start = found.get(query(partition, OffsetQuery.Kind.EARLIEST));
                Long from = offset >= 0 || start == null ? offset : Long.valueOf(start.getOffset());
                if (end == null || from < 0) {
                  complete = false;
                } else {
                  byTopic.merge(partition.getTopic(), GroupLags.between(from, end), Long::sum);
                }
              });
          byTopic.forEach(
              (topic, lag) -> lags.add(new GroupLags.Lag(group.getGroup(), topic, lag)));
        });
    return new GroupLags(
        lags, List.copyOf(commits.keySet()), shares, offsets, System.currentTimeMillis(), complete);
  }

  private static OffsetQuery query(TopicPartition partition, OffsetQuery.Kind kind) {
    return Partitions.query(partition, kind).setIsolation(Isolation.READ_UNCOMMITTED).build();
  }
}
