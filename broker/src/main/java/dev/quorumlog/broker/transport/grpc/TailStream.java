package dev.quorumlog.broker.transport.grpc;

import com.google.rpc.Code;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.service.api.Failures;
import dev.quorumlog.broker.service.api.LoopCalls;
import dev.quorumlog.broker.service.api.Pacing;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.FetchRequest;
import dev.quorumlog.v1.FetchResponse;
import dev.quorumlog.v1.Refusal;
import io.grpc.Metadata;
import io.grpc.ServerCall;
import org.jspecify.annotations.Nullable;

/**
 * Fetches one partition again and again. The next fetch begins only once the client has taken the
 * last answer, so one that stops reading holds a single answer.
 */
final class TailStream extends OneRequestCall<FetchResponse> {
  /** Also how long a fetch can outlive its cancelled stream. */
  private static final int WAIT_MILLIS = 5000;

  private @Nullable FetchRequest next;
  private boolean fetching;

  TailStream(ServerCall<byte[], FetchResponse> call, CallContext context) {
    super(call, context);
  }

  @Override
  void onRequest(byte[] bytes) {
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
  public void onReady() {
    FetchRequest request = next;
    if (over || fetching || request == null || !call.isReady()) {
      return;
    }
    releaseUnread();
    fetching = true;
    FetchRequest waiting = request.toBuilder().setMaxWaitMs(WAIT_MILLIS).build();
    calls.when(
        Pacing.fetch(calls.api(), calls.caller(), waiting),
        answer -> fetched(request, answer),
        this::failed);
  }

  private void fetched(FetchRequest request, FetchResponse answer) {
    FetchRequest after = request.toBuilder().setOffset(answer.getNextOffset()).build();
    if (answer.getRecordsCount() == 0) {
      next = after;
      fetchAgain();
    } else if (!context
        .answers()
        .admit(answer.getSerializedSize(), calls.loop(), it -> send(answer, after, it))) {
      calls.after(LoopCalls.RETRY_MILLIS, this::fetchAgain);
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
      charge.awaitClient(() -> giveWay(FetchResponse.getDefaultInstance()));
    }
    fetchAgain();
  }

  /** The stream outlasts elections and outages: only a refusal that waiting cannot cure ends it. */
  private void failed(Refusal refusal) {
    ErrorCode code = refusal.getCode();
    if (Failures.statusOf(code) == Code.UNAVAILABLE
        || code == ErrorCode.REQUEST_TIMED_OUT
        || code == ErrorCode.THROTTLING_QUOTA_EXCEEDED) {
      calls.after(LoopCalls.RETRY_MILLIS, this::fetchAgain);
    } else {
      refuse(refusal);
    }
  }

  private void fetchAgain() {
    fetching = false;
    onReady();
  }
}
