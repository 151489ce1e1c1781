package dev.quorumlog.broker.transport.grpc;

import dev.quorumlog.broker.contract.call.BatchWrite;
import dev.quorumlog.broker.contract.call.ItemFilter;
import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.service.api.LoopCalls;
import dev.quorumlog.broker.service.api.Pacing;
import dev.quorumlog.broker.service.quota.Meter;
import dev.quorumlog.broker.service.quota.Quotas.Flow;
import dev.quorumlog.records.CheckedBatch;
import dev.quorumlog.records.InvalidBatchException;
import dev.quorumlog.v1.Acks;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.Refusal;
import dev.quorumlog.v1.WriteResponse;
import dev.quorumlog.v1.WriteResult;
import io.grpc.Metadata;
import io.grpc.ServerCall;
import io.grpc.Status;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Appends a stream's batches in order. It asks gRPC for the next request only when this one has its
 * memory and the client is reading its answers, so a client that outruns the node is held back by
 * HTTP/2 flow control. What it sends ahead meanwhile is held too, so only so many streams may be
 * paused; the others go on reading, and refuse.
 */
final class ProduceStream extends ServerCall.Listener<RawWrite> {
  static final int MAX_IN_FLIGHT = 1024;

  /** How long a stream that may not be paused can leave its answers unread. */
  private static final int UNREAD_MILLIS = 2000;

  /** What the node holds for each batch, besides its bytes. */
  private static final int PART_BYTES = 256;

  private final ServerCall<RawWrite, WriteResponse> call;
  private final CallContext context;
  private final LoopCalls calls;
  private int inFlight;

  /** A request has been asked for, or has come and is waiting for memory. */
  private boolean reading;

  /** How the stream will end, once every request that it took has its answer. */
  private @Nullable Runnable ending;

  private boolean paused;
  private boolean resting;
  private boolean refusing;
  private @Nullable Future<?> unreadTimer;
  private boolean over;

  ProduceStream(ServerCall<RawWrite, WriteResponse> call, CallContext context) {
    this.call = call;
    this.context = context;
    calls = context.calls();
    call.sendHeaders(new Metadata());
    advance();
  }

  @Override
  public void onMessage(RawWrite request) {
    Refusal unreadable = request.unreadable();
    if (unreadable != null && ending == null) {
      ending = () -> CallContext.refuse(call, unreadable);
    }
    if (ending != null) {
      // The rest is read and dropped, or it would pile up in gRPC.
      call.request(1);
      advance();
      return;
    }
    inFlight++;
    long bytes = request.sizeBytes() + (long) PART_BYTES * request.parts().size();
    Meter meter = meter();
    if (refusing && meter.debtMillis() > 0) {
      reading = false;
      Refusal overQuota = Pacing.overQuota(Flow.PRODUCE, meter.debtMillis()).refusal();
      answer(request, refused(request.parts().size(), overQuota));
      return;
    }
    rest(meter.charge(request.sizeBytes()));
    if (!admit(request, bytes)) {
      reading = false;
      answer(request, refused(request.parts().size(), Admission.NO_MEMORY));
    }
  }

  private Meter meter() {
    return Pacing.meter(calls.api(), calls.caller(), Flow.PRODUCE);
  }

  /** Reads nothing more for so long or, if the stream may not be paused, refuses meanwhile. */
  private void rest(int millis) {
    resting = millis > 0 && !over && pause();
    refusing = millis > 0 && !resting;
    if (resting) {
      calls.after(
          millis,
          () -> {
            resting = false;
            advance();
          });
    }
  }

  private boolean admit(RawWrite request, long bytes) {
    Admission requests = context.requests();
    Consumer<Admission.Charge> then = charge -> append(request, charge);
    return inFlight <= MAX_IN_FLIGHT
        && !over
        && (requests.admitAtOnce(bytes, calls.loop(), then)
            || (pause() && requests.admit(bytes, calls.loop(), then)));
  }

  @Override
  public void onReady() {
    advance();
  }

  @Override
  public void onHalfClose() {
    if (ending == null) {
      ending = () -> call.close(Status.OK, new Metadata());
    }
    advance();
  }

  @Override
  public void onCancel() {
    onComplete();
  }

  @Override
  public void onComplete() {
    over = true;
    resume();
  }

  private void append(RawWrite request, Admission.Charge charge) {

    List<BatchWrite> writes = new ArrayList<>(request.parts().size());
    var parts = new ItemFilter<>(request.parts(), part -> check(request, part, writes));
    Consumer<List<WriteResult>> ended =
        results -> {
          charge.release();
          answer(request, parts.merge(results, (part, why) -> Refusals.ofWrite(why).build()));
        };
    int sent = writes.size();
    calls.when(
        writes.isEmpty()
            ? CompletableFuture.completedFuture(List.<WriteResult>of())
            : calls.api().append(calls.caller(), writes, request.acks(), request.timeoutMillis()),
        ended,
        refusal -> ended.accept(refused(sent, refusal)));
    reading = false;
    advance();
  }

  /** Adds a sound batch to {@code writes}, or says what is wrong with it. */
  private static @Nullable Refusal check(
      RawWrite request, RawWrite.Part part, List<BatchWrite> writes) {
    if (request.acks() == Acks.UNRECOGNIZED) {
      return Refusals.unknownAcks();
    }
    if (request.timeoutMillis() < 0) {
      return Refusals.of(
          ErrorCode.INVALID_REQUEST, "timeout_ms is " + request.timeoutMillis() + ", below 0.");
    }
    try {
      writes.add(
          new BatchWrite(part.topic(), 0, part.partition(), CheckedBatch.check(part.batch()))
              .in(BatchWrite.Transaction.named(request.transactionalId())));
      return null;
    } catch (InvalidBatchException e) {
      return Refusals.invalidBatch(e);
    }
  }

  private static List<WriteResult> refused(int count, Refusal refusal) {
    return Collections.nCopies(count, Refusals.ofWrite(refusal).build());
  }

  private void answer(RawWrite request, List<WriteResult> results) {
    inFlight--;
    if (!over && request.acks() != Acks.ACKS_NONE) {
      call.sendMessage(
          WriteResponse.newBuilder()
              .setRequestId(request.requestId())
              .addAllResults(results)
              .setThrottleMs(resting || refusing ? meter().debtMillis() : 0)
              .build());
    }
    advance();
  }

  private void advance() {
    if (over) {
      return;
    }
    if (ending != null) {
      if (inFlight == 0) {
        over = true;
        ending.run();
      }
    } else if (!reading && !resting) {
      readOrPause();
    }
  }

  private void readOrPause() {
    boolean ready = call.isReady();
    if ((inFlight >= MAX_IN_FLIGHT || !ready) && pause()) {
      return;
    }
    if (ready) {
      resume();
      reading = true;
      call.request(1);
    } else if (unreadTimer == null) {
      unreadTimer = calls.timer(UNREAD_MILLIS, this::giveWay);
    }
  }

  private void giveWay() {
    unreadTimer = null;
    if (!over && !reading && !call.isReady() && !pause()) {
      over = true;
      StreamReset.reset(call, WriteResponse.getDefaultInstance());
    }
  }

  /** Says whether the stream may stop reading. */
  private boolean pause() {
    paused = paused || context.sentAhead().tryTake(GrpcListener.WINDOW_BYTES);
    return paused;
  }

  private void resume() {
    if (paused) {
      paused = false;
      context.sentAhead().giveBack(GrpcListener.WINDOW_BYTES);
    }
  }
}
