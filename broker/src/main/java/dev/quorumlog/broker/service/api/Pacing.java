package dev.quorumlog.broker.service.api;

import com.google.protobuf.Message;
import dev.quorumlog.broker.contract.call.LogOperations;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.broker.contract.call.ShareOperations;
import dev.quorumlog.broker.service.quota.Meter;
import dev.quorumlog.broker.service.quota.Quotas.Flow;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.FetchRequest;
import dev.quorumlog.v1.FetchResponse;
import dev.quorumlog.v1.ReadRequest;
import dev.quorumlog.v1.ReadResponse;
import dev.quorumlog.v1.ReceiveRequest;
import dev.quorumlog.v1.ReceiveResponse;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.IntFunction;
import java.util.function.Supplier;

/**
 * Holds gRPC and REST calls to their quotas. Their clients know nothing of throttle times, so a
 * call waits out its client's debt before it starts, and is refused if that would take long.
 */
public final class Pacing {
  private static final int MAX_WAIT_MILLIS = 5000;

  /** What a read with no limit of its own gets at most. */
  private static final int USUAL_READ_BYTES = 1 << 20;

  private Pacing() {}

  public static Meter meter(Api api, Caller caller, Flow flow) {
    return api.quotas().meter(flow, caller.principal().name(), caller.clientId());
  }

  /** A write that waits holds its memory, so it is refused at once if others need that. */
  public static <R> CompletableFuture<R> write(
      Api api, Caller caller, long bytes, Supplier<CompletableFuture<R>> write) {
    Meter meter = meter(api, caller, Flow.PRODUCE);
    int debt = meter.debtMillis();
    if (debt > MAX_WAIT_MILLIS
        || (debt > 0 && api.memory().usedBytes() > api.memory().limitBytes() / 2)) {
      return CompletableFuture.failedFuture(overQuota(Flow.PRODUCE, debt));
    }
    meter.charge(bytes);
    return after(debt, write);
  }

  public static CompletableFuture<FetchResponse> fetch(
      Api api, Caller caller, FetchRequest request) {
    return read(
        meter(api, caller, Flow.FETCH),
        request.getMaxBytes(),
        bytes -> api.fetch(caller, request.toBuilder().setMaxBytes(bytes).build()));
  }

  public static CompletableFuture<ReadResponse> fetchBatches(
      Api api, Caller caller, ReadRequest request) {
    return read(
        meter(api, caller, Flow.FETCH),
        request.getMaxBytes(),
        bytes ->
            api.call(
                caller,
                LogOperations.FETCH_BATCHES,
                request.toBuilder().setMaxBytes(bytes).build()));
  }

  public static CompletableFuture<ReceiveResponse> receive(
      Api api, Caller caller, ReceiveRequest request) {
    return read(
        meter(api, caller, Flow.FETCH),
        request.getMaxBytes(),
        bytes ->
            api.call(
                caller, ShareOperations.RECEIVE, request.toBuilder().setMaxBytes(bytes).build()));
  }

  private static <R extends Message> CompletableFuture<R> read(
      Meter meter, int maxBytes, IntFunction<CompletableFuture<R>> readUpTo) {
    return meter.isLimited()
        ? read(meter, () -> readUpTo.apply(fit(meter, maxBytes)))
        : readUpTo.apply(maxBytes);
  }

  /** Even a read that will be refused waits, so that asking again at once costs little. */
  public static <R extends Message> CompletableFuture<R> read(
      Meter meter, Supplier<CompletableFuture<R>> read) {
    int debt = meter.debtMillis();
    if (debt > MAX_WAIT_MILLIS) {
      return after(
          MAX_WAIT_MILLIS,
          () -> CompletableFuture.failedFuture(overQuota(Flow.FETCH, debt - MAX_WAIT_MILLIS)));
    }
    return after(debt, read)
        .thenApply(
            answer -> {
              meter.charge(answer.getSerializedSize());
              return answer;
            });
  }

  public static RefusedException overQuota(Flow flow, int debtMillis) {
    return new RefusedException(
        ErrorCode.THROTTLING_QUOTA_EXCEEDED,
        "This client is past its quota's %s. Try again in %s ms."
            .formatted(flow.key(), debtMillis));
  }

  private static int fit(Meter meter, int maxBytes) {
    return maxBytes < 0 ? maxBytes : meter.fit(maxBytes == 0 ? USUAL_READ_BYTES : maxBytes);
  }

  private static <R> CompletableFuture<R> after(int millis, Supplier<CompletableFuture<R>> call) {
    return millis == 0
        ? call.get()
        : new CompletableFuture<Boolean>()
            .completeOnTimeout(true, millis, TimeUnit.MILLISECONDS)
            .thenCompose(due -> call.get());
  }
}
