package dev.quorumlog.client;

import static dev.quorumlog.client.FakeCluster.refusal;

import com.google.protobuf.ByteString;
import dev.quorumlog.records.BatchBuilder;
import dev.quorumlog.records.BatchHeader;
import dev.quorumlog.records.Batches;
import dev.quorumlog.records.CheckedBatch;
import dev.quorumlog.records.InvalidBatchException;
import dev.quorumlog.records.LogRecord;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.OffsetAnswer;
import dev.quorumlog.v1.OffsetQuery;
import dev.quorumlog.v1.PartitionInfo;
import dev.quorumlog.v1.PartitionRead;
import dev.quorumlog.v1.ReadResult;
import dev.quorumlog.v1.WriteResult;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;

/**
 * A log that follows the rules of the Log service, and remembers a producer's last five batches.
 */
final class FakePartition {
  private final List<ByteString> batches = new ArrayList<>();
  private int broker;
  private boolean leads = true;
  private int epoch = 1;
  private long start;
  private long end;
  private long cut = Long.MAX_VALUE;
  private int cutEpoch;

  FakePartition(int leader) {
    broker = leader;
  }

  synchronized void elect(int leader) {
    broker = leader;
    leads = true;
    epoch++;
  }

  synchronized void leaveToSurvivor(int survivor) {
    broker = survivor;
    leads = false;
  }

  /** An unclean election that discards the batches from {@code offset} on. */
  synchronized void truncate(long offset) {
    batches.removeIf(batch -> BatchHeader.of(batch).baseOffset() >= offset);
    end = offset;
    cut = offset;
    cutEpoch = ++epoch;
  }

  synchronized void deleteBefore(long offset) {
    start = offset;
  }

  synchronized void compact(Predicate<LogRecord> keep) {
    batches.replaceAll(batch -> Batches.retain(batch, keep));
  }

  synchronized boolean isServedBy(int id) {
    return broker == id;
  }

  synchronized PartitionInfo.Builder info() {
    PartitionInfo.Builder info =
        PartitionInfo.newBuilder().setLeaderEpoch(epoch).setServedBy(broker);
    return leads ? info.setLeader(broker) : info;
  }

  synchronized List<LogRecord> records() {
    return batches.stream().flatMap(batch -> Batches.records(batch).stream()).toList();
  }

  List<String> values() {
    return records().stream().map(record -> record.value().toStringUtf8()).toList();
  }

  synchronized int batchCount() {
    return batches.size();
  }

  /** Appends one batch, in which each record's timestamp is 1000 times its offset. */
  synchronized void add(String... values) {
    BatchBuilder builder = new BatchBuilder();
    for (String value : values) {
      builder.append(1000 * (end + builder.recordCount()), null, ByteString.copyFromUtf8(value));
    }
    append(builder.buildShared());
  }

  synchronized WriteResult.Builder append(ByteString bytes) {
    WriteResult.Builder result = WriteResult.newBuilder().setLogAppendTime(-1);
    if (!leads) {
      return result.setRefusal(refusal(ErrorCode.NOT_ENOUGH_REPLICAS));
    }
    if (bytes.size() > FakeCluster.MAX_MESSAGE_BYTES) {
      return result.setRefusal(refusal(ErrorCode.MESSAGE_TOO_LARGE));
    }
    BatchHeader header = BatchHeader.of(bytes);
    if (header.hasProducerId()) {
      int expected = 0;
      for (BatchHeader earlier : lastFive(header.producerId())) {
        if (earlier.producerEpoch() > header.producerEpoch()) {
          return result.setRefusal(refusal(ErrorCode.INVALID_PRODUCER_EPOCH));
        }
        if (earlier.producerEpoch() == header.producerEpoch()) {
          if (earlier.baseSequence() == header.baseSequence()) {
            return result.setBaseOffset(earlier.baseOffset());
          }
          expected = earlier.lastSequence() + 1;
        }
      }
      if (header.baseSequence() != expected) {
        return result.setRefusal(
            refusal(ErrorCode.OUT_OF_ORDER_SEQUENCE_NUMBER).setMayHaveBeenWritten(true));
      }
    }
    try {
      batches.add(CheckedBatch.check(bytes.toByteArray()).stamp(end, epoch));
    } catch (InvalidBatchException e) {
      return result.setRefusal(refusal(ErrorCode.CORRUPT_MESSAGE));
    }
    result.setBaseOffset(end);
    end += header.recordCount();
    return result;
  }

  synchronized ReadResult.Builder read(PartitionRead read) {
    ReadResult.Builder result =
        ReadResult.newBuilder().setEndOffset(end).setEndIsLowerBound(!leads);
    if (read.hasLastEpoch() && read.getLastEpoch() < cutEpoch && read.getOffset() > cut) {
      return result.setRefusal(refusal(ErrorCode.LOG_TRUNCATED)).setTruncatedAt(cut);
    }
    if (read.getOffset() < start || read.getOffset() > end) {
      return result.setRefusal(refusal(ErrorCode.OFFSET_OUT_OF_RANGE));
    }
    batches.stream()
        .filter(batch -> BatchHeader.of(batch).lastOffset() >= read.getOffset())
        .forEach(result::addBatches);
    return result;
  }

  synchronized OffsetAnswer.Builder find(OffsetQuery query) {
    long offset =
        switch (query.getKind()) {
          case EARLIEST -> start;
          case LATEST -> end;
          default ->
              records().stream()
                  .filter(record -> record.timestamp() >= query.getTimestamp())
                  .mapToLong(LogRecord::offset)
                  .findFirst()
                  .orElse(-1);
        };
    return OffsetAnswer.newBuilder().setOffset(offset).setIsLowerBound(!leads);
  }

  private List<BatchHeader> lastFive(long producerId) {
    List<BatchHeader> all =
        batches.stream()
            .map(BatchHeader::of)
            .filter(each -> each.producerId() == producerId)
            .toList();
    return all.subList(Math.max(0, all.size() - 5), all.size());
  }
}
