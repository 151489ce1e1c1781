package dev.quorumlog.it.load;

import dev.quorumlog.it.kit.Io;
import dev.quorumlog.it.kit.Patience;
import java.time.Duration;

/** A thread that repeats one step at a steady pace. What it throws fails the test. */
abstract class Loop {
  final String name;
  private final Duration pause;
  private final Thread thread;
  private volatile boolean stopping;
  private volatile Throwable failure;

  Loop(String name, Duration pause) {
    this.name = name;
    this.pause = pause;
    thread = new Thread(this::run, name);
    thread.setDaemon(true);
    thread.setUncaughtExceptionHandler((dead, thrown) -> failure = thrown);
  }

  abstract void step();

  /** Runs on the loop's thread after its last step. */
  abstract void end();

  private void run() {
    try {
      while (!stopping) {
        step();
        Io.run(() -> Thread.sleep(pause.toMillis()));
      }
    } finally {
      end();
    }
  }

  final void start() {
    thread.start();
  }

  final void requireAlive() {
    if (failure != null) {
      throw new IllegalStateException(name + " died: " + failure, failure);
    }
  }

  final void askToStop() {
    stopping = true;
  }

  final void awaitStop() {
    Io.run(() -> thread.join(Patience.LIMIT.toMillis()));
    if (thread.isAlive()) {
      var stuck = new IllegalStateException(name + " does not stop.");
      stuck.setStackTrace(thread.getStackTrace());
      throw stuck;
    }
    requireAlive();
  }
}
