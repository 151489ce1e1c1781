package dev.quorumlog.client;

import static com.google.common.base.Preconditions.checkArgument;
import static com.google.common.base.Preconditions.checkState;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.quorumlog.records.BatchBuilder;
import dev.quorumlog.records.Batches;
import dev.quorumlog.records.Compression;
import dev.quorumlog.v1.Acks;
import dev.quorumlog.v1.ErrorCode;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;

/**
 * Writes records. It batches them, sends each batch to its partition's leader, and retries through
 * failovers until the connection's timeout. By default a record that is acknowledged is stored
 * once, and a partition's records are stored in the order in which they were sent.
 *
 * <pre>{@code
 * try (Producer producer = Producer.builder(ConnectionSettings.of("127.0.0.1:9192")).build()) {
 *   long offset = producer.send(ProducerRecord.ofText("orders", "key", "value")).join().offset();
 * }
 * }</pre>
 *
 * <p>A producer is thread-safe, and one for the whole application makes the best batches.
 */
public final class Producer implements AutoCloseable {
  /** No topic can allow more. */
  private static final int MAX_RECORD_BYTES = Batches.MAX_INFLATED_BYTES;

  private final Routes routes;
  private final Accumulator accumulator;
  private final Sender sender;
  private final @Nullable Transactions transactions;
  private final Thread thread;
  private final long maxBlock;
  private volatile boolean closed;

  private Producer(Builder builder) {
    Brokers brokers = new Brokers(builder.connection);
    Mailbox mailbox = new Mailbox();
    routes = new Routes(brokers, mailbox::ring);
    accumulator =
        new Accumulator(
            builder.compression,
            builder.batchSize,
            builder.bufferMemory,
            this::handOver,
            mailbox::ring);
    boolean idempotent = builder.idempotence && builder.acks != Acks.ACKS_NONE;
    long linger = Time.nanos(builder.linger);
    transactions =
        builder.transactionalId == null
            ? null
            : new Transactions(
                brokers,
                builder.transactionalId,
                builder.transactionTimeout,
                this::flush,
                mailbox::ring);
    Identities ids =
        transactions == null && idempotent ? new ProducerIds(brokers, mailbox) : transactions;
    PartitionQueue.Context context =
        new PartitionQueue.Context(
            accumulator,
            ids,
            builder.acks,
            brokers.timeout() + (linger > brokers.timeout() / 2 ? linger : 0));
    sender = new Sender(brokers, routes, mailbox, context, linger);
    maxBlock = Time.nanos(builder.maxBlock);
    thread = new Thread(sender, "quorumlog-producer");
    thread.setDaemon(true);
    thread.start();
  }

  /** Starts describing a producer. Nothing connects until it is used. */
  public static Builder builder(ConnectionSettings connection) {
    return new Builder(connection);
  }

  /**
   * Queues a record. This blocks only to look up a topic on first use, which creates it if the
   * cluster allows that, and while the buffer is full.
   *
   * <p>Every failure comes through the future, as a {@link QuorumlogException} that says whether
   * the record may have been written. A partition's futures complete in order, on the producer's
   * thread: an action attached to one must be quick, and must not wait for another record.
   *
   * @throws IllegalStateException if the producer is closed, or is transactional and has no
   *     transaction open
   */
  public CompletableFuture<RecordMetadata> send(ProducerRecord record) {
    checkOpen();
    try {
      return transactions == null ? queue(record) : transactions.write(() -> queue(record));
    } catch (QuorumlogException e) {
      return CompletableFuture.failedFuture(e);
    }
  }

  private CompletableFuture<RecordMetadata> queue(ProducerRecord record) {
    long sizeBytes = BatchBuilder.recordSizeBound(record.key(), record.value(), record.headers());
    if (sizeBytes > MAX_RECORD_BYTES) {
      throw new QuorumlogException(
          ErrorCode.MESSAGE_TOO_LARGE,
          "the record has %s bytes, and no topic takes more than %s"
              .formatted(sizeBytes, MAX_RECORD_BYTES),
          false);
    }
    int partition = record.partition() == null ? 0 : record.partition();
    TopicRoutes topic = routes.topic(record.topic());
    if (topic == null || partition >= topic.partitionCount()) {
      topic = routes.require(record.topic(), partition, true);
    }
    long timestamp = record.timestamp() == null ? System.currentTimeMillis() : record.timestamp();
    // Only the producer's own thread frees memory, so it must not wait for any.
    long patience = isOnOwnThread() ? 0 : maxBlock;
    return accumulator.append(record, timestamp, (int) sizeBytes, topic, patience);
  }

  /**
   * Takes over the transactional id: fences its earlier producer, and ends what that left open. The
   * first {@link #beginTransaction} does it too, so call this only to have it done sooner.
   */
  public void initTransactions() {
    transactions().init();
  }

  /** Opens a transaction, which takes every record and offset that is sent until it ends. */
  public void beginTransaction() {
    transactions().begin();
  }

  /** Makes the commit of all that a consumer has returned part of the open transaction. */
  public void sendOffsetsToTransaction(Consumer consumer) {
    sendOffsetsToTransaction(consumer, consumer.positions());
  }

  /** The same for these positions. Call either on the consumer's thread. */
  public void sendOffsetsToTransaction(Consumer consumer, Map<TopicPartition, Position> positions) {
    Transactions open = transactions();
    open.write(() -> open.sendOffsets(consumer.participation().inTransaction(positions)));
  }

  /**
   * Starts the open transaction's timeout again, up to the cluster's {@code
   * transaction.max.timeout.ms} from its beginning. Any thread may call it at any time.
   */
  public void renewTransaction() {
    transactions().renew();
  }

  /**
   * Sends what is queued, and commits. If any record or offset failed, it aborts instead.
   *
   * @throws QuorumlogException if the transaction is aborted, or, with {@code
   *     mayHaveBeenWritten()}, if its outcome is not known: then call this again to learn it, or
   *     {@link #abortTransaction} to go on without knowing
   */
  public void commitTransaction() {
    transactions().commit();
  }

  /** Aborts the open transaction, if there is one. Its records that are still queued fail. */
  public void abortTransaction() {
    transactions().abort();
  }

  private Transactions transactions() {
    checkOpen();
    checkState(transactions != null, "this needs a transactionalId: give one to the builder");
    checkState(!isOnOwnThread(), "a future's action would wait for itself here");
    return transactions;
  }

  /** The number of partitions that a topic has now. Like {@link #send}, this may create it. */
  public int partitionCount(String topic) {
    checkOpen();
    return routes.require(topic, 0, true).partitionCount();
  }

  /**
   * Sends every queued record at once, and waits until each has succeeded or failed. Which of the
   * two it was is in the record's future.
   */
  public void flush() {
    checkState(!isOnOwnThread(), "flush() in a future's action would wait for itself");
    Futures.await(allDone(accumulator.sealAll()));
  }

  /** Flushes, aborts an open transaction, and frees the producer's thread and connections. */
  @Override
  public void close() {
    close(Duration.ofNanos(Long.MAX_VALUE));
  }

  /** As {@link #close()}, but fails the records that are still unfinished after {@code limit}. */
  public void close(Duration limit) {
    closed = true;
    accumulator.close();
    CompletableFuture<Void> flushed = allDone(accumulator.sealAll());
    if (isOnOwnThread()) {
      Futures.whenDone(
          flushed.orTimeout(Time.nanos(limit), TimeUnit.NANOSECONDS), () -> sender.stop(limit));
      return;
    }
    try {
      flushed.get(Time.nanos(limit), TimeUnit.NANOSECONDS);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    } catch (ExecutionException | TimeoutException unfinished) {
      // Stopping the sender reports it through each record's future.
    }
    sender.stop(limit);
    Uninterruptibles.joinUninterruptibly(thread);
  }

  private void handOver(PendingBatch batch) {
    sender.accept(batch);
  }

  private boolean isOnOwnThread() {
    return Thread.currentThread().equals(thread);
  }

  private void checkOpen() {
    checkState(!closed, "the producer is closed");
  }

  private static CompletableFuture<Void> allDone(List<PendingBatch> batches) {
    return CompletableFuture.allOf(
        batches.stream().map(PendingBatch::done).toArray(CompletableFuture<?>[]::new));
  }

  /** A producer's settings. Each is named after Kafka's, and has its meaning. */
  public static final class Builder {
    private final ConnectionSettings connection;
    private Acks acks = Acks.ACKS_ALL;
    private boolean idempotence = true;
    private Compression compression = Compression.NONE;
    private Duration linger = Duration.ofMillis(5);
    private int batchSize = 256 * 1024;
    private long bufferMemory = 32 * 1024 * 1024;
    private Duration maxBlock;
    private @Nullable String transactionalId;
    private Duration transactionTimeout = Duration.ofMinutes(1);

    private Builder(ConnectionSettings connection) {
      this.connection = connection;
      // Longer than a record's timeout: by then memory is free, and the true cause is reported.
      this.maxBlock = Duration.ofNanos(Time.nanos(connection.timeout())).plusSeconds(5);
    }

    /** When a record counts as written: {@code ACKS_ALL}. */
    public Builder acks(Acks acks) {
      checkArgument(acks != Acks.UNRECOGNIZED, "acks must be ACKS_ALL, ACKS_LEADER or ACKS_NONE");
      this.acks = acks;
      return this;
    }

    /** On by default, except with {@code ACKS_NONE}. Off, a retry may repeat or reorder records. */
    public Builder idempotence(boolean enabled) {
      this.idempotence = enabled;
      return this;
    }

    /** How batches are compressed: not at all. */
    public Builder compression(Compression compression) {
      this.compression = compression;
      return this;
    }

    /** How long a batch that is not full waits for more records: 5 ms. */
    public Builder linger(Duration linger) {
      checkArgument(!linger.isNegative(), "linger cannot be negative, as %s is", linger);
      this.linger = linger;
      return this;
    }

    /** The size of a full batch before compression: 256 KiB, or the topic's limit if lower. */
    public Builder batchSize(int bytes) {
      if (bytes < 0 || bytes > MAX_RECORD_BYTES) {
        throw new IllegalArgumentException(
            "batchSize must be from 0 to " + MAX_RECORD_BYTES + ", not " + bytes);
      }
      this.batchSize = bytes;
      return this;
    }

    /** The memory for records that are not yet acknowledged, give or take a batch: 32 MiB. */
    public Builder bufferMemory(long bytes) {
      checkArgument(bytes > 0, "bufferMemory must be above zero, not %s", bytes);
      this.bufferMemory = bytes;
      return this;
    }

    /** How long {@code send} waits while the buffer is full: the connection's timeout and 5 s. */
    public Builder maxBlock(Duration limit) {
      checkArgument(!limit.isNegative(), "maxBlock cannot be negative, as %s is", limit);
      this.maxBlock = limit;
      return this;
    }

    /** Makes the producer write in transactions, and fence any earlier one with this id: none. */
    public Builder transactionalId(String id) {
      checkArgument(!id.isEmpty(), "transactionalId cannot be empty");
      this.transactionalId = id;
      return this;
    }

    /** How long a transaction may stay open before the cluster aborts it: 1 min. */
    public Builder transactionTimeout(Duration timeout) {
      this.transactionTimeout = Time.positive("transactionTimeout", timeout);
      return this;
    }

    public Producer build() {
      checkState(
          transactionalId == null || (idempotence && acks == Acks.ACKS_ALL),
          "transactions need ACKS_ALL and idempotence");
      return new Producer(this);
    }
  }
}
