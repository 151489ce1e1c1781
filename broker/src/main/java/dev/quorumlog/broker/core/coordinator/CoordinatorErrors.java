package dev.quorumlog.broker.core.coordinator;

import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.Refusal;
import java.util.function.UnaryOperator;

/**
 * How a kind of coordinator tells its callers to try again.
 *
 * @param ofTable turns a refusal of the table into one that the callers know
 */
public record CoordinatorErrors(Refusal notLeader, Refusal busy, UnaryOperator<Refusal> ofTable) {
  /** The two codes that Kafka's clients retry in every call to a coordinator. */
  public static CoordinatorErrors forClients(String subject, String partition) {
    Refusal notLeader =
        Refusals.of(
            ErrorCode.NOT_COORDINATOR,
            "This broker does not coordinate the %s now. Find the coordinator and try again."
                .formatted(subject));
    return new CoordinatorErrors(
        notLeader,
        unavailable("The coordinator has too many calls waiting. Try again shortly."),
        cause ->
            (cause.getCode() == ErrorCode.NOT_LEADER_OR_FOLLOWER
                    ? notLeader
                    : unavailable(
                        "The %s's %s is not available (%s): %s"
                            .formatted(subject, partition, cause.getCode(), cause.getMessage())))
                .toBuilder().setMayHaveBeenWritten(cause.getMayHaveBeenWritten()).build());
  }

  static Refusal unavailable(String message) {
    return Refusals.of(ErrorCode.COORDINATOR_NOT_AVAILABLE, message);
  }
}
