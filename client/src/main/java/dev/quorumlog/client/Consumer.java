package dev.quorumlog.client;

import static com.google.common.base.Preconditions.checkArgument;
import static com.google.common.base.Preconditions.checkState;

import dev.quorumlog.v1.Isolation;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.ObjLongConsumer;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Reads committed records, from partitions that it is {@linkplain #assign assigned} or that it
 * shares with the other {@linkplain #subscribe subscribers} of its group.
 *
 * <pre>{@code
 * try (Consumer consumer = Consumer.builder(connection).group("billing").build()) {
 *   consumer.subscribe(List.of("orders"));
 *   while (running) {
 *     consumer.poll(Duration.ofSeconds(1)).forEach(this::handle);
 *   }
 * }
 * }</pre>
 *
 * <p>One thread uses a consumer at a time; only {@link #wakeup} may be called from another. Methods
 * that ask the cluster retry until the connection's timeout, and then throw {@link
 * QuorumlogException}.
 */
public final class Consumer implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Consumer.class);

  private final Brokers brokers;
  private final Routes routes;
  private final Assignment assignment;
  private final OffsetLookups lookups;
  private final Participation participation;
  private final PollLoop loop;
  private boolean closed;

  private Consumer(Builder builder) {
    Mailbox mailbox = new Mailbox();
    brokers = new Brokers(builder.connection);
    routes = new Routes(brokers, mailbox::ring);
    assignment = new Assignment(brokers, routes);
    Fetcher fetcher =
        new Fetcher(
            brokers,
            routes,
            mailbox,
            builder.offsetReset,
            builder.isolation,
            builder.onTruncation,
            builder.onMissed);
    lookups =
        new OffsetLookups(brokers, mailbox, builder.group, builder.offsetReset, builder.isolation);
    GroupCalls.Settings group =
        builder.group == null
            ? null
            : new GroupCalls.Settings(
                builder.group, builder.instanceId, builder.sessionTimeout, builder.maxPollInterval);
    participation =
        new Participation(
            brokers, mailbox, assignment, group, builder.autoCommit, builder.autoCommitInterval);
    loop =
        new PollLoop(mailbox, assignment, fetcher, lookups, participation, builder.maxPollRecords);
  }

  /** Starts describing a consumer. Nothing connects until it is used. */
  public static Builder builder(ConnectionSettings connection) {
    return new Builder(connection);
  }

  /** Shares these topics with the group, from the next poll. A missing topic is waited for. */
  public void subscribe(Collection<String> topics) {
    subscribe(topics, new RebalanceListener() {});
  }

  /** As {@link #subscribe(Collection)}, with a listener. It replaces an earlier subscription. */
  public void subscribe(Collection<String> topics, RebalanceListener listener) {
    checkOpen();
    participation.subscribe(topics, listener);
  }

  /** Reads exactly these partitions, without joining a group. Those that stay keep their places. */
  public void assign(Collection<TopicPartition> partitions) {
    checkOpen();
    participation.assign(partitions);
  }

  /** Gives up all partitions, and leaves the group if it has joined. */
  public void unsubscribe() {
    checkOpen();
    participation.unsubscribe();
  }

  /** The partitions that this consumer reads now. */
  public Set<TopicPartition> assignment() {
    return assignment.partitions();
  }

  /**
   * Returns the next records, in order within each partition, or none once {@code timeout} has
   * passed. Failovers are ridden out in silence. After an exception no record has been skipped, and
   * polling may go on.
   *
   * @throws QuorumlogException if no broker has ever answered or none has for the connection's
   *     timeout, if an assigned partition does not exist, if the group refuses this member, or if a
   *     partition has no valid position under {@link OffsetReset#NONE}
   */
  public List<ConsumerRecord> poll(Duration timeout) {
    checkOpen();
    return loop.poll(timeout);
  }

  /** Makes the poll that is waiting, or else the next one, return no records. Thread-safe. */
  public void wakeup() {
    loop.wakeup();
  }

  /** The offset of the next record that a poll will return from this partition. */
  public long position(TopicPartition partition) {
    checkOpen();
    Cursor cursor = assignment.cursor(partition);
    while (cursor.start() != Cursor.Start.KNOWN) {
      lookups.start(cursor);
    }
    return cursor.position().offset();
  }

  /** What {@link #commit()} would commit: each position that is known. It does not wait. */
  public Map<TopicPartition, Position> positions() {
    checkOpen();
    return assignment.positions();
  }

  public void seek(TopicPartition partition, long offset) {
    seek(partition, Position.at(offset));
  }

  /** Goes on from a position that the application stored, checking its leader epoch. */
  public void seek(TopicPartition partition, Position position) {
    Cursor cursor = assignment.cursor(partition);
    cursor.unbind();
    cursor.seek(position);
  }

  /** The offsets are looked up by the next {@link #poll} or {@link #position}. */
  public void seekToBeginning(Collection<TopicPartition> partitions) {
    assignment.restart(partitions, Cursor.Start.EARLIEST);
  }

  /** The offsets are looked up by the next {@link #poll} or {@link #position}. */
  public void seekToEnd(Collection<TopicPartition> partitions) {
    assignment.restart(partitions, Cursor.Start.LATEST);
  }

  /**
   * Takes every partition back to the group's committed offset, as after an aborted transaction.
   */
  public void seekToCommitted() {
    participation.requireGroup();
    assignment.restart(assignment.partitions(), Cursor.Start.COMMITTED);
  }

  /** Returns nothing from these partitions until they are resumed or taken away. */
  public void pause(Collection<TopicPartition> partitions) {
    partitions.forEach(partition -> assignment.cursor(partition).setPaused(true));
  }

  public void resume(Collection<TopicPartition> partitions) {
    partitions.forEach(partition -> assignment.cursor(partition).setPaused(false));
  }

  /** Commits everything that polls have returned, and waits until a quorum has it on disk. */
  public void commit() {
    commit(assignment.positions());
  }

  /** Commits these positions, such as a record's {@link ConsumerRecord#nextPosition}, and waits. */
  public void commit(Map<TopicPartition, Position> positions) {
    checkOpen();
    Futures.await(participation.commit(positions));
  }

  /** As {@link #commit()}, without waiting. Commits take effect in the order of the calls. */
  public CompletableFuture<Void> commitAsync() {
    return commitAsync(assignment.positions());
  }

  /** As {@link #commit(Map)}, without waiting. */
  public CompletableFuture<Void> commitAsync(Map<TopicPartition, Position> positions) {
    checkOpen();
    // The application's actions must not run on a network thread.
    return participation
        .commit(positions)
        .whenCompleteAsync((done, failure) -> {})
        .thenAccept(done -> {});
  }

  /** The group's committed positions. A partition that has none is left out. */
  public Map<TopicPartition, Position> committed(Collection<TopicPartition> partitions) {
    checkOpen();
    participation.requireGroup();
    return lookups.committed(partitions);
  }

  /** The partitions of a topic, in order. This never creates the topic. */
  public List<TopicPartition> partitionsFor(String topic) {
    checkOpen();
    return IntStream.range(0, routes.require(topic, 0, false).partitionCount())
        .mapToObj(partition -> new TopicPartition(topic, partition))
        .toList();
  }

  /** The first offset that remains in each partition. */
  public Map<TopicPartition, Long> beginningOffsets(Collection<TopicPartition> partitions) {
    return lookups.beginnings(partitions);
  }

  /** How far each partition can be read now: by default, up to its first open transaction. */
  public Map<TopicPartition, EndOffset> endOffsets(Collection<TopicPartition> partitions) {
    return lookups.ends(partitions);
  }

  /**
   * The offset of each partition's first record at or after a time, in milliseconds since 1970. A
   * partition that has no such record is left out.
   */
  public Map<TopicPartition, Long> offsetsForTimes(Map<TopicPartition, Long> timestamps) {
    return lookups.atTimes(timestamps);
  }

  /** Commits if that is automatic, waits for commits under way, and leaves the group. */
  @Override
  public void close() {
    if (closed) {
      return;
    }
    // An interrupt is a common way to stop a consumer, and must not cost it its last commit.
    boolean interrupted = Thread.interrupted();
    try {
      participation.end();
    } finally {
      closed = true;
      brokers.close();
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }

  Participation participation() {
    checkOpen();
    return participation;
  }

  private void checkOpen() {
    checkState(!closed, "the consumer is closed");
  }

  /** A consumer's settings. Each is named after Kafka's, and has its meaning. */
  public static final class Builder {
    private final ConnectionSettings connection;
    private @Nullable String group;
    private @Nullable String instanceId;
    private OffsetReset offsetReset = OffsetReset.LATEST;
    private Isolation isolation = Isolation.READ_COMMITTED;
    private boolean autoCommit = true;
    private Duration autoCommitInterval = Duration.ofSeconds(5);
    private Duration sessionTimeout = Duration.ofSeconds(45);
    private Duration maxPollInterval = Duration.ofMinutes(5);
    private int maxPollRecords = 500;
    private ObjLongConsumer<TopicPartition> onTruncation =
        (partition, offset) ->
            LOG.warn(
                "An unclean election discarded records of {} from offset {}", partition, offset);
    private java.util.function.Consumer<MissedOffsets> onMissed =
        missed ->
            LOG.warn(
                "Offsets {} to {} of {} were deleted before they were read",
                missed.firstOffset(),
                missed.endOffset() - 1,
                missed.partition());

    private Builder(ConnectionSettings connection) {
      this.connection = connection;
    }

    /** The group to subscribe with and to commit for: none. */
    public Builder group(String group) {
      this.group = notEmpty("group", group);
      return this;
    }

    /** Makes the member static: if it restarts within its session, the group does not rebalance. */
    public Builder groupInstanceId(String instanceId) {
      this.instanceId = notEmpty("groupInstanceId", instanceId);
      return this;
    }

    /** Whether to read open and aborted transactions too. By default, {@code READ_COMMITTED}. */
    public Builder isolation(Isolation level) {
      checkArgument(
          level != Isolation.UNRECOGNIZED, "isolation must be READ_COMMITTED or READ_UNCOMMITTED");
      this.isolation = level;
      return this;
    }

    /** Where to read with no committed offset, or one that is out of range: {@code LATEST}. */
    public Builder autoOffsetReset(OffsetReset policy) {
      this.offsetReset = policy;
      return this;
    }

    /**
     * Whether what earlier polls returned is committed now and then, before a rebalance and on
     * closing: true, given a group.
     */
    public Builder autoCommit(boolean enabled) {
      this.autoCommit = enabled;
      return this;
    }

    /** The time between automatic commits: 5 s. */
    public Builder autoCommitInterval(Duration interval) {
      this.autoCommitInterval = Time.positive("autoCommitInterval", interval);
      return this;
    }

    /** How long the group waits for a member that sends no heartbeat: 45 s. */
    public Builder sessionTimeout(Duration timeout) {
      this.sessionTimeout = Time.positive("sessionTimeout", timeout);
      return this;
    }

    /** How long the application may take between polls before it loses its partitions: 5 min. */
    public Builder maxPollInterval(Duration interval) {
      this.maxPollInterval = Time.positive("maxPollInterval", interval);
      return this;
    }

    /** The most records that one poll returns: 500. */
    public Builder maxPollRecords(int count) {
      checkArgument(count > 0, "maxPollRecords must be above zero, not %s", count);
      this.maxPollRecords = count;
      return this;
    }

    /**
     * Hears, inside {@code poll}, that an unclean election discarded records that this consumer has
     * read, and from which offset. Reading goes on from that offset, except under {@link
     * OffsetReset#NONE}, where polls throw {@code LOG_TRUNCATED} until a seek. By default it is
     * logged.
     */
    public Builder onTruncation(ObjLongConsumer<TopicPartition> listener) {
      this.onTruncation = listener;
      return this;
    }

    /**
     * Hears, inside {@code poll}, that offsets were deleted before this consumer had read them.
     * Unless the listener seeks, reading goes on where {@link #autoOffsetReset} says. Under {@link
     * OffsetReset#NONE} polls throw instead. By default it is logged.
     */
    public Builder onMissed(java.util.function.Consumer<MissedOffsets> listener) {
      this.onMissed = listener;
      return this;
    }

    public Consumer build() {
      checkState(instanceId == null || group != null, "groupInstanceId needs a group");
      return new Consumer(this);
    }

    private static String notEmpty(String name, String value) {
      checkArgument(!value.isEmpty(), "%s cannot be empty", name);
      return value;
    }
  }
}
