package dev.quorumlog.client;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.quorumlog.v1.ErrorCode;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.awaitility.Awaitility;

/** Waits for what a client does, and checks how it fails. */
final class Outcomes {
  private Outcomes() {}

  static void until(Callable<Boolean> condition) {
    Awaitility.await()
        .pollInSameThread()
        .pollInterval(Duration.ofMillis(2))
        .atMost(Duration.ofSeconds(50))
        .until(condition);
  }

  static void pollUntil(Consumer consumer, Callable<Boolean> condition) {
    until(() -> consumer.poll(Duration.ofMillis(10)) != null && condition.call());
  }

  /** Polls until at least {@code count} values have come, and returns them all. */
  static List<String> read(Consumer consumer, int count) {
    List<String> values = new ArrayList<>();
    until(
        () -> {
          consumer
              .poll(Duration.ofMillis(50))
              .forEach(record -> values.add(record.value().toStringUtf8()));
          return values.size() >= count;
        });
    return values;
  }

  static QuorumlogException assertFails(ThrowingCallable call, ErrorCode code) {
    Throwable thrown = catchThrowable(call);
    assertThat(thrown).isInstanceOf(QuorumlogException.class).hasMessageStartingWith(code.name());
    return (QuorumlogException) thrown;
  }

  static QuorumlogException assertFails(CompletableFuture<?> future, ErrorCode code) {
    return assertFails(() -> Futures.await(future), code);
  }
}
