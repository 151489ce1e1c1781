package dev.quorumlog.broker.transport.grpc;

import com.google.protobuf.Any;
import com.google.rpc.ErrorInfo;
import dev.quorumlog.broker.service.api.Failures;
import dev.quorumlog.v1.Refusal;
import io.grpc.StatusRuntimeException;
import io.grpc.protobuf.StatusProto;

/** Turns refusals into gRPC's canonical statuses, as {@code common.proto} describes. */
final class Statuses {
  /** The message travels twice in the trailers, one of them escaped, and clients take 8 KiB. */
  private static final int MAX_MESSAGE_BYTES = 1500;

  private Statuses() {}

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
            .setCode(Failures.statusOf(refusal.getCode()).getNumber())
            .setMessage(message)
            .addDetails(Any.pack(info.build()))
            .build());
  }
}
