package dev.quorumlog.broker.transport.kafka.data;

import static java.util.concurrent.CompletableFuture.completedFuture;

import com.google.common.base.Strings;
import com.google.common.collect.Iterables;
import dev.quorumlog.broker.contract.call.BatchWrite;
import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.service.quota.Quotas.Flow;
import dev.quorumlog.broker.transport.kafka.exchange.ClusterView;
import dev.quorumlog.broker.transport.kafka.exchange.ClusterView.Reachable;
import dev.quorumlog.broker.transport.kafka.exchange.Exchange;
import dev.quorumlog.broker.transport.kafka.exchange.Outcome;
import dev.quorumlog.broker.transport.kafka.wire.BadRequestException;
import dev.quorumlog.broker.transport.kafka.wire.Codes;
import dev.quorumlog.broker.transport.kafka.wire.Limits;
import dev.quorumlog.broker.transport.kafka.wire.TopicIds;
import dev.quorumlog.records.CheckedBatch;
import dev.quorumlog.records.Compression;
import dev.quorumlog.records.InvalidBatchException;
import dev.quorumlog.v1.Acks;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.RecordError;
import dev.quorumlog.v1.Refusal;
import dev.quorumlog.v1.WriteResult;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.apache.kafka.common.message.ProduceRequestData;
import org.apache.kafka.common.message.ProduceRequestData.PartitionProduceData;
import org.apache.kafka.common.message.ProduceRequestData.TopicProduceData;
import org.apache.kafka.common.message.ProduceResponseData;
import org.apache.kafka.common.message.ProduceResponseData.BatchIndexAndErrorMessage;
import org.apache.kafka.common.message.ProduceResponseData.NodeEndpoint;
import org.apache.kafka.common.message.ProduceResponseData.PartitionProduceResponse;
import org.apache.kafka.common.message.ProduceResponseData.TopicProduceResponse;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.jspecify.annotations.Nullable;

/** Produce and InitProducerId. An instance is one Produce request, used by one thread at a time. */
public final class Producing {
  private static final int FIRST_VERSION_WITH_ZSTD = 7;
  private static final int FIRST_VERSION_WITH_HINTS = 10;
  private static final int FIRST_VERSION_THAT_ADDS_PARTITIONS = 12;
  private static final int FIRST_VERSION_WITH_IDS = 13;
  private static final int COMPRESSION_BYTE = 22;
  private static final int COMPRESSION_MASK = 7;
  private static final int MAX_RECORD_ERRORS = 10_000;
  private static final long TURN_NANOS = 5_000_000;

  /** One partition's bytes, and the part of the answer that is about them. */
  private record Part(TopicProduceData topic, ByteBuffer bytes, PartitionProduceResponse answer) {}

  private final Exchange exchange;
  private final ProduceRequestData request;
  private final ProduceResponseData answer = new ProduceResponseData();
  private final List<Part> parts = new ArrayList<>();
  private final List<BatchWrite> writes = new ArrayList<>();
  private final List<PartitionProduceResponse> writeAnswers = new ArrayList<>();
  private int checked;
  private int recordErrors;
  private boolean hasHints;

  private Producing(Exchange exchange, ProduceRequestData request) {
    this.exchange = exchange;
    this.request = request;
  }

  public static CompletableFuture<ProduceResponseData> produce(
      Exchange exchange, ProduceRequestData request) {
    if (exchange.isAbandoned() && request.acks() != 0) {
      // Its client sends it again, and under a new epoch that would not be known for a duplicate.
      return completedFuture(new ProduceResponseData());
    }
    return new Producing(exchange, request).run();
  }

  private CompletableFuture<ProduceResponseData> run() {
    answer.setThrottleTimeMs(exchange.charge(Flow.PRODUCE, exchange.frameBytes()));
    boolean compressed = false;
    for (TopicProduceData topic : request.topicData()) {
      TopicProduceResponse topicAnswer =
          new TopicProduceResponse().setName(topic.name()).setTopicId(topic.topicId());
      answer.responses().add(topicAnswer);
      for (PartitionProduceData partition : topic.partitionData()) {
        ByteBuffer bytes =
            partition.records() instanceof MemoryRecords records
                ? records.buffer()
                : ByteBuffer.allocate(0);
        Part part =
            new Part(
                topic,
                bytes,
                new PartitionProduceResponse().setIndex(partition.index()).setBaseOffset(-1));
        topicAnswer.partitionResponses().add(part.answer());
        parts.add(part);
        compressed |=
            bytes.remaining() > COMPRESSION_BYTE
                && (bytes.get(COMPRESSION_BYTE) & COMPRESSION_MASK) != 0;
      }
    }
    if (request.acks() < -1 || request.acks() > 1) {
      parts.forEach(
          part ->
              refuse(
                  part.answer(),
                  Refusals.of(ErrorCode.INVALID_REQUIRED_ACKS, "acks must be -1, 0 or 1.")));
      return completedFuture(answer);
    }
    if (compressed) {
      CompletableFuture<Boolean> allChecked = new CompletableFuture<>();
      checkInTurns(allChecked);
      return allChecked
          .handleAsync((done, thrown) -> allChecked.join(), exchange.loop())
          .thenCompose(done -> append());
    }
    parts.forEach(this::check);
    return append();
  }

  /**
   * Goes to the back of the pool's queue now and then, so that one request cannot keep a thread.
   */
  private void checkInTurns(CompletableFuture<Boolean> allChecked) {
    exchange
        .inflaters()
        .execute(
            () -> {
              try {
                long start = System.nanoTime();
                do {
                  check(parts.get(checked++));
                } while (checked < parts.size() && System.nanoTime() - start < TURN_NANOS);
                if (checked < parts.size()) {
                  checkInTurns(allChecked);
                } else {
                  allChecked.complete(true);
                }
              } catch (RuntimeException | LinkageError | OutOfMemoryError e) {
                allChecked.completeExceptionally(e);
              }
            });
  }

  private void check(Part part) {
    CheckedBatch batch;
    try {
      batch = checkedBatch(part.bytes());
    } catch (InvalidBatchException e) {
      refuse(part.answer(), Refusals.invalidBatch(e));
      return;
    }
    if (exchange.version() < FIRST_VERSION_WITH_ZSTD
        && batch.header().compression() == Compression.ZSTD) {
      part.answer().setErrorCode(Codes.UNSUPPORTED_COMPRESSION_TYPE);
      return;
    }
    long topicId =
        exchange.version() >= FIRST_VERSION_WITH_IDS
            ? TopicIds.fromUuid(part.topic().topicId())
            : 0;
    writes.add(
        new BatchWrite(
            part.topic().name(), topicId, part.answer().index(), batch, true, transaction()));
    writeAnswers.add(part.answer());
  }

  private BatchWrite.@Nullable Transaction transaction() {
    String id = request.transactionalId();
    return id == null
        ? null
        : new BatchWrite.Transaction(id, exchange.version() >= FIRST_VERSION_THAT_ADDS_PARTITIONS);
  }

  private CheckedBatch checkedBatch(ByteBuffer bytes) throws InvalidBatchException {
    int offset = bytes.arrayOffset() + bytes.position();
    int length = bytes.remaining();
    // The node caches a batch by its own size, so a small one must not keep a large frame alive.
    if (exchange.frameBytes() > Limits.LARGE_FRAME_BYTES && length < Limits.FREE_BYTES) {
      return CheckedBatch.check(Arrays.copyOfRange(bytes.array(), offset, offset + length));
    }
    return CheckedBatch.check(bytes.array(), offset, length);
  }

  private CompletableFuture<ProduceResponseData> append() {
    if (writes.isEmpty()) {
      return finish();
    }
    Acks acks =
        switch (request.acks()) {
          case 0 -> Acks.ACKS_NONE;
          case 1 -> Acks.ACKS_LEADER;
          default -> Acks.ACKS_ALL;
        };
    CompletableFuture<Outcome<List<WriteResult>>> appended =
        exchange.append(writes, acks, Math.max(0, request.timeoutMs()));
    exchange.letProducesFollow();
    return appended.thenCompose(
        outcome -> {
          for (int index = 0; index < writeAnswers.size(); index++) {
            if (outcome.isRefused()) {
              refuse(writeAnswers.get(index), outcome.refusal());
            } else {
              report(writeAnswers.get(index), outcome.value().get(index));
            }
          }
          return finish();
        });
  }

  private void report(PartitionProduceResponse partition, WriteResult result) {
    if (Codes.isRefusal(result.getRefusal())) {
      refuse(partition, result.getRefusal());
      for (RecordError error :
          Iterables.limit(result.getRecordErrorsList(), MAX_RECORD_ERRORS - recordErrors)) {
        recordErrors++;
        partition
            .recordErrors()
            .add(
                new BatchIndexAndErrorMessage()
                    .setBatchIndex(error.getIndex())
                    .setBatchIndexErrorMessage(error.getMessage()));
      }
    } else {
      partition
          .setBaseOffset(result.getBaseOffset())
          .setLogAppendTimeMs(result.getLogAppendTime())
          .setLogStartOffset(result.getStartOffset());
    }
  }

  private void refuse(PartitionProduceResponse partition, Refusal refusal) {
    partition.setErrorCode(Codes.ofWrite(refusal)).setErrorMessage(Codes.message(refusal));
    if (refusal.hasLeader() && exchange.version() >= FIRST_VERSION_WITH_HINTS) {
      partition
          .currentLeader()
          .setLeaderId(refusal.getLeader().getBrokerId())
          .setLeaderEpoch(refusal.getLeader().getLeaderEpoch());
      hasHints = true;
    }
  }

  private CompletableFuture<ProduceResponseData> finish() {
    if (request.acks() == 0) {
      exchange.sendNoAnswer();
      for (Part part : parts) {
        // As in Kafka: only a closed connection can tell such a producer to look the leader up.
        if (part.answer().errorCode() != Codes.NONE) {
          throw new BadRequestException(
              "its write with acks=0 got error %d: %s"
                  .formatted(
                      part.answer().errorCode(),
                      Refusals.quote(Strings.nullToEmpty(part.answer().errorMessage()))));
        }
      }
    }
    return hasHints
        ? exchange.view(ClusterView.brokersOnly()).thenApply(this::withEndpoints)
        : completedFuture(answer);
  }

  private ProduceResponseData withEndpoints(ClusterView view) {
    for (Reachable broker : view.liveBrokers()) {
      answer
          .nodeEndpoints()
          .add(
              new NodeEndpoint()
                  .setNodeId(broker.id())
                  .setHost(broker.host())
                  .setPort(broker.port())
                  .setRack(broker.rack()));
    }
    return answer;
  }
}
