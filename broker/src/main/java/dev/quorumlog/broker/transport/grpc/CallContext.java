package dev.quorumlog.broker.transport.grpc;

import dev.quorumlog.broker.service.api.Api;
import dev.quorumlog.broker.service.api.Caller;
import dev.quorumlog.v1.Refusal;
import io.grpc.Grpc;
import io.grpc.Metadata;
import io.grpc.ServerCall;
import io.grpc.StatusRuntimeException;
import io.netty.util.concurrent.EventExecutor;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/**
 * What one call works with. All calls of the listener share its memory.
 *
 * @param sentAhead a flow-control window for each stream that the listener has stopped reading
 * @param loop that of the call's connection; the call's state is touched nowhere else
 */
record CallContext(
    Api api,
    Admission requests,
    Admission answers,
    Allowance sentAhead,
    Caller caller,
    EventExecutor loop) {
  static Caller callerOf(ServerCall<?, ?> call) {
    return Caller.at(call.getAttributes().get(Grpc.TRANSPORT_ATTR_REMOTE_ADDR)).as(SignIn.user());
  }

  static void refuse(ServerCall<?, ?> call, Refusal refusal) {
    StatusRuntimeException error = Statuses.of(refusal);
    call.close(
        error.getStatus(), Objects.requireNonNullElseGet(error.getTrailers(), Metadata::new));
  }

  /** Brings the end of a future back to the call's loop. One of the two arguments is null. */
  @SuppressWarnings("FutureReturnValueIgnored") // `then` has been given any failure.
  <T> void whenDone(
      CompletableFuture<T> future, BiConsumer<@Nullable T, @Nullable Throwable> then) {
    future.whenComplete((value, failure) -> loop.execute(() -> then.accept(value, failure)));
  }
}
