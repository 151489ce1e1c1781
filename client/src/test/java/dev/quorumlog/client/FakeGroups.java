package dev.quorumlog.client;

import static dev.quorumlog.client.FakeCluster.answer;
import static dev.quorumlog.client.FakeCluster.failure;

import dev.quorumlog.records.MemberEpochs;
import dev.quorumlog.v1.CommitOffsetsRequest;
import dev.quorumlog.v1.CommitOffsetsResponse;
import dev.quorumlog.v1.CommittedOffset;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.FetchOffsetsRequest;
import dev.quorumlog.v1.FetchOffsetsResponse;
import dev.quorumlog.v1.GroupsGrpc;
import dev.quorumlog.v1.HeartbeatRequest;
import dev.quorumlog.v1.HeartbeatResponse;
import dev.quorumlog.v1.JoinGroupRequest;
import dev.quorumlog.v1.JoinGroupResponse;
import dev.quorumlog.v1.LeaveGroupRequest;
import dev.quorumlog.v1.LeaveGroupResponse;
import dev.quorumlog.v1.MemberHeartbeatRequest;
import dev.quorumlog.v1.MemberHeartbeatResponse;
import dev.quorumlog.v1.MemberIdentity;
import dev.quorumlog.v1.SyncGroupRequest;
import dev.quorumlog.v1.SyncGroupResponse;
import io.grpc.stub.StreamObserver;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicInteger;

/** Coordinates a group of one member, whose rebalances and evictions the test decides. */
final class FakeGroups extends GroupsGrpc.GroupsImplBase {
  final Map<Integer, CommittedOffset> offsets = new ConcurrentHashMap<>();
  final Queue<ErrorCode> joinFailures = new ConcurrentLinkedQueue<>();
  final Queue<ErrorCode> commitFailures = new ConcurrentLinkedQueue<>();
  volatile String member = "";
  volatile ErrorCode heartbeatError = ErrorCode.NONE;
  volatile int generation;

  /** If not 0, a commit that names an earlier revision has been overtaken. */
  volatile long revision;

  volatile long lastRevision;

  /** What the coordinator assigns. While it is null, the cluster has only the classic protocol. */
  volatile List<Integer> assigned;

  volatile boolean awaitsPartitions;

  /** What the member last said that it holds. */
  volatile List<Integer> owned = List.of();

  final AtomicInteger heartbeats = new AtomicInteger();
  private int memberIds;

  long committed(int partition) {
    return offsets.containsKey(partition) ? offsets.get(partition).getOffset() : -1;
  }

  @Override
  public void memberHeartbeat(
      MemberHeartbeatRequest request, StreamObserver<MemberHeartbeatResponse> out) {
    List<Integer> partitions = assigned;
    MemberIdentity identity = request.getMember();
    if (partitions == null) {
      super.memberHeartbeat(request, out);
      return;
    }
    if (identity.getGeneration() == MemberEpochs.JOIN) {
      member = identity.getMemberId();
      generation++;
    } else if (!identity.getMemberId().equals(member)) {
      out.onError(failure(ErrorCode.UNKNOWN_MEMBER_ID, false));
      return;
    } else if (identity.getGeneration() == MemberEpochs.LEAVE) {
      member = "";
    }
    if (request.hasOwned()) {
      owned =
          request.getOwned().getTopicsList().stream()
              .flatMap(topic -> topic.getPartitionsList().stream())
              .toList();
    }
    heartbeats.incrementAndGet();
    var response =
        MemberHeartbeatResponse.newBuilder()
            .setMemberEpoch(generation)
            .setHeartbeatIntervalMs(10)
            .setAwaitsPartitions(awaitsPartitions);
    if (!partitions.isEmpty()) {
      response
          .getAssignmentBuilder()
          .addTopicsBuilder()
          .setTopic(FakeCluster.TOPIC)
          .addAllPartitions(partitions);
    }
    answer(out, response.build());
  }

  @Override
  public void joinGroup(JoinGroupRequest request, StreamObserver<JoinGroupResponse> out) {
    JoinGroupResponse.Builder response = JoinGroupResponse.newBuilder();
    if (!joinFailures.isEmpty()) {
      out.onError(failure(joinFailures.remove(), false));
    } else if (request.getMemberId().isEmpty()) {
      member = "member-" + ++memberIds;
      answer(out, response.setMemberId(member).setMemberIdRequired(true).build());
    } else if (!request.getMemberId().equals(member)) {
      out.onError(failure(ErrorCode.UNKNOWN_MEMBER_ID, false));
    } else {
      heartbeatError = ErrorCode.NONE;
      response
          .addMembersBuilder()
          .setMemberId(member)
          .setMetadata(request.getProtocols(0).getMetadata());
      answer(
          out,
          response.setMemberId(member).setLeaderId(member).setGeneration(++generation).build());
    }
  }

  @Override
  public void syncGroup(SyncGroupRequest request, StreamObserver<SyncGroupResponse> out) {
    answer(
        out,
        SyncGroupResponse.newBuilder()
            .setAssignment(request.getAssignmentsOrThrow(member))
            .build());
  }

  @Override
  public void heartbeat(HeartbeatRequest request, StreamObserver<HeartbeatResponse> out) {
    ErrorCode error = isCurrent(request.getMember()) ? heartbeatError : ErrorCode.UNKNOWN_MEMBER_ID;
    if (error == ErrorCode.NONE) {
      answer(out, HeartbeatResponse.getDefaultInstance());
    } else {
      out.onError(failure(error, false));
    }
  }

  @Override
  public void leaveGroup(LeaveGroupRequest request, StreamObserver<LeaveGroupResponse> out) {
    if (request.getMembers(0).getMemberId().equals(member)) {
      member = "";
    }
    answer(out, LeaveGroupResponse.getDefaultInstance());
  }

  @Override
  public void commitOffsets(
      CommitOffsetsRequest request, StreamObserver<CommitOffsetsResponse> out) {
    if (!commitFailures.isEmpty()) {
      out.onError(failure(commitFailures.remove(), false));
    } else if (request.hasMember() && !isCurrent(request.getMember())) {
      out.onError(failure(ErrorCode.UNKNOWN_MEMBER_ID, false));
    } else if (request.hasRevision() && request.getRevision() < revision) {
      var refused = CommitOffsetsResponse.newBuilder().setRevision(revision);
      request
          .getOffsetsList()
          .forEach(
              offset -> refused.addResultsBuilder().setCode(ErrorCode.COORDINATOR_NOT_AVAILABLE));
      answer(out, refused.build());
    } else {
      lastRevision = request.getRevision();
      request.getOffsetsList().forEach(offset -> offsets.put(offset.getPartition(), offset));
      answer(out, CommitOffsetsResponse.getDefaultInstance());
    }
  }

  @Override
  public void fetchOffsets(FetchOffsetsRequest request, StreamObserver<FetchOffsetsResponse> out) {
    answer(out, FetchOffsetsResponse.newBuilder().addAllOffsets(offsets.values()).build());
  }

  private boolean isCurrent(MemberIdentity identity) {
    return identity.getMemberId().equals(member) && identity.getGeneration() == generation;
  }
}
