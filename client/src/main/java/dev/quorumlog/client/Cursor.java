package dev.quorumlog.client;

import com.google.protobuf.ByteString;
import dev.quorumlog.records.BatchHeader;
import dev.quorumlog.records.Batches;
import dev.quorumlog.records.CorruptBatchException;
import dev.quorumlog.records.LogRecord;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.PartitionRead;
import java.util.ArrayDeque;
import java.util.Collections;
import java.util.Deque;
import java.util.Iterator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * How far one assigned partition has been read, and the batches fetched beyond that. It belongs to
 * the thread that polls.
 */
final class Cursor {
  /** What has to be looked up before reading can start. */
  enum Start {
    KNOWN,
    COMMITTED,
    EARLIEST,
    LATEST,
    /** Only a seek can help. */
    STUCK
  }

  private final TopicPartition partition;
  private final Deque<ByteString> batches = new ArrayDeque<>();
  private Start start = Start.COMMITTED;
  private long offset;
  private int epoch;
  private long fetchOffset;
  private int fetchEpoch;
  private long bufferedBytes;
  private Iterator<LogRecord> opened = Collections.emptyIterator();
  private int version;
  private long topicId;
  private boolean paused;
  private long retryAt;
  private int failures;
  private @Nullable QuorumlogException failure;

  Cursor(TopicPartition partition) {
    this.partition = partition;
  }

  TopicPartition partition() {
    return partition;
  }

  Start start() {
    return start;
  }

  /** Rises whenever the answers to earlier requests stop being of use. */
  int version() {
    return version;
  }

  long bufferedBytes() {
    return bufferedBytes;
  }

  boolean isPaused() {
    return paused;
  }

  long retryAt() {
    return retryAt;
  }

  /** After the last record that was handed out. Only when the start is known. */
  Position position() {
    return new Position(offset, epoch, "");
  }

  void seek(Position position) {
    restart(Start.KNOWN);
    offset = position.offset();
    epoch = position.leaderEpoch();
    dropFetched();
  }

  void restart(Start from) {
    start = from;
    failure = null;
    retryAt = 0;
    dropFetched();
  }

  /** Goes where the policy says; with no policy, every poll throws {@code cause} until a seek. */
  void reset(OffsetReset policy, QuorumlogException cause) {
    restart(
        switch (policy) {
          case EARLIEST -> Start.EARLIEST;
          case LATEST -> Start.LATEST;
          case NONE -> Start.STUCK;
        });
    failure = start == Start.STUCK ? cause : null;
  }

  void setPaused(boolean paused) {
    if (paused && !this.paused) {
      dropFetched();
    }
    this.paused = paused;
  }

  /** Returns false if the position was in another topic of the same name. */
  boolean bindTo(long id) {
    boolean same = topicId == 0 || topicId == id;
    topicId = id;
    return same;
  }

  /** Forgets the topic that the position was in, because the application has chosen a new one. */
  void unbind() {
    topicId = 0;
  }

  void backOff() {
    retryAt = Time.now() + Time.backoff(++failures);
  }

  /** Makes the next poll throw, once. */
  void fail(QuorumlogException cause) {
    failure = cause;
    backOff();
  }

  void throwIfFailed() {
    QuorumlogException cause = failure;
    if (cause != null) {
      failure = start == Start.STUCK ? cause : null;
      throw cause.withOutcome(false);
    }
  }

  PartitionRead.Builder nextRead() {
    PartitionRead.Builder read =
        PartitionRead.newBuilder()
            .setTopic(partition.topic())
            .setTopicId(topicId)
            .setPartition(partition.partition())
            .setOffset(fetchOffset);
    if (fetchEpoch != Position.NO_EPOCH) {
      read.setLastEpoch(fetchEpoch);
    }
    return read;
  }

  /** Ties a position that no record has led to, such as the end, to the history that it is in. */
  void learnEpoch(int leaderEpoch) {
    if (fetchEpoch == Position.NO_EPOCH) {
      epoch = leaderEpoch;
      fetchEpoch = leaderEpoch;
    }
  }

  void buffer(List<ByteString> fetched) {
    failures = 0;
    try {
      for (ByteString batch : fetched) {
        BatchHeader header = BatchHeader.of(batch);
        if (header.lastOffset() >= fetchOffset) {
          batches.add(batch);
          bufferedBytes += batch.size();
          fetchOffset = header.lastOffset() + 1;
          fetchEpoch = header.leaderEpoch();
        }
      }
    } catch (CorruptBatchException e) {
      corrupt(e);
    }
  }

  /** Whether more has been fetched than handed out. */
  boolean hasFetchedAhead() {
    return !batches.isEmpty();
  }

  void dropFetched() {
    batches.clear();
    bufferedBytes = 0;
    opened = Collections.emptyIterator();
    fetchOffset = offset;
    fetchEpoch = epoch;
    version++;
  }

  /** Hands out records until {@code records} holds {@code limit} or none are left. */
  void drainTo(List<ConsumerRecord> records, int limit) {
    while (records.size() < limit && !batches.isEmpty()) {
      ByteString batch = batches.element();
      BatchHeader header = BatchHeader.of(batch);
      if (!opened.hasNext()) {
        try {
          opened = Batches.records(batch).iterator();
        } catch (CorruptBatchException e) {
          corrupt(e);
          return;
        }
      }
      int batchEpoch = header.leaderEpoch();
      while (records.size() < limit && opened.hasNext()) {
        LogRecord record = opened.next();
        if (record.offset() >= offset) {
          records.add(
              new ConsumerRecord(
                  partition.topic(),
                  partition.partition(),
                  record.offset(),
                  record.timestamp(),
                  record.key(),
                  record.value(),
                  record.headers(),
                  batchEpoch));
          offset = record.offset() + 1;
          epoch = batchEpoch;
        }
      }
      if (!opened.hasNext()) {
        // Compaction may have removed the batch's last records, or all of them.
        offset = header.lastOffset() + 1;
        epoch = batchEpoch;
        bufferedBytes -= batches.remove().size();
        opened = Collections.emptyIterator();
      }
    }
  }

  private void corrupt(CorruptBatchException cause) {
    dropFetched();
    fail(
        new QuorumlogException(
            ErrorCode.CORRUPT_MESSAGE,
            partition + " is damaged at or after offset " + offset + ": " + cause.getMessage(),
            false,
            cause));
  }
}
