package dev.quorumlog.broker.core.share;

import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.contract.call.Reply;
import dev.quorumlog.broker.contract.env.GroupId;
import dev.quorumlog.broker.core.cluster.Countdown;
import dev.quorumlog.broker.core.coordinator.MetadataCatchUp;
import dev.quorumlog.broker.core.group.ShareMembers;
import dev.quorumlog.broker.core.metadata.Topic;
import dev.quorumlog.v1.AlterShareOffsetsRequest;
import dev.quorumlog.v1.AlterShareOffsetsResponse;
import dev.quorumlog.v1.DeleteShareOffsetsRequest;
import dev.quorumlog.v1.DeleteShareOffsetsResponse;
import dev.quorumlog.v1.DescribeShareOffsetsRequest;
import dev.quorumlog.v1.DescribeShareOffsetsResponse;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.ListGivenUpRequest;
import dev.quorumlog.v1.ListGivenUpResponse;
import dev.quorumlog.v1.OffsetRun;
import dev.quorumlog.v1.Refusal;
import dev.quorumlog.v1.SharePosition;
import dev.quorumlog.v1.ShareProgress;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.function.Consumer;

/** What an operator asks of a share group's offsets. */
record ShareOffsets(SharePartitions partitions, ShareMembers members) {
  void describe(DescribeShareOffsetsRequest request, Reply<DescribeShareOffsetsResponse> reply) {
    members.require(request.getGroup());
    List<SharePartition> begun =
        partitions.of(request.getGroup()).stream()
            .filter(each -> each.progress.hasBegun())
            .toList();
    Countdown left =
        new Countdown(
            begun.size(),
            () -> {
              DescribeShareOffsetsResponse answer = described(request.getGroup(), begun);
              partitions.store(begun, reply.from(index -> answer));
            });
    begun.forEach(partition -> partition.lookahead.refresh(left::arrive));
  }

  void alter(AlterShareOffsetsRequest request, Reply<AlterShareOffsetsResponse> reply) {
    ShareLimits.checkCount("partitions in the call", request.getPositionsCount());
    String group = request.getGroup();
    Reply<List<Refusal>> results =
        reply.from(all -> AlterShareOffsetsResponse.newBuilder().addAllResults(all).build());
    members.create(
        group,
        reply.after(
            index ->
                change(
                    group,
                    request.getPositionsList(),
                    (position, current) -> place(group, position, current),
                    results)));
  }

  void delete(DeleteShareOffsetsRequest request, Reply<DeleteShareOffsetsResponse> reply) {
    ShareLimits.checkCount("topics in the call", request.getTopicsCount());
    String group = request.getGroup();
    change(
        group,
        request.getTopicsList(),
        (name, current) -> forget(group, topic(name, current)),
        reply.from(all -> DeleteShareOffsetsResponse.newBuilder().addAllResults(all).build()));
  }

  ListGivenUpResponse listGivenUp(ListGivenUpRequest request, boolean current) {
    members.require(request.getGroup());
    Topic topic = topic(request.getTopic(), current);
    var key = new ShareKey(request.getGroup(), log(topic, request.getPartition()));
    return ListGivenUpResponse.newBuilder()
        .addAllRuns(partitions.rows.givenUp(key).values())
        .build();
  }

  private DescribeShareOffsetsResponse described(String group, List<SharePartition> begun) {
    List<ShareProgress> all = new ArrayList<>();
    for (SharePartition partition : begun) {
      Topic topic = partitions.host.metadata().topic(partition.key.log().topic());
      if (topic != null && partition.progress.hasBegun()) {
        all.add(
            partition
                .progress
                .describe(topic.name(), partition.lookahead.endOffset())
                .setDeadLetterProblem(partition.deadLetters.problem())
                .build());
      }
    }
    all.sort(Comparator.comparing(each -> each.getPosition().getTopic()));
    return DescribeShareOffsetsResponse.newBuilder()
        .addAllPartitions(all)
        .setDeadLetterTopic(partitions.host.metadata().settings(group).deadLetterTopic())
        .build();
  }

  /** Makes a change for each item, once the metadata has had a chance to catch up. */
  private <T> void change(
      String group, List<T> items, BiConsumer<T, Boolean> change, Reply<List<Refusal>> reply) {
    Consumer<Boolean> changeAll =
        current -> {
          members.requireEmpty(group);
          List<Refusal> results = new ArrayList<>();
          for (T item : items) {
            try {
              change.accept(item, current);
              results.add(Refusal.getDefaultInstance());
            } catch (RefusedException e) {
              results.add(e.refusal());
            }
          }
          partitions.store(
              partitions.of(group),
              Reply.of(
                  index -> reply.done(results),
                  why -> reply.refuse(why.toBuilder().setMayHaveBeenWritten(true).build())));
        };
    partitions
        .host
        .router()
        .trySyncMetadata(current -> reply.runOrRefuse(() -> changeAll.accept(current)));
  }

  private void place(String group, SharePosition position, boolean current) {
    Topic topic = topic(position.getTopic(), current);
    long next = Math.max(position.getStartOffset(), position.getNextOffset());
    long from = position.getStartOffset();
    long count = 0;
    if (from < 0) {
      throw RefusedException.invalid("An offset cannot be below 0.");
    }
    for (OffsetRun run : position.getUnfinishedList()) {
      if (run.getFirstOffset() < from
          || run.getLastOffset() < run.getFirstOffset()
          || run.getLastOffset() >= next
          || run.getDeliveryCount() < 0
          || run.getDeliveryCount() >= Short.MAX_VALUE) {
        throw RefusedException.invalid(
            "Unfinished runs must rise, from start_offset to below next_offset, with counts from 0 to 32,766.");
      }
      from = run.getLastOffset() + 1;
      count += from - run.getFirstOffset();
    }
    ShareLimits.checkCount("unfinished records", count);
    partitions
        .findOrCreate(new ShareKey(group, log(topic, position.getPartition())))
        .place(topic, next, position.getUnfinishedList());
  }

  private void forget(String group, Topic topic) {
    List<SharePartition> read =
        partitions.of(group).stream()
            .filter(each -> each.key.log().topic() == topic.id() && each.progress.hasBegun())
            .toList();
    if (read.isEmpty()) {
      throw new RefusedException(
          ErrorCode.UNKNOWN_TOPIC_OR_PARTITION,
          "The group has no offsets in " + Refusals.quote(topic.name()) + ".");
    }
    read.forEach(SharePartition::forget);
  }

  private GroupId log(Topic topic, int partition) {
    return partitions.host.metadata().requireGroup("", topic.id(), partition);
  }

  private Topic topic(String name, boolean current) {
    Topic topic = partitions.host.metadata().topic(name);
    if (topic == null || topic.isInternal()) {
      throw new RefusedException(current ? Refusals.unknownTopic(name) : MetadataCatchUp.LAGGING);
    }
    return topic;
  }
}
