package dev.quorumlog.broker.transport.grpc;

import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.Refusal;
import io.grpc.ForwardingServerCall.SimpleForwardingServerCall;
import io.grpc.ForwardingServerCallListener;
import io.grpc.Metadata;
import io.grpc.ServerCall;
import io.grpc.Status;
import io.netty.util.concurrent.EventExecutor;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;

/**
 * Ends a call when its token does. The client is told that it may try again, since it may well have
 * a newer token by then. To the handler it looks as if the client had cancelled.
 */
final class ExpiringCall<Q, R> extends SimpleForwardingServerCall<Q, R> {
  private static final Refusal EXPIRED =
      Refusals.uncertain(
          ErrorCode.NETWORK_EXCEPTION, "The call's token has expired. Call again with a new one.");

  private boolean closed;
  private boolean expired;

  private ExpiringCall(ServerCall<Q, R> call) {
    super(call);
  }

  static <Q, R> ServerCall.Listener<Q> start(
      ServerCall<Q, R> call,
      Function<ServerCall<Q, R>, ServerCall.Listener<Q>> handler,
      long expiresAtMillis,
      EventExecutor loop) {
    var expiring = new ExpiringCall<>(call);
    ServerCall.Listener<Q> listener = handler.apply(expiring);
    Future<?> end =
        loop.schedule(
            () -> expiring.expire(listener),
            expiresAtMillis - System.currentTimeMillis(),
            TimeUnit.MILLISECONDS);
    return new ForwardingServerCallListener<>() {
      @Override
      protected ServerCall.Listener<Q> delegate() {
        return expiring.expired ? new ServerCall.Listener<>() {} : listener;
      }

      @Override
      public void onCancel() {
        end.cancel(false);
        super.onCancel();
      }

      @Override
      public void onComplete() {
        end.cancel(false);
        super.onComplete();
      }
    };
  }

  @Override
  public void sendHeaders(Metadata headers) {
    if (!expired) {
      super.sendHeaders(headers);
    }
  }

  @Override
  public void sendMessage(R message) {
    if (!expired) {
      super.sendMessage(message);
    }
  }

  @Override
  public void close(Status status, Metadata trailers) {
    if (!closed) {
      closed = true;
      super.close(status, trailers);
    }
  }

  private void expire(ServerCall.Listener<Q> listener) {
    if (!closed) {
      expired = true;
      CallContext.refuse(this, EXPIRED);
      listener.onCancel();
    }
  }
}
