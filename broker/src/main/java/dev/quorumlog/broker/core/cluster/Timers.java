package dev.quorumlog.broker.core.cluster;

import dev.quorumlog.broker.contract.env.Clock;
import java.util.TreeSet;
import java.util.function.LongSupplier;

/** Tasks that wait for a time on the node's loop. */
public final class Timers {
  /** One waiting task. */
  public final class Timer implements Comparable<Timer> {
    private final long atMillis;
    private final long order;
    private final Runnable task;

    private Timer(long atMillis, Runnable task) {
      this.atMillis = atMillis;
      this.task = task;
      order = ++made;
    }

    public long atMillis() {
      return atMillis;
    }

    public void cancel() {
      waiting.remove(this);
    }

    @Override
    public int compareTo(Timer other) {
      return atMillis != other.atMillis
          ? Long.compare(atMillis, other.atMillis)
          : Long.compare(order, other.order);
    }
  }

  private final Clock clock;
  private final TreeSet<Timer> waiting = new TreeSet<>();
  private long made;

  public Timers(Clock clock) {
    this.clock = clock;
  }

  public long nowMillis() {
    return clock.nowMillis();
  }

  public Timer at(long millis, Runnable task) {
    Timer timer = new Timer(millis, task);
    waiting.add(timer);
    return timer;
  }

  public Timer after(long millis, Runnable task) {
    return at(nowMillis() + millis, task);
  }

  /** Runs a task once the input at hand is done. */
  public void soon(Runnable task) {
    at(0, task);
  }

  /** Runs a task again and again, for the life of the node. */
  public void every(LongSupplier periodMillis, Runnable task) {
    after(
        periodMillis.getAsLong(),
        () -> {
          task.run();
          every(periodMillis, task);
        });
  }

  /** Runs the tasks due by a time, and says whether there were any. */
  public boolean runDue(long now) {
    boolean ran = false;
    while (nextMillis() <= now) {
      Timer timer = waiting.first();
      timer.cancel();
      timer.task.run();
      ran = true;
    }
    return ran;
  }

  public long nextMillis() {
    return waiting.isEmpty() ? Long.MAX_VALUE : waiting.first().atMillis;
  }
}
