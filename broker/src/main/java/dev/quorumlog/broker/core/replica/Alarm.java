package dev.quorumlog.broker.core.replica;

import dev.quorumlog.broker.core.cluster.Timers;
import org.jspecify.annotations.Nullable;

/** Runs a task at the earliest of the times asked for since it last ran. */
final class Alarm {
  private final Timers timers;
  private final Runnable task;
  private Timers.@Nullable Timer timer;

  Alarm(Timers timers, Runnable task) {
    this.timers = timers;
    this.task = task;
  }

  void ringBy(long millis) {
    if (millis < (timer == null ? Long.MAX_VALUE : timer.atMillis())) {
      cancel();
      timer =
          timers.at(
              millis,
              () -> {
                timer = null;
                task.run();
              });
    }
  }

  void cancel() {
    if (timer != null) {
      timer.cancel();
    }
  }
}
