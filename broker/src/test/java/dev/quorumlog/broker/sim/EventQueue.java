package dev.quorumlog.broker.sim;

import java.util.PriorityQueue;
import java.util.function.BooleanSupplier;

/** Simulated time. Events run one at a time, by their time and then in the order of scheduling. */
final class EventQueue {
  private record Event(long atMicros, long order, Runnable action) implements Comparable<Event> {
    @Override
    public int compareTo(Event other) {
      return atMicros != other.atMicros
          ? Long.compare(atMicros, other.atMicros)
          : Long.compare(order, other.order);
    }
  }

  /** Far more than any healthy run needs: past it, something spins. */
  private static final long MAX_EVENTS = 3_000_000;

  private final PriorityQueue<Event> events = new PriorityQueue<>();
  private long nowMicros;
  private long scheduled;
  private long maxEvents = MAX_EVENTS;

  void allowEvents(long most) {
    maxEvents = most;
  }

  long nowMicros() {
    return nowMicros;
  }

  long nowMillis() {
    return nowMicros / 1000;
  }

  long eventCount() {
    return scheduled - events.size();
  }

  void at(long micros, Runnable action) {
    if (scheduled > maxEvents) {
      throw new Violation("work is bounded", "more than " + maxEvents + " events");
    }
    events.add(new Event(Math.max(micros, nowMicros), scheduled++, action));
  }

  void afterMicros(long micros, Runnable action) {
    at(nowMicros + micros, action);
  }

  void afterMillis(long millis, Runnable action) {
    afterMicros(millis * 1000, action);
  }

  /** Runs events until the condition holds or the time is up, and says whether it holds. */
  boolean runUntil(BooleanSupplier condition, long limitMillis) {
    long endMicros = nowMicros + limitMillis * 1000;
    while (!condition.getAsBoolean()) {
      Event next = events.peek();
      if (next == null || next.atMicros > endMicros) {
        nowMicros = endMicros;
        return false;
      }
      events.remove();
      nowMicros = next.atMicros;
      next.action.run();
    }
    return true;
  }
}
