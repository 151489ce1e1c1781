package dev.quorumlog.client;

import dev.quorumlog.records.BatchBuilder;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/**
 * Records for one partition, with their futures. It is filled under the {@link Accumulator}'s lock,
 * and belongs to the sender's thread once that has taken it.
 */
final class PendingBatch {
  /** What a record's future and its place in the list take on the heap. */
  static final int FUTURE_BYTES = 40;

  private final TopicPartition partition;
  private final BatchBuilder builder;
  private final long createdAt = Time.now();
  private final List<RecordFuture> futures = new ArrayList<>();
  private final CompletableFuture<Boolean> done = new CompletableFuture<>();
  private long chargedBytes;
  private volatile boolean open = true;

  PendingBatch(TopicPartition partition, BatchBuilder builder) {
    this.partition = partition;
    this.builder = builder;
  }

  CompletableFuture<RecordMetadata> append(ProducerRecord record, long timestamp) {
    builder.append(timestamp, record.key(), record.value(), record.headers());
    RecordFuture future = new RecordFuture(timestamp);
    futures.add(future);
    chargedBytes = builder.capacityBytes() + (long) FUTURE_BYTES * futures.size();
    return future;
  }

  TopicPartition partition() {
    return partition;
  }

  BatchBuilder builder() {
    return builder;
  }

  long createdAt() {
    return createdAt;
  }

  /** Its share of the producer's buffer. */
  long chargedBytes() {
    return chargedBytes;
  }

  /** Whether more records may join it. */
  boolean isOpen() {
    return open;
  }

  void seal() {
    open = false;
  }

  /** Completes after every record's future has. */
  CompletableFuture<Boolean> done() {
    return done;
  }

  /** Either number is -1 where there is none. */
  void succeed(long baseOffset, long logAppendTime) {
    for (int index = 0; index < futures.size(); index++) {
      RecordFuture future = futures.get(index);
      future.complete(
          new RecordMetadata(
              partition.topic(),
              partition.partition(),
              baseOffset < 0 ? -1 : baseOffset + index,
              logAppendTime > 0 ? logAppendTime : future.timestamp));
    }
    done.complete(true);
  }

  void fail(QuorumlogException failure) {
    futures.forEach(future -> future.completeExceptionally(failure));
    done.complete(false);
  }

  private static final class RecordFuture extends CompletableFuture<RecordMetadata> {
    private final long timestamp;

    RecordFuture(long timestamp) {
      this.timestamp = timestamp;
    }
  }
}
