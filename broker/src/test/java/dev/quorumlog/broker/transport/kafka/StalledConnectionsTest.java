package dev.quorumlog.broker.transport.kafka;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import dev.quorumlog.broker.contract.call.LogOperations;
import dev.quorumlog.broker.service.api.MemoryBudget;
import dev.quorumlog.v1.ReadResponse;
import dev.quorumlog.v1.ReadResult;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;

@ExtendWith(FakeClient.NoLeaks.class)
class StalledConnectionsTest {
  private static final ReadResponse READ =
      ReadResponse.newBuilder()
          .addResults(ReadResult.newBuilder().addBatches(ByteString.copyFrom(Frames.batch(70_000))))
          .build();

  @Test
  void aWriteDoesNotWaitForEachStalledFrameBeforeIt() {
    var node = new FakeApi(16 << 20);
    List<FakeClient> stalled = Stream.generate(() -> stall(node, 1 << 20)).limit(200).toList();
    FakeClient writer = new FakeClient(node).sendInTwoReads(write(500_000));

    stalled.forEach(each -> each.passMillis(MemoryBudget.SET_ASIDE_MILLIS));
    writer.run();

    assertThat(node.appends).hasSize(1);
    assertThat(stalled).as("a pause that short closes nobody").allMatch(FakeClient::isOpen);
  }

  @Test
  void aStalledFrameLargerThanAllMemoryDelaysNoOrdinaryWrite() {
    var node = new FakeApi(1 << 20);
    stall(node, 3 << 20);

    new FakeClient(node).sendInTwoReads(write(60_000));

    assertThat(node.appends).hasSize(1);
  }

  @Test
  void framesLargerThanAllMemoryAreHeldOneAtATime() {
    var node = new FakeApi(1 << 20);
    FakeClient first = new FakeClient(node).sendInTwoReads(write(3 << 20));
    FakeClient second = new FakeClient(node).sendInTwoReads(write(3 << 20));
    assertThat(node.shared.largeFrames().hasWaiters()).isTrue();

    node.appends.get(0).succeed(0);
    first.run();
    second.run();

    assertThat(node.appends).hasSize(2);
  }

  @Test
  void aFrameThatWasSetAsideIsStillWrittenAndFreed() {
    var node = new FakeApi(400_000);
    byte[] frame = write(60_000);
    FakeClient paused = new FakeClient(node).send(Arrays.copyOf(frame, 40_000));
    FakeClient other = new FakeClient(node).sendInTwoReads(write(180_000));
    paused.passSeconds(1);
    other.run();

    paused.send(Arrays.copyOfRange(frame, 40_000, frame.length));

    assertThat(node.appends).hasSize(2);
    assertThat(node.shared.ordinaryFrames().usedBytes()).isZero();
    assertThat(node.shared.ordinaryFrames().trySetAside(100_000)).isTrue();
  }

  @Test
  void aFetchDoesNotWaitForEachStalledReaderBeforeIt() {
    var node = new FakeApi(300_000);
    List<FakeClient> stalled = Stream.generate(() -> fetch(node)).limit(50).toList();
    stalled.forEach(FakeClient::stopReading);
    stalled.forEach(FakeClient::run);
    FakeClient reader = fetch(node).run();

    stalled.forEach(each -> each.passMillis(MemoryBudget.SET_ASIDE_MILLIS));
    reader.run();
    while (!node.calls.isEmpty()) {
      node.answer(LogOperations.FETCH_BATCHES, READ);
    }

    assertThat(reader.hasAnswer()).isTrue();
  }

  private static FakeClient fetch(FakeApi node) {
    FakeClient reader = new FakeClient(node).send(Frames.fetch(-1), 12);
    node.answer(LogOperations.FETCH_BATCHES, READ);
    return reader;
  }

  private static FakeClient stall(FakeApi node, int announcedBytes) {
    return new FakeClient(node)
        .send(ByteBuffer.allocate(40_000).putInt(announcedBytes).putInt(9).array());
  }

  private static byte[] write(int sizeBytes) {
    return Frames.of(Frames.produce(1, Frames.batch(sizeBytes)), 9, 0);
  }
}
