package dev.quorumlog.it.history;

import java.util.ArrayList;
import java.util.List;

/** The events of one run, on one monotonic clock. Any thread may add to it. */
public final class History {
  private final long startNanos = System.nanoTime();
  private final List<Event> events = new ArrayList<>();

  public long nowMicros() {
    return (System.nanoTime() - startNanos) / 1000;
  }

  public synchronized void add(Event event) {
    events.add(event);
  }

  public synchronized List<Event> events() {
    return List.copyOf(events);
  }

  public <T extends Event> List<T> all(Class<T> kind) {
    return events().stream().filter(kind::isInstance).map(kind::cast).toList();
  }
}
