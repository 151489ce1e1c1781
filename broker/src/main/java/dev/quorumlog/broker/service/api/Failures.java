package dev.quorumlog.broker.service.api;

import com.google.rpc.Code;
import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.Refusal;
import java.util.concurrent.CompletionException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Reads the failure of one of {@link Api}'s futures. */
public final class Failures {
  private static final Logger log = LoggerFactory.getLogger(Failures.class);

  private Failures() {}

  /** Whether waiting may cure a refusal, as an election or a busy moment passes. */
  public static boolean mayPass(Refusal refusal) {
    return switch (refusal.getCode()) {
      case REQUEST_TIMED_OUT, KAFKA_STORAGE_ERROR, THROTTLING_QUOTA_EXCEEDED -> true;
      case PREFERRED_LEADER_NOT_AVAILABLE, ELIGIBLE_LEADERS_NOT_AVAILABLE -> false;
      default -> statusOf(refusal.getCode()) == Code.UNAVAILABLE;
    };
  }

  /**
   * The canonical status of an error. Has no default, so that the compiler finds a new error that
   * lacks a status.
   */
  public static Code statusOf(ErrorCode code) {
    return switch (code) {
      case OFFSET_OUT_OF_RANGE, LOG_TRUNCATED -> Code.OUT_OF_RANGE;
      case UNKNOWN_TOPIC_OR_PARTITION,
          UNKNOWN_TOPIC_ID,
          GROUP_ID_NOT_FOUND,
          TRANSACTIONAL_ID_NOT_FOUND,
          RESOURCE_NOT_FOUND,
          BROKER_ID_NOT_REGISTERED ->
          Code.NOT_FOUND;
      case TOPIC_ALREADY_EXISTS, DUPLICATE_RESOURCE, DUPLICATE_SEQUENCE_NUMBER ->
          Code.ALREADY_EXISTS;
      case LEADER_NOT_AVAILABLE,
          NOT_LEADER_OR_FOLLOWER,
          BROKER_NOT_AVAILABLE,
          NETWORK_EXCEPTION,
          COORDINATOR_LOAD_IN_PROGRESS,
          COORDINATOR_NOT_AVAILABLE,
          NOT_COORDINATOR,
          CONCURRENT_TRANSACTIONS,
          UNSTABLE_OFFSET_COMMIT,
          NOT_ENOUGH_REPLICAS,
          NOT_ENOUGH_REPLICAS_AFTER_APPEND,
          NOT_CONTROLLER,
          CONTROLLER_NOT_AVAILABLE,
          UNKNOWN_LEADER_EPOCH,
          OFFSET_NOT_AVAILABLE,
          PREFERRED_LEADER_NOT_AVAILABLE,
          ELIGIBLE_LEADERS_NOT_AVAILABLE ->
          Code.UNAVAILABLE;
      case REQUEST_TIMED_OUT -> Code.DEADLINE_EXCEEDED;
      case CORRUPT_MESSAGE,
          MESSAGE_TOO_LARGE,
          OFFSET_METADATA_TOO_LARGE,
          INVALID_TOPIC_EXCEPTION,
          INVALID_REQUIRED_ACKS,
          INVALID_GROUP_ID,
          UNSUPPORTED_ASSIGNOR,
          INVALID_REGULAR_EXPRESSION,
          INVALID_SESSION_TIMEOUT,
          INVALID_COMMIT_OFFSET_SIZE,
          INVALID_TIMESTAMP,
          INVALID_TRANSACTION_TIMEOUT,
          INVALID_PARTITIONS,
          INVALID_REPLICATION_FACTOR,
          INVALID_REPLICA_ASSIGNMENT,
          INVALID_CONFIG,
          INVALID_REQUEST,
          INVALID_RECORD,
          UNACCEPTABLE_CREDENTIAL,
          UNSUPPORTED_SASL_MECHANISM,
          UNSUPPORTED_FOR_MESSAGE_FORMAT ->
          Code.INVALID_ARGUMENT;
      case ILLEGAL_GENERATION,
          UNKNOWN_MEMBER_ID,
          REBALANCE_IN_PROGRESS,
          OUT_OF_ORDER_SEQUENCE_NUMBER,
          INVALID_PRODUCER_EPOCH,
          INVALID_PRODUCER_ID_MAPPING,
          INVALID_TXN_STATE,
          PRODUCER_FENCED,
          TRANSACTION_ABORTABLE,
          OPERATION_NOT_ATTEMPTED,
          UNKNOWN_PRODUCER_ID,
          FENCED_LEADER_EPOCH,
          FENCED_MEMBER_EPOCH,
          INVALID_RECORD_STATE,
          STALE_MEMBER_EPOCH,
          UNRELEASED_INSTANCE_ID,
          FENCED_INSTANCE_ID ->
          Code.ABORTED;
      case INCONSISTENT_GROUP_PROTOCOL,
          POLICY_VIOLATION,
          REASSIGNMENT_IN_PROGRESS,
          NO_REASSIGNMENT_IN_PROGRESS,
          NON_EMPTY_GROUP,
          MEMBER_ID_REQUIRED,
          ELECTION_NOT_NEEDED,
          GROUP_SUBSCRIBED_TO_TOPIC ->
          Code.FAILED_PRECONDITION;
      case KAFKA_STORAGE_ERROR, GROUP_MAX_SIZE_REACHED, THROTTLING_QUOTA_EXCEEDED ->
          Code.RESOURCE_EXHAUSTED;
      case TOPIC_AUTHORIZATION_FAILED,
          GROUP_AUTHORIZATION_FAILED,
          TRANSACTIONAL_ID_AUTHORIZATION_FAILED,
          CLUSTER_AUTHORIZATION_FAILED ->
          Code.PERMISSION_DENIED;
      case SASL_AUTHENTICATION_FAILED, SSL_HANDSHAKE_FAILED -> Code.UNAUTHENTICATED;
      case UNSUPPORTED_VERSION -> Code.UNIMPLEMENTED;
      case NONE, UNKNOWN_SERVER_ERROR, UNRECOGNIZED -> Code.INTERNAL;
    };
  }

  /** What a future failed with, without the wrapper that a later stage adds. */
  public static Throwable causeOf(Throwable failure) {
    return failure instanceof CompletionException && failure.getCause() != null
        ? failure.getCause()
        : failure;
  }

  /** The refusal that it carries. Anything else is a bug: it is logged, and its outcome unknown. */
  public static Refusal refusalOf(Throwable failure) {
    Throwable cause = causeOf(failure);
    if (cause instanceof RefusedException refused) {
      return refused.refusal();
    }
    log.error("A call failed", cause);
    return Refusals.uncertain(
        ErrorCode.UNKNOWN_SERVER_ERROR, "The broker failed to answer. Its log has the cause.");
  }
}
