package dev.quorumlog.broker.transport.grpc;

import com.google.protobuf.Message;
import dev.quorumlog.broker.service.api.LoopCalls;
import dev.quorumlog.v1.Refusal;
import io.grpc.ServerCall;
import org.jspecify.annotations.Nullable;

/** A call that holds memory for an answer until its client has read it, or the call is over. */
abstract class AnsweringCall<R extends Message> extends ServerCall.Listener<byte[]> {
  final ServerCall<byte[], R> call;
  final CallContext context;
  final LoopCalls calls;
  Admission.@Nullable Charge unread;
  boolean over;

  AnsweringCall(ServerCall<byte[], R> call, CallContext context) {
    this.call = call;
    this.context = context;
    calls = context.calls();
  }

  @Override
  public final void onCancel() {
    onComplete();
  }

  @Override
  public void onComplete() {
    over = true;
    releaseUnread();
  }

  void releaseUnread() {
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

  void refuse(Refusal refusal) {
    if (!over) {
      over = true;
      CallContext.refuse(call, refusal);
    }
  }
}
