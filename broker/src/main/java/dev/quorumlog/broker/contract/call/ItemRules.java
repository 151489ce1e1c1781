package dev.quorumlog.broker.contract.call;

import static dev.quorumlog.v1.AclRule.Operation.DELETE;
import static dev.quorumlog.v1.AclRule.Operation.DESCRIBE;
import static dev.quorumlog.v1.AclRule.Operation.READ;
import static dev.quorumlog.v1.AclRule.Operation.WRITE;
import static dev.quorumlog.v1.AclRule.Resource.GROUP;
import static dev.quorumlog.v1.AclRule.Resource.TOPIC;
import static dev.quorumlog.v1.AclRule.Resource.TRANSACTIONAL_ID;

import dev.quorumlog.broker.contract.call.Operation.Next;
import dev.quorumlog.v1.CommitOffsetsRequest;
import dev.quorumlog.v1.CommitOffsetsResponse;
import dev.quorumlog.v1.CommittedOffset;
import dev.quorumlog.v1.CreateTopicsRequest;
import dev.quorumlog.v1.CreateTopicsResponse;
import dev.quorumlog.v1.CreatedTopic;
import dev.quorumlog.v1.DeleteOffsetsRequest;
import dev.quorumlog.v1.DeleteOffsetsResponse;
import dev.quorumlog.v1.DescribeGroupRequest;
import dev.quorumlog.v1.DescribeGroupResponse;
import dev.quorumlog.v1.FetchOffsetsRequest;
import dev.quorumlog.v1.FetchOffsetsResponse;
import dev.quorumlog.v1.GroupMember;
import dev.quorumlog.v1.GroupSummary;
import dev.quorumlog.v1.GroupType;
import dev.quorumlog.v1.ListGroupsRequest;
import dev.quorumlog.v1.ListGroupsResponse;
import dev.quorumlog.v1.ListOffsetsRequest;
import dev.quorumlog.v1.ListOffsetsResponse;
import dev.quorumlog.v1.PartitionRead;
import dev.quorumlog.v1.PartitionSet;
import dev.quorumlog.v1.ReadRequest;
import dev.quorumlog.v1.ReadResponse;
import dev.quorumlog.v1.ReadResult;
import dev.quorumlog.v1.Refusal;
import dev.quorumlog.v1.TopicPartition;
import dev.quorumlog.v1.TopicPartitions;
import dev.quorumlog.v1.WriteResult;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Rules for calls about many topics or groups, where each is refused or left out by itself. */
public final class ItemRules {
  private ItemRules() {}

  public static CompletableFuture<List<WriteResult>> append(
      Permit permit, List<BatchWrite> request, Next<List<BatchWrite>, List<WriteResult>> next) {
    var writes = new ItemFilter<>(request, write -> check(permit, write));
    return writes.refusesAny()
        ? writes.pass(next, (write, refusal) -> Refusals.ofWrite(refusal).build())
        : next.apply(request);
  }

  private static @Nullable Refusal check(Permit permit, BatchWrite write) {
    BatchWrite.Transaction transaction = write.transaction();
    Refusal refusal =
        transaction == null ? null : permit.check(WRITE, TRANSACTIONAL_ID, transaction.id());
    return refusal != null ? refusal : permit.checkTopic(WRITE, write.topic(), write.topicId());
  }

  static CompletableFuture<ReadResponse> fetchBatches(
      Permit permit, ReadRequest request, Next<ReadRequest, ReadResponse> next) {
    var reads = new ItemFilter<>(request.getReadsList(), read -> check(permit, read));
    if (!reads.refusesAny()) {
      return next.apply(request);
    }
    // Any refusal ends the wait.
    var rest = request.toBuilder().clearMaxWaitMs().clearReads().addAllReads(reads.allowed());
    return next.apply(rest.build())
        .thenApply(
            answer -> reads.merge(answer.getResultsList(), (read, refusal) -> unread(refusal)))
        .thenApply(results -> ReadResponse.newBuilder().addAllResults(results).build());
  }

  /** An answer without what its caller has lost the right to while it waited. */
  public static ReadResponse stillReadable(
      Permit permit, ReadRequest request, ReadResponse answer) {
    var checked = answer.toBuilder();
    for (int index = 0; index < request.getReadsCount(); index++) {
      Refusal refusal =
          answer.getResults(index).getBatchesCount() == 0
              ? null
              : check(permit, request.getReads(index));
      if (refusal != null) {
        checked.setResults(index, unread(refusal));
      }
    }
    return checked.build();
  }

  static CompletableFuture<ListOffsetsResponse> listOffsets(
      Permit permit,
      ListOffsetsRequest request,
      Next<ListOffsetsRequest, ListOffsetsResponse> next) {
    var queries =
        new ItemFilter<>(
            request.getQueriesList(), query -> permit.checkSight(TOPIC, query.getTopic()));
    return next.apply(request.toBuilder().clearQueries().addAllQueries(queries.allowed()).build())
        .thenApply(
            answer -> queries.merge(answer.getAnswersList(), (query, why) -> Refusals.ofQuery(why)))
        .thenApply(answers -> ListOffsetsResponse.newBuilder().addAllAnswers(answers).build());
  }

  static CompletableFuture<CreateTopicsResponse> createTopics(
      Permit permit,
      CreateTopicsRequest request,
      Next<CreateTopicsRequest, CreateTopicsResponse> next) {
    var topics =
        new ItemFilter<>(request.getTopicsList(), topic -> permit.checkCreating(topic.getName()));
    return topics
        .pass(
            allowed ->
                next.apply(request.toBuilder().clearTopics().addAllTopics(allowed).build())
                    .thenApply(CreateTopicsResponse::getTopicsList),
            (topic, why) ->
                CreatedTopic.newBuilder().setName(topic.getName()).setRefusal(why).build())
        .thenApply(results -> CreateTopicsResponse.newBuilder().addAllTopics(results).build());
  }

  static CompletableFuture<CommitOffsetsResponse> commitOffsets(
      Permit permit,
      CommitOffsetsRequest request,
      Next<CommitOffsetsRequest, CommitOffsetsResponse> next) {
    permit.require(READ, GROUP, request.getGroup());
    var offsets =
        new ItemFilter<>(
            request.getOffsetsList(), offset -> permit.check(READ, TOPIC, offset.getTopic()));
    if (!offsets.refusesAny()) {
      return next.apply(request);
    }
    var answer = CommitOffsetsResponse.newBuilder();
    return offsets
        .pass(
            allowed ->
                next.apply(request.toBuilder().clearOffsets().addAllOffsets(allowed).build())
                    .thenApply(part -> answer.mergeFrom(part).getResultsList()),
            (offset, why) -> why)
        .thenApply(results -> answer.clearResults().addAllResults(results).build());
  }

  static CompletableFuture<DeleteOffsetsResponse> deleteOffsets(
      Permit permit,
      DeleteOffsetsRequest request,
      Next<DeleteOffsetsRequest, DeleteOffsetsResponse> next) {
    permit.require(DELETE, GROUP, request.getGroup());
    var partitions =
        new ItemFilter<>(
            request.getPartitionsList(),
            partition -> permit.check(READ, TOPIC, partition.getTopic()));
    return next.apply(
            request.toBuilder().clearPartitions().addAllPartitions(partitions.allowed()).build())
        .thenApply(answer -> partitions.merge(answer.getResultsList(), (partition, why) -> why))
        .thenApply(results -> DeleteOffsetsResponse.newBuilder().addAllResults(results).build());
  }

  /** An offset has no refusal of its own, so naming a hidden topic fails the whole call. */
  static CompletableFuture<FetchOffsetsResponse> fetchOffsets(
      Permit permit,
      FetchOffsetsRequest request,
      Next<FetchOffsetsRequest, FetchOffsetsResponse> next) {
    Permit.throwIfAny(permit.checkSight(GROUP, request.getGroup()));
    request
        .getPartitionsList()
        .forEach(partition -> Permit.throwIfAny(permit.checkSight(TOPIC, partition.getTopic())));
    return next.apply(request)
        .thenApply(
            answer ->
                answer.toBuilder()
                    .clearOffsets()
                    .addAllOffsets(
                        permit.visible(TOPIC, answer.getOffsetsList(), CommittedOffset::getTopic))
                    .clearUnstable()
                    .addAllUnstable(
                        permit.visible(TOPIC, answer.getUnstableList(), TopicPartition::getTopic))
                    .build());
  }

  static CompletableFuture<ListGroupsResponse> listGroups(
      Permit permit, ListGroupsRequest request, Next<ListGroupsRequest, ListGroupsResponse> next) {
    if (permit.rights().allowOnCluster(DESCRIBE)) {
      return next.apply(request);
    }
    return next.apply(request)
        .thenApply(
            answer ->
                answer.toBuilder()
                    .clearGroups()
                    .addAllGroups(
                        permit.visible(GROUP, answer.getGroupsList(), GroupSummary::getGroup))
                    .build());
  }

  /** A classic group's topics are in its members' own bytes, which Kafka hands out as they are. */
  static CompletableFuture<DescribeGroupResponse> describeGroup(
      Permit permit,
      DescribeGroupRequest request,
      Next<DescribeGroupRequest, DescribeGroupResponse> next) {
    Permit.throwIfAny(permit.checkSight(GROUP, request.getGroup()));
    return next.apply(request)
        .thenApply(
            group ->
                group.getType() == GroupType.GROUP_TYPE_CLASSIC ? group : visible(permit, group));
  }

  private static DescribeGroupResponse visible(Permit permit, DescribeGroupResponse whole) {
    var group = whole.toBuilder().clearMembers();
    for (GroupMember member : whole.getMembersList()) {
      PartitionSet assigned = visible(permit, member.getAssigned());
      PartitionSet target = visible(permit, member.getTarget());
      if (!assigned.equals(member.getAssigned()) || !target.equals(member.getTarget())) {
        group.setTopicsHidden(true);
      }
      group.addMembers(
          member.toBuilder()
              .setAssigned(assigned)
              .setTarget(target)
              .clearTopics()
              .addAllTopics(permit.visible(TOPIC, member.getTopicsList(), name -> name))
              .clearPartitions()
              .addAllPartitions(
                  permit.visible(TOPIC, member.getPartitionsList(), TopicPartition::getTopic)));
    }
    return group.build();
  }

  private static PartitionSet visible(Permit permit, PartitionSet whole) {
    return whole.toBuilder()
        .clearTopics()
        .addAllTopics(permit.visible(TOPIC, whole.getTopicsList(), TopicPartitions::getTopic))
        .build();
  }

  private static @Nullable Refusal check(Permit permit, PartitionRead read) {
    return permit.checkTopic(READ, read.getTopic(), read.getTopicId());
  }

  private static ReadResult unread(Refusal refusal) {
    return ReadResult.newBuilder().setRefusal(refusal).build();
  }
}
