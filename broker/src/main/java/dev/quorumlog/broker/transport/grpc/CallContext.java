package dev.quorumlog.broker.transport.grpc;

import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.service.api.Caller;
import dev.quorumlog.broker.service.api.LoopCalls;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.Refusal;
import io.grpc.Grpc;
import io.grpc.Metadata;
import io.grpc.ServerCall;
import io.grpc.StatusRuntimeException;
import java.util.Objects;

/**
 * What one call works with. All calls of the listener share its memory.
 *
 * @param sentAhead a flow-control window for each stream that the listener has stopped reading
 * @param calls its loop is that of the call's connection; the call's state is touched nowhere else
 */
record CallContext(LoopCalls calls, Admission requests, Admission answers, Allowance sentAhead) {
  static Caller callerOf(ServerCall<?, ?> call) {
    return Caller.at(call.getAttributes().get(Grpc.TRANSPORT_ATTR_REMOTE_ADDR)).as(SignIn.user());
  }

  static void refuse(ServerCall<?, ?> call, Refusal refusal) {
    StatusRuntimeException error = Statuses.of(refusal);
    call.close(
        error.getStatus(), Objects.requireNonNullElseGet(error.getTrailers(), Metadata::new));
  }

  /** Refuses a call that has no listener yet, and gives one that ignores it. */
  static <Q> ServerCall.Listener<Q> turnAway(ServerCall<Q, ?> call, ErrorCode code, String why) {
    refuse(call, Refusals.of(code, why));
    return new ServerCall.Listener<>() {};
  }
}
