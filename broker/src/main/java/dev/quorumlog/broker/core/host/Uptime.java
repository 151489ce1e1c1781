package dev.quorumlog.broker.core.host;

import com.google.common.primitives.Longs;
import com.google.protobuf.ByteString;
import java.util.Map;
import java.util.function.BooleanSupplier;

/**
 * How long a node has run on this disk, over all its starts, by the steady clock. It never gains on
 * true time. A restart sets it back to what was last saved.
 */
public final class Uptime {
  private static final String ROW = "uptime";
  private static final int MIN_SAVE_MILLIS = 500;
  private static final int MAX_SAVE_MILLIS = 30_000;

  private final Services services;
  private final long startedAt;
  private final long earlierRunsMillis;

  /** Nothing is saved until {@code inUse}, so that a node that has joined nothing stays empty. */
  public Uptime(Services services, Map<String, ByteString> catalog, BooleanSupplier inUse) {
    this.services = services;
    startedAt = services.nowMillis();
    ByteString saved = catalog.get(ROW);
    earlierRunsMillis = saved == null ? 0 : Longs.fromByteArray(saved.toByteArray());
    services
        .timers()
        .every(
            this::saveMillis,
            () -> {
              if (inUse.getAsBoolean()) {
                ByteString value = ByteString.copyFrom(Longs.toByteArray(millis()));
                services.disk().putRow(DiskQueue.CATALOG, ROW, value);
              }
            });
  }

  public long millis() {
    return earlierRunsMillis + services.nowMillis() - startedAt;
  }

  /** A node that restarts often still counts most of each run. */
  private long saveMillis() {
    long eighth = (services.nowMillis() - startedAt) / 8;
    return Longs.constrainToRange(eighth, MIN_SAVE_MILLIS, MAX_SAVE_MILLIS);
  }
}
