package dev.quorumlog.broker.transport.http.console;

import dev.quorumlog.broker.contract.call.GroupOperations;
import dev.quorumlog.broker.contract.call.ShareOperations;
import dev.quorumlog.broker.service.api.Api;
import dev.quorumlog.broker.service.api.Caller;
import dev.quorumlog.broker.service.api.Partitions;
import dev.quorumlog.broker.transport.http.monitor.GroupLags;
import dev.quorumlog.v1.CommittedOffset;
import dev.quorumlog.v1.DescribeGroupRequest;
import dev.quorumlog.v1.DescribeGroupResponse;
import dev.quorumlog.v1.DescribeShareOffsetsRequest;
import dev.quorumlog.v1.DescribeShareOffsetsResponse;
import dev.quorumlog.v1.FetchOffsetsRequest;
import dev.quorumlog.v1.FetchOffsetsResponse;
import dev.quorumlog.v1.GroupMember;
import dev.quorumlog.v1.GroupType;
import dev.quorumlog.v1.Isolation;
import dev.quorumlog.v1.ListOffsetsRequest;
import dev.quorumlog.v1.OffsetAnswer;
import dev.quorumlog.v1.OffsetQuery;
import dev.quorumlog.v1.ShareProgress;
import dev.quorumlog.v1.TopicPartition;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.BiConsumer;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Finds out once, with a viewer's rights, how far one group has come in each partition. */
final class GroupProgress {
  /** What is not known is null. */
  static final class Standing {
    final TopicPartition partition;
    String member = "";
    ShareProgress share = ShareProgress.getDefaultInstance();
    @Nullable Long committed;

    /** Where it reads next: at its commit, or with none at the partition's start. */
    @Nullable Long position;

    @Nullable Long end;
    @Nullable Long lag;

    /** It has read all that is decided, and an open transaction comes next. */
    boolean isHeld;

    Standing(TopicPartition partition) {
      this.partition = partition;
    }
  }

  private final Api api;
  private final Caller caller;
  private final Executor worker;
  private final Map<TopicPartition, Standing> standings =
      new TreeMap<>(
          Comparator.comparing(TopicPartition::getTopic)
              .thenComparingInt(TopicPartition::getPartition));
  private DescribeGroupResponse group = DescribeGroupResponse.getDefaultInstance();
  private String deadLetterTopic = "";

  GroupProgress(Api api, Caller caller, Executor worker) {
    this.api = api;
    this.caller = caller;
    this.worker = worker;
  }

  /** Positions are read before ends, so that no lag is negative. */
  CompletableFuture<GroupView> view(String name, Paging partitions, Paging members) {
    var request = DescribeGroupRequest.newBuilder().setGroup(name).build();
    return api.call(caller, GroupOperations.DESCRIBE_GROUP, request)
        .thenComposeAsync(
            described -> {
              group = described;
              return group.getType() == GroupType.GROUP_TYPE_SHARE ? shared(name) : consumed(name);
            },
            worker)
        .thenCompose(found -> findHeld())
        .thenApplyAsync(
            found ->
                GroupView.of(
                    group, List.copyOf(standings.values()), deadLetterTopic, partitions, members),
            worker);
  }

  private CompletableFuture<Void> shared(String name) {
    var request = DescribeShareOffsetsRequest.newBuilder().setGroup(name).build();
    return api.call(caller, ShareOperations.DESCRIBE_OFFSETS, request)
        .thenAcceptAsync(this::add, worker);
  }

  private void add(DescribeShareOffsetsResponse described) {
    deadLetterTopic = described.getDeadLetterTopic();
    for (ShareProgress share : described.getPartitionsList()) {
      var at = share.getPosition();
      Standing standing = standing(Partitions.of(at.getTopic(), at.getPartition()));
      standing.share = share;
      standing.committed = at.getStartOffset();
      standing.position = at.getStartOffset();
      standing.end = share.hasEndOffset() ? share.getEndOffset() : null;
      standing.lag = share.hasLag() ? share.getLag() : null;
    }
  }

  private CompletableFuture<Void> consumed(String name) {
    var request = FetchOffsetsRequest.newBuilder().setGroup(name).build();
    return api.call(caller, GroupOperations.FETCH_OFFSETS, request)
        .thenAcceptAsync(this::add, worker)
        .thenCompose(
            added ->
                ask(
                    each -> each.position == null,
                    OffsetQuery.Kind.EARLIEST,
                    Isolation.READ_UNCOMMITTED,
                    (each, start) -> each.position = start.getOffset()))
        .thenCompose(
            started ->
                ask(
                    each -> true,
                    OffsetQuery.Kind.LATEST,
                    Isolation.READ_UNCOMMITTED,
                    (each, end) -> {
                      each.end = end.getOffset();
                      each.lag =
                          each.position == null ? null : GroupLags.between(each.position, end);
                    }));
  }

  private void add(FetchOffsetsResponse fetched) {
    for (CommittedOffset commit : fetched.getOffsetsList()) {
      Standing standing = standing(Partitions.of(commit.getTopic(), commit.getPartition()));
      standing.committed = commit.getOffset() < 0 ? null : commit.getOffset();
      standing.position = standing.committed;
    }
    for (GroupMember member : group.getMembersList()) {
      String name = member.getClientId().isEmpty() ? member.getMemberId() : member.getClientId();
      member.getPartitionsList().forEach(partition -> standing(partition).member = name);
    }
  }

  /** A group that stands beyond the stable offset reads uncommitted records, and waits for none. */
  private CompletableFuture<Void> findHeld() {
    return ask(
        each -> each.lag != null && each.lag > 0,
        OffsetQuery.Kind.LATEST,
        Isolation.READ_COMMITTED,
        (each, stable) ->
            each.isHeld =
                each.position != null
                    && each.end != null
                    && stable.getOffset() < each.end
                    && each.position <= stable.getOffset()
                    && GroupLags.between(each.position, stable) == 0);
  }

  private Standing standing(TopicPartition partition) {
    return standings.computeIfAbsent(partition, Standing::new);
  }

  /** {@code take} gets only the answers that are sure. */
  private CompletableFuture<Void> ask(
      Predicate<Standing> about,
      OffsetQuery.Kind kind,
      Isolation isolation,
      BiConsumer<Standing, OffsetAnswer> take) {
    List<Standing> asked = standings.values().stream().filter(about).toList();
    if (asked.isEmpty()) {
      return CompletableFuture.allOf();
    }
    var request = ListOffsetsRequest.newBuilder();
    asked.forEach(
        each -> request.addQueries(Partitions.query(each.partition, kind).setIsolation(isolation)));
    return api.listOffsets(caller, request.build())
        .thenAcceptAsync(
            answers -> {
              for (int index = 0; index < asked.size(); index++) {
                OffsetAnswer answer = answers.getAnswers(index);
                if (!answer.hasRefusal() && !answer.getIsLowerBound()) {
                  take.accept(asked.get(index), answer);
                }
              }
            },
            worker);
  }
}
