package dev.quorumlog.it.kit;

import io.grpc.StatusRuntimeException;
import java.time.Duration;
import org.awaitility.Awaitility;
import org.awaitility.core.ConditionFactory;

/** How long tests wait. The limit is there to end a hang, and says nothing about speed. */
public final class Patience {
  public static final Duration LIMIT = Duration.ofSeconds(Long.getLong("patience.seconds", 120));

  /** Long enough for an election that should not happen to have happened. */
  public static final Duration SEVERAL_ELECTIONS = Duration.ofSeconds(5);

  private Patience() {}

  /** Repeats a check for this long. Its first failure is the test's. */
  public static void throughout(Duration period, Runnable check) {
    long end = System.nanoTime() + period.toNanos();
    Awaitility.await()
        .forever()
        .pollInSameThread()
        .dontCatchUncaughtExceptions()
        .until(
            () -> {
              check.run();
              return System.nanoTime() - end > 0;
            });
  }

  /** Polls gently, and takes a failed gRPC call to mean "not yet". */
  public static ConditionFactory await(String what) {
    return Awaitility.await(what)
        .atMost(LIMIT)
        .pollInSameThread()
        .pollDelay(Duration.ZERO)
        .pollInterval(Duration.ofMillis(100))
        .dontCatchUncaughtExceptions()
        .ignoreException(StatusRuntimeException.class);
  }
}
