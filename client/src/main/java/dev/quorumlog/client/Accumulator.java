package dev.quorumlog.client;

import static com.google.common.base.Preconditions.checkState;

import dev.quorumlog.records.BatchBuilder;
import dev.quorumlog.records.BatchHeader;
import dev.quorumlog.records.Compression;
import dev.quorumlog.records.Partitioner;
import dev.quorumlog.v1.ErrorCode;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Gathers records into batches within a fixed amount of memory. Thread-safe. */
final class Accumulator {
  private static final int MIN_CAPACITY_BYTES = 512;

  private final Compression compression;
  private final int batchSizeBytes;
  private final long memoryBytes;
  private final Consumer<PendingBatch> onNewBatch;
  private final Runnable onUrgent;
  private final Map<String, Topic> topics = new HashMap<>();
  private final Set<PendingBatch> unfinished = new LinkedHashSet<>();
  private long usedBytes;
  private boolean closed;
  private volatile int waiters;

  /**
   * Both actions run under the lock, so the sender hears of a partition's batches in order.
   *
   * @param onUrgent called when batches should stop lingering
   */
  Accumulator(
      Compression compression,
      int batchSizeBytes,
      long memoryBytes,
      Consumer<PendingBatch> onNewBatch,
      Runnable onUrgent) {
    this.compression = compression;
    this.batchSizeBytes = batchSizeBytes;
    this.memoryBytes = memoryBytes;
    this.onNewBatch = onNewBatch;
    this.onUrgent = onUrgent;
  }

  /** Adds a record of at most {@code sizeBytes}, waiting up to {@code patience} for memory. */
  synchronized CompletableFuture<RecordMetadata> append(
      ProducerRecord record, long timestamp, int sizeBytes, TopicRoutes routes, long patience) {
    if (!hasRoom(sizeBytes)) {
      awaitRoom(sizeBytes, patience);
    }
    checkState(!closed, "the producer is closed");
    Topic topic = topics.computeIfAbsent(record.topic(), name -> new Topic());
    int limit = batchLimit(routes);
    int partition = choosePartition(record, topic, routes, limit - sizeBytes);
    Slot slot = topic.slot(partition);
    PendingBatch batch = slot.batchWithin(limit - sizeBytes);
    boolean isNew = batch == null;
    if (batch == null) {
      batch = newBatch(new TopicPartition(record.topic(), partition), slot, sizeBytes, limit);
    }
    long before = batch.chargedBytes();
    CompletableFuture<RecordMetadata> future = batch.append(record, timestamp);
    usedBytes += batch.chargedBytes() - before;
    slot.recentSizeBytes = batch.builder().sizeBytes();
    if (isNew) {
      unfinished.add(batch);
      onNewBatch.accept(batch);
    }
    return future;
  }

  /** Ends the filling of a batch, so that the sender may have it. */
  synchronized void take(PendingBatch batch) {
    batch.seal();
    Topic topic = topics.get(batch.partition().topic());
    if (topic != null) {
      topic.slot(batch.partition().partition()).dropIfSealed();
    }
  }

  /** Frees a batch's memory. This comes before its futures, whose actions may send more. */
  synchronized void release(PendingBatch batch) {
    usedBytes -= batch.chargedBytes();
    if (waiters > 0) {
      notifyAll();
    }
  }

  synchronized void forget(PendingBatch batch) {
    unfinished.remove(batch);
  }

  /** Whether some thread is waiting for memory, so that lingering gains nothing. */
  boolean isStarved() {
    return waiters > 0;
  }

  /** Makes every batch ready to send, and returns all that are unfinished. */
  synchronized List<PendingBatch> sealAll() {
    unfinished.forEach(PendingBatch::seal);
    onUrgent.run();
    return List.copyOf(unfinished);
  }

  synchronized void close() {
    closed = true;
    notifyAll();
  }

  /** A record that is larger than the whole buffer gets the buffer to itself. */
  private boolean hasRoom(int sizeBytes) {
    return usedBytes == 0 || usedBytes + sizeBytes + PendingBatch.FUTURE_BYTES <= memoryBytes;
  }

  private void awaitRoom(int sizeBytes, long patience) {
    long deadline = Time.now() + patience;
    waiters++;
    onUrgent.run();
    try {
      while (!closed && !hasRoom(sizeBytes)) {
        long left = deadline - Time.now();
        if (left <= 0) {
          throw new QuorumlogException(
              ErrorCode.REQUEST_TIMED_OUT,
              "the producer's buffer of "
                  + memoryBytes
                  + " bytes is full: records are sent faster than the cluster takes them",
              false);
        }
        TimeUnit.NANOSECONDS.timedWait(this, left);
      }
    } catch (InterruptedException e) {
      throw Futures.interrupted().withOutcome(false);
    } finally {
      waiters--;
    }
  }

  private int batchLimit(TopicRoutes routes) {
    int allowed = routes.maxMessageBytes() > 0 ? routes.maxMessageBytes() : batchSizeBytes;
    // Random bytes grow a little when they are compressed.
    int margin = compression == Compression.NONE ? 0 : 64 + allowed / 64;
    return Math.min(batchSizeBytes, allowed - margin);
  }

  private static int choosePartition(
      ProducerRecord record, Topic topic, TopicRoutes routes, int mostBytes) {
    if (record.partition() != null) {
      return record.partition();
    }
    int count = routes.partitionCount();
    if (record.key() != null) {
      return Partitioner.forKey(record.key(), count);
    }
    if (topic.sticky < count && topic.slot(topic.sticky).batchWithin(mostBytes) != null) {
      return topic.sticky;
    }
    int next = (topic.sticky + 1) % count;
    for (int tried = 0; tried < count && !routes.route(next).leads(); tried++) {
      next = (next + 1) % count;
    }
    topic.sticky = next;
    return next;
  }

  /** Guesses that the batch will be as large as the one before, to spare it from growing. */
  private PendingBatch newBatch(TopicPartition partition, Slot slot, int sizeBytes, int limit) {
    long guess = Math.max(MIN_CAPACITY_BYTES, slot.recentSizeBytes + slot.recentSizeBytes / 4L);
    long affordable = Math.min(Math.min(guess, limit), (memoryBytes - usedBytes) / 4);
    int capacity = (int) Math.max(BatchHeader.SIZE + sizeBytes, affordable);
    PendingBatch batch = new PendingBatch(partition, new BatchBuilder(compression, capacity));
    slot.batch = batch;
    return batch;
  }

  private static final class Topic {
    private final List<Slot> slots = new ArrayList<>();

    /** The partition that keyless records are going to. */
    private int sticky = ThreadLocalRandom.current().nextInt(1 << 30);

    Slot slot(int partition) {
      while (slots.size() <= partition) {
        slots.add(new Slot());
      }
      return slots.get(partition);
    }
  }

  /** The batch that is being filled for one partition. */
  private static final class Slot {
    private @Nullable PendingBatch batch;
    private int recentSizeBytes;

    /** The open batch, unless it has grown past {@code mostBytes}, which seals it. */
    @Nullable PendingBatch batchWithin(int mostBytes) {
      if (batch != null && batch.isOpen() && batch.builder().sizeBytes() > mostBytes) {
        batch.seal();
      }
      dropIfSealed();
      return batch;
    }

    void dropIfSealed() {
      if (batch != null && !batch.isOpen()) {
        batch = null;
      }
    }
  }
}
