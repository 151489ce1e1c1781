package dev.quorumlog.broker.server;

import dev.quorumlog.store.Change;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.LongConsumer;

/**
 * The one thread that writes a store. All that arrives during one sync shares the next. The node
 * bounds what it leaves unsynced, so the queue needs no limit of its own.
 */
final class DiskWriter {
  private static final long NONE = Long.MIN_VALUE;

  private record Group(long sequence, List<Change> changes) {}

  private final Consumer<List<Change>> store;
  private final LongConsumer onSynced;
  private final Consumer<Throwable> onFailure;
  private final Thread thread = new Thread(this::run, "disk-writer");
  private List<Change> waiting = new ArrayList<>();
  private long waitingSequence = NONE;
  private boolean stopped;

  /** After a failure nothing more is written or reported as synced. */
  DiskWriter(Consumer<List<Change>> store, LongConsumer onSynced, Consumer<Throwable> onFailure) {
    this.store = store;
    this.onSynced = onSynced;
    this.onFailure = onFailure;
  }

  void start() {
    thread.setDaemon(true);
    thread.start();
  }

  synchronized void write(long sequence, List<Change> changes) {
    waiting.addAll(changes);
    waitingSequence = sequence;
    notifyAll();
  }

  /** Ends the thread once it has written what waits. */
  void stop() throws InterruptedException {
    synchronized (this) {
      stopped = true;
      notifyAll();
    }
    thread.join();
  }

  private void run() {
    try {
      for (Group group = take(); group.sequence() != NONE; group = take()) {
        if (!group.changes().isEmpty()) {
          store.accept(group.changes());
        }
        onSynced.accept(group.sequence());
      }
    } catch (InterruptedException | RuntimeException | Error e) {
      onFailure.accept(e);
    }
  }

  private synchronized Group take() throws InterruptedException {
    while (waitingSequence == NONE && !stopped) {
      wait();
    }
    Group group = new Group(waitingSequence, waiting);
    waiting = new ArrayList<>();
    waitingSequence = NONE;
    return group;
  }
}
