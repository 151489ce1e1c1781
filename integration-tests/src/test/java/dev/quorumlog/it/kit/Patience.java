package dev.quorumlog.it.kit;

import io.grpc.StatusRuntimeException;
import java.time.Duration;
import org.awaitility.Awaitility;
import org.awaitility.core.ConditionFactory;

/** How long tests wait. The limit is there to end a hang, and says nothing about speed. */
public final class Patience {
  public static final Duration LIMIT = Duration.ofSeconds(Long.getLong("patience.seconds", 120));

  private Patience() {}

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
