package dev.quorumlog.broker.service.security;

import com.google.common.base.Ticker;
import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import com.google.common.hash.HashCode;
import com.google.common.hash.Hashing;
import com.google.common.math.IntMath;
import com.google.common.primitives.Longs;
import java.time.Duration;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;

/**
 * Makes sign-ins wait after wrong passwords from the same address. Right ones wait too, or a quick
 * answer would give them away. Nothing is counted by name alone and nothing is ever barred, so a
 * guesser cannot lock a user out.
 */
final class Slowdown {
  private static final int FREE_FOR_A_NAME = 5;
  private static final int FREE_FOR_AN_ADDRESS = 100;
  private static final int LONGEST_IN_STEPS = 20;

  /** Half of the time that a Kafka connection has to sign in. */
  private static final int LONGEST_MILLIS = 5000;

  private static final int MAX_WAITING = 10_000;

  private final long stepMillis;
  private final Cache<HashCode, Integer> failures;
  private final Semaphore waiting = new Semaphore(MAX_WAITING);

  Slowdown(long stepMillis, Ticker ticker) {
    this.stepMillis = stepMillis;
    failures =
        CacheBuilder.newBuilder()
            .ticker(ticker)
            .maximumSize(50_000)
            .expireAfterWrite(Duration.ofMinutes(1))
            .build();
  }

  void failed(String host, String name) {
    failures.asMap().merge(key(host, name), 1, IntMath::saturatedAdd);
    failures.asMap().merge(key(host), 1, IntMath::saturatedAdd);
  }

  long delayMillis(String host, String name) {
    if (failures.size() == 0) {
      return 0;
    }
    long beyond =
        Math.max(count(key(host, name)) - FREE_FOR_A_NAME, count(key(host)) - FREE_FOR_AN_ADDRESS);
    return Math.min(
        Longs.constrainToRange(beyond + 1, 0, LONGEST_IN_STEPS) * stepMillis, LONGEST_MILLIS);
  }

  <T> CompletableFuture<T> after(long millis, Supplier<CompletableFuture<T>> check) {
    if (millis == 0) {
      return check.get();
    }
    if (!waiting.tryAcquire()) {
      return CheckQueue.tooMany();
    }
    return CompletableFuture.runAsync(
            waiting::release,
            CompletableFuture.delayedExecutor(millis, TimeUnit.MILLISECONDS, Runnable::run))
        .thenCompose(over -> check.get());
  }

  private int count(HashCode key) {
    return Objects.requireNonNullElse(failures.getIfPresent(key), 0);
  }

  /** A name may be long, or a password in the wrong field. */
  private static HashCode key(String... parts) {
    return Hashing.sha256().hashUnencodedChars(String.join(" ", parts));
  }
}
