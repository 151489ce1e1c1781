package dev.quorumlog.broker.transport.grpc;

import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.service.api.Failures;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.FetchRequest;
import dev.quorumlog.v1.FetchResponse;
import dev.quorumlog.v1.Refusal;
import io.grpc.Metadata;
import io.grpc.ServerCall;
import io.grpc.Status;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Fetches one partition again and again. The next fetch begins only once the client has taken the
 * last answer, so one that stops reading holds a single answer.
 */
final class TailStream extends ServerCall.Listener<byte[]> {
  /** Also how long a fetch can outlive its cancelled stream. */
  private static final int WAIT_MILLIS = 5000;

  private static final int RETRY_MILLIS = 250;

  private final ServerCall<byte[], FetchResponse> call;
  private final CallContext context;
  private @Nullable FetchRequest next;
  private Admission.@Nullable Charge unread;
  private boolean fetching;
  private boolean over;

  TailStream(ServerCall<byte[], FetchResponse> call, CallContext context) {
    this.call = call;
    this.context = context;
    call.request(1);
  }

  @Override
  public void onMessage(byte[] bytes) {
    // Unless it is asked for, a second message waits in gRPC uncounted. If it is, it ends the call.
    call.request(1);
    try {
      next = Requests.parse(FetchRequest.getDefaultInstance(), bytes);
    } catch (RefusedException e) {
      refuse(e.refusal());
      return;
    }
    call.sendHeaders(new Metadata());
    onReady();
  }

  @Override
  public void onHalfClose() {
    if (next == null) {
      refuse(Refusals.of(ErrorCode.INVALID_REQUEST, "The call ended without a request."));
    }
  }

  @Override
  public void onReady() {
    FetchRequest request = next;
    if (over || fetching || request == null || !call.isReady()) {
      return;
    }
    releaseUnread();
    fetching = true;
    context.whenDone(
        context
            .api()
            .fetch(context.caller(), request.toBuilder().setMaxWaitMs(WAIT_MILLIS).build()),
        (answer, failure) -> {
          if (failure != null) {
            failed(Failures.refusalOf(failure));
          } else if (answer != null) {
            fetched(request, answer);
          }
        });
  }

  @Override
  public void onCancel() {
    onComplete();
  }

  @Override
  public void onComplete() {
    over = true;
    releaseUnread();
  }

  private void fetched(FetchRequest request, FetchResponse answer) {
    FetchRequest after = request.toBuilder().setOffset(answer.getNextOffset()).build();
    if (answer.getRecordsCount() == 0) {
      next = after;
      fetchAgain();
    } else if (!context
        .memory()
        .answers()
        .admit(answer.getSerializedSize(), context.loop(), it -> send(answer, after, it))) {
      retrySoon();
    }
  }

  private void send(FetchResponse answer, FetchRequest after, Admission.Charge charge) {
    if (over) {
      charge.release();
      return;
    }
    next = after;
    unread = charge;
    call.sendMessage(answer);
    if (!call.isReady()) {
      charge.awaitClient(this::giveWay);
    }
    fetchAgain();
  }

  /** The stream outlasts elections and outages: only a refusal that waiting cannot cure ends it. */
  private void failed(Refusal refusal) {
    Status.Code status = Statuses.codeOf(refusal.getCode());
    if (status == Status.Code.UNAVAILABLE
        || status == Status.Code.DEADLINE_EXCEEDED
        || refusal.getCode() == ErrorCode.THROTTLING_QUOTA_EXCEEDED) {
      retrySoon();
    } else {
      refuse(refusal);
    }
  }

  @SuppressWarnings("FutureReturnValueIgnored") // It does nothing once the stream is over.
  private void retrySoon() {
    context.loop().schedule(this::fetchAgain, RETRY_MILLIS, TimeUnit.MILLISECONDS);
  }

  private void fetchAgain() {
    fetching = false;
    onReady();
  }

  private void giveWay() {
    if (!over) {
      onComplete();
      StreamReset.reset(call, FetchResponse.getDefaultInstance());
    }
  }

  private void releaseUnread() {
    if (unread != null) {
      unread.release();
      unread = null;
    }
  }

  private void refuse(Refusal refusal) {
    if (!over) {
      over = true;
      CallContext.refuse(call, refusal);
    }
  }
}
