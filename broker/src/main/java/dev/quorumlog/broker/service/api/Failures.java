package dev.quorumlog.broker.service.api;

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
      case LEADER_NOT_AVAILABLE,
          NOT_LEADER_OR_FOLLOWER,
          BROKER_NOT_AVAILABLE,
          NETWORK_EXCEPTION,
          REQUEST_TIMED_OUT,
          COORDINATOR_LOAD_IN_PROGRESS,
          COORDINATOR_NOT_AVAILABLE,
          NOT_COORDINATOR,
          NOT_ENOUGH_REPLICAS,
          NOT_ENOUGH_REPLICAS_AFTER_APPEND,
          NOT_CONTROLLER,
          CONTROLLER_NOT_AVAILABLE,
          UNKNOWN_LEADER_EPOCH,
          OFFSET_NOT_AVAILABLE,
          KAFKA_STORAGE_ERROR,
          THROTTLING_QUOTA_EXCEEDED ->
          true;
      default -> false;
    };
  }

  /** The refusal that it carries. Anything else is a bug: it is logged, and its outcome unknown. */
  public static Refusal refusalOf(Throwable failure) {
    Throwable cause =
        failure instanceof CompletionException && failure.getCause() != null
            ? failure.getCause()
            : failure;
    if (cause instanceof RefusedException refused) {
      return refused.refusal();
    }
    log.error("A call failed", cause);
    return Refusals.uncertain(
        ErrorCode.UNKNOWN_SERVER_ERROR, "The broker failed to answer. Its log has the cause.");
  }
}
