package dev.quorumlog.client;

import dev.quorumlog.v1.ErrorCode;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;

/** Waits for futures so that every failure comes out as a {@link QuorumlogException}. */
final class Futures {
  private Futures() {}

  /** Every future here has a deadline of its own. An interrupt cancels it. */
  static <T> T await(CompletableFuture<T> future) {
    try {
      return future.get();
    } catch (InterruptedException e) {
      future.cancel(false);
      throw interrupted();
    } catch (ExecutionException | CancellationException e) {
      // A new exception, so that the stack trace shows the caller.
      QuorumlogException cause = unwrap(e);
      throw cause.withOutcome(cause.mayHaveBeenWritten());
    }
  }

  /** Calls one of the two actions, on whichever thread completes the future. */
  @SuppressWarnings("FutureReturnValueIgnored") // The actions deal with both outcomes.
  static <T> void when(
      CompletableFuture<T> future, Consumer<T> answered, Consumer<QuorumlogException> failed) {
    future.whenComplete(
        (value, failure) -> {
          if (failure == null) {
            answered.accept(value);
          } else {
            failed.accept(unwrap(failure));
          }
        });
  }

  static <T> void whenDone(CompletableFuture<T> future, Runnable action) {
    when(future, value -> action.run(), failure -> action.run());
  }

  static void pause(long interval) {
    try {
      TimeUnit.NANOSECONDS.sleep(interval);
    } catch (InterruptedException e) {
      throw interrupted();
    }
  }

  /** Restores the thread's interrupt flag. */
  static QuorumlogException interrupted() {
    Thread.currentThread().interrupt();
    return new QuorumlogException(
        ErrorCode.REQUEST_TIMED_OUT, "the thread was interrupted while it waited", true);
  }

  private static QuorumlogException unwrap(Throwable failure) {
    boolean wrapped =
        failure instanceof CompletionException || failure instanceof ExecutionException;
    Throwable cause = wrapped && failure.getCause() != null ? failure.getCause() : failure;
    if (cause instanceof QuorumlogException known) {
      return known;
    }
    return new QuorumlogException(
        ErrorCode.NETWORK_EXCEPTION, "the call was cut off: " + cause, true, cause);
  }
}
