package dev.quorumlog.broker.core.cluster;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.function.Consumer;

/** Runs a task once a number of others have ended; at once if the number is zero. */
public final class Countdown {
  private final Runnable then;
  private int left;

  public Countdown(int count, Runnable then) {
    this.then = then;
    left = count;
    if (count == 0) {
      then.run();
    }
  }

  /** Starts a task for each part, and gives their results, in order, once all have one. */
  public static <P, R> void gather(
      List<P> parts, BiConsumer<P, Consumer<R>> task, Consumer<List<R>> then) {
    List<R> results = new ArrayList<>(Collections.nCopies(parts.size(), null));
    Countdown left = new Countdown(parts.size(), () -> then.accept(results));
    for (int i = 0; i < parts.size(); i++) {
      int index = i;
      task.accept(
          parts.get(i),
          result -> {
            results.set(index, result);
            left.arrive();
          });
    }
  }

  public void arrive() {
    if (--left == 0) {
      then.run();
    }
  }
}
