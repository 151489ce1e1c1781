package dev.quorumlog.broker.transport.grpc;

import static java.util.Objects.requireNonNull;

import dev.quorumlog.broker.service.api.TransferMemory;
import dev.quorumlog.v1.ErrorCode;
import io.grpc.Context;
import io.grpc.ForwardingServerCall.SimpleForwardingServerCall;
import io.grpc.ForwardingServerCallListener.SimpleForwardingServerCallListener;
import io.grpc.Metadata;
import io.grpc.ServerCall;
import io.grpc.ServerCallHandler;
import io.grpc.ServerInterceptor;
import io.grpc.ServerStreamTracer;
import io.grpc.Status;
import java.util.concurrent.Executor;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Bounds the calls in progress, and the bytes of messages that have only partly arrived, which gRPC
 * holds where no handler can see them.
 */
final class CallLimits extends ServerStreamTracer.Factory implements ServerInterceptor {
  private static final Context.Key<Meter> METER = Context.key("quorumlog-meter");

  /** A message this small is never refused: the limit on calls bounds those. */
  private static final int UNCOUNTED_BYTES = 4096;

  /** Calls that need no sign-in are counted apart, so that strangers cannot use up the rest. */
  private static final int MAX_OPEN_CALLS = 256;

  /** gRPC's reflection stops reading a client that does not read, and holds a window for each. */
  private static final int MAX_REFLECTION_STREAMS = 64;

  /** Calls that share a limit. */
  private record Kind(String name, int limit, Allowance places) {
    Kind(String name, int limit) {
      this(name, limit, new Allowance(limit));
    }
  }

  private final Kind openCalls = new Kind("health checks", MAX_OPEN_CALLS);
  private final Kind reflection = new Kind("reflection streams", MAX_REFLECTION_STREAMS);
  private final Kind calls;
  private final TransferMemory arriving;
  private final Supplier<? extends Executor> currentLoop;

  CallLimits(int maxCalls, long maxArrivingBytes, Supplier<? extends Executor> currentLoop) {
    this.currentLoop = currentLoop;
    calls = new Kind("calls", maxCalls);
    arriving = new TransferMemory(maxArrivingBytes, System::nanoTime);
  }

  @Override
  public ServerStreamTracer newServerStreamTracer(String method, Metadata headers) {
    if (SignIn.isOpen(method)) {
      return new Meter(openCalls);
    }
    return new Meter(method.startsWith("grpc.reflection.") ? reflection : calls);
  }

  @Override
  public <Q, R> ServerCall.Listener<Q> interceptCall(
      ServerCall<Q, R> call, Metadata headers, ServerCallHandler<Q, R> next) {
    Meter meter = requireNonNull(METER.get());
    if (!meter.kind.places().tryTake(1)) {
      return CallContext.turnAway(
          call,
          ErrorCode.THROTTLING_QUOTA_EXCEEDED,
          "The broker has %d %s in progress, which is its limit."
              .formatted(meter.kind.limit(), meter.kind.name()));
    }

    meter.call = call;
    meter.loop = currentLoop.get();
    ServerCall<Q, R> guarded =
        new SimpleForwardingServerCall<>(call) {
          @Override
          public void sendMessage(R message) {
            if (!meter.refused) {
              super.sendMessage(message);
            }
          }

          @Override
          public void close(Status status, Metadata trailers) {
            if (!meter.refused) {
              meter.answered = true;
              super.close(status, trailers);
            }
          }
        };
    return new SimpleForwardingServerCallListener<>(next.startCall(guarded, headers)) {
      @Override
      public void onMessage(Q message) {
        if (!meter.refused) {
          meter.delivered = true;
          super.onMessage(message);
        }
      }

      @Override
      public void onHalfClose() {
        if (!meter.refused) {
          super.onHalfClose();
        }
      }
    };
  }

  /** Called on the event loop of its call's connection. */
  private final class Meter extends ServerStreamTracer {
    private final Kind kind;

    /** A call that needs no sign-in gets none of the shared memory. */
    private final boolean staysSmall;

    private final TransferMemory.Share share = arriving.newShare(this::refuseSoon);
    private volatile @Nullable ServerCall<?, ?> call;
    private volatile @Nullable Executor loop;
    private long arrivedBytes;
    private volatile boolean refused;
    private boolean closed;
    private boolean answered;
    private boolean delivered;

    Meter(Kind kind) {
      this.kind = kind;
      staysSmall = kind.equals(openCalls);
    }

    @Override
    public Context filterContext(Context context) {
      return context.withValue(METER, this);
    }

    @Override
    public void inboundWireSize(long bytes) {
      if (refused || closed) {
        return;
      }
      if (arrivedBytes + bytes <= UNCOUNTED_BYTES
          || (!staysSmall && share.tryReceive(uncounted(bytes)))) {
        arrivedBytes += bytes;
      } else {
        refuseSoon();
      }
    }

    /** Any thread may call this. */
    private void refuseSoon() {
      ServerCall<?, ?> toRefuse = call;
      Executor owner = loop;
      if (toRefuse != null && owner != null) {
        refused = true;
        owner.execute(() -> refuse(toRefuse));
      }
    }

    @Override
    public void inboundMessageRead(int sequence, long wireBytes, long plainBytes) {
      if (counted() > 0) {
        share.release();
      }
      arrivedBytes = 0;
    }

    @Override
    public void streamClosed(Status status) {
      closed = true;
      inboundMessageRead(0, 0, 0);
      if (call != null) {
        kind.places().giveBack(1);
      }
    }

    private long counted() {
      return arrivedBytes <= UNCOUNTED_BYTES ? 0 : arrivedBytes;
    }

    private long uncounted(long more) {
      return arrivedBytes + more - counted();
    }

    private void refuse(ServerCall<?, ?> toRefuse) {
      if (!closed && !answered) {
        answered = true;
        // Earlier requests may be under way, and will now get no answer.
        CallContext.refuse(
            toRefuse, Admission.NO_MEMORY.toBuilder().setMayHaveBeenWritten(delivered).build());
      }
    }
  }
}
