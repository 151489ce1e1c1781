package dev.quorumlog.broker.transport.grpc;

import com.google.protobuf.Message;
import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.Refusal;
import io.grpc.ServerCall;
import org.jspecify.annotations.Nullable;

/** A call that takes one request, and holds memory for an answer until its client has read it. */
abstract class OneRequestCall<R extends Message> extends ServerCall.Listener<byte[]> {
  final ServerCall<byte[], R> call;
  final CallContext context;
  Admission.@Nullable Charge unread;
  boolean over;
  private boolean requested;

  OneRequestCall(ServerCall<byte[], R> call, CallContext context) {
    this.call = call;
    this.context = context;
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

  @Override
  public final void onCancel() {
    onComplete();
  }

  @Override
  public final void onComplete() {
    over = true;
    releaseUnread();
  }

  final void releaseUnread() {
    if (unread != null) {
      unread.release();
      unread = null;
    }
  }

  /** Drops the call and what is queued on it. {@code empty} is its answers' default instance. */
  final void giveWay(R empty) {
    if (!over) {
      onComplete();
      StreamReset.reset(call, empty);
    }
  }

  final void refuse(Refusal refusal) {
    if (!over) {
      over = true;
      CallContext.refuse(call, refusal);
    }
  }
}
