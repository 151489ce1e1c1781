package dev.quorumlog.admin.command;

import com.google.common.util.concurrent.Uninterruptibles;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;

/**
 * Turns Ctrl-C or SIGTERM into a request to finish, and holds the JVM's exit until that is done.
 */
public final class Interruption implements AutoCloseable {
  private static final Duration GRACE = Duration.ofSeconds(10);

  private final CountDownLatch finished = new CountDownLatch(1);
  private final Thread hook = new Thread(this::awaitFinish, "interruption");
  private final CompletableFuture<Boolean> signal = new CompletableFuture<>();

  public Interruption() {
    Runtime.getRuntime().addShutdownHook(hook);
  }

  public boolean hasCome() {
    return signal.isDone();
  }

  /** Completes when it comes. */
  public CompletableFuture<Boolean> signal() {
    return signal;
  }

  private void awaitFinish() {
    signal.complete(true);
    // Past the grace the JVM exits anyway, and the last records may be printed again next time.
    boolean unused = Uninterruptibles.awaitUninterruptibly(finished, GRACE);
  }

  @Override
  public void close() {
    finished.countDown();
    try {
      Runtime.getRuntime().removeShutdownHook(hook);
    } catch (IllegalStateException alreadyExiting) {
      // The hook has run or is running, and the latch has let it go.
    }
  }
}
