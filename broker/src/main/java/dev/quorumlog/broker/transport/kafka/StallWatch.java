package dev.quorumlog.broker.transport.kafka;

import dev.quorumlog.broker.service.api.MemoryBudget;
import io.netty.util.concurrent.EventExecutor;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import java.util.function.IntConsumer;

/** Measures for how long a transfer makes no progress. It has no timer between transfers. */
final class StallWatch {
  private static final int TICK_MILLIS = 100;

  /** Thousands of consumers may each leave an answer unread for minutes. */
  private static final int LATE_TICK_MILLIS = 250;

  private final EventExecutor loop;
  private final BooleanSupplier transferring;
  private final IntConsumer stalledForMillis;
  private boolean ticking;
  private long movedBytes;
  private int millis;

  StallWatch(EventExecutor loop, BooleanSupplier transferring, IntConsumer stalledForMillis) {
    this.loop = loop;
    this.transferring = transferring;
    this.stalledForMillis = stalledForMillis;
  }

  /** Starts counting, if a transfer is under way. */
  void watch() {
    if (!ticking && transferring.getAsBoolean()) {
      ticking = true;
      loop.schedule(this::tick, tickMillis(), TimeUnit.MILLISECONDS);
    }
  }

  void moved(int bytes) {
    movedBytes += bytes;
  }

  void finished() {
    movedBytes = MemoryBudget.PROGRESS_BYTES;
  }

  private int tickMillis() {
    return millis < 1000 ? TICK_MILLIS : LATE_TICK_MILLIS;
  }

  // Ticks are counted instead of time, so that a pause of this process is not held against a
  // client.
  private void tick() {
    ticking = false;
    if (movedBytes >= MemoryBudget.PROGRESS_BYTES || !transferring.getAsBoolean()) {
      movedBytes = 0;
      millis = 0;
    } else {
      millis += tickMillis();
      stalledForMillis.accept(millis);
    }
    watch();
  }
}
