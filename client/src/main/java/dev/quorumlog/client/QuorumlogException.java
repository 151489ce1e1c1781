package dev.quorumlog.client;

import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.Refusal;
import org.jspecify.annotations.Nullable;

/** A call or a record failed, after whatever retries could help. */
public final class QuorumlogException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  private final ErrorCode code;
  private final String detail;
  private final boolean mayHaveBeenWritten;

  public QuorumlogException(ErrorCode code, String detail, boolean mayHaveBeenWritten) {
    this(code, detail, mayHaveBeenWritten, null);
  }

  QuorumlogException(
      ErrorCode code, String detail, boolean mayHaveBeenWritten, @Nullable Throwable cause) {
    super(
        code.name() + ": " + detail + (mayHaveBeenWritten ? " (may have been written)" : ""),
        cause);
    this.code = code;
    this.detail = detail;
    this.mayHaveBeenWritten = mayHaveBeenWritten;
  }

  /** Makes an exception of a refusal that came as one result among many. */
  public static QuorumlogException of(Refusal refusal) {
    ErrorCode code =
        refusal.getCode() == ErrorCode.UNRECOGNIZED
            ? ErrorCode.UNKNOWN_SERVER_ERROR
            : refusal.getCode();
    return new QuorumlogException(code, refusal.getMessage(), refusal.getMayHaveBeenWritten());
  }

  /** The error, under Kafka's name for it where Kafka has one. */
  public ErrorCode code() {
    return code;
  }

  /** The cause and what to do: the message without the error's name and the outcome. */
  public String detail() {
    return detail;
  }

  /** False means that the write definitely did not happen, in any of its attempts. */
  public boolean mayHaveBeenWritten() {
    return mayHaveBeenWritten;
  }

  /** Whether the cause may pass by itself, as a failover or a full buffer does. */
  public boolean isRetriable() {
    return switch (code) {
      case LEADER_NOT_AVAILABLE,
          NOT_LEADER_OR_FOLLOWER,
          REQUEST_TIMED_OUT,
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
          KAFKA_STORAGE_ERROR,
          FENCED_LEADER_EPOCH,
          UNKNOWN_LEADER_EPOCH,
          OFFSET_NOT_AVAILABLE,
          THROTTLING_QUOTA_EXCEEDED ->
          true;
      default -> false;
    };
  }

  /** A broker that has not yet heard of a new topic says this too, so it is not final at once. */
  boolean isUnknownTopic() {
    return code == ErrorCode.UNKNOWN_TOPIC_OR_PARTITION || code == ErrorCode.UNKNOWN_TOPIC_ID;
  }

  QuorumlogException withOutcome(boolean uncertain) {
    return new QuorumlogException(code, detail, uncertain, getCause());
  }

  static void throwIfRefused(Refusal refusal) {
    if (refusal.getCode() != ErrorCode.NONE) {
      throw of(refusal);
    }
  }
}
