package dev.quorumlog.broker.transport.kafka.group;

import static java.util.concurrent.CompletableFuture.completedFuture;

import com.google.common.base.Strings;
import com.google.protobuf.UnsafeByteOperations;
import dev.quorumlog.broker.contract.call.GroupOperations;
import dev.quorumlog.broker.contract.call.TransactionOperations;
import dev.quorumlog.broker.transport.kafka.exchange.ClusterView.Reachable;
import dev.quorumlog.broker.transport.kafka.exchange.Exchange;
import dev.quorumlog.broker.transport.kafka.exchange.FanOut;
import dev.quorumlog.broker.transport.kafka.exchange.Outcome;
import dev.quorumlog.broker.transport.kafka.wire.Codes;
import dev.quorumlog.v1.DescribeTransactionRequest;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.GroupMember;
import dev.quorumlog.v1.GroupProtocol;
import dev.quorumlog.v1.HeartbeatRequest;
import dev.quorumlog.v1.JoinGroupRequest;
import dev.quorumlog.v1.JoinGroupResponse;
import dev.quorumlog.v1.LeaveGroupRequest;
import dev.quorumlog.v1.MemberIdentity;
import dev.quorumlog.v1.Refusal;
import dev.quorumlog.v1.SyncGroupRequest;
import java.util.Iterator;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.common.message.FindCoordinatorRequestData;
import org.apache.kafka.common.message.FindCoordinatorResponseData;
import org.apache.kafka.common.message.FindCoordinatorResponseData.Coordinator;
import org.apache.kafka.common.message.HeartbeatRequestData;
import org.apache.kafka.common.message.HeartbeatResponseData;
import org.apache.kafka.common.message.JoinGroupRequestData;
import org.apache.kafka.common.message.JoinGroupRequestData.JoinGroupRequestProtocol;
import org.apache.kafka.common.message.JoinGroupResponseData;
import org.apache.kafka.common.message.JoinGroupResponseData.JoinGroupResponseMember;
import org.apache.kafka.common.message.LeaveGroupRequestData;
import org.apache.kafka.common.message.LeaveGroupResponseData;
import org.apache.kafka.common.message.LeaveGroupResponseData.MemberResponse;
import org.apache.kafka.common.message.SyncGroupRequestData;
import org.apache.kafka.common.message.SyncGroupRequestData.SyncGroupRequestAssignment;
import org.apache.kafka.common.message.SyncGroupResponseData;
import org.jspecify.annotations.Nullable;

/** FindCoordinator, JoinGroup, SyncGroup, Heartbeat and LeaveGroup. */
public final class Membership {
  private static final byte GROUP_KEY = 0;
  private static final byte TRANSACTION_KEY = 1;
  private static final int FIRST_FIND_WITH_MANY_KEYS = 4;
  private static final int FIRST_JOIN_THAT_ASKS_FOR_AN_ID = 4;
  private static final int FIRST_JOIN_WITH_NULL_PROTOCOL = 7;
  private static final int FIRST_JOIN_THAT_CAN_SKIP = 9;
  private static final int FIRST_LEAVE_WITH_MANY_MEMBERS = 3;

  private Membership() {}

  public static CompletableFuture<FindCoordinatorResponseData> findCoordinator(
      Exchange exchange, FindCoordinatorRequestData request) {
    FindCoordinatorResponseData answer = new FindCoordinatorResponseData();
    if (exchange.version() >= FIRST_FIND_WITH_MANY_KEYS) {
      return FanOut.each(
              request.coordinatorKeys(), key -> coordinator(exchange, request.keyType(), key))
          .thenApply(answer::setCoordinators);
    }
    return coordinator(exchange, request.keyType(), request.key())
        .thenApply(
            found ->
                answer
                    .setErrorCode(found.errorCode())
                    .setErrorMessage(found.errorMessage())
                    .setNodeId(found.nodeId())
                    .setHost(found.host())
                    .setPort(found.port()));
  }

  private static CompletableFuture<Coordinator> coordinator(
      Exchange exchange, byte keyType, String key) {
    Coordinator answer = new Coordinator().setKey(key).setNodeId(-1).setPort(-1);
    if (keyType != GROUP_KEY && keyType != TRANSACTION_KEY) {
      return completedFuture(
          answer
              .setErrorCode(Codes.of(ErrorCode.UNSUPPORTED_VERSION))
              .setErrorMessage("quorumlog has coordinators only for groups and transactions."));
    }
    return (keyType == GROUP_KEY
            ? exchange.findCoordinator(key)
            : exchange.call(
                TransactionOperations.FIND_TRANSACTION_COORDINATOR,
                DescribeTransactionRequest.newBuilder().setTransactionalId(key).build()))
        .thenApply(
            outcome -> {
              if (outcome.isRefused()) {
                // librdkafka, which asks in the older form, hides the reason for any other error.
                boolean untilUpgraded =
                    outcome.refusal().getCode() == ErrorCode.UNSUPPORTED_VERSION
                        && exchange.version() < FIRST_FIND_WITH_MANY_KEYS;
                return answer
                    .setErrorCode(
                        untilUpgraded
                            ? Codes.of(ErrorCode.TRANSACTIONAL_ID_AUTHORIZATION_FAILED)
                            : Codes.ofGroup(outcome.refusal()))
                    .setErrorMessage(Codes.message(outcome.refusal()));
              }
              Reachable broker = Reachable.of(outcome.value());
              return answer.setNodeId(broker.id()).setHost(broker.host()).setPort(broker.port());
            });
  }

  public static CompletableFuture<JoinGroupResponseData> join(
      Exchange exchange, JoinGroupRequestData request) {
    JoinGroupRequest.Builder join =
        JoinGroupRequest.newBuilder()
            .setGroup(request.groupId())
            .setMemberId(request.memberId())
            .setSessionTimeoutMs(request.sessionTimeoutMs())
            .setRebalanceTimeoutMs(
                exchange.version() == 0 ? request.sessionTimeoutMs() : request.rebalanceTimeoutMs())
            .setProtocolType(request.protocolType())
            .setClientId(exchange.clientId())
            .setRequireMemberId(exchange.version() >= FIRST_JOIN_THAT_ASKS_FOR_AN_ID);
    if (request.groupInstanceId() != null) {
      join.setInstanceId(request.groupInstanceId());
    }
    for (JoinGroupRequestProtocol protocol : request.protocols()) {
      join.addProtocols(
          GroupProtocol.newBuilder()
              .setName(protocol.name())
              .setMetadata(UnsafeByteOperations.unsafeWrap(protocol.metadata())));
    }
    String memberId = request.memberId();
    return exchange
        .call(GroupOperations.JOIN_GROUP, join.build())
        .thenApply(outcome -> joined(outcome, memberId, exchange.version()));
  }

  private static JoinGroupResponseData joined(
      Outcome<JoinGroupResponse> outcome, String memberId, short version) {
    JoinGroupResponseData answer =
        new JoinGroupResponseData()
            .setProtocolName(version >= FIRST_JOIN_WITH_NULL_PROTOCOL ? null : "");
    JoinGroupResponse joined = outcome.value();
    if (outcome.isRefused()) {
      return answer.setErrorCode(Codes.ofRebalance(outcome.refusal())).setMemberId(memberId);
    }
    answer.setMemberId(joined.getMemberId());
    if (joined.getMemberIdRequired()) {
      return answer.setErrorCode(Codes.of(ErrorCode.MEMBER_ID_REQUIRED));
    }
    answer
        .setGenerationId(joined.getGeneration())
        .setProtocolType(joined.getProtocolType())
        .setProtocolName(joined.getProtocolName());
    if (joined.getSkipAssignment() && version < FIRST_JOIN_THAT_CAN_SKIP) {
      // An older client skips the assignment only if it believes that another member leads.
      return answer.setLeader(joined.getLeaderId() + "-replaced");
    }
    for (GroupMember member : joined.getMembersList()) {
      answer
          .members()
          .add(
              new JoinGroupResponseMember()
                  .setMemberId(member.getMemberId())
                  .setGroupInstanceId(member.hasInstanceId() ? member.getInstanceId() : null)
                  .setMetadata(member.getMetadata().toByteArray()));
    }
    return answer.setLeader(joined.getLeaderId()).setSkipAssignment(joined.getSkipAssignment());
  }

  public static CompletableFuture<SyncGroupResponseData> sync(
      Exchange exchange, SyncGroupRequestData request) {
    SyncGroupRequest.Builder sync =
        SyncGroupRequest.newBuilder()
            .setGroup(request.groupId())
            .setMember(
                member(request.memberId(), request.groupInstanceId(), request.generationId()));
    if (request.protocolType() != null) {
      sync.setProtocolType(request.protocolType());
    }
    if (request.protocolName() != null) {
      sync.setProtocolName(request.protocolName());
    }
    for (SyncGroupRequestAssignment assignment : request.assignments()) {
      sync.putAssignments(
          assignment.memberId(), UnsafeByteOperations.unsafeWrap(assignment.assignment()));
    }
    return exchange
        .call(GroupOperations.SYNC_GROUP, sync.build())
        .thenApply(
            outcome ->
                new SyncGroupResponseData()
                    .setErrorCode(Codes.ofRebalance(outcome.refusal()))
                    .setProtocolType(Strings.emptyToNull(outcome.value().getProtocolType()))
                    .setProtocolName(Strings.emptyToNull(outcome.value().getProtocolName()))
                    .setAssignment(outcome.value().getAssignment().toByteArray()));
  }

  public static CompletableFuture<HeartbeatResponseData> heartbeat(
      Exchange exchange, HeartbeatRequestData request) {
    // Commits are not forwarded, and some clients look for the coordinator only when this fails.
    HeartbeatRequest heartbeat =
        HeartbeatRequest.newBuilder()
            .setCoordinatorOnly(true)
            .setGroup(request.groupId())
            .setMember(
                member(request.memberId(), request.groupInstanceId(), request.generationId()))
            .build();
    return exchange
        .call(GroupOperations.HEARTBEAT, heartbeat)
        .thenApply(
            outcome -> new HeartbeatResponseData().setErrorCode(Codes.ofGroup(outcome.refusal())));
  }

  public static CompletableFuture<LeaveGroupResponseData> leave(
      Exchange exchange, LeaveGroupRequestData request) {
    boolean many = exchange.version() >= FIRST_LEAVE_WITH_MANY_MEMBERS;
    LeaveGroupRequest.Builder leave = LeaveGroupRequest.newBuilder().setGroup(request.groupId());
    if (many) {
      request
          .members()
          .forEach(
              leaving ->
                  leave.addMembers(member(leaving.memberId(), leaving.groupInstanceId(), -1)));
    } else {
      leave.addMembers(member(request.memberId(), null, -1));
    }
    return exchange
        .call(GroupOperations.LEAVE_GROUP, leave.build())
        .thenApply(
            outcome -> {
              LeaveGroupResponseData answer = new LeaveGroupResponseData();
              if (outcome.isRefused() || !many) {
                return answer.setErrorCode(
                    Codes.ofGroup(outcome.refusalOr(left -> left.getResults(0))));
              }
              Iterator<Refusal> results = outcome.value().getResultsList().iterator();
              for (LeaveGroupRequestData.MemberIdentity leaving : request.members()) {
                answer
                    .members()
                    .add(
                        new MemberResponse()
                            .setMemberId(leaving.memberId())
                            .setGroupInstanceId(leaving.groupInstanceId())
                            .setErrorCode(Codes.ofGroup(results.next())));
              }
              return answer;
            });
  }

  static MemberIdentity member(String memberId, @Nullable String instanceId, int generation) {
    MemberIdentity.Builder member =
        MemberIdentity.newBuilder().setMemberId(memberId).setGeneration(generation);
    if (instanceId != null) {
      member.setInstanceId(instanceId);
    }
    return member.build();
  }
}
