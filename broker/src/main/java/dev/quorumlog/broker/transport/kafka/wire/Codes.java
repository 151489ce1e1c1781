package dev.quorumlog.broker.transport.kafka.wire;

import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.Refusal;
import org.jspecify.annotations.Nullable;

/**
 * Turns refusals into Kafka's error codes. A client knows a few codes for each API and takes any
 * other as fatal, so a passing failure gets the code that makes that API's clients try again.
 */
public final class Codes {
  public static final short NONE = 0;
  public static final short FETCH_SESSION_ID_NOT_FOUND = 70;
  public static final short INVALID_FETCH_SESSION_EPOCH = 71;
  public static final short UNSUPPORTED_COMPRESSION_TYPE = 76;
  public static final short MISMATCHED_ENDPOINT_TYPE = 114;
  public static final short UNSUPPORTED_ENDPOINT_TYPE = 115;
  public static final short SHARE_SESSION_NOT_FOUND = 122;
  public static final short INVALID_SHARE_SESSION_EPOCH = 123;
  public static final short REBOOTSTRAP_REQUIRED = 129;
  public static final short SHARE_SESSION_LIMIT_REACHED = 133;

  private static final short UNKNOWN_SERVER_ERROR = -1;
  private static final int MAX_MESSAGE_CHARS = 2000;

  private Codes() {}

  public static boolean isRefusal(Refusal refusal) {
    return refusal.getCodeValue() != ErrorCode.NONE_VALUE;
  }

  public static short of(ErrorCode code) {
    return switch (code) {
      case UNKNOWN_SERVER_ERROR, UNRECOGNIZED -> UNKNOWN_SERVER_ERROR;
      // NOT_CONTROLLER would make a client retry in silence until its own deadline.
      case CONTROLLER_NOT_AVAILABLE -> of(ErrorCode.BROKER_NOT_AVAILABLE);
      case LOG_TRUNCATED -> of(ErrorCode.OFFSET_OUT_OF_RANGE);
      default -> (short) code.getNumber();
    };
  }

  public static short of(Refusal refusal) {
    boolean unknownOutcome =
        refusal.getCode() == ErrorCode.CONTROLLER_NOT_AVAILABLE && refusal.getMayHaveBeenWritten();
    return of(unknownOutcome ? ErrorCode.REQUEST_TIMED_OUT : refusal.getCode());
  }

  public static short ofWrite(Refusal refusal) {
    return switch (refusal.getCode()) {
      case BROKER_NOT_AVAILABLE, CONTROLLER_NOT_AVAILABLE, LEADER_NOT_AVAILABLE ->
          of(ErrorCode.NOT_LEADER_OR_FOLLOWER);
      // As Kafka does, since no client expects these in the answer to a Produce.
      case PRODUCER_FENCED -> of(ErrorCode.INVALID_PRODUCER_EPOCH);
      case TRANSACTION_ABORTABLE -> of(ErrorCode.INVALID_TXN_STATE);
      case UNSUPPORTED_FOR_MESSAGE_FORMAT -> of(ErrorCode.INVALID_RECORD);
      case THROTTLING_QUOTA_EXCEEDED, NETWORK_EXCEPTION -> of(ErrorCode.REQUEST_TIMED_OUT);
      default -> of(refusal);
    };
  }

  public static short ofRead(Refusal refusal) {
    return isPassing(refusal) ? of(ErrorCode.NOT_LEADER_OR_FOLLOWER) : of(refusal);
  }

  public static short ofGroup(Refusal refusal) {
    return isPassing(refusal) || refusal.getCode() == ErrorCode.KAFKA_STORAGE_ERROR
        ? of(ErrorCode.COORDINATOR_NOT_AVAILABLE)
        : of(refusal);
  }

  /** Sarama keeps its coordinator after COORDINATOR_NOT_AVAILABLE to a JoinGroup or SyncGroup. */
  public static short ofRebalance(Refusal refusal) {
    short code = ofGroup(refusal);
    return code == ErrorCode.COORDINATOR_NOT_AVAILABLE_VALUE ? of(ErrorCode.NOT_COORDINATOR) : code;
  }

  public static short ofTopic(Refusal refusal) {
    return isPassing(refusal) ? of(ErrorCode.LEADER_NOT_AVAILABLE) : of(refusal);
  }

  /** The refusal's text, or null if there is no refusal. */
  public static @Nullable String message(Refusal refusal) {
    String message = refusal.getMessage();
    return isRefusal(refusal)
        ? message.substring(0, Math.min(message.length(), MAX_MESSAGE_CHARS))
        : null;
  }

  private static boolean isPassing(Refusal refusal) {
    return switch (refusal.getCode()) {
      case BROKER_NOT_AVAILABLE,
          CONTROLLER_NOT_AVAILABLE,
          LEADER_NOT_AVAILABLE,
          NETWORK_EXCEPTION,
          NOT_CONTROLLER,
          NOT_ENOUGH_REPLICAS,
          NOT_ENOUGH_REPLICAS_AFTER_APPEND,
          NOT_LEADER_OR_FOLLOWER,
          OFFSET_NOT_AVAILABLE,
          REQUEST_TIMED_OUT,
          THROTTLING_QUOTA_EXCEEDED ->
          true;
      default -> false;
    };
  }
}
