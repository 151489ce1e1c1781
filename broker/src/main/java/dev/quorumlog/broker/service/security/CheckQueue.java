package dev.quorumlog.broker.service.security;

import static java.util.concurrent.CompletableFuture.failedFuture;

import com.google.common.collect.ConcurrentHashMultiset;
import com.google.common.collect.Multiset;
import com.google.common.hash.HashCode;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.v1.ErrorCode;
import io.netty.util.concurrent.DefaultThreadFactory;
import java.util.Map;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;

/** Threads for the slow part of sign-ins, with a limited queue that no one address can fill. */
final class CheckQueue implements AutoCloseable {
  private static final int MAX_WAITING = 512;
  private static final int MAX_WAITING_FOR_A_HOST = 64;

  private final ThreadPoolExecutor pool;
  private final Multiset<String> waitingHosts = ConcurrentHashMultiset.create();
  private final Map<HashCode, CompletableFuture<Principal>> checking = new ConcurrentHashMap<>();

  CheckQueue(String name, int threads) {
    pool =
        new ThreadPoolExecutor(
            threads,
            threads,
            30,
            TimeUnit.SECONDS,
            new ArrayBlockingQueue<>(MAX_WAITING),
            new DefaultThreadFactory(name, true));
    pool.allowCoreThreadTimeOut(true);
  }

  /** A client's first calls come together and show the same, so they share one check. */
  CompletableFuture<Principal> share(HashCode shown, String host, Supplier<Principal> check) {
    CompletableFuture<Principal> checked =
        checking.computeIfAbsent(shown, first -> queue(host, check));
    return checked.whenComplete((who, failure) -> checking.remove(shown, checked));
  }

  <T> CompletableFuture<T> run(Supplier<T> work) {
    try {
      return CompletableFuture.supplyAsync(work, pool);
    } catch (RejectedExecutionException full) {
      return tooMany();
    }
  }

  /** Whether a new check would wait behind more than a couple of others. */
  boolean isBusy() {
    return pool.getQueue().size() > 2;
  }

  static <T> CompletableFuture<T> tooMany() {
    return failedFuture(
        new RefusedException(
            ErrorCode.THROTTLING_QUOTA_EXCEEDED,
            "The broker has too many sign-ins waiting. Try again."));
  }

  @Override
  public void close() {
    pool.shutdown();
  }

  private <T> CompletableFuture<T> queue(String host, Supplier<T> check) {
    CompletableFuture<T> queued =
        waitingHosts.add(host, 1) < MAX_WAITING_FOR_A_HOST ? run(check) : tooMany();
    return queued.whenComplete((result, failure) -> waitingHosts.remove(host));
  }
}
