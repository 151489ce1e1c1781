package dev.quorumlog.broker.service.proxy;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import com.google.protobuf.Message;
import dev.quorumlog.broker.contract.call.Operation;
import dev.quorumlog.broker.contract.call.Refusals;
import dev.quorumlog.broker.contract.env.Clock;
import dev.quorumlog.records.BatchHeader;
import dev.quorumlog.records.CheckedBatch;
import dev.quorumlog.records.InvalidBatchException;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.ListOffsetsRequest;
import dev.quorumlog.v1.ListOffsetsResponse;
import dev.quorumlog.v1.MetadataRequest;
import dev.quorumlog.v1.MetadataResponse;
import dev.quorumlog.v1.OffsetQuery;
import dev.quorumlog.v1.PartitionRead;
import dev.quorumlog.v1.PartitionWrite;
import dev.quorumlog.v1.ReadRequest;
import dev.quorumlog.v1.ReadResponse;
import dev.quorumlog.v1.Refusal;
import dev.quorumlog.v1.TopicInfo;
import dev.quorumlog.v1.WriteRequest;
import dev.quorumlog.v1.WriteResponse;
import dev.quorumlog.v1.WriteResult;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/**
 * The topic "orders", whose partition P is on broker P. Each look at the metadata takes a
 * millisecond, and no other time passes.
 */
final class ThreeBrokers implements Brokers, Clock {
  static final long WALL_MILLIS = 1_700_000_000_000L;
  private static final int MAX_MESSAGE_BYTES = 1000;

  /** Given out, in order, in place of the next results. */
  final Deque<Refusal> refusals = new ArrayDeque<>();

  boolean hasLeaders = true;
  private final List<List<ByteString>> logs =
      List.of(new ArrayList<>(), new ArrayList<>(), new ArrayList<>());
  private long nowMillis = 1;

  List<ByteString> batches(int partition) {
    return logs.get(partition);
  }

  @Override
  public synchronized long nowMillis() {
    return nowMillis;
  }

  @Override
  public long wallMillis() {
    return WALL_MILLIS;
  }

  @Override
  public synchronized <Q extends Message, R extends Message> CompletableFuture<R> call(
      Operation<Q, R> operation, Q request) {
    nowMillis++;
    var response = MetadataResponse.newBuilder();
    ((MetadataRequest) request).getTopicsList().forEach(name -> response.addTopics(topic(name)));
    return answer(operation, response);
  }

  @Override
  public synchronized <Q extends Message, R extends Message> CompletableFuture<R> callNode(
      int node, Operation<Q, R> operation, Q request, long timeoutMillis) {
    if (request instanceof WriteRequest writes) {
      var response = WriteResponse.newBuilder();
      writes.getWritesList().forEach(write -> response.addResults(write(node, write)));
      return answer(operation, response);
    }
    if (request instanceof ReadRequest reads) {
      PartitionRead read = reads.getReads(0);
      assertThat(read.getPartition()).isEqualTo(node);
      var response = ReadResponse.newBuilder();
      var result = response.addResultsBuilder().setEndOffset(end(node));
      batches(node).stream()
          .filter(batch -> BatchHeader.of(batch).lastOffset() >= read.getOffset())
          .forEach(result::addBatches);
      return answer(operation, response);
    }
    var response = ListOffsetsResponse.newBuilder();
    for (OffsetQuery query : ((ListOffsetsRequest) request).getQueriesList()) {
      assertThat(query.getPartition()).isEqualTo(node);
      if (refusals.isEmpty()) {
        boolean latest = query.getKind() == OffsetQuery.Kind.LATEST;
        response.addAnswersBuilder().setOffset(latest ? end(node) : 0);
      } else {
        response.addAnswersBuilder().setRefusal(refusals.remove());
      }
    }
    return answer(operation, response);
  }

  private TopicInfo.Builder topic(String name) {
    var topic = TopicInfo.newBuilder().setName(name).setMaxMessageBytes(MAX_MESSAGE_BYTES);
    if (!name.equals("orders")) {
      return topic.setRefusal(Refusals.unknownTopic(name));
    }
    for (int partition = 0; partition < logs.size(); partition++) {
      var info = topic.addPartitionsBuilder().setPartition(partition);
      if (hasLeaders) {
        info.setLeader(partition).setServedBy(partition);
      }
    }
    return topic.setTotalPartitions(logs.size());
  }

  private WriteResult.Builder write(int node, PartitionWrite write) {
    assertThat(write.getPartition()).isEqualTo(node);
    var result = WriteResult.newBuilder();
    if (!refusals.isEmpty()) {
      return result.setRefusal(refusals.remove());
    }
    if (write.getBatch().size() > MAX_MESSAGE_BYTES) {
      return result.setRefusal(Refusals.of(ErrorCode.MESSAGE_TOO_LARGE, "too large"));
    }
    try {
      long offset = end(node);
      batches(node).add(CheckedBatch.check(write.getBatch().toByteArray()).stamp(offset, 0));
      return result.setBaseOffset(offset);
    } catch (InvalidBatchException e) {
      throw new AssertionError(e);
    }
  }

  private long end(int partition) {
    return batches(partition).stream().mapToLong(it -> BatchHeader.of(it).recordCount()).sum();
  }

  private static <R extends Message> CompletableFuture<R> answer(
      Operation<?, R> operation, Message.Builder response) {
    return CompletableFuture.completedFuture(
        operation.parseResponse(response.build().toByteString()));
  }
}
