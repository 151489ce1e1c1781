package dev.quorumlog.broker.transport.grpc;

import com.google.protobuf.Message;
import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.v1.ErrorCode;
import io.grpc.ServerCall;

/** A call that takes one request. */
abstract class OneRequestCall<R extends Message> extends AnsweringCall<R> {
  private boolean requested;

  OneRequestCall(ServerCall<byte[], R> call, CallContext context) {
    super(call, context);
    call.request(1);
  }

  abstract void onRequest(byte[] bytes);

  @Override
  public final void onMessage(byte[] bytes) {
    // Unless it is asked for, a second message waits in gRPC uncounted. If it is, it ends the call.
    call.request(1);
    requested = true;
    onRequest(bytes);
  }

  @Override
  public final void onHalfClose() {
    if (!requested) {
      refuse(Refusals.of(ErrorCode.INVALID_REQUEST, "The call ended without a request."));
    }
  }
}
