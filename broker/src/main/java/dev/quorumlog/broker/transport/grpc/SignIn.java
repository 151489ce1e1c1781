package dev.quorumlog.broker.transport.grpc;

import static java.util.Objects.requireNonNull;

import dev.quorumlog.broker.service.api.Caller;
import dev.quorumlog.broker.service.api.Failures;
import dev.quorumlog.broker.service.security.Principal;
import dev.quorumlog.broker.service.security.SignIns;
import dev.quorumlog.v1.ErrorCode;
import io.grpc.Context;
import io.grpc.Contexts;
import io.grpc.ForwardingServerCallListener.SimpleForwardingServerCallListener;
import io.grpc.Grpc;
import io.grpc.Metadata;
import io.grpc.ServerCall;
import io.grpc.ServerCallHandler;
import io.grpc.ServerInterceptor;
import io.grpc.Status;
import io.grpc.health.v1.HealthGrpc;
import io.netty.util.concurrent.EventExecutor;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Holds each call until its password, token or certificate is checked. No message is asked for
 * before then. The health check alone is open, since probes carry no credentials and it tells only
 * SERVING or not.
 */
final class SignIn implements ServerInterceptor {
  private static final Context.Key<Principal> USER =
      Context.keyWithDefault("quorumlog-user", Principal.ANONYMOUS);
  private static final Metadata.Key<String> AUTHORIZATION =
      Metadata.Key.of("authorization", Metadata.ASCII_STRING_MARSHALLER);
  private static final Metadata.Key<String> ENCODING =
      Metadata.Key.of("grpc-encoding", Metadata.ASCII_STRING_MARSHALLER);
  private static final int OPEN_CALL_SECONDS = 5;

  /**
   * gRPC buffers a window of bytes for each held call, unseen by any limit. So when checks have to
   * queue, only this many calls wait for them.
   */
  private static final int MAX_HELD_WHILE_BUSY = 32;

  private final AtomicInteger heldCalls = new AtomicInteger();
  private final SignIns signIns;
  private final Supplier<EventExecutor> currentLoop;

  SignIn(SignIns signIns, Supplier<EventExecutor> currentLoop) {
    this.signIns = signIns;
    this.currentLoop = currentLoop;
  }

  /** Who has signed in for the call that is starting. */
  static Principal user() {
    return USER.get();
  }

  static boolean isOpen(String fullMethodName) {
    return fullMethodName.equals(HealthGrpc.SERVICE_NAME + "/Check");
  }

  @Override
  @SuppressWarnings("FutureReturnValueIgnored") // The callback deals with both outcomes.
  public <Q, R> ServerCall.Listener<Q> interceptCall(
      ServerCall<Q, R> call, Metadata headers, ServerCallHandler<Q, R> next) {
    EventExecutor loop = currentLoop.get();
    if (isOpen(call.getMethodDescriptor().getFullMethodName())) {
      // Its size is limited on the wire, which would say nothing of a compressed one.
      if (headers.containsKey(ENCODING) && !"identity".equals(headers.get(ENCODING))) {
        return CallContext.turnAway(
            call, ErrorCode.INVALID_REQUEST, "A health check cannot be compressed.");
      }
      return new Brief<>(call, next.startCall(call, headers), loop);
    }
    Caller stranger = CallContext.callerOf(call);
    CompletableFuture<Principal> checked =
        signIns.identify(
            headers.get(AUTHORIZATION),
            () -> requireNonNull(call.getAttributes().get(Grpc.TRANSPORT_ATTR_SSL_SESSION)),
            stranger.host(),
            stranger.port());
    Context context = Context.current();
    Function<Principal, ServerCall.Listener<Q>> start =
        user -> {
          Function<ServerCall<Q, R>, ServerCall.Listener<Q>> handler =
              admitted ->
                  Contexts.interceptCall(context.withValue(USER, user), admitted, headers, next);
          return user.expires()
              ? ExpiringCall.start(call, handler, user.expiresAtMillis(), loop)
              : handler.apply(call);
        };
    if (checked.isDone() && !checked.isCompletedExceptionally()) {
      return start.apply(checked.join());
    }
    if (!checked.isDone()
        && heldCalls.get() >= MAX_HELD_WHILE_BUSY
        && signIns.isBusy(stranger.host(), stranger.port())) {
      return CallContext.turnAway(
          call,
          ErrorCode.THROTTLING_QUOTA_EXCEEDED,
          "The broker is busy checking passwords. Try again.");
    }
    heldCalls.incrementAndGet();
    Held<Q> held = new Held<>();
    checked.whenCompleteAsync(
        (user, failure) -> {
          heldCalls.decrementAndGet();
          if (held.over) {
            return;
          }
          if (failure == null) {
            held.release(start.apply(user));
          } else {
            CallContext.refuse(call, Failures.refusalOf(failure));
          }
        },
        loop);
    return held;
  }

  /**
   * Keeps a call's events until it has a listener. A listener asks for a message as it is made, and
   * gRPC may hand that over at once.
   */
  private static final class Held<Q> extends ServerCall.Listener<Q> {
    private final Deque<Consumer<ServerCall.Listener<Q>>> early = new ArrayDeque<>();
    private ServerCall.@Nullable Listener<Q> listener;
    private boolean over;

    void release(ServerCall.Listener<Q> started) {
      while (!early.isEmpty()) {
        early.removeFirst().accept(started);
      }
      listener = started;
    }

    @Override
    public void onMessage(Q message) {
      pass(to -> to.onMessage(message));
    }

    @Override
    public void onHalfClose() {
      pass(ServerCall.Listener::onHalfClose);
    }

    @Override
    public void onReady() {
      pass(ServerCall.Listener::onReady);
    }

    @Override
    public void onCancel() {
      over = true;
      pass(ServerCall.Listener::onCancel);
    }

    @Override
    public void onComplete() {
      over = true;
      pass(ServerCall.Listener::onComplete);
    }

    private void pass(Consumer<ServerCall.Listener<Q>> event) {
      if (listener == null) {
        early.add(event);
      } else {
        event.accept(listener);
      }
    }
  }

  /** Keeps a stranger who never finishes a request from holding one of the listener's calls. */
  private static final class Brief<Q> extends SimpleForwardingServerCallListener<Q> {
    private final Future<?> deadline;

    Brief(ServerCall<Q, ?> call, ServerCall.Listener<Q> listener, EventExecutor loop) {
      super(listener);
      deadline =
          loop.schedule(
              () -> call.close(Status.DEADLINE_EXCEEDED, new Metadata()),
              OPEN_CALL_SECONDS,
              TimeUnit.SECONDS);
    }

    @Override
    public void onHalfClose() {
      if (deadline.cancel(false)) {
        super.onHalfClose();
      }
    }

    @Override
    public void onCancel() {
      deadline.cancel(false);
      super.onCancel();
    }

    @Override
    public void onComplete() {
      deadline.cancel(false);
      super.onComplete();
    }
  }
}
