package dev.quorumlog.broker.service.api;

import com.google.protobuf.Message;
import dev.quorumlog.broker.contract.call.Operation;
import dev.quorumlog.v1.Refusal;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Supplier;

/**
 * Calls to the node whose answers come back on one thread, which owns the state of a stream or a
 * consumer.
 */
public record LoopCalls(Api api, Supplier<Caller> currentCaller, ScheduledExecutorService loop) {
  public static final int RETRY_MILLIS = 250;

  public LoopCalls(Api api, Caller caller, ScheduledExecutorService loop) {
    this(api, () -> caller, loop);
  }

  public Caller caller() {
    return currentCaller.get();
  }

  public <Q extends Message, R extends Message> void call(
      Operation<Q, R> operation, Q request, Consumer<R> onDone, Consumer<Refusal> onRefusal) {
    when(api.call(caller(), operation, request), onDone, onRefusal);
  }

  @SuppressWarnings("FutureReturnValueIgnored") // `onRefusal` is given any failure.
  public <R> void when(
      CompletableFuture<R> future, Consumer<R> onDone, Consumer<Refusal> onRefusal) {
    future.whenComplete(
        (result, failure) ->
            loop.execute(
                () -> {
                  if (failure == null) {
                    onDone.accept(result);
                  } else {
                    onRefusal.accept(Failures.refusalOf(failure));
                  }
                }));
  }

  public Future<?> timer(long millis, Runnable task) {
    return loop.schedule(task, millis, TimeUnit.MILLISECONDS);
  }

  /** For a task that checks for itself whether it is still wanted. */
  @SuppressWarnings("FutureReturnValueIgnored")
  public void after(long millis, Runnable task) {
    timer(millis, task);
  }

  public static long nowMillis() {
    return TimeUnit.NANOSECONDS.toMillis(System.nanoTime());
  }
}
