package dev.quorumlog.broker.transport.grpc;

import com.google.protobuf.Any;
import com.google.rpc.ErrorInfo;
import dev.quorumlog.broker.service.api.Failures;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.Refusal;
import io.grpc.Status;
import io.grpc.StatusRuntimeException;
import io.grpc.protobuf.StatusProto;

/** Turns refusals into gRPC's canonical statuses, as {@code common.proto} describes. */
final class Statuses {
  /** The message travels twice in the trailers, one of them escaped, and clients take 8 KiB. */
  private static final int MAX_MESSAGE_BYTES = 1500;

  private Statuses() {}

  static StatusRuntimeException of(Throwable failure) {
    return of(Failures.refusalOf(failure));
  }

  static StatusRuntimeException of(Refusal refusal) {
    ErrorInfo.Builder info =
        ErrorInfo.newBuilder()
            .setDomain("quorumlog")
            .setReason(refusal.getCode().name())
            .putMetadata(
                "outcome",
                refusal.getMayHaveBeenWritten() ? "may_have_been_written" : "not_written");
    if (refusal.hasLeader()) {
      info.putMetadata("leader", Integer.toString(refusal.getLeader().getBrokerId()));
    }
    String message =
        refusal.getMessageBytes().size() <= MAX_MESSAGE_BYTES
            ? refusal.getMessage()
            : refusal.getMessageBytes().substring(0, MAX_MESSAGE_BYTES).toStringUtf8() + "...";
    return StatusProto.toStatusRuntimeException(
        com.google.rpc.Status.newBuilder()
            .setCode(codeOf(refusal.getCode()).value())
            .setMessage(message)
            .addDetails(Any.pack(info.build()))
            .build());
  }

  /** Has no default, so that the compiler finds a new error that lacks a status. */
  static Status.Code codeOf(ErrorCode code) {
    return switch (code) {
      case OFFSET_OUT_OF_RANGE, LOG_TRUNCATED -> Status.Code.OUT_OF_RANGE;
      case UNKNOWN_TOPIC_OR_PARTITION,
          UNKNOWN_TOPIC_ID,
          GROUP_ID_NOT_FOUND,
          RESOURCE_NOT_FOUND,
          BROKER_ID_NOT_REGISTERED ->
          Status.Code.NOT_FOUND;
      case TOPIC_ALREADY_EXISTS, DUPLICATE_RESOURCE, DUPLICATE_SEQUENCE_NUMBER ->
          Status.Code.ALREADY_EXISTS;
      case LEADER_NOT_AVAILABLE,
          NOT_LEADER_OR_FOLLOWER,
          BROKER_NOT_AVAILABLE,
          NETWORK_EXCEPTION,
          COORDINATOR_LOAD_IN_PROGRESS,
          COORDINATOR_NOT_AVAILABLE,
          NOT_COORDINATOR,
          NOT_ENOUGH_REPLICAS,
          NOT_ENOUGH_REPLICAS_AFTER_APPEND,
          NOT_CONTROLLER,
          CONTROLLER_NOT_AVAILABLE,
          UNKNOWN_LEADER_EPOCH,
          OFFSET_NOT_AVAILABLE,
          PREFERRED_LEADER_NOT_AVAILABLE,
          ELIGIBLE_LEADERS_NOT_AVAILABLE ->
          Status.Code.UNAVAILABLE;
      case REQUEST_TIMED_OUT -> Status.Code.DEADLINE_EXCEEDED;
      case CORRUPT_MESSAGE,
          MESSAGE_TOO_LARGE,
          OFFSET_METADATA_TOO_LARGE,
          INVALID_TOPIC_EXCEPTION,
          INVALID_REQUIRED_ACKS,
          INVALID_GROUP_ID,
          INVALID_SESSION_TIMEOUT,
          INVALID_COMMIT_OFFSET_SIZE,
          INVALID_TIMESTAMP,
          INVALID_PARTITIONS,
          INVALID_REPLICATION_FACTOR,
          INVALID_REPLICA_ASSIGNMENT,
          INVALID_CONFIG,
          INVALID_REQUEST,
          INVALID_RECORD,
          UNACCEPTABLE_CREDENTIAL,
          UNSUPPORTED_FOR_MESSAGE_FORMAT ->
          Status.Code.INVALID_ARGUMENT;
      case ILLEGAL_GENERATION,
          UNKNOWN_MEMBER_ID,
          REBALANCE_IN_PROGRESS,
          OUT_OF_ORDER_SEQUENCE_NUMBER,
          INVALID_PRODUCER_EPOCH,
          UNKNOWN_PRODUCER_ID,
          FENCED_LEADER_EPOCH,
          FENCED_INSTANCE_ID ->
          Status.Code.ABORTED;
      case INCONSISTENT_GROUP_PROTOCOL,
          POLICY_VIOLATION,
          REASSIGNMENT_IN_PROGRESS,
          NO_REASSIGNMENT_IN_PROGRESS,
          NON_EMPTY_GROUP,
          MEMBER_ID_REQUIRED,
          ELECTION_NOT_NEEDED,
          GROUP_SUBSCRIBED_TO_TOPIC ->
          Status.Code.FAILED_PRECONDITION;
      case KAFKA_STORAGE_ERROR, GROUP_MAX_SIZE_REACHED, THROTTLING_QUOTA_EXCEEDED ->
          Status.Code.RESOURCE_EXHAUSTED;
      case TOPIC_AUTHORIZATION_FAILED, GROUP_AUTHORIZATION_FAILED, CLUSTER_AUTHORIZATION_FAILED ->
          Status.Code.PERMISSION_DENIED;
      case SASL_AUTHENTICATION_FAILED, SSL_HANDSHAKE_FAILED -> Status.Code.UNAUTHENTICATED;
      case UNSUPPORTED_VERSION -> Status.Code.UNIMPLEMENTED;
      case NONE, UNKNOWN_SERVER_ERROR, UNRECOGNIZED -> Status.Code.INTERNAL;
    };
  }
}
