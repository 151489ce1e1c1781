package dev.quorumlog.broker.server;

import dev.quorumlog.broker.contract.env.Disk;
import dev.quorumlog.broker.service.metrics.Histogram;
import dev.quorumlog.store.Change;
import dev.quorumlog.store.LogStore;
import dev.quorumlog.store.StoreFailedException;
import dev.quorumlog.store.StoreReader;
import io.netty.util.concurrent.DefaultThreadFactory;
import java.io.File;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.LongConsumer;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A store, with the threads that keep the node from ever waiting for it. */
final class ThreadedDisk implements Disk, AutoCloseable {
  private static final Logger log = LoggerFactory.getLogger(ThreadedDisk.class);

  private static final int MEASURE_MILLIS = 200;
  private static final int RETRY_MILLIS = 200;
  private static final int WARN_MILLIS = 10_000;
  private static final int CLOSE_MILLIS = 10_000;

  private final LogStore store;
  private final File volume;
  private final Executor nodeLoop;
  private final ClientReads clientReads;
  private final Consumer<Throwable> onFailure;
  private final DiskWriter writer;
  private final ExecutorService readers =
      Executors.newFixedThreadPool(
          Math.max(2, Math.min(16, Runtime.getRuntime().availableProcessors())),
          new DefaultThreadFactory("disk-reader", true));

  /** Apart from the readers, so that a slow codec delays no read. */
  private final ExecutorService workers =
      Executors.newFixedThreadPool(
          Math.max(2, Runtime.getRuntime().availableProcessors() / 2),
          new DefaultThreadFactory("batch-worker", true));

  private final ScheduledExecutorService gauge =
      Executors.newSingleThreadScheduledExecutor(new DefaultThreadFactory("disk-gauge", true));
  private final AtomicBoolean warned = new AtomicBoolean();
  private volatile long freeBytes;
  private volatile long totalBytes;

  /** Takes the store over, and closes it in the end. */
  @SuppressWarnings("FutureReturnValueIgnored") // Measuring does not throw, and ends with `gauge`.
  ThreadedDisk(
      LogStore store,
      Path directory,
      Executor nodeLoop,
      ClientReads clientReads,
      LongConsumer onSynced,
      Histogram syncTime,
      Consumer<Throwable> onFailure) {
    this.store = store;
    this.nodeLoop = nodeLoop;
    this.clientReads = clientReads;
    this.onFailure = onFailure;
    volume = directory.toFile();
    writer =
        new DiskWriter(
            changes -> {
              long startNanos = System.nanoTime();
              store.write(changes);
              syncTime.record(System.nanoTime() - startNanos);
            },
            onSynced,
            onFailure);
    measure();
    writer.start();
    gauge.scheduleWithFixedDelay(
        () -> warned.set(false), WARN_MILLIS, WARN_MILLIS, TimeUnit.MILLISECONDS);
    gauge.scheduleWithFixedDelay(
        this::measure, MEASURE_MILLIS, MEASURE_MILLIS, TimeUnit.MILLISECONDS);
  }

  @Override
  public void write(long sequence, List<Change> changes) {
    writer.write(sequence, changes);
  }

  @Override
  @SuppressWarnings(
      "FutureReturnValueIgnored") // Queuing a read fails only once the disk is closed.
  public <T> void read(Function<StoreReader, T> read, Consumer<T> then) {
    attempt(
        read,
        then,
        () -> gauge.schedule(() -> read(read, then), RETRY_MILLIS, TimeUnit.MILLISECONDS));
  }

  @Override
  public <T> void tryRead(Function<StoreReader, T> read, Consumer<T> then, Runnable failed) {
    attempt(read, then, () -> nodeLoop.execute(failed));
  }

  @Override
  public <T> void readForClient(
      int maxBytes, Function<StoreReader, T> read, Consumer<T> then, Runnable failed) {
    clientReads.start(
        maxBytes,
        replied ->
            tryRead(
                read,
                then.andThen(result -> replied.run()),
                () -> {
                  failed.run();
                  replied.run();
                }));
  }

  @Override
  public <T> void compute(Supplier<T> work, Consumer<T> then) {
    workers.execute(
        () -> {
          try {
            T result = work.get();
            nodeLoop.execute(() -> then.accept(result));
          } catch (RuntimeException | Error e) {
            onFailure.accept(e);
          }
        });
  }

  @Override
  public void joinCluster(String clusterId) {
    store.joinCluster(clusterId);
  }

  @Override
  public long freeBytes() {
    return freeBytes;
  }

  @Override
  public long totalBytes() {
    return totalBytes;
  }

  /** Closes the store, but does not wait for ever for a disk that hangs. */
  @Override
  public void close() {
    gauge.shutdownNow();
    readers.shutdownNow();
    workers.shutdownNow();
    Thread closer = new Thread(this::closeStore, "disk-closer");
    closer.setDaemon(true);
    closer.start();
    try {
      closer.join(CLOSE_MILLIS);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
    if (closer.isAlive()) {
      log.warn("The store in {} did not close within {} ms", volume, CLOSE_MILLIS);
    }
  }

  private <T> void attempt(Function<StoreReader, T> read, Consumer<T> then, Runnable failed) {
    readers.execute(
        () -> {
          try {
            T result = read.apply(store);
            nodeLoop.execute(() -> then.accept(result));
          } catch (StoreFailedException e) {
            if (!warned.getAndSet(true)) {
              log.warn("A read failed, and will be tried again: {}", e.getMessage());
            }
            failed.run();
          } catch (RuntimeException | Error e) {
            onFailure.accept(e);
          }
        });
  }

  private void closeStore() {
    try {
      writer.stop();
      store.close();
    } catch (InterruptedException | RuntimeException e) {
      log.warn("The store in {} did not close cleanly", volume, e);
    }
  }

  private void measure() {
    totalBytes = volume.getTotalSpace();
    freeBytes = volume.getUsableSpace();
  }
}
