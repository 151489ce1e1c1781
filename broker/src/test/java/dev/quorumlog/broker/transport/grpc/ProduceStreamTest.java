package dev.quorumlog.broker.transport.grpc;

import static dev.quorumlog.broker.transport.grpc.OpenListener.soon;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import dev.quorumlog.broker.contract.call.RefusedException;
import dev.quorumlog.records.BatchBuilder;
import dev.quorumlog.v1.Acks;
import dev.quorumlog.v1.ErrorCode;
import dev.quorumlog.v1.LogGrpc;
import dev.quorumlog.v1.PartitionWrite;
import dev.quorumlog.v1.WriteRequest;
import dev.quorumlog.v1.WriteResponse;
import dev.quorumlog.v1.WriteResult;
import io.grpc.stub.StreamObserver;
import java.io.ByteArrayInputStream;
import java.time.Duration;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

class ProduceStreamTest {
  @RegisterExtension final OpenListener listener = new OpenListener();

  private final OpenListener.Answers<WriteResponse> answers = new OpenListener.Answers<>();

  @Test
  void batchesReachTheNodeInOrderAndUnchanged() {
    List<WriteRequest> requests =
        IntStream.range(0, 200).mapToObj(i -> request(i, i * 97).build()).toList();

    sendAll(requests);

    assertThat(listener.api.appends)
        .extracting(append -> append.writes().get(0).batch().bytes())
        .isEqualTo(requests.stream().map(it -> it.getWrites(0).getBatch()).toList());
    assertThat(answers.values)
        .hasSize(200)
        .allMatch(it -> it.getRequestId() == it.getResults(0).getBaseOffset());
    assertThat(listener.api.memory.usedBytes()).isZero();
  }

  @Test
  void aBadBatchIsRefusedAndItsNeighboursAreWritten() {
    byte[] flipped = write(0, 10).getBatch().toByteArray();
    flipped[flipped.length - 2] ^= 1;

    sendAll(
        List.of(
            request(4, 10)
                .addWrites(write(5, 10).setBatch(ByteString.copyFrom(flipped)))
                .addWrites(write(6, 10))
                .build()));

    List<WriteResult> results = answers.values.get(0).getResultsList();
    assertThat(results).extracting(WriteResult::getBaseOffset).containsExactly(4L, -1L, 6L);
    assertThat(results.get(1).getRefusal().getCode()).isEqualTo(ErrorCode.CORRUPT_MESSAGE);
  }

  @Test
  void acksNoneGetsNoAnswerAndUnknownAcksARefusal() {
    sendAll(
        List.of(
            request(1, 10).setAcks(Acks.ACKS_NONE).build(),
            request(2, 10).setAcksValue(7).build()));

    assertThat(listener.api.appends).hasSize(1);
    assertThat(answers.values)
        .extracting(it -> it.getResults(0).getRefusal().getCode())
        .containsExactly(ErrorCode.INVALID_REQUIRED_ACKS);
  }

  @Test
  void aRefusalOfTheWholeRequestIsGivenToEachBatch() {
    listener.api.failure = new RefusedException(ErrorCode.BROKER_NOT_AVAILABLE, "stopping");

    sendAll(List.of(request(1, 10).addWrites(write(2, 10)).build()));

    assertThat(answers.values.get(0).getResultsList())
        .extracting(it -> it.getRefusal().getCode())
        .containsExactly(ErrorCode.BROKER_NOT_AVAILABLE, ErrorCode.BROKER_NOT_AVAILABLE);
  }

  @Test
  void aProducerThatOutrunsTheNodeIsHeldBackAndLosesNothing() {
    listener.api.holdsAppends = true;
    StreamObserver<WriteRequest> stream = LogGrpc.newStub(listener.channel).produceStream(answers);
    IntStream.range(0, 30).forEach(i -> stream.onNext(request(i, 300_000).build()));
    stream.onCompleted();
    soon().during(Duration.ofMillis(300)).until(() -> listener.api.appends.size() == 3);

    listener.api.holdsAppends = false;
    listener.api.appends.forEach(ScriptedApi.Append::accept);

    assertThat(answers.end).succeedsWithin(Duration.ofSeconds(60));
    assertThat(listener.api.appends)
        .extracting(append -> append.writes().get(0).partition())
        .isEqualTo(IntStream.range(0, 30).boxed().toList());
    assertThat(answers.values).hasSize(30).noneMatch(it -> it.getResults(0).hasRefusal());
  }

  @Test
  void streamsPastThoseThatMayBePausedAreRefusedInsteadOfBuffered() {
    listener.api.memory.tryAcquire(1 << 20);
    StreamObserver<WriteRequest> paused = LogGrpc.newStub(listener.channel).produceStream(answers);
    paused.onNext(request(1, 10).build());
    soon().until(listener.api.memory::hasWaiters);

    sendAll(List.of(request(2, 10).build()));

    assertThat(answers.values)
        .extracting(it -> it.getResults(0).getRefusal().getCode())
        .containsExactly(ErrorCode.THROTTLING_QUOTA_EXCEEDED);
    listener.api.memory.release(1 << 20);
    soon().until(() -> listener.api.appends.size() == 1);
  }

  @Test
  void aCancelledStreamGivesItsMemoryBack() {
    listener.api.holdsAppends = true;
    StreamObserver<WriteRequest> stream = LogGrpc.newStub(listener.channel).produceStream(answers);
    IntStream.range(0, 5).forEach(i -> stream.onNext(request(i, 300_000).build()));
    soon().until(() -> listener.api.appends.size() == 3);

    stream.onError(new IllegalStateException("gone"));
    listener.api.holdsAppends = false;
    listener.api.appends.forEach(ScriptedApi.Append::accept);

    soon().until(() -> listener.api.memory.usedBytes() == 0);
  }

  @Test
  void aRequestCutShortAnywhereInAWriteIsUnreadable() {
    byte[] bytes = WriteRequest.newBuilder().addWrites(write(3, 10)).build().toByteArray();

    for (int length = 1; length < bytes.length; length++) {
      RawWrite parsed = RawWrite.MARSHALLER.parse(new ByteArrayInputStream(bytes, 0, length));
      assertThat(parsed.unreadable()).as("cut at %d", length).isNotNull();
    }
  }

  private void sendAll(List<WriteRequest> requests) {
    StreamObserver<WriteRequest> stream = LogGrpc.newStub(listener.channel).produceStream(answers);
    requests.forEach(stream::onNext);
    stream.onCompleted();
    assertThat(answers.end).succeedsWithin(Duration.ofSeconds(60));
  }

  private static WriteRequest.Builder request(int id, int valueBytes) {
    return WriteRequest.newBuilder().setRequestId(id).addWrites(write(id, valueBytes));
  }

  private static PartitionWrite.Builder write(int partition, int valueBytes) {
    ByteString value = ByteString.copyFromUtf8("x".repeat(valueBytes));
    return PartitionWrite.newBuilder()
        .setTopic("orders")
        .setPartition(partition)
        .setBatch(new BatchBuilder().append(1, null, value).buildShared());
  }
}
