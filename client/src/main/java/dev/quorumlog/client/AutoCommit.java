package dev.quorumlog.client;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The commits that a consumer makes unasked, on the thread that polls. A failure is only logged.
 */
final class AutoCommit {
  private static final Logger LOG = LoggerFactory.getLogger(Consumer.class);

  private final boolean enabled;
  private final long interval;
  private final Supplier<CompletableFuture<Boolean>> commit;
  private long dueAt;

  /** {@code commit} starts a commit of all that polls have returned. */
  AutoCommit(boolean enabled, Duration interval, Supplier<CompletableFuture<Boolean>> commit) {
    this.enabled = enabled;
    this.interval = Time.nanos(interval);
    this.commit = commit;
    dueAt = enabled ? Time.now() + this.interval : Time.NEVER;
  }

  long dueAt() {
    return dueAt;
  }

  void startIfDue(long now) {
    if (now >= dueAt) {
      dueAt = now + interval;
      Futures.when(commit.get(), done -> {}, AutoCommit::failed);
    }
  }

  /** Commits and waits, as before partitions are given up. */
  void flush() {
    if (enabled) {
      try {
        Futures.await(commit.get());
      } catch (QuorumlogException e) {
        failed(e);
      }
    }
  }

  private static void failed(QuorumlogException failure) {
    LOG.warn("An automatic commit failed, so records may be read again: {}", failure.getMessage());
  }
}
