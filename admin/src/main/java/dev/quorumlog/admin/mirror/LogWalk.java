package dev.quorumlog.admin.mirror;

import com.google.common.collect.Maps;
import com.google.protobuf.ByteString;
import dev.quorumlog.client.TopicPartition;
import dev.quorumlog.records.BatchHeader;
import dev.quorumlog.records.Batches;
import dev.quorumlog.records.LogRecord;
import dev.quorumlog.v1.AbortedTransaction;
import dev.quorumlog.v1.Isolation;
import dev.quorumlog.v1.PartitionRead;
import dev.quorumlog.v1.ReadResult;
import java.util.ArrayDeque;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.PriorityQueue;
import java.util.Queue;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Goes through the stored batches of a range of one partition, on either side. */
final class LogWalk {
  private final Function<PartitionRead, ReadResult> side;
  private final PartitionRead.Builder read;
  private final long endOffset;
  private final Deque<ByteString> batches = new ArrayDeque<>();

  /** As in Kafka's consumer: those that lie ahead, and the producers of those that are reached. */
  private final Queue<AbortedTransaction> abortedAhead =
      new PriorityQueue<>(Comparator.comparingLong(AbortedTransaction::getFirstOffset));

  private final Set<Long> aborting = new HashSet<>();

  /** One batch. Only a walk of committed records knows whether it is aborted. */
  record Batch(ByteString bytes, BatchHeader header, boolean aborted) {
    /** What follows the offset, the length and the leader epoch, which a copy has of its own. */
    private static final int CONTENT_AT = 16;

    static Batch of(ByteString bytes) {
      return new Batch(bytes, BatchHeader.of(bytes), false);
    }

    boolean isSameAs(Batch other) {
      return header.baseOffset() == other.header.baseOffset()
          && bytes.substring(CONTENT_AT).equals(other.bytes.substring(CONTENT_AT));
    }

    boolean overlaps(Batch other) {
      return header.baseOffset() <= other.header.lastOffset()
          && other.header.baseOffset() <= header.lastOffset();
    }

    /** Whether compaction can have made the two out of one. */
    boolean isKinOf(Batch other) {
      if (header.baseOffset() != other.header.baseOffset()
          || header.lastOffset() != other.header.lastOffset()) {
        return false;
      }
      Map<Long, LogRecord> own = Maps.uniqueIndex(Batches.records(bytes), LogRecord::offset);
      return header.recordCount() == 0
          || other.header.recordCount() == 0
          || (header.producerId() == other.header.producerId()
              && header.baseSequence() == other.header.baseSequence()
              && Batches.records(other.bytes).stream()
                  .allMatch(record -> record.equals(own.getOrDefault(record.offset(), record))));
    }

    /** Those that a consumer of committed records is given. */
    List<LogRecord> records() {
      return aborted || header.isMarker() ? List.of() : Batches.records(bytes);
    }
  }

  LogWalk(
      Function<PartitionRead, ReadResult> side,
      TopicPartition partition,
      long startOffset,
      long endOffset,
      Isolation isolation) {
    this.side = side;
    this.endOffset = endOffset;
    read = storedAt(partition, startOffset).setIsolation(isolation);
  }

  static PartitionRead.Builder storedAt(TopicPartition partition, long offset) {
    return PartitionRead.newBuilder()
        .setTopic(partition.topic())
        .setPartition(partition.partition())
        .setOffset(offset)
        .setIsolation(Isolation.READ_UNCOMMITTED)
        .setAsStored(true);
  }

  /** Null after the last. */
  @Nullable Batch next() {
    while (batches.isEmpty() && read.getOffset() < endOffset) {
      readMore();
    }
    ByteString bytes = batches.poll();
    BatchHeader header = bytes == null ? null : BatchHeader.of(bytes);
    if (bytes == null || header == null || header.baseOffset() >= endOffset) {
      return null;
    }
    while (!abortedAhead.isEmpty() && abortedAhead.peek().getFirstOffset() <= header.lastOffset()) {
      aborting.add(abortedAhead.remove().getProducerId());
    }
    if (header.isMarker()) {
      aborting.remove(header.producerId());
    }
    return new Batch(
        bytes, header, header.isTransactional() && aborting.contains(header.producerId()));
  }

  private void readMore() {
    ReadResult result = side.apply(read.build());
    if (result.getBatchesCount() > 0) {
      batches.addAll(result.getBatchesList());
      aborting.clear();
      abortedAhead.clear();
      abortedAhead.addAll(result.getAbortedTransactionsList());
      read.setOffset(BatchHeader.of(batches.getLast()).lastOffset() + 1);
    } else {
      // The side has said that it reaches this far, so there is only a gap.
      read.setOffset(endOffset);
    }
  }
}
