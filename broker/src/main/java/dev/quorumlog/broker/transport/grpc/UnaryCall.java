package dev.quorumlog.broker.transport.grpc;

import com.google.protobuf.Message;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.service.api.Caller;
import dev.quorumlog.v1.ReceiveRequest;
import dev.quorumlog.v1.ReceiveResponse;
import io.grpc.Metadata;
import io.grpc.ServerCall;
import io.grpc.Status;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiFunction;
import org.jspecify.annotations.Nullable;

/** One request and its answer, each charged to the memory budget while the listener holds it. */
final class UnaryCall<Q extends Message, R extends Message> extends OneRequestCall<R> {
  /** Smaller messages skip the budget, so that a heartbeat never queues behind records. */
  private static final int SMALL_BYTES = 4096;

  /**
   * One method.
   *
   * @param onlyReads its answer may be dropped for lack of memory, since asking again is harmless
   */
  record Method<Q, R>(
      Q emptyRequest, boolean onlyReads, BiFunction<Caller, Q, CompletableFuture<R>> invoke) {}

  private final Method<Q, R> method;
  private @Nullable Q request;

  UnaryCall(ServerCall<byte[], R> call, CallContext context, Method<Q, R> method) {
    super(call, context);
    this.method = method;
  }

  @Override
  void onRequest(byte[] bytes) {
    if (bytes.length <= SMALL_BYTES) {
      invoke(bytes, null);
    } else if (!context.requests().admit(bytes.length, calls.loop(), it -> invoke(bytes, it))) {
      refuse(Admission.NO_MEMORY);
    }
  }

  @Override
  public void onReady() {
    if (unread != null && call.isReady()) {
      onComplete();
      call.close(Status.OK, new Metadata());
    }
  }

  private void invoke(byte[] bytes, Admission.@Nullable Charge charge) {
    Runnable release = charge == null ? () -> {} : charge::release;
    calls.when(
        start(bytes),
        answer -> {
          release.run();
          admit(answer);
        },
        refusal -> {
          release.run();
          refuse(refusal);
        });
  }

  private CompletableFuture<R> start(byte[] bytes) {
    if (over) {
      return CompletableFuture.failedFuture(new RefusedException(Admission.NO_MEMORY));
    }
    try {
      Q parsed = Requests.parse(method.emptyRequest(), bytes);
      request = parsed instanceof ReceiveRequest ? parsed : null;
      return method.invoke().apply(calls.caller(), parsed);
    } catch (RuntimeException e) {
      return CompletableFuture.failedFuture(e);
    }
  }

  private void admit(R answer) {
    int size = answer.getSerializedSize();
    if (size <= SMALL_BYTES || over) {
      send(answer, null);
    } else if (!context.answers().admit(size, calls.loop(), charge -> send(answer, charge))) {
      if (method.onlyReads()) {
        refuse(Admission.NO_MEMORY);
      } else {
        send(answer, null);
      }
    }
  }

  private void send(R answer, Admission.@Nullable Charge charge) {
    if (over) {
      if (request instanceof ReceiveRequest asked && answer instanceof ReceiveResponse locked) {
        UnsentDeliveries.giveBack(calls, asked, locked);
      }
      unread = charge;
      onComplete();
      return;
    }
    call.setOnReadyThreshold(SMALL_BYTES);
    call.sendHeaders(new Metadata());
    call.sendMessage(StreamReset.sendable(answer));
    if (charge == null) {
      call.close(Status.OK, new Metadata());
      return;
    }
    // A closed call cannot be reset, so it stays open until its answer has left.
    unread = charge;
    R empty = StreamReset.emptyLike(answer);
    charge.awaitClient(() -> giveWay(empty));
    onReady();
  }
}
