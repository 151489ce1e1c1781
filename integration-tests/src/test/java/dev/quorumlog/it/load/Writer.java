package dev.quorumlog.it.load;

import dev.quorumlog.it.history.Event;
import dev.quorumlog.it.history.Event.Partition;
import dev.quorumlog.it.history.History;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Semaphore;

/** Sends a few numbered records to one partition after another. */
final class Writer extends Loop {
  private static final int MAX_UNANSWERED = 1000;

  private final History history;
  private final Sender sender;
  private final boolean durable;
  private final int burst;
  private final int valueBytes;
  private final List<Partition> partitions;
  private final Map<Partition, Semaphore> windows = new ConcurrentHashMap<>();
  private final Map<Partition, Long> latestDoneStart = new ConcurrentHashMap<>();
  private long sequence;
  private int turn;

  Writer(
      String name,
      History history,
      Sender sender,
      boolean durable,
      List<Partition> partitions,
      int burst,
      int valueBytes,
      Duration pause) {
    super(name, pause);
    this.history = history;
    this.sender = sender;
    this.durable = durable;
    this.partitions = partitions;
    this.burst = burst;
    this.valueBytes = valueBytes;
    history.add(new Event.Producer(name, valueBytes));
  }

  @Override
  void step() {
    Partition partition = partitions.get(turn++ % partitions.size());
    Semaphore window = windows.computeIfAbsent(partition, key -> new Semaphore(MAX_UNANSWERED));
    for (int i = 0; i < burst && window.tryAcquire(); i++) {
      long number = sequence++;
      String value = name + "#" + number;
      long start = history.nowMicros();
      sender
          .send(partition, Values.of(value, valueBytes))
          .thenAccept(
              answer -> {
                history.add(
                    new Event.Write(
                        name,
                        number,
                        partition,
                        value,
                        durable,
                        answer.outcome(),
                        answer.offset(),
                        start,
                        history.nowMicros()));
                if (answer.isDone()) {
                  latestDoneStart.merge(partition, start, Math::max);
                }
                window.release();
              });
    }
  }

  /** The partitions where nothing sent after this time has been acknowledged. */
  List<String> idleSince(long micros) {
    return partitions.stream()
        .filter(partition -> latestDoneStart.getOrDefault(partition, -1L) < micros)
        .map(partition -> name + " on " + partition)
        .toList();
  }

  @Override
  void end() {
    sender.close();
    // The history is whole only once every send has its answer.
    windows.values().forEach(window -> window.acquireUninterruptibly(MAX_UNANSWERED));
  }
}
