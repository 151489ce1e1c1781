package dev.quorumlog.broker.door.kafka;

import io.netty.util.concurrent.EventExecutor;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import java.util.function.IntConsumer;

/** Counts the seconds for which a transfer makes no progress. It has no timer between transfers. */
final class StallWatch {
  private final EventExecutor loop;
  private final BooleanSupplier transferring;
  private final IntConsumer stalledForSeconds;
  private boolean ticking;
  private long movedBytes;
  private int seconds;

  StallWatch(EventExecutor loop, BooleanSupplier transferring, IntConsumer stalledForSeconds) {
    this.loop = loop;
    this.transferring = transferring;
    this.stalledForSeconds = stalledForSeconds;
  }

  /** Starts counting, if a transfer is under way. */
  void watch() {
    if (!ticking && transferring.getAsBoolean()) {
      ticking = true;
      loop.schedule(this::tick, 1, TimeUnit.SECONDS);
    }
  }

  void moved(int bytes) {
    movedBytes += bytes;
  }

  void finished() {
    movedBytes = Limits.PROGRESS_BYTES;
  }

  // Ticks are counted instead of time, so that a pause of this process is not held against a
  // client.
  private void tick() {
    ticking = false;
    if (movedBytes >= Limits.PROGRESS_BYTES || !transferring.getAsBoolean()) {
      movedBytes = 0;
      seconds = 0;
    } else {
      stalledForSeconds.accept(++seconds);
    }
    watch();
  }
}
